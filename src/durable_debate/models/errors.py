"""Errors that are meant for people: one message, with the cause and the remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

from pydantic import ValidationError


class DebateError(RuntimeError):
    """Something around the debate does not work: the service, the disk, a download."""


class BadInputError(DebateError, ValueError):
    """What was asked for cannot be done as asked. Nothing has been spent."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that there is no such thing, and what there is."""
    known = sorted(known)
    close = get_close_matches(name, known, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {what} {name!r}.{guess} Known: {', '.join(known) or 'none'}."


def explain(error: ValidationError) -> str:
    """The first fault in some input, on one line that names the field."""
    # A misspelt key is also a missing one, and the misspelling is what has to be mended.
    fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    field = ".".join(str(part) for part in fault["loc"])
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] == "extra_forbidden":
        message = "unknown key"
    elif fault["type"] == "missing":
        message = "is required"
    elif fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
        message += f", not {fault['input']!r:.60}"
    return f"{field}: {message}" if field else message
