"""Errors and notices whose phrases carry a code, so that nothing has to read their English.

Write a message as the command shows it. Mark a phrase with `coded` if another surface words it
differently, or if code must recognise it:

    "Stop it first: " + coded("cancel", f"debate cancel {debate_id}", debate_id=debate_id)

The result is a `Message`: an ordinary string that also knows its coded phrases. `has_code` tests
for one, and `reports/remedies.py` has the wording of each for the page, HTTP and MCP.

`+`, `join` and `str(error)` keep the codes. An f-string, or any other string operation, gives
plain text, which every surface shows as it is. Codes cross Temporal and reach the record in a model
that inherits from `HasMessages`, or in a failure's `failure_details`.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self

Code = Literal[
    # The name of an option. Each has the parameter `key`.
    "field",
    "flag",
    "setting",
    # Remedies.
    "ask",
    "attach_material",
    "agents_flag",
    "cancel",
    "change_resolution",
    "choose_encoding",
    "fork_closed",
    "fork_with_files",
    "list",
    "list_repo",
    "other_agent",
    "review_help",
    "say",
    "seat_agent",
    "seat_model",
    "unseen_remark",
    "watch",
    # Errors that code tells apart.
    "cancelled",
    "capped",
    "moderator_failed",
    "not_ready",
    "outage",
    "replaced",
    "token_needed",
    # Why a file is left out.
    "binary",
    "deleted_secret",
    "excluded",
    "filtered",
    "generated",
    "secret",
]
"""Records and histories store these, so a code is never renamed."""


class Phrase(NamedTuple):
    """The part of a message that a code stands for."""

    start: int
    end: int
    code: str
    """A `Code`, unless a later version wrote it."""
    parameters: dict[str, str]


class Message(str):
    """A string that knows its coded phrases. They are in order, and do not overlap."""

    phrases: tuple[Phrase, ...] = ()

    @classmethod
    def of(cls, text: str, phrases: Iterable[Phrase]) -> Self:
        message = cls(text)
        message.phrases = tuple(phrases)
        return message

    def __add__(self, other: str) -> "Message":
        return join("", [self, other])

    def __radd__(self, other: str) -> "Message":
        return join("", [other, self])

    def __str__(self) -> str:
        return self  # So that `str(error)` keeps the codes.


def coded(code: Code, text: str, **parameters: str) -> Message:
    """Returns a message that is one coded phrase. `text` is the command's wording of it."""
    return Message.of(text, [Phrase(0, len(text), code, parameters)])


def flag(key: str) -> Message:
    """Names an option by its flag: `flag("max_tokens")` is "--max-tokens"."""
    return coded("flag", f"--{key.replace('_', '-')}", key=key)


def in_field(path: str, fault: str) -> Message:
    """Returns a fault after the name of the field that has it, such as `rounds` or `agents.0`."""
    return coded("field", path, key=path.partition(".")[0]) + ": " + fault


def phrases_of(text: str | None) -> tuple[Phrase, ...]:
    return getattr(text, "phrases", ())


def has_code(text: str | None, *codes: Code) -> bool:
    """Whether a text has a phrase with any of these codes."""
    return any(phrase.code in codes for phrase in phrases_of(text))


def join(separator: str, parts: Iterable[str]) -> Message:
    """Like `separator.join(parts)`, but keeps their codes."""
    texts, phrases, offset = list(parts), list[Phrase](), 0
    for text in texts:
        for phrase in phrases_of(text):
            phrases.append(phrase._replace(start=phrase.start + offset, end=phrase.end + offset))
        offset += len(text) + len(separator)
    return Message.of(separator.join(texts), phrases)


def replace_phrases(text: str, wording: Callable[[Phrase], str | None]) -> Message:
    """Returns the text with each phrase as `wording` gives it. For None, a phrase stays."""
    parts, done = list[str](), 0
    for phrase in phrases_of(text):
        if (words := wording(phrase)) is None:
            words = text[phrase.start : phrase.end]
        moved = phrase._replace(start=0, end=len(words))
        parts += [text[done : phrase.start], Message.of(words, [moved])]
        done = phrase.end
    return join("", [*parts, text[done:]])


def without(code: Code, text: str) -> Message:
    """Returns the text without the words of the phrases that have this code."""
    return replace_phrases(text, lambda phrase: "" if phrase.code == code else None)


def dump_phrases(text: str) -> list[dict[str, Any]]:
    """Returns a text's phrases as JSON."""
    return [phrase._asdict() for phrase in phrases_of(text)]


def load_phrases(text: str, dumped: Iterable[Mapping[str, Any]]) -> str:
    """Returns the text with the phrases of `dump_phrases`, or as it is if they are malformed."""
    try:
        phrases = [
            Phrase(int(one["start"]), int(one["end"]), str(one["code"]), dict(one["parameters"]))
            for one in dumped
        ]
    except (KeyError, TypeError, ValueError):
        return text
    return Message.of(text, phrases)


def failure_details(message: str) -> list[dict[str, Any]]:
    """Returns the details that take a message's codes along in Temporal's `ApplicationError`."""
    return [{"phrases": dump_phrases(message)}] if phrases_of(message) else []


def failure_message(message: str, details: Iterable[Any]) -> str:
    """Returns the message of an `ApplicationError` with the codes from its details."""
    for detail in details:
        if isinstance(detail, dict) and "phrases" in detail:
            return load_phrases(message, detail["phrases"])
    return message
