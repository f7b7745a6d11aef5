"""Proofs: the code on which a finding's test is run."""
