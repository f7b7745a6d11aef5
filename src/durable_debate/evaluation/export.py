"""Writes results as CSV or JSON Lines, a row for each question."""

import csv
import io
import json
import math
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from durable_debate.batch.rows import Question
from durable_debate.batch.rows.entries import JsonFloat
from durable_debate.evaluation.metrics import ScoredRow
from durable_debate.models.batch import RowResult
from durable_debate.models.text import storable
from durable_debate.reports.words import escape_controls

Sheet = Sequence[Mapping[str, Any]]

_OF_THE_RESULT = ("answer", "status", "outcome", "confidence", "votes", "opening_votes", "rounds")
_VOTES = ("votes", "opening_votes")


def batch_rows(
    questions: Sequence[Question],
    results: Sequence[RowResult],
    headings: Mapping[str, str],
    *,
    schema: Mapping[str, Any] | None = None,
    min_probability: float | None = None,
    names_a_standby: bool = False,
) -> list[dict[str, Any]]:
    """Returns our columns, the typed result's, then the file's. A name in use gets a prefix."""
    rows = [_row(*pair) for pair in zip(questions, results, strict=False)]
    _mark(rows, min_probability)
    results = results[: len(rows)]
    if names_a_standby or any(result.standby_spoke for result in results):
        for row, result in zip(rows, results, strict=True):
            row["standby"] = result.standby_spoke
    if schema:
        for row, result in zip(rows, results, strict=True):
            row["needs_review"] = row.get("needs_review") or result.output is None
    outputs = [result.output or result.winning_values for result in results]
    declared = (schema or {}).get("properties", {})
    fields = dict.fromkeys([*declared, *(name for output in outputs for name in output)])
    for name in fields:
        key = _unused(name, "output_", rows[0], fields)
        for row, output in zip(rows, outputs, strict=True):
            row[key] = _as_given(output.get(name))
    for name, heading in headings.items():
        cells = [_as_given(question.entry.cells.get(name)) for question in questions[: len(rows)]]
        filled = [
            (cell, row) for cell, row in zip(cells, rows, strict=True) if cell not in (None, "")
        ]
        is_ours = heading in ("id", "question") and all(
            str(cell).strip() == row[heading] for cell, row in filled
        )
        if is_ours or (not filled and re.fullmatch(r"column_\d+", heading)):
            continue
        key = _unused(heading, "input_", rows[0], headings.values())
        for row, cell in zip(rows, cells, strict=True):
            row[key] = cell
    return rows


def eval_rows(scored: Sequence[ScoredRow], min_probability: float | None) -> list[dict[str, Any]]:
    """Returns a row for each question. With a threshold, those below it are marked."""
    rows = [row.model_dump() for row in scored]
    _mark(rows, min_probability)
    return rows


def as_jsonl(sheet: Sheet) -> str:
    """Returns JSON Lines in ASCII, so that nothing in a text can pass for the end of a line."""
    return "".join(f"{json.dumps(row)}\n" for row in sheet)


def as_csv(sheet: Sheet) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, sheet[0]))
    for row in sheet:
        writer.writerow(_cell(_tally(v) if key in _VOTES else v) for key, v in row.items())
    return text.getvalue()


def _mark(rows: list[dict[str, Any]], min_probability: float | None) -> None:
    """Marks the rows that are below a threshold, or that have no probability."""
    if min_probability is not None:
        for row in rows:
            row["needs_review"] = row["probability"] is None or row["probability"] < min_probability


def _unused(name: str, prefix: str, taken: Collection[str], siblings: Collection[str]) -> str:
    """Returns a column's name, with as many prefixes as keep it apart from the others."""
    key = name
    while key in taken or (key != name and key in siblings):
        key = prefix + key
    return key


def _row(question: Question, result: RowResult) -> dict[str, Any]:
    return {
        "row": question.number,
        "id": question.id or None,
        "question": question.text,
        **{name: getattr(result, name) for name in _OF_THE_RESULT},
        "confidence": result.confidence if result.outcome else None,
        "stop_reason": result.stop_reason,
        "calls": result.usage.calls,
        "total_tokens": result.usage.tokens,
        "cost_usd": result.usage.cost_usd,
        "headline": result.headline,
        "probability": result.probability,
        "debate_id": result.debate_id,
        "error_message": result.error_message,
        "settled_answer": result.settled_answer,
    }


def _as_given(cell: Any) -> Any:
    """Returns a cell with its JSON numbers as numbers again, and nothing that cannot be written."""
    if isinstance(cell, JsonFloat | float):
        return float(cell) if math.isfinite(float(cell)) else None
    if isinstance(cell, dict):
        return {_as_given(key): _as_given(value) for key, value in cell.items()}
    if isinstance(cell, list):
        return list(map(_as_given, cell))
    return storable(cell) if isinstance(cell, str) else cell


def _tally(votes: Mapping[str, float]) -> str:
    return ", ".join(f"{answer}: {score:g}" for answer, score in votes.items())


def _cell(value: object) -> object:
    """Returns a value with an apostrophe before anything that a spreadsheet would run."""
    if isinstance(value, dict | list):
        value = json.dumps(value, ensure_ascii=False)
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[-+]\d+(?:\.\d+)?", value):
        return value
    # Where the list separator is a semicolon, what follows one begins a cell too.
    return re.sub(r"(?:^|(?<=[;\t]))(?=\s*[=+\-@])", "'", escape_controls(value))
