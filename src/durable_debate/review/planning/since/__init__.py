"""What a review takes over from an earlier one, and what it has to read again."""
