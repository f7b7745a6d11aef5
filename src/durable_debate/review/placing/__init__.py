"""Finds the lines of the source that a finding's quote comes from."""
