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
class NewInFile:
    """One file of a change, as far as it has to be read again."""

    path: str
    diff: FileDiff | None
    """The stretches to read. None if there are none."""
    dropped: list[Row]
    """What the earlier change added or removed, and this one does not."""


def what_is_new(
    now: Sequence[FileDiff], before: Sequence[FileDiff], also: Mapping[str, Collection[int]]
) -> Iterator[NewInFile]:
    """Yields the files whose diff differs from `before`. `also`: more lines to show, by path."""
    earlier = {file.path: file for file in before}
    times = Counter(file.path for file in now) | Counter(file.path for file in before)
    for file in now:
        old = earlier.pop(file.path, None)
        if not old or times[file.path] > 1 or _header(old) != _header(file):
            yield NewInFile(file.path, file, _compare(old, file)[1] if old else [])
            continue
        marked, dropped = _compare(old, file)
        lines = also.get(file.path, ())
        marked |= {index for index, row in enumerate(file.rows) if row.line in lines}
        if marked or dropped:
            yield NewInFile(file.path, _around(file, marked), dropped)
    for file in earlier.values():
        if dropped := [row for row in file.rows if row.sign != " "]:
            yield NewInFile(file.path, None, dropped)


def replacement_of(lines: Collection[int], before: FileDiff, now: FileDiff) -> list[Row]:
    """Returns the few rows that stand in place of some lines of the earlier change, if any do."""
    old, new = before.rows, now.rows
    for old_range, new_range in _differences(_identities(before), _identities(now)):
        if any(old[index].line in lines and old[index].sign != "-" for index in old_range):
            rows = [new[index] for index in new_range if new[index].sign != "-"]
            is_one_run = rows and rows[-1].line - rows[0].line + 1 == len(rows)
            return rows if is_one_run and len(rows) <= _ROWS_AROUND else []
    return []


def _header(file: FileDiff) -> list[str]:
    return [line for line in file.header if not line.startswith(_VARYING_HEADERS)]


def _identities(file: FileDiff) -> list[tuple[str, str, str, int]]:
    """Returns what rows are compared by. The same edit at another place of the file is new.

    Added lines go with the row before them, so that one of them can come or go alone.
    """
    return [
        (row.sign, row.text, row.note, 0 if index and row.sign == "+" else row.old_line)
        for hunk in file.hunks
        for index, row in enumerate(hunk.rows)
    ]


def _compare(before: FileDiff, now: FileDiff) -> tuple[set[int], list[Row]]:
    """Returns the indexes of `now`'s rows at which the two differ, and the edits that it lacks."""
    old, new = before.rows, now.rows
    marked: set[int] = set()
    dropped: list[Row] = []
    for old_range, new_range in _differences(_identities(before), _identities(now)):
        marked.update(new_range or (new_range.start - 1, new_range.start))
        kept = {(new[index].sign, new[index].text) for index in new_range}
        edits = (old[index] for index in old_range if old[index].sign != " ")
        dropped += [row for row in edits if (row.sign, row.text) not in kept]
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
