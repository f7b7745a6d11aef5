"""Reads the rows of a JSON or JSON Lines file."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

from durable_debate.batch.rows.entries import (
    Entry,
    JsonFloat,
    TooManyRowsError,
    column_name,
)
from durable_debate.models.batch import MAX_ROWS
from durable_debate.models.errors import BadInputError

_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*[\]}])|^[ \t]*(?:#|//).*', re.M)
"""Outside strings: a comma at the end of a list, and a line of comment."""
_MAY_HAVE_EXTRAS = re.compile(r",\s*[\]}]|^[ \t]*(?:#|//)", re.M)
_VALUE = re.compile(r"[^\s,]")
_DECODER = json.JSONDecoder(strict=False, parse_float=JsonFloat)


def json_entries(text: str, question_names: Collection[str]) -> Iterator[Entry]:
    """Yields objects on a line each or over several, in an array, or in an array under a key."""
    if _MAY_HAVE_EXTRAS.search(text):
        text = _EXTRAS.sub(lambda match: match[1] or "", text)
    position, line = 0, 1
    while found := _VALUE.search(text, position):
        start, is_first = found.start(), position == 0
        line += text.count("\n", position, start)
        try:
            value, position = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if is_first:
                _refuse_a_long_array(text)
            if re.match(r"[\[{]\s*\n", text[start : start + 100]):  # Its lines are not rows.
                raise BadInputError(f"it is not valid JSON: {error}.") from None
            value = None
        if not isinstance(value, dict | list):
            end = text.find("\n", start) % (len(text) + 1)
            value, position = (None if text[position:end].strip(" ,") else value), end
        if is_first and isinstance(value, dict) and not _VALUE.search(text, position):
            value = _unwrapped(value, question_names)
        for item in value if isinstance(value, list) else [value]:
            yield _entry(line, item, question_names)
        line += text.count("\n", start, position)


def _refuse_a_long_array(text: str) -> None:
    """Counts the items of an array whose end is missing, as in the first part of a large file."""
    position = text.find("[") + 1
    for _ in range(MAX_ROWS + 1):
        if not position or not (found := _VALUE.search(text, position)):
            return
        try:
            _, position = _DECODER.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            return
    raise TooManyRowsError


def _unwrapped(whole: dict[str, Any], question_names: Collection[str]) -> Any:
    """Returns the one list of questions within an object, else the object."""

    def is_a_row(item: object) -> bool:
        return isinstance(item, dict) and any(column_name(key) in question_names for key in item)

    if "question" in map(column_name, whole):
        return whole
    lists = [
        value
        for key, value in whole.items()
        if isinstance(value, list)
        and value
        and (column_name(key) == "questions" or (is_a_row(value[0]) and not is_a_row(whole)))
    ]
    return lists[0] if len(lists) == 1 else whole


def _entry(line: int, item: object, question_names: Collection[str]) -> Entry:
    if isinstance(item, str):
        return Entry(line, {"question": item})
    if not isinstance(item, dict):
        return Entry(line, problem="it is not a JSON object")
    cells: dict[str, Any] = {}
    headings: dict[str, str] = {}
    for key, cell in item.items():
        name = column_name(key)
        if isinstance(cell, dict) and name in question_names:  # It holds its stem and its options.
            inner = _entry(line, cell, ())
            cells, headings = inner.cells | cells, {**inner.headings, **headings}
        else:
            cells[name], headings[name] = cell, key
    return Entry(line, cells, headings=headings)
