"""Updates a worker's open records, and removes those that were deleted from another home.

It runs outside the workflows. That keeps saves out of the history, and it works for a terminated
workflow, which runs no more code of its own.
"""

import asyncio
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio.client import Client
from temporalio.service import RPCError

from durable_debate.models.errors import DebateError
from durable_debate.records.deleted_runs import tombstones
from durable_debate.records.deletions import digest_of
from durable_debate.records.from_run import RunReader
from durable_debate.records.store import Records
from durable_debate.rpc.queries import described
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.blobs import Folder
from durable_debate.storage.names import file_name, id_of
from durable_debate.storage.texts import Store
from durable_debate.system.logs import logger

_UPDATE_SECONDS = 2
_PAUSE_FACTOR = 4
"""Each pause is at least this many times as long as the last pass, so that turns come first."""
_DELETION_POLL_SECONDS = 10
_LAG = timedelta(minutes=10)
"""How far Temporal's lists and clock may be behind."""

log = logger(__name__)


async def keep_records(client: Client, records: Records, store: Store) -> None:
    async with asyncio.TaskGroup() as jobs:
        jobs.create_task(_update_open(client, records, store))
        jobs.create_task(_drop_deleted(client, records, store))


async def _drop_deleted(client: Client, records: Records, store: Store) -> None:
    """Removes this home's copies of the debates that were deleted from another."""
    since = datetime.fromtimestamp(0, UTC)
    seen: set[tuple[str, str]] = set()
    while True:
        with suppress(RPCError, OSError, DebateError):
            now, found = datetime.now(UTC), await tombstones(client, since)
            if new := found - seen:
                await _drop(client, records, store, new)
            since, seen = now - _LAG, found
        await asyncio.sleep(_DELETION_POLL_SECONDS)


async def _drop(
    client: Client, records: Records, store: Store, deleted: set[tuple[str, str]]
) -> None:
    ids = {summary.debate_id for summary in await asyncio.to_thread(records.newest)}
    own_texts = Folder(records.home / "texts")  # A worker that only took a turn has no record.
    ids.update(filter(None, map(id_of, await asyncio.to_thread(own_texts.folders))))
    digests, snapshots = {digest for digest, _ in deleted}, Snapshots(store, records.home)
    for debate_id in (name for name in ids if digest_of(name) in digests):
        record = None
        with suppress(DebateError):
            record = await asyncio.to_thread(records.load, debate_id)
        run = record or await described(client, debate_id)
        if run and (digest_of(debate_id), run.run_id) not in deleted:
            continue  # A new debate has the id.
        await asyncio.to_thread(own_texts.remove_folder, file_name(debate_id))
        await asyncio.to_thread(records.delete, debate_id)
        await asyncio.to_thread(snapshots.free_after, record)
    await asyncio.to_thread(snapshots.drop_cache)


async def _update_open(client: Client, records: Records, store: Store) -> None:
    saved_at: dict[str, int] = {}
    """The length of each open debate's history when its record was last saved."""

    async def update(debate_id: str) -> None:
        run = RunReader(client, store, debate_id, await asyncio.to_thread(records.load, debate_id))
        length = (await run.describe()).history_length
        if length != saved_at.get(debate_id) and (record := await run.record()):
            await asyncio.to_thread(records.update, record)
            saved_at[debate_id] = length

    took = 0.0
    while True:
        await asyncio.sleep(max(_UPDATE_SECONDS, _PAUSE_FACTOR * took))
        began = time.monotonic()
        with suppress(OSError):
            still_open = [s.debate_id for s in await asyncio.to_thread(records.still_open)]
            saved_at = {name: saved_at[name] for name in still_open if name in saved_at}
            for debate_id in still_open:
                try:
                    await update(debate_id)
                except (DebateError, RPCError):
                    pass  # One home may hold the records of several Temporal servers.
                except Exception as error:  # One record's trouble must not stop the others'.
                    log.warning("record not updated", debate=debate_id, cause=type(error).__name__)
        took = time.monotonic() - began
