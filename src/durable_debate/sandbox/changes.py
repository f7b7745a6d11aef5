"""The files that are put into a scratch copy, or taken out of it, before its first command.

The sandbox applies them itself, so that no link in a mount can lead a write outside.
"""

import io
import shlex
import tarfile
import time
from collections.abc import Mapping
from pathlib import PurePosixPath

from durable_debate.models.errors import BadInputError
from durable_debate.models.text import storable
from durable_debate.snapshots.copies import scratch_mode
from durable_debate.snapshots.packs import is_plain_path

_FOLDER = "/run/sandbox"


class Changes:
    """Texts by their path in the repository. None removes a file."""

    def __init__(self, files: Mapping[str, str | None]) -> None:
        for path in files:
            if not is_plain_path(path):
                raise BadInputError(
                    f"{path!r:.200} is not a plain path. Name a file from the top of the "
                    "repository, such as tests/test_it.py."
                )
        self._written = {path: text for path, text in files.items() if text is not None}
        self._removed = [path for path, text in files.items() if text is None]

    def as_script(self) -> tuple[str, dict[str, bytes]]:
        """Returns a command that applies them, and the files that it reads, by path. It blocks."""
        steps, inputs = [], {}

        def reading(name: str, content: bytes) -> str:
            inputs[path := f"{_FOLDER}/{name}"] = content
            return f"<{shlex.quote(path)}"

        if self._removed:
            files = reading("removed", "\0".join(self._removed).encode())
            parents = sorted({str(PurePosixPath(path).parent) for path in self._removed})
            folders = reading("emptied", "\0".join(parents).encode())
            steps.append(f"xargs -0 rm -f -- {files}")
            # Python would import a folder that is left empty.
            steps.append(f"{{ xargs -0 rmdir -p -- {folders} 2>/dev/null || :; }}")
        if self._written:
            steps.append(f"tar -xf - {reading('written.tar', self._archive())}")
        return " && ".join(steps) or ":", inputs

    def _archive(self) -> bytes:
        archive, now = io.BytesIO(), int(time.time()) - 1
        with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT) as tar:
            for path, text in self._written.items():
                content = storable(text).encode()
                entry = tarfile.TarInfo(path)
                entry.size, entry.mode, entry.mtime = len(content), scratch_mode(content), now
                tar.addfile(entry, io.BytesIO(content))
        return archive.getvalue()
