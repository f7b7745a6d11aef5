"""Checks a debate's `output_schema` before anything is spent, and finds the fields to vote on."""

import json
from typing import Any

from durable_debate.engine.schedule import Schedule
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.protocol import Protocol
from durable_debate.models.schema import Json, OutputSpec
from durable_debate.models.subschemas import references, target_of

MAX_SCHEMA_BYTES = 50_000
_VOTED_TYPES = {"boolean", "number", "integer"}
_PER_FIELD_KEYWORDS = {
    *("type", "properties", "required", "additionalProperties", "$defs", "definitions"),
    *("$schema", "$id", "$comment", "title", "description", "examples"),
}


def output_spec(config: DebateConfig, protocol: Protocol) -> OutputSpec | None:
    """Raises `BadInputError` for a schema that is bad, or that this debate cannot take."""
    if (schema := config.output_schema) is None:
        return None
    try:
        _check_debate(config, protocol)
        _check_schema(schema)
        return _spec_of(dict(schema))
    except RecursionError:
        raise BadInputError(
            "output_schema: it is nested too deeply, or refers to itself."
        ) from None
    except BadInputError as error:
        raise BadInputError(f"output_schema: {error}") from None


def _check_debate(config: DebateConfig, protocol: Protocol) -> None:
    closing = Schedule(protocol, config).deciding
    if protocol.seats.sides or any(s.of == "drafts" or not s.stance for s in closing):
        raise BadInputError(
            f"the seats of {protocol.name} do not vote on answers, so it cannot take a schema. "
            "Use rounds, parliament or council."
        )
    if config.choices:
        raise BadInputError("it cannot go with choices. Make them an `enum` field of the schema.")
    if config.vote_rule != "plurality":
        raise BadInputError("each field is decided by plurality, so leave vote_rule out.")


def _check_schema(schema: Json) -> None:
    from jsonschema.exceptions import SchemaError

    from durable_debate.parsing.validation import validator_of

    if len(json.dumps(schema)) > MAX_SCHEMA_BYTES:
        raise BadInputError(f"it is over the limit of {MAX_SCHEMA_BYTES:,} bytes.")
    if not isinstance(schema.get("$schema", ""), str):
        raise BadInputError("its `$schema` should be the address of a draft of JSON Schema.")
    try:
        (validator := validator_of(schema)).check_schema(schema)
    except SchemaError as error:
        where = ".".join(map(str, error.absolute_path)) or "the top"
        raise BadInputError(
            f"it is no valid JSON Schema. At {where}: {error.message:.200}"
        ) from None
    for part, keyword in references(schema):
        _resolved({"$ref": part[keyword]}, schema)
    validator.is_valid({})  # A schema that only refers to itself would never end.


def _spec_of(schema: Json) -> OutputSpec:
    top = _resolved(schema, schema)
    if top.get("type", "object") != "object" or not (fields := top.get("properties")):
        raise BadInputError('it should describe an object: `"type": "object"`, with `properties`.')
    is_closed = top.get("additionalProperties") is False and "patternProperties" not in top
    if is_closed and (barred := [name for name in top.get("required", []) if name not in fields]):
        raise BadInputError(f"it requires `{barred[0]}`, which is not among its `properties`.")
    # A JSON converter may have sorted the keys. The order of `required` is still the author's.
    fields = {name: fields[name] for name in top.get("required", []) if name in fields} | fields
    schema = schema | {"properties": fields} if "properties" in schema else schema
    voted = [
        name for name, field in fields.items() if _kinds(field, schema) - {"null"} == {"voted"}
    ]
    return OutputSpec(
        json_schema=schema,
        voted=voted,
        unvoted=[name for name in fields if name not in voted],
        required=top.get("required", []),
        separable=top.keys() <= _PER_FIELD_KEYWORDS,
    )


def _resolved(node: Any, root: Json) -> Json:
    """Returns a schema with its `$ref` followed."""
    if not isinstance(node, dict) or not isinstance(reference := node.get("$ref"), str):
        return node if isinstance(node, dict) else {}
    if reference != "#" and not reference.startswith("#/"):
        raise BadInputError(
            f"the $ref {reference!r:.80} leads outside the schema, and is never fetched. Put what "
            "it names under `$defs`, and refer to it as #/$defs/NAME."
        )
    try:
        target = target_of(reference, root)
    except LookupError:
        raise BadInputError(f"the $ref {reference!r:.80} names nothing in the schema.") from None
    return _resolved(target, root) | {key: value for key, value in node.items() if key != "$ref"}


def _kinds(field: Any, root: Json) -> set[str]:
    """Returns which of `voted`, `null` and `other` a field's values can be."""
    field = _resolved(field, root)
    if "enum" in field or "const" in field:
        return {"voted"}
    branches = [*field.get("anyOf", []), *field.get("oneOf", []), *field.get("allOf", [])]
    of_branches = set().union(*(_kinds(branch, root) for branch in branches))
    if of_branches - {"null"} == {"voted"} or not (types := field.get("type")):
        return of_branches or {"other"}
    names = [types] if isinstance(types, str) else types
    return {
        "voted" if name in _VOTED_TYPES else "null" if name == "null" else "other" for name in names
    }
