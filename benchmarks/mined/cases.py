"""Makes a change to review out of a commit, in a scratch checkout that says nothing else of it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from mining import Commit, content

from durable_debate import DebateClient, DebateConfig, ReviewRequest
from durable_debate.review.change.scratch_checkout import scratch_checkout
from durable_debate.review.change.selection import Selection
from durable_debate.snapshots.git_command import Git

_COMMENT_LINES = {
    re.compile(rb"\s*#(\s|$)"): ".py .pyi .rb .sh .pl .r .ex .exs .yml .yaml",
    re.compile(rb"\s*//+(\s|$)"): ".js .jsx .mjs .cjs .ts .tsx .go .rs .java .kt .scala .swift "
    ".c .h .cc .cpp .hpp .cs .php .dart",
}
_VERSION_NOTE = re.compile(rb'^( *)\.\. version(?:added|changed)::.*\n(?:\1 (?!.*""").*\n)*', re.M)
"""A changelog's entry in a docstring, as Sphinx has them."""
_AUTHOR = ("-c", "user.name=Author", "-c", "user.email=author@example.com")


@dataclass(frozen=True)
class Hunk:
    """A run of lines in which two versions of a file differ, as slices of their lines."""

    reviewed: slice
    other: slice


@dataclass(frozen=True)
class Case:
    """A fix in reverse, or a clean commit as it was made."""

    git: Git
    commit: Commit
    is_bug: bool

    @property
    def reviewed_commit(self) -> str:
        """The seats read exactly this commit's files. A fix's parent has nothing of the fix."""
        return self.commit.parent if self.is_bug else self.commit.id

    def reviewed(self, path: str) -> list[bytes]:
        return _lines(content(self.git, self.reviewed_commit, path))

    def base(self, path: str) -> bytes | None:
        """Returns a file of code as the change finds it: fixed, or before the clean commit."""
        if not self.is_bug:
            return content(self.git, self.commit.parent, path)
        if (fixed := content(self.git, self.commit.id, path)) is None:
            return None
        before = self.reviewed(path)
        return _without_new_comments(path, _without_new_notes(fixed, before), before)

    def changed_lines(self) -> dict[str, set[int]]:
        """Returns the reviewed lines that the change writes, or between which it only removes."""
        changed: dict[str, set[int]] = {}
        for file in self.commit.code:
            numbers = changed[file.path] = set()
            for hunk in hunks(self.reviewed(file.path), _lines(self.base(file.path))):
                start, stop = hunk.reviewed.start, hunk.reviewed.stop
                numbers.update(range(start + 1, stop + 1) or (start, start + 1))
        return changed

    async def config(
        self, client: DebateClient, request: ReviewRequest, *, dry_run: bool = False
    ) -> DebateConfig:
        with self._staged() as scratch:
            selection = Selection(scratch.root, staged=True)
            return await client.review_of(request, selection, dry_run=dry_run)

    @contextmanager
    def _staged(self) -> Iterator[Git]:
        """Yields a repository whose only commit is the base, with the change staged."""
        with scratch_checkout(self.git, self.reviewed_commit) as scratch:
            for file in self.commit.code:
                if (text := self.base(file.path)) is None:
                    scratch.run("update-index", "--force-remove", "--", file.path)
                    continue
                blob = scratch.run("hash-object", "-w", "--stdin", stdin=text).decode().strip()
                mode = scratch.line("ls-files", "--stage", "--", f":(literal){file.path}")[:6]
                entry = (mode or "100644", blob, file.path)
                scratch.run("update-index", "--add", "--replace", "--cacheinfo", *entry)
            tree = scratch.line("write-tree")
            base = scratch.line(*_AUTHOR, "commit-tree", "--no-gpg-sign", "-m", "Start", tree)
            scratch.run("update-ref", "--no-deref", "HEAD", base)
            scratch.run("read-tree", "--reset", "-u", self.reviewed_commit)
            yield scratch


def hunks(reviewed: Sequence[str | bytes], other: Sequence[str | bytes]) -> list[Hunk]:
    edits = SequenceMatcher(None, reviewed, other, autojunk=False).get_opcodes()
    return [Hunk(slice(*edit[1:3]), slice(*edit[3:])) for edit in edits if edit[0] != "equal"]


def _lines(text: bytes | None) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", text or b"")


def _without_new_notes(fixed: bytes, before: list[bytes]) -> list[bytes]:
    old = b"".join(before)
    return _lines(_VERSION_NOTE.sub(lambda note: note[0] if note[0] in old else b"", fixed))


def _without_new_comments(path: str, fixed: list[bytes], before: list[bytes]) -> bytes:
    """Drops the lines of comment that a fix adds, which often say what the bug was."""
    suffix, old = PurePosixPath(path).suffix.lower(), set(before)
    forms = [form for form, suffixes in _COMMENT_LINES.items() if suffix in suffixes.split()]
    return b"".join(line for line in fixed if line in old or not any(f.match(line) for f in forms))
