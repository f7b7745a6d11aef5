"""The pattern registry."""
