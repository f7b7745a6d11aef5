"""Shortens the tools' definitions and results, since a host keeps both in its model's context."""

import json
from typing import Any

from mcp.types import CallToolResult, TextContent
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from durable_debate.models.frozen import Frozen


class Reply(Frozen):
    """A result, or a part of one, in which some fields have a meaning even when they are empty."""

    def kept_when_empty(self) -> set[str]:
        """Returns the names of those fields."""
        return set()


def tool_result(value: BaseModel | str) -> CallToolResult:
    """Returns what a tool gave as structured content, and as text for hosts that read only that."""
    if isinstance(value, str):
        content, text = {"result": value}, value
    else:
        content = _without_empty_fields(value)
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return CallToolResult(content=[TextContent(text=text)], structured_content=content)


def _without_empty_fields(value: Any) -> Any:
    """Returns a value as JSON. A dict is data, such as a debate's `output`, and so stays whole."""
    if isinstance(value, list):
        return [_without_empty_fields(item) for item in value]
    if not isinstance(value, BaseModel):
        return to_jsonable_python(value)
    kept = value.kept_when_empty() if isinstance(value, Reply) else set()
    return {
        name: _without_empty_fields(field)
        for name, field in value
        if not type(value).model_fields[name].exclude
        and (name in kept or field not in (None, "", [], {}))
    }


def short_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Returns a tool's input schema without references, and without a null for "not given".

    Arguments are validated by the tool's signature, so a null is still accepted.
    """
    definitions = schema.get("$defs", {})

    def shortened(node: dict[str, Any]) -> dict[str, Any]:
        node = {key: value for key, value in node.items() if key not in ("$defs", "title")}
        if "$ref" in node:
            definition = definitions[node.pop("$ref").rpartition("/")[2]]
            return shortened(definition | node)
        if node.get("default") in (None, ""):
            node.pop("default", None)
        if "anyOf" in node:
            arms = [shortened(arm) for arm in node.pop("anyOf") if arm != {"type": "null"}]
            return (arms[0] if len(arms) == 1 else {"anyOf": arms}) | node
        if "items" in node:
            node["items"] = shortened(node["items"])
        if "properties" in node:
            node["properties"] = {name: shortened(one) for name, one in node["properties"].items()}
        return node

    return shortened(schema)
