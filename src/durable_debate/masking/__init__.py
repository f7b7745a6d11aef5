"""Finds the keys and passwords in a text, and masks them."""
