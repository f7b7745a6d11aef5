"""Checks a commit out in a temporary folder, so that the user's working tree stays as it is."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from durable_debate.snapshots.git_command import Git


@contextmanager
def scratch_checkout(git: Git, commit: str) -> Iterator[Git]:
    """Yields a repository that borrows the objects of `git`, with `commit` as its HEAD."""
    with tempfile.TemporaryDirectory(prefix="debate-checkout-") as folder:
        scratch = Git(Path(folder), create_as=git.line("rev-parse", "--show-object-format"))
        objects = os.fsencode(git.own_file("objects"))
        scratch.own_file("objects/info/alternates").write_bytes(objects + b"\n")
        if git.is_shallow:
            shutil.copyfile(git.own_file("shallow"), scratch.own_file("shallow"))
        scratch.run("update-ref", "--no-deref", "HEAD", commit)
        scratch.run("read-tree", "--reset", "-u", commit)
        yield scratch
