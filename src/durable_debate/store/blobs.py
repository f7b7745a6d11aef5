"""Where texts are kept: a folder, or a bucket."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from durable_debate.settings import Settings
from durable_debate.system.files import write_atomically


class Blobs(Protocol):
    """Keys are `FOLDER/NAME`. Each method raises an `OSError` if the store cannot be used."""

    is_remote: bool

    def read(self, key: str) -> str | None: ...

    def has(self, key: str) -> bool: ...

    def write(self, key: str, text: str, *, sync: bool = True) -> None: ...

    def remove(self, key: str) -> None: ...

    def remove_folder(self, folder: str) -> None: ...

    def folders(self) -> list[str]: ...

    def sizes(self, folder: str) -> Iterator[tuple[str, int, float]]:
        """Each name in a folder, with its bytes and the time when it was written."""


class Folder:
    is_remote = False

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, key: str) -> str | None:
        with suppress(FileNotFoundError):
            return (self._path / key).read_bytes().decode(errors="replace")
        return None

    def has(self, key: str) -> bool:
        return (self._path / key).exists()

    def write(self, key: str, text: str, *, sync: bool = True) -> None:
        write_atomically(self._path / key, text, sync=sync)

    def remove(self, key: str) -> None:
        (self._path / key).unlink(missing_ok=True)

    def remove_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._path / folder)

    def folders(self) -> list[str]:
        return [folder.name for folder in self._path.glob("*/")]

    def sizes(self, folder: str) -> Iterator[tuple[str, int, float]]:
        with suppress(FileNotFoundError):
            for entry in os.scandir(self._path / folder):
                yield entry.name, entry.stat().st_size, entry.stat().st_mtime


def blobs_of(settings: Settings) -> Blobs:
    return Folder(Path(settings.store))
