"""Finds the header among a table's first rows, and puts the rows below under its names."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from durable_debate.batch.rows.entries import Entry, column_name

ROWS_ABOVE_THE_HEADER = 20


@dataclass(frozen=True)
class Vocabulary:
    """The names by which a header is told from a row."""

    question: Collection[str]
    """Any of these makes a header."""
    fallback: Collection[str]
    """Common words, which make one only in the first row or beside another known name."""
    known: Collection[str]

    def merit(self, cells: Sequence[str], is_first: bool) -> tuple[int, ...] | None:
        """Returns how much a row looks like the header, or None if it cannot be.

        A title may be "Questions", and so the row with the most names wins.
        """
        names = [column_name(cell) for cell in cells]
        known = sum(name in self.known for name in names)
        if not any(name in self.question for name in names):
            is_plain = all(len(name) < 40 for name in names) and not cells[-1].endswith("?")
            if not (set(names) & set(self.fallback) and is_plain and (is_first or known > 1)):
                return None
        return known, sum(map(bool, names)), len(names)

    @property
    def advice(self) -> str:
        if "question" not in self.question:
            return f"no column is headed {next(iter(self.question))!r}"
        return "no column is headed 'question' (or topic, prompt, title and the like)"


def named(header: Sequence[str]) -> dict[str, str]:
    """Returns the headings by name. An empty or repeated one gets a name of its own."""
    headings: dict[str, str] = {}
    for place, cell in enumerate(header, 1):
        name, heading = column_name(cell) or f"column_{place}", cell.strip() or f"column_{place}"
        while name in headings:
            name, heading = f"{name}_{place}", f"{heading}_{place}"
        headings[name] = heading
    return headings


def repeats(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Whether a row is the header again, where two files were joined."""
    return len(cells) == len(header) and all(
        column_name(cell) == column_name(heading)
        for cell, heading in zip(cells, header, strict=True)
    )


def grid_entries(
    rows: Iterable[tuple[int, Sequence[str]]], header: Sequence[str]
) -> Iterator[Entry]:
    """Yields an entry for each numbered row that has something in it."""
    headings = named(header)
    for line, cells in rows:
        if any(cell.strip() for cell in cells[len(header) :]):
            yield Entry(line, problem=f"it has {len(cells)} cells, and the header {len(header)}")
        elif any(cell.strip() for cell in cells) and not repeats(cells, header):
            yield Entry(line, dict(zip(headings, cells, strict=False)), headings=headings)
