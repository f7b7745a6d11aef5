"""Checks the quotes in a reply against the files that they name."""
