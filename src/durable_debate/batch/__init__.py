"""Batches: a debate for each row of a file, with no row paid for twice."""
