"""Reads a user's files as text, and shows them in a prompt."""
