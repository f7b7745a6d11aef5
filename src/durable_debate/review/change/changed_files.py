"""The files of a change, each as one run of lines, however often the diff patches it."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from threading import Lock
from typing import NamedTuple

from durable_debate.review.change.diffs import FileDiff, Row, diffs_in

_BLOBS = re.compile(r"index (\w+)\.\.(\w+)")
_reading = Lock()


@dataclass(frozen=True)
class ChangedFile:
    path: str
    hunks: list[list[Row]]
    """With the lines' numbers in the file as the last patch leaves it."""
    old_paths: frozenset[str]
    is_deleted: bool


class ReadDiffs(NamedTuple):
    diffs: Sequence[FileDiff]
    files: Mapping[str, ChangedFile]


def read_diffs(attached: Mapping[str, str]) -> ReadDiffs:
    """Reads the attached diffs. The turns of a review share one reading of them."""
    with _reading:
        return _read_diffs(tuple(attached.items()))


@lru_cache(maxsize=2)
def _read_diffs(attached: tuple[tuple[str, str], ...]) -> ReadDiffs:
    diffs = diffs_in(dict(attached))
    return ReadDiffs(diffs, changed_files(diffs))


def changed_files(diffs: Sequence[FileDiff]) -> dict[str, ChangedFile]:
    """Returns the files by the path that they have in the end."""
    files: dict[str, ChangedFile] = {}
    for diff in reversed(diffs) if _is_newest_first(diffs) else diffs:
        before = diff.old_path or diff.path
        earlier = files.pop(before, None) or ChangedFile(before, [], frozenset(), False)
        files[diff.path] = replace(
            earlier,
            path=diff.path,
            hunks=[*(hunk.rows for hunk in diff.hunks), *_renumbered(earlier.hunks, diff.rows)],
            old_paths=(earlier.old_paths | {before}) - {diff.path},
            is_deleted=diff.is_deleted,
        )
    return files


def _is_newest_first(diffs: Iterable[FileDiff]) -> bool:
    """Whether a file's patches come in the order of `git log -p`. Their blobs' names tell."""
    seen: dict[str, re.Match[str]] = {}
    for diff in diffs:
        blobs = next(filter(None, map(_BLOBS.match, diff.header)), None)
        if blobs and (first := seen.setdefault(diff.path, blobs)) is not blobs:
            return first[2] != blobs[1] and first[1] == blobs[2]
    return False


def _renumbered(hunks: Iterable[Sequence[Row]], later: Sequence[Row]) -> list[list[Row]]:
    """Returns earlier hunks as they stand after a later patch, which may remove their lines."""
    removed = {row.old_line for row in later if row.sign == "-"}
    # From which line of the old file on, by how much the patch moves the lines.
    starts = [0, *(row.old_line + (row.sign != "+") for row in later)]
    shifts = [
        0,
        *(
            row.line + (row.sign != "-") - start
            for row, start in zip(later, starts[1:], strict=True)
        ),
    ]

    def moved(row: Row) -> Row:
        line = row.line + shifts[bisect_right(starts, row.line) - 1]
        return row._replace(line=line, sign="-" if row.line in removed else row.sign)

    return [list(map(moved, hunk)) for hunk in hunks]
