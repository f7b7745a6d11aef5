"""Deletes a debate or a batch from every place that has a copy of it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from temporalio.client import Client

from durable_debate.batch.deleting import BatchDeletion
from durable_debate.client.ask_runs import ask_runs
from durable_debate.client.lookup import DebateLookup, reaching_temporal
from durable_debate.models.errors import DebateError, OpenDebateError
from durable_debate.models.record import DebateRecord
from durable_debate.records.deleted_runs import delete_run, leave_tombstone
from durable_debate.records.store import UnknownDebateError
from durable_debate.rpc.queries import described
from durable_debate.rpc.runs import NoSuchRunError
from durable_debate.service.purge import what_no_purge_removes

_LOCAL_NOTICE = (
    "Temporal's database and the log keep a copy until the local service next stops. "
    "`debate down` stops it now."
)
_CLUSTER_NOTICE = (
    "The cluster and its workers drop their copies shortly. Its archive and backups do not."
)


@dataclass(frozen=True)
class _Debate:
    debate_id: str
    record: DebateRecord | None
    workflow_id: str
    run_id: str
    parent: tuple[str, str | None] | None = None
    """The workflow and the run that started it."""


class Deleter:
    def __init__(self, lookup: DebateLookup, tell: Callable[[str], None]) -> None:
        self._lookup, self._connection, self._tell = lookup, lookup.connection, tell
        self._records, self._grants = lookup.records, lookup.grants

    async def delete(self, name: str) -> None:
        """Deletes the record last, so that a deletion which fails can be tried again."""
        batches = BatchDeletion(self._lookup, self._tell, name)
        with reaching_temporal():
            ids = await batches.debates_to_delete()
            debates = list(filter(None, [await self._closed(debate_id) for debate_id in ids]))
            was_in_a_batch = await batches.remove_results(ids)
            if not (debates or was_in_a_batch):
                raise UnknownDebateError.named(name)
            for debate in debates:
                await self._delete_texts_and_runs(debate)
            await batches.delete_refused_rows()
        self._grants.remove(name, *ids)
        await asyncio.to_thread(self._records.delete, *ids)
        await asyncio.to_thread(self._lookup.snapshots.free_after, *(d.record for d in debates))
        if self._connection.is_local:
            left = await asyncio.to_thread(what_no_purge_removes, self._connection.local.folder)
            self._tell(left or _LOCAL_NOTICE)
        else:
            self._tell(_CLUSTER_NOTICE)

    async def drop_refused(self, debate_id: str, run_id: str, record: DebateRecord | None) -> None:
        """Removes a debate that was turned down. Its run says why, until the next purge."""
        await asyncio.to_thread(self._lookup.own_store.texts(debate_id).delete)
        self._grants.remove(debate_id)
        self._records.delete(debate_id)
        await asyncio.to_thread(self._lookup.snapshots.free_after, record)
        if self._connection.is_local:
            self._records.deletions.add(run_id, debate_id, refused=True)

    async def _closed(self, debate_id: str) -> _Debate | None:
        """Returns what there is of a debate. Raises if it is open."""
        lookup, record, run = self._lookup, None, None
        with suppress(DebateError):  # A damaged record can be deleted too.
            record = self._records.load(debate_id)
        with suppress(UnknownDebateError, NoSuchRunError):
            run = await (await lookup.run(debate_id, record, start=True)).describe()
        if run and not run.close_time:
            raise OpenDebateError.named(debate_id)
        with suppress(DebateError):
            record = record or await lookup.closed_in(await lookup.reachable_store(), debate_id)
        if run:
            parent = (run.parent_id, run.parent_run_id) if run.parent_id else None
            return _Debate(debate_id, record, run.id, run.run_id, parent)
        if record:
            return _Debate(debate_id, record, record.workflow_id, record.run_id)
        is_damaged = self._records.has(debate_id)
        return _Debate(debate_id, None, debate_id, str(uuid4())) if is_damaged else None

    async def _delete_texts_and_runs(self, debate: _Debate) -> None:
        debate_id, client = debate.debate_id, await self._connection.client_if_up()
        # An ask that is running is stopped.
        for ask in await ask_runs(client, debate_id, debate.record) if client else ():
            await delete_run(client, self._records, *ask, debate_id)
        await asyncio.to_thread(self._lookup.store(client).texts(debate_id).delete)
        if client and debate.parent:
            await self._delete_pattern(client, *debate.parent)
        if client and not self._connection.is_local:
            await leave_tombstone(client, debate_id, debate.run_id)
        await delete_run(client, self._records, debate.workflow_id, debate.run_id, debate_id)

    async def _delete_pattern(self, client: Client, workflow_id: str, run_id: str | None) -> None:
        """Deletes a debate's parent if it is a pattern that has ended. A host's own stays."""
        parent = await described(client, workflow_id, run_id)
        if not parent or parent.workflow_type == "DebateBatch":
            return
        if parent.workflow_type == "Pattern" and parent.close_time:
            await delete_run(client, self._records, parent.id, parent.run_id, parent.id)
            workflow_id = parent.parent_id or ""
        if workflow_id:
            self._tell(f"The workflow {workflow_id} started it, and keeps its own copy.")
