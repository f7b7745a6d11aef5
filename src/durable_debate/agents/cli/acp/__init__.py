"""CLIs that speak the Agent Client Protocol: one mechanism, and a profile for each."""
