"""The rules by which findings merge and stand, and gaps arise. Workflows replay them."""
