"""The tests' part of a patch: whole files, which a model named and wrote.

A test goes in with all of its files, or not at all. It never takes the place of anything but the
very text that the seats were shown, so that applying the patch loses none of the user's work.
"""

import asyncio
import os
import unicodedata
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import unified_diff
from itertools import islice
from pathlib import Path, PurePosixPath

from durable_debate.masking.marks import MARK
from durable_debate.models.errors import DebateError
from durable_debate.models.proof import Proof
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.reports.words import escape_controls
from durable_debate.review.change.screening import DiffScreen
from durable_debate.review.placing.known_files import BOM
from durable_debate.review.reports.patched_file import NO_NEWLINE, ended_lines, in_a_header
from durable_debate.review.reports.proof import has_lost_its_texts
from durable_debate.snapshots.packs import is_plain_path

_MOST_NAME_BYTES = 255


def tests_to_export(record: DebateRecord) -> list[tuple[Finding, Proof]]:
    return [(f, f.proof) for f in record.findings if f.stands and f.is_reproduced and f.proof]


async def reviewed_texts(
    record: DebateRecord, snapshot_of: Callable[[DebateRecord], Awaitable[Mapping[str, str]]]
) -> dict[str, str]:
    """Returns the reviewed repository's files that a test writes, if the snapshot is still kept."""
    if paths := [path for _, proof in tests_to_export(record) for path in proof.files]:
        with suppress(DebateError):
            snapshot = await snapshot_of(record)
            return await asyncio.to_thread(lambda: {p: snapshot[p] for p in paths if p in snapshot})
    return {}


class UnfitTestError(Exception):
    """A test cannot go into the patch. The message says why."""


@dataclass(frozen=True)
class _Written:
    finding: str
    old: str | None
    """Null for a new file."""
    new: str


class PatchedTests:
    def __init__(
        self, reviewed: Mapping[str, str], checkout: Path | None, fixed: Collection[str]
    ) -> None:
        """`reviewed`: what `reviewed_texts` gives. `fixed`: the files that fixes change."""
        self._reviewed, self._checkout, self._fixed = reviewed, checkout, fixed
        self._files: dict[str, _Written] = {}

    def add(self, id: str, proof: Proof) -> str:
        """Takes a finding's test, and returns what it does to which files.

        Raises:
            UnfitTestError: Nothing of it was taken.
        """
        if has_lost_its_texts(proof):
            raise UnfitTestError("it was too large for the record to keep")
        files, effects = dict(self._files), []
        for path, text in proof.files.items():
            if self._reviewed.get(path) == text:
                continue
            written = self._written(id, path, text, proof)
            for other_path, other in files.items():
                if _collide(path, other_path) and (path, written.new) != (other_path, other.new):
                    raise UnfitTestError(f"the test of {other.finding} also writes {other_path}")
            files.setdefault(path, written)
            effects.append(f"{'adds' if written.old is None else 'replaces'} {path}")
        self._files = files
        return ", and ".join(effects) or "is only a command, with no file to write"

    def diff(self) -> str:
        return "".join(_file_diff(path, self._files[path]) for path in sorted(self._files))

    def _written(self, id: str, path: str, text: str, proof: Proof) -> _Written:
        if not _is_safe(path):
            raise UnfitTestError(f"{path!r} is not a plain path within the folder and outside .git")
        if escape_controls(text) != text.replace("\r\n", "\n"):
            raise UnfitTestError(f"{path} has a control character")
        if fixed := next((fixed for fixed in self._fixed if _collide(path, fixed)), None):
            raise UnfitTestError(f"a fix also changes {fixed}")
        self._require_real_folders(path)
        if path not in proof.replaces and path not in self._reviewed:
            if self._checkout and os.path.lexists(self._checkout / path):
                raise UnfitTestError(f"{path} is already there")
            return _Written(id, None, text)
        if proof.is_outdated:
            raise UnfitTestError(f"it was written for an earlier version of {path}")
        old = self._as_it_is(path)
        if "\r\n" in old:
            text = text.replace("\r\n", "\n").replace("\n", "\r\n")
        return _Written(id, old, BOM + text.removeprefix(BOM) if old.startswith(BOM) else text)

    def _require_real_folders(self, path: str) -> None:
        """Git refuses a whole patch that would write through a link, or below a file."""
        if not self._checkout:
            return
        for parent in PurePosixPath(path).parents[:-1]:
            folder = self._checkout / parent
            if os.path.lexists(folder) and (folder.is_symlink() or not folder.is_dir()):
                raise UnfitTestError(f"{parent} is a link or a file, and not a folder")

    def _as_it_is(self, path: str) -> str:
        """Returns a file that is to be replaced, with the line breaks that it has on disk."""
        if (reviewed := self._reviewed.get(path)) is None:
            raise UnfitTestError(f"it replaces {path}, whose reviewed text is not in the store")
        if MARK.search(reviewed) or "\ufffd" in reviewed:
            raise UnfitTestError(f"{path} has a masked key, or bytes that are not UTF-8")
        if not (self._checkout and (self._checkout / ".git").exists()):
            return reviewed
        content = DiffScreen(folder=self._checkout).content(path)
        text = None if content is None else content.decode(errors="replace")
        if text is None or text.removeprefix(BOM).replace("\r\n", "\n") != reviewed:
            raise UnfitTestError(f"{path} has changed since the review, or is not UTF-8")
        return text


def _is_safe(path: str) -> bool:
    """Returns whether a path stays in the folder and out of .git, on any file system."""
    if not is_plain_path(path) or escape_controls(path) != path or set(path) & set("\\:"):
        return False
    # macOS ignores invisible characters in a name, and Windows its last dots and spaces.
    visible = "".join(char for char in path if unicodedata.category(char) != "Cf")
    names = {name.rstrip(". ") for name in visible.casefold().split("/")}
    is_short = all(len(name.encode()) <= _MOST_NAME_BYTES for name in path.split("/"))
    return is_short and not names & {"", ".git", "git~1"}


def _collide(one: str, other: str) -> bool:
    """Returns whether two paths can be one file, or one is a folder of the other."""
    shorter, longer = sorted((f"{one.casefold()}/", f"{other.casefold()}/"), key=len)
    return longer.startswith(shorter)


def _file_diff(path: str, file: _Written) -> str:
    if file.old == file.new:
        return ""
    old, new = (in_a_header(f"{side}/{path}") for side in "ab")
    header = f"diff --git {old} {new}\n"
    if file.old is None:
        header, old = f"{header}new file mode 100644\n", "/dev/null"
    rows = list(islice(unified_diff(ended_lines(file.old or ""), ended_lines(file.new)), 2, None))
    hunks = "".join(row if row.endswith("\n") else row + NO_NEWLINE for row in rows)
    return f"{header}--- {old}\n+++ {new}\n{hunks}" if rows else header
