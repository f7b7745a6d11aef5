"""Runs commands in bubblewrap, on a scratch copy of a snapshot."""
