"""Reads git's own files. Running git could run programs that a repository configures."""

import re
from pathlib import Path

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_MAX_BYTES = 50_000_000


def repository_root(folder: Path) -> Path | None:
    """Returns the top of the working tree that holds this resolved folder."""
    return next((path for path in (folder, *folder.parents) if (path / ".git").exists()), None)


def common_dir(root: Path) -> Path:
    """Returns the git folder that all of a repository's working trees share."""
    own = _git_dir(root)
    return own / _read(own / "commondir")


def head_commit(folder: Path) -> str | None:
    """Returns the commit that is checked out. None without one, or if refs are in a reftable."""
    if not (root := repository_root(folder.resolve())):
        return None
    head, common = _read(_git_dir(root) / "HEAD"), common_dir(root)
    if head.startswith("ref: refs/") and ".." not in head:
        ref = head.removeprefix("ref: ")
        packed = (line.partition(" ") for line in _read(common / "packed-refs").splitlines())
        head = _read(common / ref) or next((commit for commit, _, n in packed if n == ref), "")
    return head if _COMMIT.fullmatch(head) else None


def _git_dir(root: Path) -> Path:
    """Returns `.git`, or the folder that it names in a linked working tree or a submodule."""
    return root / (_read(root / ".git").removeprefix("gitdir: ") or ".git")


def _read(path: Path) -> str:
    try:
        if path.is_file() and path.stat().st_size < _MAX_BYTES:
            return path.read_text("utf-8", "surrogateescape").replace("\0", "").strip()
    except OSError:
        pass
    return ""
