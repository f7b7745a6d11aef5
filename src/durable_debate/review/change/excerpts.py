"""Cuts a diff down to what is new since an earlier one, and to the lines around findings."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from durable_debate.review.change.diffs import FileDiff, Hunk, Row

_ROWS_AROUND = 20
_MOST_COMPARED_ROWS = 10_000
"""Comparing takes more than linear time, so a longer stretch counts as changed throughout."""
_VARYING_HEADERS = ("index ", "similarity index ", "dissimilarity index ")


@dataclass(frozen=True)
class Excerpted:
    """One file of a change, as far as it has to be read again."""

    path: str
    diff: FileDiff | None
    """The stretches to read. None if there are none."""
    dropped: list[Row]
    """What the earlier change added or removed, and this one does not."""


def excerpts_of(
    now: Sequence[FileDiff], before: Sequence[FileDiff], also: Mapping[str, Collection[int]]
) -> Iterator[Excerpted]:
    """Yields the files whose diff differs from `before`. `also`: more lines to show, by path."""
    earlier = {file.path: file for file in before}
    times = Counter(file.path for file in now) | Counter(file.path for file in before)
    for file in now:
        old = earlier.pop(file.path, None)
        if not old or times[file.path] > 1 or _header(old) != _header(file):
            yield Excerpted(file.path, file, _compare(old.rows, file.rows)[1] if old else [])
            continue
        marked, dropped = _compare(old.rows, rows := file.rows)
        lines = also.get(file.path, ())
        marked |= {index for index, row in enumerate(rows) if row.line in lines}
        if marked or dropped:
            yield Excerpted(file.path, _around(file, marked), dropped)
    for file in earlier.values():
        if dropped := [row for row in file.rows if row.sign != " "]:
            yield Excerpted(file.path, None, dropped)


def _header(file: FileDiff) -> list[str]:
    return [line for line in file.header if not line.startswith(_VARYING_HEADERS)]


def _compare(old: Sequence[Row], new: Sequence[Row]) -> tuple[set[int], list[Row]]:
    """Returns the indexes in `new` at which the two differ, and the changes that `new` lacks."""
    a, b = ([(row.sign, row.text, row.note) for row in rows] for rows in (old, new))
    marked: set[int] = set()
    dropped: list[Row] = []
    for old_range, new_range in _differences(a, b):
        marked.update(new_range or (new_range.start - 1, new_range.start))
        kept = {b[index] for index in new_range}
        dropped += [old[i] for i in old_range if old[i].sign != " " and a[i] not in kept]
    return marked, dropped


def _differences(a: Sequence[object], b: Sequence[object]) -> Iterator[tuple[range, range]]:
    shorter = min(len(a), len(b))
    first = next((n for n in range(shorter) if a[n] != b[n]), shorter)
    tail = next((n for n in range(shorter - first) if a[-1 - n] != b[-1 - n]), shorter - first)
    old, new = range(first, len(a) - tail), range(first, len(b) - tail)
    if max(len(old), len(new)) > _MOST_COMPARED_ROWS:
        yield old, new
        return
    matcher = SequenceMatcher(None, a[old.start : old.stop], b[new.start : new.stop])
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield old[old_start:old_end], new[new_start:new_end]


def _around(file: FileDiff, marked: Collection[int]) -> FileDiff | None:
    """Returns the file's diff with only the marked rows, and those near them."""
    shown = {n for index in marked for n in range(index - _ROWS_AROUND, index + _ROWS_AROUND + 1)}
    runs: list[list[Row]] = []
    offset = 0
    for hunk in file.hunks:
        for index, row in enumerate(hunk.rows, offset):
            if index in shown:
                if index == offset or index - 1 not in shown:
                    runs.append([])
                runs[-1].append(row)
        offset += len(hunk.rows)
    return replace(file, hunks=list(map(_as_hunk, runs))) if runs else None


def _as_hunk(rows: list[Row]) -> Hunk:
    old, new = (sum(row.sign != other for row in rows) for other in "+-")
    # With a count of 0, a heading gives the line before the hunk.
    old_start, new_start = rows[0].old_line - (not old), rows[0].line - (not new)
    return Hunk(f"@@ -{old_start},{old} +{new_start},{new} @@", rows)
