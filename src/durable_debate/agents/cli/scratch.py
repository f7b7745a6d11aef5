"""The private folder that a CLI works in, and the user's login on loan to it."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from durable_debate.system.files import write_atomically


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary folder that has one subfolder, named `empty`."""
    scratch = Path(tempfile.mkdtemp(prefix="debate-")).resolve()
    try:
        (scratch / "empty").mkdir()
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def clear(scratch: Path) -> None:
    """Resets the folder, while a process goes on using it."""
    for path in scratch.iterdir():
        if not path.is_dir():
            path.unlink(missing_ok=True)
        elif path.name != "empty":
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def borrowed_login(files: Iterable[tuple[Path, Path]]) -> Iterator[None]:
    """Links the user's login into a private home, where none of their instructions load.

    A token that the CLI renews must reach the user's own file, or their login would lapse.
    """
    links = [(original, link) for original, link in files if original.exists()]
    for original, link in links:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(original)
    try:
        yield
    finally:
        for original, link in links:
            if link.is_file() and not link.is_symlink():
                write_atomically(original.resolve(), link.read_text("utf-8"))
