"""A pull request on GitHub: reading it through `gh`, and keeping its comments up to date."""
