"""Finds a debate wherever it is: in this home, in Temporal, or in the workers' store."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from durable_debate.models.batch import RowId
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.events import Preparing
from durable_debate.models.record import OPEN, DebateRecord, DebateSummary
from durable_debate.records.pruning import Pruned, Pruning
from durable_debate.records.store import Records, UnknownDebateError, shared_record
from durable_debate.sandbox.grants import Grants
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store

# Temporal's SDK is slow to load, and reading a finished debate needs none of it.
if TYPE_CHECKING:
    from temporalio.client import Client

    from durable_debate.client.connection import Connection
    from durable_debate.client.runs import Run
    from durable_debate.snapshots.store import Snapshots

_ASK_LOOKUP_SECONDS = 3


class DebateLookup:
    """A client's way to the records, the store and Temporal. It connects only when it must."""

    def __init__(
        self,
        settings: Settings,
        tell: Callable[[str | Preparing], None],
        temporal: Client | None = None,
        task_queue: str | None = None,
    ) -> None:
        self._settings, self._tell = settings, tell
        self.grants = Grants(settings)
        self._temporal, self._task_queue = temporal, task_queue
        self._has_checked_key = False
        self.records, self.own_store = Records(settings.home, on_damage=tell), Store(settings)

    @cached_property
    def connection(self) -> Connection:
        from durable_debate.client.connection import Connection

        return Connection(self._settings, self._tell, self._temporal)

    @property
    def task_queue(self) -> str:
        return self._task_queue or self._settings.file.service.task_queue

    def store(self, client: Client | None) -> Store:
        """Returns the store. A cluster's is reached through its workers, unless it is set here."""
        if not client or self.connection.is_local or self.own_store.is_shared:
            return self.own_store
        from durable_debate.client.worker_blobs import WorkerBlobStore

        return Store(
            self._settings, WorkerBlobStore(client, self.task_queue, Path(self.own_store.where))
        )

    async def reachable_store(self) -> Store:
        return self.store(await self._cluster_client())

    async def check_key(self) -> None:
        """Raises if a cluster's workers seal otherwise than we do. Call it before sending work."""
        if not (self._has_checked_key or self.connection.is_local):
            from durable_debate.client.key_check import require_the_workers_key

            await require_the_workers_key(await self.connection.client(), self.task_queue)
            self._has_checked_key = True

    async def run(self, debate_id: str, record: DebateRecord | None, *, start: bool) -> Run:
        """Returns a debate's run. `start`: may start the local service, if this home has it."""
        from durable_debate.client.runs import Run
        from durable_debate.rpc.runs import NoSuchRunError

        connection, known_here = self.connection, self.records.has(debate_id)
        may_connect = not connection.is_local or (start and known_here)
        if client := await (connection.client() if may_connect else connection.client_if_up()):
            run = Run(client, self.store(client), debate_id, record)
            if known_here:
                return run
            with suppress(NoSuchRunError):
                if not self.records.deletions.has((await run.describe()).run_id):
                    return run
        raise UnknownDebateError.named(debate_id)

    async def fetch(self, run: Run) -> DebateRecord | None:
        """Returns the run's record and keeps a copy, unless it is someone else's and open."""
        record = await run.record()
        if record and (not record.is_open or self.records.has(record.debate_id)):
            try:
                await asyncio.to_thread(self.records.save, record)
            except OSError as error:
                self._tell(f"The record could not be stored: {error}")
        return record

    async def get(self, debate_id: str) -> DebateRecord:
        record = self.records.find(debate_id)
        if record and record.is_open and self.connection.is_stopped:
            await self.connection.local.check_database()
            record = self.records.find(debate_id)
        if record and not (record.is_open or record.references):
            return record
        try:
            with reaching_temporal():
                record = await self.fetch(await self.run(debate_id, record, start=False)) or record
        except DebateError as error:
            # Temporal has forgotten it, or there is no worker to ask.
            is_forgotten = isinstance(error, UnknownDebateError)
            store = await self.reachable_store() if is_forgotten else self.own_store
            if not (record := await self.closed_in(store, debate_id) or record):
                raise
        if not record:
            raise UnknownDebateError.named(debate_id)
        return record

    async def with_asks(self, record: DebateRecord) -> DebateRecord:
        """Returns the record with all its asks, which one that came from its workflow lacks."""
        if record.is_open:
            return record
        record = self.records.with_stored_asks(record)
        if not (self._temporal or self._settings.may_name_a_cluster) or self.connection.is_local:
            return record
        return await self._with_workers_asks(record)

    async def _with_workers_asks(self, record: DebateRecord) -> DebateRecord:
        """Returns a cluster's record with the asks that only its workers have, if they answer."""
        from temporalio.service import RPCError

        from durable_debate.client.ask_runs import last_ask_run

        known = {ask.run_id for ask in record.asks if ask.status != "running"}
        with suppress(DebateError, RPCError, OSError):
            store = self.own_store
            if not store.is_shared:
                async with asyncio.timeout(_ASK_LOOKUP_SECONDS):
                    client = await self.connection.client_if_up()
                    last = await last_ask_run(client, record.debate_id) if client else None
                if not last or last.run_id in known:
                    return record
                store = self.store(client)
            return await asyncio.to_thread(self.records.fetch_asks, record, store)
        return record

    async def newest(self, limit: int | None, offset: int, search: str) -> list[DebateSummary]:
        end = None if limit is None else offset + limit
        here = await asyncio.to_thread(self.records.newest, end, search)
        listed = {s.debate_id: s for s in await self._listed_by_cluster(end, search=search)}

        async def current(summary: DebateSummary) -> DebateSummary:
            is_stale = summary.status in OPEN and summary.debate_id not in listed
            return DebateSummary.of(await self.get(summary.debate_id)) if is_stale else summary

        return await asyncio.gather(*map(current, _newest([*here, *listed.values()])[offset:end]))

    async def full_id(self, name: str) -> str:
        if not name:
            raise BadInputError("the debate's id is empty.")
        if self.records.has(name) or RowId.parse(name):  # Row 1 is not short for row 10.
            return name
        # On a cluster, `last` is the last of this home, and someone else's only if it has none.
        prefix, most = ("", 1) if name == "last" else (name, 5)
        found = [] if prefix else self.records.newest(most)
        found = found or await self.starting_with(prefix, most)
        ids = [summary.debate_id for summary in found]
        if not (ids or prefix):
            raise UnknownDebateError("there is no debate yet.")
        if len(ids) > 1 and name not in ids:
            raise BadInputError(f"{name!r} is the start of several ids: {', '.join(ids)}")
        return ids[0] if len(ids) == 1 else name

    async def starting_with(self, prefix: str, most: int | None) -> list[DebateSummary]:
        found = self.records.newest(most, prefix=prefix)
        return _newest([*found, *await self._listed_by_cluster(most, prefix=prefix)])[:most]

    async def prune(self, *, prompts: bool, dry_run: bool) -> Pruned:
        from durable_debate.client.runs import unknown_among

        pruning = Pruning(self.own_store, self.records, prompts=prompts, dry_run=dry_run)
        await asyncio.to_thread(pruning.snapshots, self.snapshots)
        strays = await asyncio.to_thread(pruning.closed_debates)
        # Where stores are not shared, the record of these may be in another worker's home.
        if strays and (self.connection.is_local or self.own_store.is_shared):
            with reaching_temporal():
                if client := await self.connection.client_if_up():
                    await asyncio.to_thread(pruning.abandoned, await unknown_among(client, strays))
        return pruning.result

    @property
    def snapshots(self) -> Snapshots:
        from durable_debate.snapshots.store import Snapshots

        return Snapshots(self.own_store, self._settings.home)

    async def closed_in(self, store: Store, debate_id: str) -> DebateRecord | None:
        with suppress(OSError):
            record = await asyncio.to_thread(shared_record, store, debate_id)
            return record if record and not record.is_open else None
        return None

    async def _cluster_client(self) -> Client | None:
        if not (self._temporal or self._settings.may_name_a_cluster) or self.connection.is_local:
            return None
        try:
            return await self.connection.client()
        except DebateError as error:
            self._tell(f"Only this machine's records are used: {error}")
            return None

    async def _listed_by_cluster(self, limit: int | None, **words: str) -> list[DebateSummary]:
        if not (client := await self._cluster_client()):
            return []
        from durable_debate.client.runs import debates_of

        with reaching_temporal():
            return await debates_of(client, self.records, limit, **words)


def _newest(summaries: Iterable[DebateSummary]) -> list[DebateSummary]:
    """Returns them newest first. Of two for one debate, the later in the list counts."""
    by_id = {summary.debate_id: summary for summary in summaries}
    return sorted(by_id.values(), key=lambda summary: summary.created_at, reverse=True)


@contextmanager
def reaching_temporal() -> Iterator[None]:
    from temporalio.service import RPCError

    try:
        yield
    except RPCError as error:
        unanswered = error.status.name in ("FAILED_PRECONDITION", "DEADLINE_EXCEEDED", "CANCELLED")
        advice = " Is a worker running? `debate worker` starts one." if unanswered else ""
        raise DebateError(f"Temporal answered: {error.message}.{advice}") from error
