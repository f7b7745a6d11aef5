"""Finds the parts of a JSON Schema: those nested in it, and the one that a `$ref` names."""

from collections.abc import Collection, Iterator
from typing import Any
from urllib.parse import unquote

from durable_debate.models.schema import Json

REFERENCE_KEYWORDS = ("$ref", "$dynamicRef")
_DATA_KEYWORDS = ("enum", "const", "default", "examples")
_BY_NAME = (
    *("properties", "patternProperties", "dependentSchemas", "dependencies"),
    *("$defs", "definitions"),
)


def subschemas(node: Any, skip: Collection[str] = ()) -> Iterator[Json]:
    """Yields a schema and each one inside it, except those under the keywords in `skip`."""
    if isinstance(node, list):
        for item in node:
            yield from subschemas(item, skip)
    elif isinstance(node, dict):
        yield node
        for key, value in node.items():
            if key in _BY_NAME and isinstance(value, dict):
                yield from subschemas(list(value.values()), skip)
            elif key not in _DATA_KEYWORDS and key not in skip:
                yield from subschemas(value, skip)


def references(schema: Json) -> list[tuple[Json, str]]:
    """Returns each part that refers to another, with the keyword by which it does."""
    return [
        (part, key)
        for part in subschemas(schema)
        for key in REFERENCE_KEYWORDS
        if isinstance(part.get(key), str)
    ]


def target_of(reference: str, root: Json) -> Any:
    """Returns what `#` or `#/a/b` names. Raises `LookupError` if that is nothing."""
    target: Any = root
    try:
        for part in unquote(reference).split("/")[1:]:
            key = part.replace("~1", "/").replace("~0", "~")
            target = target[int(key) if isinstance(target, list) else key]
    except (TypeError, ValueError):
        raise LookupError(reference) from None
    return target
