"""Finishes deletions in the files that a running service has open: its database and its logs."""

import asyncio
import json
import re
import shutil
import sqlite3
from contextlib import suppress
from pathlib import Path

from temporalio.client import Client
from temporalio.service import RPCError

from durable_debate.records.deletions import Deletion, digest_of_file_name
from durable_debate.records.store import Records
from durable_debate.rpc.errands import delete_history
from durable_debate.service.database import Database
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.storage.blobs import Folder
from durable_debate.storage.names import file_name

_LOG_ENTRY = re.compile(rb"^(?=\d{4}-\d\d-\d\dT|\{|time=)", re.M)
"""Where an entry of a log begins. A traceback belongs to the line before it."""


def purge(settings: Settings) -> str | None:
    """Removes what is left of deleted debates. Returns a message if that fails.

    The server and the worker must have stopped. It blocks.
    """
    records, folder = Records(settings.home), ServiceFolder(settings.home)
    try:
        if not (pending := records.deletions.pending()):
            return None
        database, names = Database(folder.path), _names(pending)
        staying = database.purge([deletion.run_id for deletion in pending], names)
        for log in folder.path.glob("*.log"):
            _drop_entries(log, names)
        if not all(deletion.refused for deletion in pending):
            for damaged in database.folders_set_aside():
                shutil.rmtree(damaged)
        _remove_late_texts(Folder(settings.home / "texts"), records, {d.digest for d in pending})
        for deletion in pending:
            if deletion.run_id not in staying:
                records.deletions.remove(deletion)
    except (OSError, sqlite3.Error) as error:
        return (
            f"Deleted debates could not be purged from {folder.path}: {error}. That is tried "
            "again whenever the local service stops or starts."
        )
    return None


def what_no_purge_removes(folder: ServiceFolder) -> str | None:
    """Returns a notice, with a remedy, if the database cannot be purged. It blocks."""
    if not _is_untested(database := Database(folder.path)):
        return None
    return (
        "Temporal deletes the history in about a minute of running, but its database may keep "
        "traces. A version of Temporal that durable-debate was not tested with made that file, so "
        "it is not edited. To remove the traces, let open debates end, run `debate down`, and "
        f"delete {database.path} and its -wal and -shm files. Records are not affected. The log is "
        "purged when the local service next stops."
    )


async def delete_through_temporal(client: Client, settings: Settings) -> None:
    """Has the running server delete the runs that no purge can: those of an untested database."""
    if not await asyncio.to_thread(_is_untested, Database(ServiceFolder(settings.home).path)):
        return
    for deletion in Records(settings.home).deletions.pending():
        with suppress(RPCError):  # It is tried again at the next start.
            async for run in client.list_workflows(f"RunId = '{deletion.run_id}'", limit=1):
                await delete_history(client, run.id, run.run_id)


def _is_untested(database: Database) -> bool:
    with suppress(sqlite3.Error):  # Recovery deals with damage, and a purge reports the rest.
        return database.has_untested_schema()
    return False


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
