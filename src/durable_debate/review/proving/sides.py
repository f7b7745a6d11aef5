"""Works out the files that turn a snapshot into the code with a fix, or without the change."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from durable_debate.files.lines import lines_of
from durable_debate.masking.marks import MARK
from durable_debate.models.proof import Side
from durable_debate.models.review import Claim
from durable_debate.review.change.diffs import FileDiff, Hunk
from durable_debate.review.placing.known_files import BOM

Files = dict[str, str | None]
"""Texts by path. None removes a file."""


class MismatchError(ValueError):
    """A file does not have the lines that a diff or a fix says it has. The message is its path."""


def sides_of(
    snapshot: Mapping[str, str], fix: Claim | None, diffs: Sequence[FileDiff]
) -> dict[Side, Files]:
    """Returns the files that make each side, for the sides that can be made."""
    sides: dict[Side, Files] = {"change": {}}
    with suppress(MismatchError):
        sides |= {"fix": _with_fix(snapshot, fix)} if fix else {}
    with suppress(MismatchError):
        sides |= {"base": base} if (base := without_change(snapshot, diffs)) else {}
    return sides


def misplaced_file(paths: Iterable[str], snapshot: Collection[str]) -> str | None:
    """Returns a path that is one of the snapshot's folders, or leads through one of its files."""
    for path in paths:
        is_in_a_file = any(str(folder) in snapshot for folder in PurePosixPath(path).parents)
        if is_in_a_file or any(name.startswith(f"{path}/") for name in snapshot):
            return path
    return None


def _with_fix(snapshot: Mapping[str, str], claim: Claim) -> Files:
    """Returns the one file that a claim's fix changes."""
    if not (claim.replaced and claim.start_line and claim.path in snapshot):
        raise MismatchError(claim.path)
    text = _EditedText(claim.path, snapshot[claim.path])
    text.replace(claim.start_line, claim.replaced.lines, claim.fix_lines)
    return {claim.path: text.whole}


def without_change(
    snapshot: Mapping[str, str], diffs: Sequence[FileDiff], *, every_file: bool = False
) -> Files:
    """Returns the files as they were before the diffs.

    A snapshot lacks some files, such as ignored ones. With `every_file`, that is a mismatch.
    """
    undone: Files = {}
    for diff in reversed(diffs):  # A series of patches may change a file twice.
        now = undone[diff.path] if diff.path in undone else snapshot.get(diff.path)
        if diff.is_withheld or (now is None) != diff.is_deleted:
            if every_file and diff.hunks:
                raise MismatchError(diff.path)
            continue
        text = _EditedText(diff.path, now or "")
        for hunk in reversed(diff.hunks):
            text.undo(hunk)
        undone[diff.path] = None
        if not (diff.is_added or _is_a_copy(diff)):
            undone[diff.old_path or diff.path] = text.whole
    return undone


def _is_a_copy(diff: FileDiff) -> bool:
    return any(line.startswith("copy from ") for line in diff.header)


class _EditedText:
    """A file's text, which keeps its kind of line break and its byte order mark."""

    def __init__(self, path: str, text: str) -> None:
        self._path, self._bom = path, BOM * text.startswith(BOM)
        self._lines = lines_of(text.removeprefix(BOM))
        self._is_ended = text.endswith("\n") or not text
        self._return = "\r" * bool(self._lines and self._lines[0].endswith("\r"))

    @property
    def whole(self) -> str:
        text = self._bom + "".join(f"{line}\n" for line in self._lines)
        return text if self._is_ended else text.removesuffix("\n").removesuffix(self._return)

    def replace(self, first: int, old: Sequence[str], new: Sequence[str]) -> None:
        """Puts `new` in place of the lines from number `first` on, which must be `old`."""
        place = slice(first - 1, first - 1 + len(old))
        found = self._lines[place]
        if len(found) < len(old) or not all(map(_is_the_same_line, found, old)):
            raise MismatchError(self._path)
        self._lines[place] = [line.removeprefix(BOM) + self._return for line in new]

    def undo(self, hunk: Hunk) -> None:
        if not hunk.rows:
            return
        new = [row for row in hunk.rows if row.sign != "-"]
        old = [row for row in hunk.rows if row.sign != "+"]
        self.replace(hunk.rows[0].line, [row.text for row in new], [row.text for row in old])
        if any(row.note for row in hunk.rows):
            self._is_ended = not any(row.note for row in old)


def _is_the_same_line(in_file: str, given: str) -> bool:
    """Whether they are equal, but for a masked key, which a diff may show otherwise."""
    is_masked = MARK.search(in_file) or MARK.search(given)
    return in_file.removesuffix("\r") == given.removeprefix(BOM) or bool(is_masked)
