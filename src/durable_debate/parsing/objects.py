"""Finds the JSON object in a reply, and checks it against the debate's schema."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from durable_debate.engine.spans import masked, spans_in
from durable_debate.models.schema import Json, ObjectRequest
from durable_debate.models.text import storable, trimmed
from durable_debate.parsing.reply import cleaned, without_samples
from durable_debate.parsing.validation import InvalidObjectError, check_object

_MOST_TRIED = 200
_BRACE = re.compile("[{}]|```")
_START = re.compile(r"""\{\s*(?:["']|\w+\s*:|\})""")


def read_object(reply: str, request: ObjectRequest) -> tuple[Json, str]:
    """Returns the reply's last object, and the words around it or in its `argument`."""
    names = [*request.spec.voted, *request.spec.unvoted]
    found, argument = last_object(reply, names)
    if isinstance(found.get("result"), dict) and found.keys() == {"argument", "result"} - set(
        names
    ):
        argument, found = storable(str(found["argument"])), found["result"]
    check_object(found, request)
    return found, argument


def last_object(reply: str, names: Sequence[str]) -> tuple[Json, str]:
    """Returns the last object that has one of some keys, and the words around it."""
    text = cleaned(reply)
    # Only a reply with no object of its own is searched for one within its code.
    for searched in (without_samples(text), masked(text, spans_in(text, ["quote", "block_quote"]))):
        candidates = list(objects_in(searched))
        # A draft does not stand in for a final object that is broken.
        if meant := [c for c in candidates if any(name in text[c[1] : c[2]] for name in names)]:
            break
    found, start, end = (meant or candidates or [(None, 0, 0)])[-1]
    if found is None:
        raise InvalidObjectError("It does not end with a JSON object that can be parsed.")
    if _has_a_later_object(text, end, names, found):
        raise InvalidObjectError("It has two objects that differ. End with the one that you mean.")
    for block in spans_in(text, ["code_block"]):
        if block.start <= start < block.end and block.code.split() == text[start:end].split():
            start, end = block.start, block.end
    return found, "\n\n".join(filter(None, [trimmed(text[:start]), trimmed(text[end:])]))


def _has_a_later_object(text: str, end: int, names: Sequence[str], found: Json) -> bool:
    """Whether the reply ends in code that is another object, with a word or two before it."""
    for span in spans_in(text, ["inline_code", "code_block"])[-1:]:
        if span.start >= end and not (span.language or text[span.end :].strip(". \n")):
            for other, start, stop in objects_in(span.code):
                is_alone = len(span.code[:start].split()) <= 2 and not span.code[stop:].strip()
                if is_alone and other and other != found and other.keys() & set(names):
                    return True
    return False


def objects_in(text: str) -> Iterator[tuple[Json | None, int, int]]:
    """Yields each outermost object, or None for one that is broken, with its start and end."""
    decoder = json.JSONDecoder(strict=False, parse_constant=_refuse, object_pairs_hook=_unique)
    position = 0
    for _ in range(_MOST_TRIED):
        if not (found := _START.search(text, position)):
            return
        try:
            value, position = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            value, position = None, _end_of_braces(text, found.start())
        yield value, found.start(), position
    raise InvalidObjectError("It holds too many JSON objects. Give one.")


def _end_of_braces(text: str, start: int) -> int:
    depth = 0
    for mark in _BRACE.finditer(text, start):
        depth += 1 if mark[0] == "{" else -1
        if not depth or mark[0] == "```":
            return mark.end()
    return len(text)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice")
    return found
