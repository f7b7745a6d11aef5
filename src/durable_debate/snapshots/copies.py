"""Copies of snapshots on disk, for agents that are commands, and for the sandbox.

Such an agent runs as the worker's user, so it can undo the permissions. That cannot reach the
store or the check of quotes, and the next turn notices it and gets a new copy.
"""

import asyncio
import fcntl
import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Literal, TextIO

from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.system.locks import locked

_Use = Literal["read", "run"]
_FILES, _STAMP = "repo", "stamp"
_LONG_AGO = (10**9, 10**9)
"""Given to all that is copied, so that a write shows however coarse the disk's clock is."""


@asynccontextmanager
async def read_only_copy(snapshot: Snapshot, parent: Path) -> AsyncIterator[Path]:
    """Lends an unaltered copy in `parent`. Turns and workers share it, and it outlasts them."""
    folder, lease = await asyncio.to_thread(_borrow, snapshot, parent, "read")
    with lease:
        yield folder


@asynccontextmanager
async def overlay_base(snapshot: Snapshot, parent: Path) -> AsyncIterator[Path]:
    """Lends a shared copy like `read_only_copy`, to be the lower layer of an overlay.

    An overlay shows the modes of that layer, so these allow writing, and running a script.
    """
    folder, lease = await asyncio.to_thread(_borrow, snapshot, parent, "run")
    with lease:
        yield folder


def scratch_mode(content: bytes) -> int:
    """Returns a file's mode in the sandbox. A snapshot keeps none, so a script is told by `#!`."""
    return 0o755 if content.startswith(b"#!") else 0o644


def remove_copies(parent: Path, keep: Container[str] = ()) -> None:
    """Removes the copies that no turn is using, except those of the snapshots in `keep`."""
    if parent.is_dir():
        with locked(parent / "lock"):
            for copy in parent.glob("*-*"):
                if copy.name.partition("-")[0] not in keep:
                    _remove_unless_lent(copy)


def _borrow(snapshot: Snapshot, parent: Path, use: _Use) -> tuple[Path, TextIO]:
    """Returns a copy, and a shared lock on it that ends with the file or the process."""
    parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with locked(parent / "lock"):
        intact = None
        for copy in parent.glob(f"{snapshot.hash}-{use}-*"):
            if not intact and _is_intact(copy):
                intact = copy
            else:
                _remove_unless_lent(copy)
        copy = intact or _write(snapshot, parent, use)
        lease = (copy / _STAMP).open()
        fcntl.flock(lease, fcntl.LOCK_SH)
        return copy / _FILES, lease


def _write(snapshot: Snapshot, parent: Path, use: _Use) -> Path:
    copy = Path(tempfile.mkdtemp(dir=parent, prefix=f"{snapshot.hash}-{use}-"))
    folder_mode = 0o755 if use == "run" else 0o555
    try:
        (top := copy / _FILES).mkdir()
        for path, content in snapshot.contents(snapshot):
            # On a disk that ignores case, the first of two such names wins.
            with suppress(FileExistsError, NotADirectoryError):
                (top / path).parent.mkdir(parents=True, exist_ok=True)
                with (top / path).open("xb") as file:
                    file.write(content)
                    os.fchmod(file.fileno(), scratch_mode(content) if use == "run" else 0o444)
        for folder, _, names in os.walk(top):
            for name in (*names, ""):
                os.utime(Path(folder, name), _LONG_AGO)
            Path(folder).chmod(folder_mode)
        (copy / _STAMP).write_text(_stamp(top))
    except BaseException:
        _remove_unless_lent(copy)
        raise
    return copy


def _is_intact(copy: Path) -> bool:
    try:
        return (copy / _STAMP).read_bytes() == _stamp(copy / _FILES).encode()
    except OSError:
        return False


def _stamp(top: Path) -> str:
    """Returns a hash of the files' metadata, with the change time, which no program can set."""
    digest = sha256()
    for folder, folders, names in os.walk(top):
        folders.sort()
        for name in (".", *folders, *sorted(names)):
            stat = os.lstat(f"{folder}/{name}")
            facts = (name, stat.st_mode, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            digest.update(ascii(facts).encode())
    return digest.hexdigest()


def _remove_unless_lent(copy: Path) -> None:
    try:
        with (copy / _STAMP).open() as stamp:
            fcntl.flock(stamp, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return
    except OSError:  # Its worker died before the copy was whole.
        pass
    for folder, folders, _ in os.walk(copy):
        for path in (Path(folder, name) for name in folders):
            if not path.is_symlink():
                path.chmod(0o700)
    shutil.rmtree(copy, ignore_errors=True)
