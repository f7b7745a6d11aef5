"""Fetches a pull request's commits into a temporary repository, so the user's is never written."""

import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.text import shorten
from durable_debate.review.github.pull_request import PullRequest
from durable_debate.snapshots.git_command import Git

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "gc.auto=0",
    "maintenance.auto=false",
    "credential.helper=",  # An empty one clears the list.
    "credential.helper=!gh auth git-credential",
)
_LOCATION = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
"""Git sets these for a hook. They would lead to the user's repository."""


def base_ref(pull: PullRequest) -> str:
    """Returns the name that the base branch has in the scratch clone."""
    return f"refs/remotes/origin/{pull.base_branch}"


@contextmanager
def scratch_clone(pull: PullRequest, nearby: Path, also: Sequence[str] = ()) -> Iterator[Path]:
    """Yields a repository with no working tree that has the head and the base's tip. It blocks.

    Args:
        nearby: A folder. What its repository already has is not fetched again.
        also: Commits to fetch if GitHub still has them.
    """
    with tempfile.TemporaryDirectory(prefix="debate-pr-") as scratch:
        (folder := Path(scratch, pull.repository.partition("/")[2])).mkdir()
        hashes = "sha1" if len(pull.head) == 40 else "sha256"
        _git(folder, "init", "--quiet", "--template=", f"--object-format={hashes}")
        if objects := _objects_to_borrow(nearby):
            (folder / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", pull.git_url)
        # The head goes by its hash, so that a push in the meantime changes nothing. The base
        # repository has it, also if it comes from a fork.
        base = f"+refs/heads/{pull.base_branch}:{base_ref(pull)}"
        _git(folder, *fetch, base, f"+{pull.head}:refs/pull/{pull.number}/head")
        for commit in also:
            with suppress(DebateError):  # After a forced push, GitHub may have dropped it.
                _git(folder, *fetch, commit)
        yield folder


def _objects_to_borrow(folder: Path) -> Path | None:
    """Returns the objects of a folder's repository, unless it lacks part of its history."""
    try:
        git = Git(folder)
    except BadInputError:
        return None
    is_partial = git.optional_line("config", "--get-regexp", r"^remote\..*\.promisor$")
    return None if is_partial or git.is_shallow else git.own_file("objects")


def _git(folder: Path, *arguments: str) -> None:
    env = {name: value for name, value in os.environ.items() if name not in _LOCATION}
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        done = subprocess.run(
            ["git", *settings, *arguments],
            cwd=folder,
            env=env | {"GIT_TERMINAL_PROMPT": "0"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError:
        raise BadInputError("git is not on PATH.") from None
    if done.returncode:
        said = shorten(done.stderr.decode(errors="replace"), 500).removeprefix("fatal: ")
        raise DebateError(f"the pull request could not be fetched. git {arguments[0]}: {said}")
