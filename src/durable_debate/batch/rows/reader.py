"""Reads a file into questions, and stops reading one that has too many."""

import sys
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from durable_debate.batch.rows.columns import ColumnFlags, Columns, columns_of
from durable_debate.batch.rows.entries import Entry, TooManyRowsError, within_limit
from durable_debate.batch.rows.questions import Question, question_of, require_one
from durable_debate.batch.rows.tables import text_entries
from durable_debate.batch.rows.workbook import SIGNATURES, workbook_entries
from durable_debate.models.batch import MAX_ROWS
from durable_debate.models.errors import BadInputError
from durable_debate.system.files import decode

_FIRST_BYTES = 2**22
_ROW_ENDS = (b"\n", b"\r", b"},", b'",')


@dataclass(frozen=True)
class Dataset:
    questions: list[Question]
    """Every row that is not empty, bad ones included."""
    columns: Columns


def read_dataset(
    path: Path,
    encoding: str | None = None,
    tell: Callable[[str], None] = lambda notice: None,
    *,
    flags: ColumnFlags | None = None,
    sheet: str | None = None,
    for_seats: bool = True,
) -> Dataset:
    """Returns a file's questions and columns. The path `-` is stdin.

    Without `for_seats`, as on a replay, a column whose part is unclear is no reason to refuse it.
    """
    flags = flags or ColumnFlags()
    vocabulary = flags.vocabulary

    def entries_in(data: bytes, tell: Callable[[str], None]) -> list[Entry]:
        if data.startswith(SIGNATURES):
            return within_limit(workbook_entries(data, vocabulary, sheet, tell))
        if sheet:
            raise BadInputError("it is not a spreadsheet, so --sheet does not apply.")
        text = decode(data, encoding, tell)
        return within_limit(text_entries(text, path.suffix.lower(), vocabulary))

    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            data = _read(file, lambda start: entries_in(start, lambda notice: None))
        entries = entries_in(data, lambda notice: tell(f"{path} {notice}"))
        columns = columns_of(entries, flags)
        if for_seats and columns.question:
            columns.require_clear()
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}.") from None
    except BadInputError as error:
        raise BadInputError(f"{path}: {error}") from None
    questions = [question_of(number, entry, columns) for number, entry in enumerate(entries, 1)]
    require_one(questions, str(path))
    return Dataset(questions, columns)


def read_questions(
    path: Path, encoding: str | None = None, tell: Callable[[str], None] = lambda notice: None
) -> list[Question]:
    """Returns the questions of a file whose header needs no flags."""
    return read_dataset(path, encoding, tell).questions


def _read(file: BinaryIO, parse: Callable[[bytes], object]) -> bytes:
    """Returns all the bytes, unless what has been read so far already has too many rows."""
    data = file.read(_FIRST_BYTES)
    while more := file.read(len(data) // 2 + 1):
        if not data.startswith(SIGNATURES) and max(map(data.count, _ROW_ENDS)) > MAX_ROWS:
            try:
                parse(data[: max(map(data.rfind, _ROW_ENDS))])
            except TooManyRowsError:
                raise
            except BadInputError:
                pass  # A part may be at fault where the whole is not.
        data += more
    return data
