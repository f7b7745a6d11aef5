"""Stage lists, perspectives and prompt templates, as data."""
