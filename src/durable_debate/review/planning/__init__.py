"""Turns a request for a review into a config, and then into a plan."""
