"""Reads the rows of a CSV, JSON Lines or text file, as people and spreadsheets save them."""

import csv
import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from durable_debate.models.errors import BadInputError

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_THE_HEADER = 20
_LONGEST_CELL = 2**31 - 1
_DEBRIS = re.compile(r"[\0\x1a\ufeff]|\x1b\[[\d;]*m")
"""Padding, end-of-file marks, the marks of files that were joined, and a terminal's colours."""
_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*+")|,(?=\s*[\]}])|^[ \t]*(?:#|//).*', re.M)
"""Outside strings: a comma at the end of a list, and a line of comment."""


@dataclass(frozen=True)
class Entry:
    line: int
    cells: dict[str, Any] = field(default_factory=dict)
    """By the column's name, in lower case and with underscores."""
    problem: str | None = None
    """Why the row cannot be read."""


def entries_in(text: str, suffix: str, key: Sequence[str], known: Collection[str]) -> list[Entry]:
    """`key`: the names of the column that makes a row. `known`: all names that mark a header."""
    if "\0" in text[:10_000] and re.search(r"[\x01-\x08]", text[:10_000]):
        raise BadInputError("it is not a text file. Save a spreadsheet as CSV.")
    text = _DEBRIS.sub("", text).rstrip("\n")
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*)\n```\s*", text, re.S):
        text = fenced[1] + fenced[2]
    is_table = suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*[{"]|\{\s*")', text):
        return list(_objects(text, key[0]))
    lines = text.split("\n")
    if header := _header(lines, key, known):
        return list(_table(lines, *header))
    if is_table and (wide := next((line for line in lines if _is_wide(line)), None)):
        raise BadInputError(
            f"no column is headed {key[0]!r} (or {', '.join(key[1:])}), and a row has several: "
            f"{wide[:60]!r}. Add a header, or name a plain list .txt."
        )
    if is_table:
        return list(_table(lines, 0, ",", [key[0]]))
    return [Entry(n, {key[0]: line}) for n, line in enumerate(lines, 1) if line.strip()]


def _name(heading: str) -> str:
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def _objects(text: str, key: str) -> Iterator[Entry]:
    """One object a line, objects over several lines, or one array of them."""
    text = _JSON_EXTRAS.sub(lambda match: match[1] or "", text)
    decoder, position, line = json.JSONDecoder(strict=False, parse_float=str), 0, 1
    while found := re.compile(r"[^\s,]").search(text, position):
        start = found.start()
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if re.match(r"[\[{]\s*\n", text[start : start + 100]):  # Its lines are not rows.
                raise BadInputError(f"it is not valid JSON: {error}.") from None
            value = None
        if not isinstance(value, dict | list):
            end = text.find("\n", start) % (len(text) + 1)
            value, position = (None if text[position:end].strip(" ,") else value), end
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict):
                yield Entry(line, {_name(name): cell for name, cell in item.items()})
            elif isinstance(item, str):
                yield Entry(line, {key: item})
            else:
                yield Entry(line, problem="it is not a JSON object")
        line += text.count("\n", start, position)


def _header(
    lines: Sequence[str], key: Sequence[str], known: Collection[str]
) -> tuple[int, str, list[str]] | None:
    """The lines to skip, the delimiter and the names. A title may be "Questions", and so the row
    with the most names wins."""
    found = []
    for delimiter in _DELIMITERS:
        for _, end, cells in islice(_rows(lines, 0, delimiter), _ROWS_ABOVE_THE_HEADER):
            names = [_name(cell) for cell in cells or ()]
            # In a plain list, "Title, or no title?" is a question.
            if set(names) & set(key) and not (lines[end - 1].endswith("?") and len(names) == 2):
                merit = sum(name in known for name in names), sum(map(bool, names)), len(names)
                found.append((merit, (end, delimiter, names)))
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def _is_wide(line: str) -> bool:
    return bool(re.search(r"[,;\t]\s*[^,;\s]", re.sub(r'"[^"]*("|$)', "x", line)))


def _rows(
    lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, int, list[str] | None]]:
    """The first and last line of each row that is not empty, and its cells.

    A stray quote costs its own line, whose cells are None, and not those after it.
    """
    csv.field_size_limit(_LONGEST_CELL)
    while start < len(lines):
        rest = (f"{lines[index]}\n" for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        cells: list[str] | None
        try:
            cells, length = next(reader), reader.line_num
        except csv.Error:
            cells, length = _loosely(lines[start], delimiter), 1
        if cells is None or any(cell.strip() for cell in cells):
            yield start + 1, start + length, cells
        start += length


def _loosely(line: str, delimiter: str) -> list[str] | None:
    """For a line that was typed: `"Lear" or "Hamlet"?`, or a space after a closing quote."""
    if line.count('"') % 2:
        return None
    cells = re.split(rf'{re.escape(delimiter)}(?=[^"]*(?:"[^"]*"[^"]*)*$)', line)
    quoted = (re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell) for cell in cells)
    return [q[1].replace('""', '"') if q else cell for q, cell in zip(quoted, cells, strict=True)]


def _table(lines: Sequence[str], start: int, delimiter: str, names: list[str]) -> Iterator[Entry]:
    for first, last, cells in _rows(lines, start, delimiter):
        if cells is None:
            yield Entry(first, problem="a quote is not closed")
        elif [_name(cell) for cell in cells] == names:
            continue  # The header again, where two files were joined.
        elif not any(cell.strip() for cell in cells[len(names) :]):
            yield Entry(first, dict(reversed(list(zip(names, cells, strict=False)))))
        elif len(names) == 1:
            yield Entry(first, {names[0]: "\n".join(lines[first - 1 : last])})
        else:
            yield Entry(
                first,
                problem=f"it has {len(cells)} cells, and the header {len(names)}. "
                f"Put quotes around a cell that holds {delimiter!r}",
            )
