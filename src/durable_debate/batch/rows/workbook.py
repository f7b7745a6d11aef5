"""Reads the rows of a spreadsheet: .xlsx, .xls or .ods."""

import io
from collections.abc import Callable, Iterator
from datetime import date, time
from itertools import islice

from durable_debate.batch.rows.entries import Entry
from durable_debate.batch.rows.header import (
    ROWS_ABOVE_THE_HEADER,
    Vocabulary,
    grid_entries,
)
from durable_debate.models.errors import BadInputError, unknown

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
"""How a workbook's bytes begin."""


def workbook_entries(
    data: bytes, vocabulary: Vocabulary, sheet: str | None, tell: Callable[[str], None]
) -> Iterator[Entry]:
    """Returns the rows of the named sheet, else of the first visible one with questions."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet and sheet not in book.sheet_names:
            raise BadInputError(unknown("sheet", sheet, book.sheet_names))
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        seen: list[str] = []
        for name in [sheet] if sheet else visible:
            grid = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            texts = ((line, list(map(_text, row))) for line, row in enumerate(grid, 1))
            rows = ((line, cells) for line, cells in texts if any(cells))
            top = list(islice(rows, ROWS_ABOVE_THE_HEADER))
            merits = [vocabulary.merit(cells, n == 0) or () for n, (_, cells) in enumerate(top)]
            if any(merits):
                if len(visible) > 1 and not sheet:
                    tell(f"has several sheets, and {name!r} was read. --sheet picks another.")
                place = merits.index(max(merits))
                below = (row for some in (top[place + 1 :], rows) for row in some)
                return grid_entries(below, top[place][1])
            seen = seen or [cell for _, cells in top[:1] for cell in cells if cell]
    except CalamineError as error:
        raise BadInputError(
            f"it cannot be read as a spreadsheet ({error}). Save it again as .xlsx or CSV."
        ) from None
    raise BadInputError(
        f"{vocabulary.advice}. Its first row is {', '.join(seen)[:200]!r}. "
        "Name the column with --question-column."
    )


def _text(cell: object) -> str:
    """Returns a cell as a CSV export would spell it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{cell:.15g}"
    if isinstance(cell, date | time):
        return cell.isoformat()
    return str(cell).replace("\r\n", "\n")
