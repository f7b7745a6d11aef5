"""What the stages of a review ask for, and how the replies are read."""
