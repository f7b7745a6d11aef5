"""The data of a debate: frozen pydantic models that hold plain JSON values only."""

described = True
"""Whether models read their fields' descriptions from the source, when they are first imported.

Only schemas need those, and reading them is a tenth of a command's start.
"""
