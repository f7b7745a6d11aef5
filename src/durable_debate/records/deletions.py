"""The runs that were deleted from a home, which Temporal is slow to forget."""

import re
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from durable_debate.models.frozen import Frozen
from durable_debate.storage.names import file_name
from durable_debate.system.files import write_atomically

_REFUSED = ".refused"


def digest_of(debate_id: str) -> str:
    """Returns what stands for an id once it is deleted: an id may have a question's words."""
    return digest_of_file_name(file_name(debate_id))


def digest_of_file_name(name: str) -> str:
    return sha256(name.encode()).hexdigest()[:32]


class Deletion(Frozen):
    run_id: str
    digest: str = ""
    stem: str = ""
    """The id without the question's words. Empty if the note's file is, as on a full disk."""
    refused: bool = False


class Deletions:
    """One file for each run, until the local service has purged it. Its methods block."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "deleted"

    def add(self, run_id: str, debate_id: str, *, refused: bool = False) -> None:
        """Notes a run. What bears `debate_id`, unless that is empty, is purged with it.

        `refused`: it is only to be purged. Until then it can say why it was turned down.
        """
        stem = debate_id[:8] if re.match(r"[0-9a-f]{8}-", debate_id) else debate_id
        deletion = Deletion(run_id=run_id, digest=digest_of(debate_id), stem=stem, refused=refused)
        with suppress(OSError):  # Deleting is also the way out of a full disk.
            self._folder.mkdir(exist_ok=True, mode=0o700)
            self._path(deletion).touch()
            write_atomically(self._path(deletion), deletion.model_dump_json(), sync=False)

    def has(self, run_id: str) -> bool:
        return self._path(Deletion(run_id=run_id)).exists()

    def pending(self) -> list[Deletion]:
        return [_read(path) for path in self._folder.glob("[!.]*")]

    def remove(self, deletion: Deletion) -> None:
        self._path(deletion).unlink(missing_ok=True)

    def _path(self, deletion: Deletion) -> Path:
        return self._folder / (file_name(deletion.run_id) + _REFUSED * deletion.refused)


def _read(path: Path) -> Deletion:
    with suppress(ValidationError):
        return Deletion.model_validate_json(path.read_bytes())
    return Deletion(run_id=path.stem, refused=path.suffix == _REFUSED)
