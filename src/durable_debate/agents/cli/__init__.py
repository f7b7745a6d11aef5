"""Agents that are programs: the vendors' CLIs, and any command."""
