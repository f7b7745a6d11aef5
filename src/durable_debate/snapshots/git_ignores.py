"""Asks git what it ignores. It knows more than the `.gitignore` files that a walk reads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from durable_debate.models.errors import BadInputError
from durable_debate.models.left_out import IGNORED, TOOLING
from durable_debate.snapshots.git_command import Git, joined
from durable_debate.snapshots.git_files import repository_root
from durable_debate.snapshots.walk import WalkedFile, walk

_PATHS_AT_ONCE = 5_000


def walk_as_git_would(folder: Path, exclude: Sequence[str] = ()) -> Iterator[WalkedFile]:
    """Walks a folder, and also heeds the global gitignore and `core.ignoreCase`. It blocks."""
    files, real = walk(folder, exclude), folder.resolve()
    if not (git := _git_for(real)):
        yield from files
        return
    while some := list(islice(files, _PATHS_AT_ONCE)):
        asked = [real / file.path for file in some if file.left_out not in (TOOLING, IGNORED)]
        ignored = _ignored(git, asked)
        for file in some:
            yield file._replace(left_out=IGNORED) if f"{real / file.path}" in ignored else file


def is_ignored_by_git(folder: Path, path: str) -> bool:
    """Returns whether git would ignore a file in a folder, which need not exist. It blocks."""
    git = _git_for(real := folder.resolve())
    return bool(git and _ignored(git, [real / path]))


def _git_for(folder: Path) -> Git | None:
    """Returns None if there is no git to ask, or the person has named a folder that it ignores."""
    with suppress(BadInputError, OSError):
        if root := repository_root(folder):
            git = Git(folder)
            return git if folder == root or not _ignored(git, [folder]) else None
    return None


def _ignored(git: Git, paths: Sequence[Path]) -> set[str]:
    asked = ("check-ignore", "--no-index", "-z", "--stdin")
    printed = git.run(*asked, stdin=joined(map(str, paths)), worst_code=1)  # 1 says that none is.
    return set(os.fsdecode(printed).split("\0")[:-1])
