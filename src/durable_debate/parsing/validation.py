"""Checks an object against the debate's schema, and makes the schema that agents are sent."""

import json
import re
from collections.abc import Collection, Iterator
from fractions import Fraction
from itertools import count
from typing import Any

from durable_debate.engine.fields import holds
from durable_debate.models.schema import Json, ObjectRequest
from durable_debate.models.subschemas import references, subschemas, target_of
from durable_debate.models.text import shorten

MAX_OBJECT_BYTES = 32_000
_OF_THE_DOCUMENT = ("$schema", "$id", "$defs", "definitions")
_DEFINITION = re.compile(r"#/(?:\$defs|definitions)/[^/]+")


class InvalidObjectError(ValueError):
    """Its message tells the seat what to mend."""


def wrapped_schema(schema: Json, argument: Json) -> Json:
    """Returns the schema of `{argument, result}`, for an agent that can only reply in JSON."""
    schema = json.loads(json.dumps(schema))  # A copy in which no part stands twice.
    # An agent's own validator may divide floats, and so find 19.99 no multiple of 0.01. The prompt
    # still shows the rule, and `check_object` holds it.
    for part in subschemas(schema, skip=("not", "if")):
        if isinstance(step := part.get("multipleOf"), float) and not step.is_integer():
            del part["multipleOf"]
    definitions = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    # `#` will be the wrapper. Strict modes follow a reference only to a definition, so each other
    # target becomes one.
    moved: Json = {}
    names: dict[str, str] = {}
    unused = (name for n in count(1) if (name := f"Ref{n}") not in schema.get("$defs", ()))
    for part, keyword in references(schema):
        if not _DEFINITION.fullmatch(reference := part[keyword]):
            if reference not in names:
                names[reference] = next(unused)
                moved[names[reference]] = target_of(reference, schema)
            part[keyword] = f"#/$defs/{names[reference]}"
    own = _without(schema, _OF_THE_DOCUMENT)
    if moved:
        moved = {name: own if part is schema else part for name, part in moved.items()}
        definitions["$defs"] = definitions.get("$defs", {}) | moved
    return {
        "type": "object",
        "properties": {"argument": argument, "result": own},
        "required": ["argument", "result"],
        "additionalProperties": False,
        **definitions,
    }


def _without(schema: Json, keywords: Collection[str]) -> Json:
    return {key: value for key, value in schema.items() if key not in keywords}


def check_object(output: Json, request: ObjectRequest) -> None:
    """Raises `InvalidObjectError` unless the object is one that the request allows."""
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
    from jsonschema.validators import Draft202012Validator, extend, validator_for
    from referencing import Registry

    draft = validator_for(schema, default=Draft202012Validator)
    kind = extend(draft, {"multipleOf": _multiple_of})
    # At a `$schema`, which a `$ref` to `#` would meet, jsonschema goes back to its own class.
    return kind(
        _without(schema, ["$schema"]), registry=Registry(), format_checker=draft.FORMAT_CHECKER
    )


def _multiple_of(validator: Any, step: float, value: Any, schema: Json) -> Iterator[Exception]:
    """Checks `multipleOf` on the numbers as they were written, and not on their binary floats."""
    from jsonschema.exceptions import ValidationError

    if validator.is_type(value, "number") and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step}")
