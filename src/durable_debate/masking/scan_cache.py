"""Remembers where a folder's files have keys, so that a second freeze scans only what changed."""

import os
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from pydantic import TypeAdapter

from durable_debate.files import credentials
from durable_debate.masking.marks import Key
from durable_debate.masking.scanner import cache_folder
from durable_debate.masking.texts import find_keys
from durable_debate.system.files import make_private_folder, write_atomically

_ENTRIES = TypeAdapter(dict[str, list[Key]])
_MOST_FOLDERS = 100


class ScanCache:
    """A disk cache of where each file's keys are. It holds no text, and its methods block."""

    def __init__(self, folder: Path) -> None:
        name = sha256(os.fsencode(folder.resolve()) + _rules_hash()).hexdigest()[:32]
        self._file = cache_folder() / "scans" / f"{name}.json"
        self._earlier: dict[str, list[Key]] = {}
        self._current: dict[str, list[Key]] = {}
        with suppress(OSError, ValueError):
            self._earlier = _ENTRIES.validate_json(self._file.read_bytes())

    def keys_in(self, text: str, path: str) -> list[Key]:
        digest = sha256(f"{path}\0{text}".encode()).hexdigest()[:32]
        known = self._earlier.get(digest)
        self._current[digest] = find_keys(text, path) if known is None else known
        return self._current[digest]

    def save(self) -> None:
        """Keeps the entries that were asked for, and drops those of the oldest folders."""
        if self._current == self._earlier:
            return
        with suppress(OSError):
            make_private_folder(self._file.parent)
            write_atomically(self._file, _ENTRIES.dump_json(self._current).decode(), sync=False)
            files = sorted(self._file.parent.glob("*.json"), key=lambda file: file.stat().st_mtime)
            for file in files[:-_MOST_FOLDERS]:
                file.unlink()


def _rules_hash() -> bytes:
    """Changes with the scanner's version, and with our own rules."""
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(credentials.__file__)]
    ours = b"".join(source.read_bytes() for source in sources)
    return sha256(version("kingfisher-secret-scanner").encode() + ours).digest()
