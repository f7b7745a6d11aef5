"""Finishes deletions in the files that a running service has open: its database and its logs."""

import json
import re
import shutil
import sqlite3
from pathlib import Path

from durable_debate.records.deletions import Deletion, digest_of_file_name
from durable_debate.records.store import Records
from durable_debate.service.database import Database
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.storage.blobs import Folder
from durable_debate.storage.names import file_name

_LOG_ENTRY = re.compile(rb"^(?=\d{4}-\d\d-\d\dT|\{|time=)", re.M)
"""Where one begins. A traceback belongs to the line before it."""


def purge(settings: Settings) -> str | None:
    """Removes what is left of deleted debates. Returns why it could not, for the next try to mend.

    The server and the worker must have stopped. It blocks.
    """
    records, folder = Records(settings.home), ServiceFolder(settings.home)
    try:
        if not (pending := records.deletions.pending()):
            return None
        database, names = Database(folder.path), _names(pending)
        awaited = database.purge([deletion.run_id for deletion in pending], names)
        for log in folder.path.glob("*.log"):
            _drop_entries(log, names)
        if not all(deletion.refused for deletion in pending):
            for damaged in database.folders_set_aside():
                shutil.rmtree(damaged)
        _remove_late_texts(Folder(settings.home / "texts"), records, {d.digest for d in pending})
        for deletion in pending:
            if deletion.run_id not in awaited:
                records.deletions.remove(deletion)
    except (OSError, sqlite3.Error) as error:
        return (
            f"Deleted debates could not be purged from {folder.path}: {error}. That is tried "
            "again whenever the local service stops or starts."
        )
    return None


def _names(deletions: list[Deletion]) -> re.Pattern[bytes]:
    """Returns a pattern for their run ids and debate ids."""
    stems = {deletion.stem for deletion in deletions} - {""}
    names = {*(deletion.run_id for deletion in deletions), *stems, *map(file_name, stems)}
    names |= {json.dumps(stem)[1:-1] for stem in stems}  # As a log in JSON spells them.
    return re.compile(rf"(?<![a-z0-9])(?:{'|'.join(map(re.escape, names))})(?![a-z0-9])".encode())


def _drop_entries(log: Path, names: re.Pattern[bytes]) -> None:
    """Rewrites a log in place, as the supervisor may still append to it."""
    entries = _LOG_ENTRY.split(log.read_bytes())
    log.write_bytes(b"".join(entry for entry in entries if not names.search(entry)))


def _remove_late_texts(texts: Folder, records: Records, digests: set[str]) -> None:
    """Removes what a call wrote after its debate was deleted, as that of a running ask can."""
    for folder in texts.folders():
        if digest_of_file_name(folder) in digests and not records.has_file_name(folder):
            texts.remove_folder(folder)
