"""Ways to call a model: one file for each kind, and what the kinds share."""
