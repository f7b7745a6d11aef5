"""The home's note of which runs the owner has started."""

import hashlib
from contextlib import suppress
from pathlib import Path

from durable_debate.system.files import make_private_folder


class Ledger:
    """Says which run has used each ticket. It outlasts deletions, and so holds only digests."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def claim(self, ticket: str, run_id: str) -> bool:
        """Returns whether the ticket is this run's. It is, unless another run has claimed it."""
        make_private_folder(self._folder)
        entry = self._folder / _digest(ticket)
        with suppress(FileExistsError):  # A link is written in one step, and takes no disk block.
            entry.symlink_to(_digest(run_id))
        return str(entry.readlink()) == _digest(run_id)

    def admit(self, run_id: str) -> None:
        self.claim(run_id, run_id)

    def has_admitted(self, run_id: str) -> bool:
        return (self._folder / _digest(run_id)).is_symlink()


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
