"""Reads the rows of a text file: CSV, a Markdown table, JSON, or a question on each line."""

import csv
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from durable_debate.batch.rows.entries import Entry
from durable_debate.batch.rows.header import (
    ROWS_ABOVE_THE_HEADER,
    Vocabulary,
    grid_entries,
    named,
    repeats,
)
from durable_debate.batch.rows.json_rows import json_entries
from durable_debate.models.errors import BadInputError

_DELIMITERS = ",;\t|"
_LONGEST_CELL = 2**31 - 1
_DEBRIS = re.compile(r"[\0\x1a\ufeff]|\x1b\[[\d;]*m")
"""Padding, end-of-file marks, the marks of files that were joined, and a terminal's colours."""
_MARKDOWN_RULE = re.compile(r"(?=.*\|)\s*\|?(?:\s*:?-+:?\s*(?:\||$))+\s*")
_ENDS_A_SENTENCE = re.compile(r"[?.!\uff1f\u3002\u061f]\W*$")


def text_entries(text: str, suffix: str, vocabulary: Vocabulary) -> Iterator[Entry]:
    """Returns the rows, one at a time, so that a caller can stop early."""
    if "\0" in text[:10_000] and re.search(r"[\x01-\x08]", text[:10_000]):
        raise BadInputError("it is not a text file. Save it as CSV, JSON Lines or .xlsx.")
    text = _DEBRIS.sub("", text).rstrip("\n")
    if fenced := re.fullmatch(r"(\s*)```\w*(\n.*)\n```\s*", text, re.S):
        text = fenced[1] + fenced[2]
    is_table = suffix in (".csv", ".tsv")
    if suffix in (".json", ".jsonl", ".ndjson") or re.match(r'\s*(\[\s*[{"]|\{\s*")', text):
        return json_entries(text, {*vocabulary.question, *vocabulary.fallback})
    lines = text.split("\n")
    for place, line in enumerate(lines[1 : 5 * ROWS_ABOVE_THE_HEADER], 1):
        if _MARKDOWN_RULE.fullmatch(line) and vocabulary.merit(_bars(lines[place - 1]), True):
            return _markdown(lines, place)
        if _MARKDOWN_RULE.fullmatch(line) and not is_table and not _header(lines, vocabulary):
            raise _no_header(vocabulary, f"in {lines[place - 1][:200]!r}")
    if header := _header(lines, vocabulary):
        return _table(lines, *header)
    if "question" not in vocabulary.question:
        raise _no_header(vocabulary, f"in {lines[0][:200]!r}")
    if is_table and (wide := next((line for line in lines if _is_wide(line)), None)):
        raise _no_header(vocabulary, f"and a row has several: {wide[:60]!r}")
    _refuse_an_unknown_heading(lines, most_words=3 if is_table else 1)
    if is_table:
        return (Entry(e.line, e.cells, e.problem) for e in _table(lines, 0, ",", ["question"]))
    return (
        Entry(number, {"question": line})
        for number, line in enumerate(lines, 1)
        if line.strip() and not re.fullmatch(r"[-=*_\s]{3,}", line)
    )


def _no_header(vocabulary: Vocabulary, detail: str) -> BadInputError:
    return BadInputError(
        f"{vocabulary.advice}, {detail}. Name the column with --question-column, add a header, "
        "or name a plain list .txt."
    )


def _refuse_an_unknown_heading(lines: Sequence[str], most_words: int) -> None:
    """Raises if a word or two stand above sentences, since they may be a heading or a question."""
    first, *rest = [*islice((line.strip(' ",;') for line in lines if line.strip()), 10)] or [""]
    if _ENDS_A_SENTENCE.search(first) or len(first) > 30 or len(first.split()) > most_words:
        return
    sentences = sum(bool(_ENDS_A_SENTENCE.search(x)) or len(x) > 3 * len(first) for x in rest)
    if sentences * 2 > len(rest):
        raise BadInputError(
            f"its first line, {first!r}, may be a heading. If so, pass --question-column "
            f"{shlex.quote(first)}. If it is a question, put a line `question` above it."
        )


def _bars(line: str) -> list[str]:
    cells = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", line.strip()))
    return [re.sub(r"<br ?/?>", "\n", cell.strip().replace("\\|", "|")) for cell in cells]


def _markdown(lines: Sequence[str], rule: int) -> Iterator[Entry]:
    """Yields the rows of a table, and of later ones with the same header. Prose is skipped."""
    header = _bars(lines[rule - 1])
    for place in range(rule, len(lines)):
        if _MARKDOWN_RULE.fullmatch(lines[place]) and repeats(_bars(lines[place - 1]), header):
            body = takewhile(lambda n: "|" in lines[n], range(place + 1, len(lines)))
            rows = takewhile(lambda n: not _MARKDOWN_RULE.fullmatch(lines[n]), body)
            yield from grid_entries(((n + 1, _bars(lines[n])) for n in rows), header)


def _header(lines: Sequence[str], vocabulary: Vocabulary) -> tuple[int, str, list[str]] | None:
    """Returns the number of lines to skip, the delimiter and the headings."""
    found = []
    for delimiter in _DELIMITERS:
        rows = islice(_rows(lines, 0, delimiter), ROWS_ABOVE_THE_HEADER)
        for place, (_, end, cells) in enumerate(rows):
            # In a plain list, "Title, or no title?" is a question.
            if not cells or (lines[end - 1].endswith("?") and len(cells) == 2):
                continue
            if merit := vocabulary.merit(cells, is_first=place == 0):
                found.append((merit, (end, delimiter, cells)))
    return max(found, key=lambda candidate: candidate[0])[1] if found else None


def _is_wide(line: str) -> bool:
    return bool(re.search(r"[,;\t]\s*[^,;\s]", re.sub(r'"[^"]*("|$)', "x", line)))


def _rows(
    lines: Sequence[str], start: int, delimiter: str
) -> Iterator[tuple[int, int, list[str] | None]]:
    """Yields the first and last line of each row that is not empty, and its cells.

    A stray quote costs its own line, whose cells are None, and not those after it.
    """
    csv.field_size_limit(_LONGEST_CELL)
    while start < len(lines):
        rest = (f"{lines[index]}\n" for index in range(start, len(lines)))
        reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True, strict=True)
        above = start
        try:
            for cells in reader:
                if "".join(cells).strip():
                    yield start + 1, above + reader.line_num, cells
                start = above + reader.line_num
        except csv.Error:
            typed = _loosely(lines[start], delimiter)
            start += 1
            if typed is None or "".join(typed).strip():
                yield start, start, typed


def _loosely(line: str, delimiter: str) -> list[str] | None:
    """Splits a line that was typed: `"Lear" or "Hamlet"?`, or a space after a closing quote."""
    if line.count('"') % 2:
        return None
    cells = re.split(rf'{re.escape(delimiter)}(?=[^"]*(?:"[^"]*"[^"]*)*$)', line)
    quoted = (re.fullmatch(r'\s*"((?:[^"]|"")*)"\s*', cell) for cell in cells)
    return [q[1].replace('""', '"') if q else cell for q, cell in zip(quoted, cells, strict=True)]


def _table(lines: Sequence[str], start: int, delimiter: str, header: list[str]) -> Iterator[Entry]:
    headings = named(header)
    for first, last, cells in _rows(lines, start, delimiter):
        if cells is None:
            yield Entry(first, problem="a quote is not closed")
        elif repeats(cells, header):
            continue
        elif not "".join(cells[len(header) :]).strip():
            yield Entry(first, dict(zip(headings, cells, strict=False)), headings=headings)
        elif len(header) == 1:
            whole = "\n".join(lines[first - 1 : last])
            yield Entry(first, dict.fromkeys(headings, whole), headings=headings)
        else:
            yield Entry(
                first,
                problem=f"it has {len(cells)} cells, and the header {len(header)}. "
                f"Put quotes around a cell that holds {delimiter!r}",
            )
