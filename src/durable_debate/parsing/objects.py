"""Finds the JSON object in a reply, and checks it against the debate's schema."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from durable_debate.engine.fields import holds
from durable_debate.models.schema import Json, ObjectRequest
from durable_debate.models.text import shorten, storable
from durable_debate.parsing.reply import own_lines

MAX_OBJECT_BYTES = 32_000
_MOST_TRIED = 200
_BRACE = re.compile("[{}]|```")
_OF_THE_DOCUMENT = ("$schema", "$id", "$defs", "definitions")
_START = re.compile(r"""\{\s*(?:["']|\w+\s*:|\})""")


class InvalidObjectError(ValueError):
    """Its message tells the seat what to mend."""


def read_object(reply: str, request: ObjectRequest) -> tuple[Json, str]:
    """Returns the reply's last object, and the words around it or in its `argument`."""
    names = [*request.spec.voted, *request.spec.unvoted]
    found, argument = last_object(reply, names)
    if isinstance(found.get("result"), dict) and found.keys() == {"argument", "result"} - set(
        names
    ):
        argument, found = storable(str(found["argument"])), found["result"]
    _check(found, request)
    return found, argument


def last_object(reply: str, names: Sequence[str]) -> tuple[Json, str]:
    """Returns the last object that has one of some keys, and the words around it."""
    text = "\n".join(own_lines(reply))
    candidates = list(objects_in(text))
    # A draft does not stand in for a final object that is broken, and code is no object of ours.
    meant = [c for c in candidates if any(name in text[c[1] : c[2]] for name in names)]
    found, start, end = (meant or candidates or [(None, 0, 0)])[-1]
    if found is None:
        raise InvalidObjectError("It does not end with a JSON object that can be parsed.")
    after = text[end:].strip().removeprefix("```")
    argument = (
        f"{re.sub(r'```[a-zA-Z]{0,10}$', '', text[:start].rstrip()).strip()}\n{after}".strip()
    )
    return found, argument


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


def wrapped_schema(schema: Json, argument: Json) -> Json:
    """Returns the schema of `{argument, result}`, for an agent that can only reply in JSON."""
    own = {key: value for key, value in schema.items() if key not in _OF_THE_DOCUMENT}
    return {
        "type": "object",
        "properties": {"argument": argument, "result": own},
        "required": ["argument", "result"],
        "additionalProperties": False,
        **{key: schema[key] for key in ("$defs", "definitions") if key in schema},
    }


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is there twice")
    return found


def _check(output: Json, request: ObjectRequest) -> None:
    from jsonschema.exceptions import best_match

    try:
        size = len(json.dumps(output, ensure_ascii=False, allow_nan=False).encode())
        error = best_match(validator_of(request.spec.json_schema).iter_errors(output))
    except (ValueError, RecursionError):
        raise InvalidObjectError("Its object holds a value that JSON cannot carry.") from None
    if size > MAX_OBJECT_BYTES:
        raise InvalidObjectError(f"Its object is over {MAX_OBJECT_BYTES:,} bytes. Shorten it.")
    if error:
        where = ".".join(map(str, error.absolute_path)) or "the object"
        raise InvalidObjectError(shorten(f"In {where}: {error.message}.", 400))
    if not holds(output, request.fixed):
        raise InvalidObjectError("Its object does not have the values that won the vote.")


def validator_of(schema: Json) -> Any:
    """Returns a validator that checks formats, and that can fetch no `$ref`."""
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    kind = validator_for(schema, default=Draft202012Validator)
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
