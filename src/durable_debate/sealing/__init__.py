"""Encrypts what Temporal and a shared store hold, and lets only a key's holder cause a call."""
