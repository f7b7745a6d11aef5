"""Errors that are meant for people: one message, with the cause and the remedy."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from durable_debate.models.messages import coded, in_field


class DebateError(RuntimeError):
    """Something around the debate does not work: the service, the disk, a download."""


class DamagedTextError(DebateError):
    """A text in the store is not as it was written."""


class BadInputError(DebateError, ValueError):
    """What was asked for cannot be done as asked. Nothing has been spent."""


class ClosedDebateError(BadInputError):
    """The debate has ended, and so cannot be steered."""

    @classmethod
    def named(cls, debate_id: str) -> "ClosedDebateError":
        fork = f"`debate fork {debate_id}` continues it as a new one"
        return cls("the debate has ended. " + coded("fork_closed", fork, debate_id=debate_id) + ".")


class OpenDebateError(BadInputError):
    """The debate has not ended, and so cannot be forked or deleted."""

    @classmethod
    def named(cls, debate_id: str) -> "OpenDebateError":
        cancel = coded("cancel", f"debate cancel {debate_id}", debate_id=debate_id)
        return cls("the debate is still running. Stop it first: " + cancel)


def is_refusal(failure: BaseException | None) -> bool:
    """Whether a failure that came through Temporal was raised as bad input."""
    return getattr(failure, "type", None) == BadInputError.__name__


def advice(name: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = get_close_matches(name, known, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}Known: {', '.join(known) or 'none'}."


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Says that there is no such thing, and what there is."""
    return f"unknown {what} {name!r}. {advice(name, known)}"


def explain(error: ValidationError) -> str:
    """Returns the first fault in some input, on one line that names the field."""
    return explain_fault(error.errors()[0])


def explain_fault(fault: Mapping[str, Any]) -> str:
    path = fault["loc"]
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
    if fault["type"] == "unknown_key":
        path, message = (*path, fault["ctx"]["key"]), f"unknown key. {fault['ctx']['advice']}"
    elif fault["type"] == "missing":
        message = "is required"
    elif fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
        message += f", not {fault['input']!r:.60}"
    # A union puts the name of the alternative that failed into the path.
    field = ".".join(
        str(part) for part in path if not re.search(r"\[|^constrained-|^str$", str(part))
    )
    return in_field(field, message) if field else message
