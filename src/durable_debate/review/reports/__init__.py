"""A review for people, for GitHub, and as SARIF."""
