"""Locks between processes. One that dies loses its locks, so none is ever left behind."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path

_RETRY_SECONDS = 0.05


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds a file's lock for the block. It first waits for any other process or thread."""
    while (descriptor := _take(path, wait=True)) is None:
        pass
    try:
        yield
    finally:
        _release(descriptor)


@asynccontextmanager
async def locked_async(path: Path) -> AsyncIterator[None]:
    """Does what `locked` does, and lets the event loop run while it waits."""
    while (descriptor := _take(path, wait=False)) is None:
        await asyncio.sleep(_RETRY_SECONDS)
    try:
        yield
    finally:
        _release(descriptor)


def _take(path: Path, *, wait: bool) -> int | None:
    """Returns the locked file's descriptor. None if another has it, or it was removed meanwhile."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(descriptor, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(descriptor), path.stat()):
                return os.dup(descriptor)
        return None
    finally:
        os.close(descriptor)


def _release(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)  # Closing is not enough if a forked child shares it.
    os.close(descriptor)
