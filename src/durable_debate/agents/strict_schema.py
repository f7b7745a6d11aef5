"""Which JSON schemas the vendors' strict modes can enforce without changing their meaning."""

from typing import Any

_NAMED = ("properties", "$defs", "definitions")
_KEYWORDS = {
    *("type", "enum", "const", "anyOf", "$ref", "required", "additionalProperties", "items"),
    *_NAMED,
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "pattern"),
    *("minLength", "maxLength", "minItems", "maxItems", "format", "title", "description"),
}


class _NotStrictError(Exception):
    pass


def strict_schema(schema: dict[str, Any] | None) -> dict[str, Any] | None:
    """Returns the schema with its objects closed to other keys, or None if that will not do.

    A strict mode has no optional fields, no free keys, and only some keywords.
    """
    try:
        return _closed(schema)
    except _NotStrictError:
        return None


def _closed(schema: object) -> dict[str, Any]:
    if not isinstance(schema, dict) or schema.keys() - _KEYWORDS:
        raise _NotStrictError
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}  # A strict mode allows no other key beside `$ref`.
    closed = schema | ({"items": _closed(schema["items"])} if "items" in schema else {})
    for key in schema.keys() & _NAMED:
        closed[key] = {name: _closed(part) for name, part in schema[key].items()}
    if "anyOf" in schema:
        return closed | {"anyOf": [_closed(part) for part in schema["anyOf"]]}
    if "type" not in schema:
        raise _NotStrictError
    if "object" in schema["type"]:
        fields, required = set(schema.get("properties", ())), set(schema.get("required", ()))
        if not fields or fields != required or schema.get("additionalProperties"):
            raise _NotStrictError
        closed["additionalProperties"] = False
    return closed
