"""Asks git for the diff of a change, and makes it anew where git would hide some of its text."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from durable_debate.files.credentials import is_named_for_credentials
from durable_debate.files.reading import UnusableError
from durable_debate.models import left_out
from durable_debate.models.errors import BadInputError
from durable_debate.review.change.attributes import filtered_now, left_out_by_base
from durable_debate.review.change.content_diff import compare
from durable_debate.review.change.diffs import FileDiff, parse_diff
from durable_debate.review.change.screening import DiffScreen
from durable_debate.snapshots.git_command import PLAIN_PATCH, Git, GitError, joined
from durable_debate.snapshots.walk import printable
from durable_debate.system.files import is_mostly_utf8

_PATCH = (
    *PLAIN_PATCH,
    *("--find-renames", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short"),
    "--ignore-submodules=dirty",  # To look inside one, git would run with that one's config.
)


def screened_diff(
    git: Git, start: str, screen: DiffScreen, staged: bool, encoding: str | None
) -> str:
    """Returns the diff from a commit to the working tree, or with `staged` to the index."""
    patch = (
        git.run("diff-index", "--cached", *_PATCH, start, "--")
        if staged
        else _working_tree_patch(git, start, screen)
    )
    files = _parsed(patch, encoding, screen)
    return screen.kept(_reviewable(git, start, files, screen, staged, encoding))


def _working_tree_patch(git: Git, start: str, screen: DiffScreen) -> bytes:
    """Enters the untracked files in a copy of the index, so that git sees them, and renames."""
    empty, entries = git.line("hash-object", "--stdin"), []
    for path in git.names("ls-files", "-z", "--others", "--exclude-standard"):
        if why := screen.why_not_wanted(path) or _why_git_cannot_read(git.root, path):
            screen.skip(path.rstrip("/"), why)
        else:
            entries.append(f"100644 {empty}\t{path}")
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        if (own := git.own_file("index")).exists():
            shutil.copy2(own, index)  # With its time, by which git knows which entries to doubt.
        git.run("update-index", "-z", "--index-info", stdin=joined(entries), index=index)
        return git.run("diff-index", *_PATCH, start, "--", index=index)


def _why_git_cannot_read(root: Path, path: str) -> str | None:
    if path.endswith("/"):
        return left_out.SUBMODULE
    is_readable = (root / path).is_symlink() or os.access(root / path, os.R_OK)
    return None if is_readable else left_out.UNREADABLE


def index_overlay(git: Git) -> dict[str, bytes | None]:
    """Returns the index's content for each path at which the working tree may differ."""
    untracked = git.names("ls-files", "-z", "--others", "--exclude-per-directory=.gitignore")
    overlay: dict[str, bytes | None] = {}
    for path in untracked:
        inside = (git.root / path).rglob("*") if path.endswith("/") else [git.root / path]
        overlay |= {file.relative_to(git.root).as_posix(): None for file in inside}
    fields = git.names("diff-files", "-z", "--raw", "--no-renames", "--ignore-submodules=all")
    blobs = {}
    for entry, path in zip(fields[::2], fields[1::2], strict=True):
        mode, _, blob, _, status = entry.split()
        if status == "U":
            raise BadInputError(
                f"{printable(path)} has a merge conflict. Resolve it, and stage it."
            )
        if mode.startswith(":100"):
            blobs[path] = blob
        else:
            overlay[path] = None
    batch, at = git.run("cat-file", "--batch", stdin="\n".join(blobs.values()).encode()), 0
    for path in blobs:
        start = batch.index(b"\n", at) + 1
        if not (size := batch[at:start].split()[-1]).isdigit():
            raise GitError(f"git does not have the staged content of {printable(path)}.")
        overlay[path], at = batch[start : start + int(size)], start + int(size) + 1
    return overlay


def _parsed(patch: bytes, encoding: str | None, screen: DiffScreen) -> list[FileDiff]:
    """Reads each file's part alone, so that one name that cannot be read spoils no other."""
    files = []
    for part in filter(None, re.split(rb"(?m)^(?=diff --git )", patch)):
        codec = encoding if encoding and not is_mostly_utf8(part) else "utf-8"
        text = part.decode(codec, errors="replace")
        try:
            files += parse_diff(text)
        except BadInputError:
            names = text.partition("\n")[0].removeprefix("diff --git ")
            screen.skip(names, "has a diff that cannot be read")
    return files


def _reviewable(
    git: Git,
    start: str,
    files: Sequence[FileDiff],
    screen: DiffScreen,
    staged: bool,
    encoding: str | None,
) -> Iterator[FileDiff]:
    """Yields the files' diffs, made anew where attributes or a rename would hide their text."""
    paths = {path for file in files for path in (file.path, file.old_path) if path}
    spared = left_out_by_base(git, start, paths)
    filtered = filtered_now(git, paths, staged=staged)

    def why_not_wanted(path: str) -> str | None:
        return screen.why_not_wanted(path) or spared.get(path)

    def compared(path: str, old_path: str | None, is_there: bool) -> list[FileDiff]:
        try:
            if why := why_not_wanted(path):
                raise UnusableError(why)
            new = _content(git, screen, path) if is_there else None
            old = git.run("cat-file", "blob", f"{start}:{old_path}") if old_path else None
            return compare(git, path, old, new, encoding)
        except UnusableError as error:
            screen.skip(path, str(error))
            return []

    for file in files:
        old_path = file.old_path or file.path
        if why := why_not_wanted(file.path) and why_not_wanted(old_path):
            screen.skip(file.path, why)
        elif is_named_for_credentials(file.path) or is_named_for_credentials(old_path):
            yield file
        elif file.old_path and (why_not_wanted(old_path) or why_not_wanted(file.path)):
            yield from compared(old_path, old_path, False) + compared(file.path, None, True)
        elif file.is_withheld or file.path in filtered:
            yield from compared(file.path, None if file.is_added else old_path, not file.is_deleted)
        else:
            yield file


def _content(git: Git, screen: DiffScreen, path: str) -> bytes:
    """Returns a changed file. Outside a sparse checkout, only the index has it."""
    if (content := screen.content(path)) is not None:
        return content
    if os.path.lexists(git.root / path) or not git.optional_line("cat-file", "-t", f":0:{path}"):
        raise UnusableError(left_out.UNREADABLE)
    return git.run("cat-file", "blob", f":0:{path}")
