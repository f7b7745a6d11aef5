"""The interface of the store of texts, and its implementation for a folder."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from durable_debate.models.errors import DamagedTextError
from durable_debate.snapshots.packs import SNAPSHOT_PREFIX
from durable_debate.system.files import write_atomically


class Blobs(Protocol):
    """Keys are `FOLDER/NAME`. Each method raises an `OSError` if the store cannot be used.

    `read` raises `DamagedTextError` for what is not UTF-8.
    """

    is_remote: bool

    def read(self, key: str) -> str | None: ...

    def has(self, key: str) -> bool: ...

    def write(self, key: str, text: str, *, sync: bool = True) -> None: ...

    def remove_folder(self, folder: str) -> None: ...


class BlobEntry(NamedTuple):
    name: str
    size: int
    written_at: float


class ListedBlobs(Blobs, Protocol):
    def folders(self) -> list[str]: ...

    def entries(self, folder: str) -> list[BlobEntry]: ...

    def remove(self, key: str) -> None: ...


def stored_text(data: bytes, where: str) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise DamagedTextError(f"{where} is damaged: byte {error.start:,} is not UTF-8.") from None


class Folder:
    is_remote = False

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self, key: str) -> str | None:
        with suppress(FileNotFoundError):
            return stored_text((self._path / key).read_bytes(), str(self._path / key))
        return None

    def has(self, key: str) -> bool:
        return (self._path / key).exists()

    def write(self, key: str, text: str, *, sync: bool = True) -> None:
        write_atomically(self._path / key, text, sync=sync)

    def remove(self, key: str) -> None:
        (self._path / key).unlink(missing_ok=True)
        if not key.startswith(SNAPSHOT_PREFIX):  # A freeze may be about to write there.
            with suppress(OSError):  # Unless it is empty now, the folder stays.
                (self._path / key).parent.rmdir()

    def remove_folder(self, folder: str) -> None:
        with suppress(FileNotFoundError):
            shutil.rmtree(self._path / folder)

    def folders(self) -> list[str]:
        return [folder.name for folder in self._path.glob("*/")]

    def entries(self, folder: str) -> list[BlobEntry]:
        found = []
        for file in (self._path / folder).glob("*"):
            with suppress(FileNotFoundError):  # It was removed meanwhile, or was a writer's draft.
                stat = file.stat()
                found.append(BlobEntry(file.name, stat.st_size, stat.st_mtime))
        return found
