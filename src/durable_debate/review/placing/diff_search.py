"""Finds a quote among the lines that a diff shows of one file, with or without their signs."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from durable_debate.citations.matching import SearchableText
from durable_debate.citations.readings import Reading
from durable_debate.review.change.changed_files import ChangedFile
from durable_debate.review.change.diffs import Row

_BETWEEN_HUNKS = Row(" ", "\ufffc", 0, 0)
"""Stands for the lines that the diff does not show, so that no quote can match across them."""
_SIDES = ("+ ", "- ", "+- ")
"""The lines that a seat may have copied: those of the new file, of the old one, or all."""
_SIGN = re.compile(r"^[ \t]*[-+]", re.MULTILINE)


class Found(NamedTuple):
    """Lines of a diff that a quote matches."""

    rows: Sequence[Row]
    """Those of the new file. The removed ones, if it quotes any and no added one."""
    is_removed: bool
    is_whole_lines: bool
    is_signed: bool
    """It matches with the diff's own `+` and `-`."""
    is_exact: bool
    """Even its white space is the same."""


class DiffSearch:
    def __init__(self, file: ChangedFile) -> None:
        self._file = file
        self._side = cache(self._build_side)

    def find(self, reading: Reading, written: str) -> Iterator[Found]:
        """Yields every match. `written` is the quote with all of its white space."""
        for is_signed in (False, True) if _SIGN.search(reading.sought) else (False,):
            for signs in _SIDES:
                rows, searchable = self._side(signs, is_signed)
                for match in searchable.find(reading.sought, starts_a_line=reading.starts_a_line):
                    quoted = rows[match.start_line - 1 : match.end_line]
                    seen = {row.sign for row in quoted}
                    is_removed = "-" in seen and "+" not in seen
                    lines = "\n".join(row.sign * is_signed + row.text for row in quoted)
                    yield Found(
                        [row for row in quoted if is_removed or row.sign != "-"],
                        is_removed,
                        match.is_whole_lines,
                        is_signed and seen != {" "},
                        lines == written.strip("\n"),
                    )

    def _build_side(self, signs: str, is_signed: bool) -> tuple[list[Row], SearchableText]:
        rows = [row for hunk in self._file.hunks for row in (*hunk, _BETWEEN_HUNKS)]
        rows = [row for row in rows if row.sign in signs]
        lines = (f"{row.sign} {row.text}" if is_signed else row.text for row in rows)
        return rows, SearchableText("\n".join(lines) + "\n")
