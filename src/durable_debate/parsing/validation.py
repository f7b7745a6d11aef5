"""Checks an object against the debate's schema, and makes the schema that agents are sent."""

import json
from typing import Any

from durable_debate.engine.fields import holds
from durable_debate.models.schema import Json, ObjectRequest
from durable_debate.models.text import shorten

MAX_OBJECT_BYTES = 32_000
_OF_THE_DOCUMENT = ("$schema", "$id", "$defs", "definitions")


class InvalidObjectError(ValueError):
    """Its message tells the seat what to mend."""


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
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    kind = validator_for(schema, default=Draft202012Validator)
    return kind(schema, registry=Registry(), format_checker=kind.FORMAT_CHECKER)
