"""Frozen copies of a repository, which seats can read."""
