"""Proofs: the stage that asks for a test of each finding, and the code that it is run on."""
