"""Compares two contents of a file, where the patch that git gives for it will not do."""

import json
import tempfile
from pathlib import Path

from durable_debate.files.reading import (
    MAX_FILE_BYTES,
    TOO_LONG,
    UnusableError,
    decode_in_a_repository,
)
from durable_debate.models import left_out
from durable_debate.review.change.diffs import FileDiff, parse_diff
from durable_debate.review.change.screening import is_binary, why_binary
from durable_debate.snapshots.git_command import Git

_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def compare(
    git: Git, path: str, old: bytes | None, new: bytes | None, encoding: str | None
) -> list[FileDiff]:
    """Returns the diff, whatever the file's attributes. None stands for no file.

    Raises `UnusableError` if there is no text to review.
    """
    if is_binary((old if new is None else new) or b""):
        if new is None:
            raise UnusableError(left_out.BINARY)
        was_text = old and not is_binary(old)
        raise UnusableError(left_out.NOW_BINARY if was_text else why_binary(path))
    if new and new.startswith(_LFS_POINTER):
        raise UnusableError(left_out.NOT_FETCHED)
    if max(len(old or b""), len(new or b"")) > MAX_FILE_BYTES:
        raise UnusableError(TOO_LONG)
    if old and is_binary(old):
        old = b""
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, side) for side in "ab"]
        for file, content in zip(files, (old, new), strict=True):
            text = decode_in_a_repository(content, encoding) if content else ""
            file.write_bytes(text.encode(errors="replace"))
        _, mark, hunks = git.compare_files(*files).decode(errors="replace").partition("\n@@ ")
    before = "/dev/null" if old is None else _in_a_header(f"a/{path}")
    after = "/dev/null" if new is None else _in_a_header(f"b/{path}")
    both = f"diff --git {_in_a_header(f'a/{path}')} {_in_a_header(f'b/{path}')}"
    return parse_diff(f"{both}\n--- {before}\n+++ {after}{mark}{hunks}") if mark else []


def _in_a_header(path: str) -> str:
    quoted = json.dumps(path, ensure_ascii=False)
    return path if quoted[1:-1] == path else quoted
