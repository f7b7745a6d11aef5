"""The change under review: reading it from git or a diff, and screening it."""
