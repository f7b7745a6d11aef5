"""Evaluates a profile's JMESPath expressions, and fills the templates that hold them."""

import re
from typing import Any

import jmespath
from jmespath.functions import Functions, signature

from durable_debate.agents.errors import AgentError

_PLACEHOLDER = re.compile(r"\{\{\s(.*?)\s\}\}", re.S)


class _Functions(Functions):
    @signature({"types": ["object", "null"]}, {"types": ["string", "null"]})
    def _func_lookup(self, table: dict[str, Any] | None, key: str | None) -> Any:
        """`lookup(table, key)`: JMESPath itself cannot take a key from an expression."""
        return (table or {}).get(key or "")


_OPTIONS = jmespath.Options(custom_functions=_Functions())


def check_expression(expression: str) -> str:
    try:
        jmespath.compile(expression)
    except jmespath.exceptions.JMESPathError:
        raise ValueError(f"{expression!r} is no JMESPath expression") from None
    return expression


def check_template(template: Any) -> Any:
    """Raises `ValueError` if a placeholder in a text, list or table cannot be read."""
    if isinstance(template, str):
        for expression in _PLACEHOLDER.findall(template):
            check_expression(expression)
    elif isinstance(template, list | dict):
        for part in template.values() if isinstance(template, dict) else template:
            check_template(part)
    return template


def evaluate(expression: str | None, data: object) -> Any:
    """Returns an expression's value. That is None where there is no expression."""
    try:
        return jmespath.search(expression, data, _OPTIONS) if expression else None
    except jmespath.exceptions.JMESPathError as error:
        # The library's own message would show the data, which may hold a key.
        problem = f"has a profile whose expression {' '.join(str(expression).split())!r} fails"
        remedy = "Correct the profile, or the settings that it reads."
        raise AgentError("permanent", problem, remedy, type(error).__name__) from None


def fill(template: Any, data: object) -> Any:
    """Returns a text, list or table with each `{{ expression }}` replaced by its value.

    A text that is one placeholder becomes the value itself, of any type. A text in which a value is
    null or false is left out of its list or table, and so is a table that this leaves empty.
    """
    if isinstance(template, dict):
        filled = {key: fill(value, data) for key, value in template.items()}
        kept = {key: value for key, value in filled.items() if value is not None}
        return kept if kept or not template else None
    if isinstance(template, list):
        return [value for item in template if (value := fill(item, data)) is not None]
    if not isinstance(template, str):
        return template
    parts = _PLACEHOLDER.split(template)
    values = [evaluate(expression, data) for expression in parts[1::2]]
    if any(value is None or value is False for value in values):
        return None
    if parts[::2] == ["", ""]:
        return values[0]
    parts[1::2] = map(str, values)
    return "".join(parts)
