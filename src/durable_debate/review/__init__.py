"""Code review: a debate whose seats find faults in a change, and check each other's findings."""
