"""A record as people read it: one outline, in text, Markdown or HTML."""
