"""The tools with which a seat lists, searches and reads a snapshot."""
