"""Deletes a debate or a batch from every place that has a copy of it."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from temporalio.client import Client, WorkflowQueryFailedError

from durable_debate.batch.manifests import SharedRows, batches_with, has_manifest
from durable_debate.batch.store import BatchStore
from durable_debate.client.ask_runs import ask_runs
from durable_debate.client.lookup import DebateLookup, reaching_temporal
from durable_debate.models.batch import BatchState, Ledger, Progress, RowId
from durable_debate.models.errors import DebateError, OpenDebateError
from durable_debate.models.record import DebateRecord
from durable_debate.records.deleted_runs import leave_tombstone
from durable_debate.records.from_run import summary_of
from durable_debate.records.store import UnknownDebateError
from durable_debate.rpc.errands import delete_history
from durable_debate.rpc.queries import QUERY_TIMEOUT, described, runs_of
from durable_debate.rpc.runs import NoSuchRunError

_LOCAL = (
    "Temporal's database and the log keep a copy until the local service next stops. "
    "`debate down` stops it now."
)
_CLUSTER = "The cluster and its workers drop their copies shortly. Its archive and backups do not."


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
        self._records = lookup.records

    async def delete(self, name: str) -> None:
        """Deletes the record last, so that a deletion which fails can be tried again."""
        is_batch = RowId.is_batch(name) and not self._records.has(name)
        with reaching_temporal():
            shared = (
                await asyncio.to_thread(SharedRows, self._records.home, name) if is_batch else None
            )
            ids, spared = await self._divided(name, shared) if shared else ({name}, set())
            debates = list(filter(None, [await self._closed(debate_id) for debate_id in ids]))
            was_listed = await self._take_out_of_batches(name, ids, spared)
            if shared:
                was_listed |= await asyncio.to_thread(shared.mark_deleted) or bool(spared)
            if not (debates or was_listed):
                raise UnknownDebateError.named(name)
            for debate in debates:
                await self._delete_texts_and_runs(debate)
            if is_batch:
                await self._delete_refused_rows(name)
        await asyncio.to_thread(self._records.delete, *ids)
        await asyncio.to_thread(self._lookup.snapshots.free_after, *(d.record for d in debates))
        self._tell(_LOCAL if self._connection.is_local else _CLUSTER)

    async def drop_refused(self, debate_id: str, run_id: str, record: DebateRecord | None) -> None:
        """Removes a debate that was turned down. Its run says why, until the next purge."""
        await asyncio.to_thread(self._lookup.own_store.texts(debate_id).delete)
        self._records.delete(debate_id)
        await asyncio.to_thread(self._lookup.snapshots.free_after, record)
        if self._connection.is_local:
            self._records.deletions.add(run_id, debate_id, refused=True)

    async def _divided(self, batch_id: str, shared: SharedRows) -> tuple[set[str], set[str]]:
        """Returns the debates that go with a batch, and those that stay for other batches.

        A debate that an earlier deletion left goes with the last batch that reused it.
        """
        client = await self._client_for(batch_id)
        if client and (run := await described(client, batch_id)) and not run.close_time:
            raise OpenDebateError(
                f"the batch is still running. Stop it first: debate batch --cancel {batch_id}"
            )
        ids, of_others = await self._debates_of(batch_id), set[str]()
        for name, manifest in shared.related_batches().items():
            (ids if manifest.deleted else of_others).update(await self._debates_of(name))
        spared: set[str] = set()
        for name, reused in sorted(shared.users(ids | of_others).items()):
            if kept := reused & ids:
                spared |= kept
                self._tell(
                    f"Debates that stay because {name} reuses them: {len(kept):,}. "
                    f"`debate delete {name}` removes them with that batch."
                )
        return ids - spared, spared

    async def _debates_of(self, batch_id: str) -> set[str]:
        ids = {summary.debate_id for summary in await self._lookup.starting_with(batch_id, None)}
        return {name for name in ids if RowId.parse(name)}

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
        for ask in await ask_runs(client, debate_id, debate.record) if client else ():
            await self._delete_run(client, *ask, debate_id)  # One that is running is stopped.
        await asyncio.to_thread(self._lookup.store(client).texts(debate_id).delete)
        if client and debate.parent:
            await self._delete_pattern(client, *debate.parent)
        if client and not self._connection.is_local:
            await leave_tombstone(client, debate_id, debate.run_id)
        await self._delete_run(client, debate.workflow_id, debate.run_id, debate_id)

    async def _delete_refused_rows(self, batch_id: str) -> None:
        """Deletes the runs of the rows that were turned down, which have no record."""
        if not (client := await self._connection.client_if_up()):
            return
        query = f"WorkflowId STARTS_WITH '{batch_id}' AND ExecutionStatus = 'Failed'"
        async for run in client.list_workflows(f"{query} AND WorkflowType = 'Debate'"):
            if not self._records.has(run.id) and not await summary_of(run):
                await self._delete_run(client, run.id, run.run_id, run.id)

    async def _delete_run(
        self, client: Client | None, workflow_id: str, run_id: str, debate_id: str
    ) -> None:
        if client:
            await delete_history(client, workflow_id, run_id)
        self._records.deletions.add(run_id, debate_id)

    async def _delete_pattern(self, client: Client, workflow_id: str, run_id: str | None) -> None:
        """Deletes a debate's parent if it is a pattern that has ended. A host's own stays."""
        parent = await described(client, workflow_id, run_id)
        if not parent or parent.workflow_type == "DebateBatch":
            return
        if parent.workflow_type == "Pattern" and parent.close_time:
            await self._delete_run(client, parent.id, parent.run_id, parent.id)
            workflow_id = parent.parent_id or ""
        if workflow_id:
            self._tell(f"The workflow {workflow_id} started it, and keeps its own copy.")

    async def _client_for(self, batch_id: str) -> Client | None:
        """Returns a client, but starts no local service for a batch that never ran on it."""
        if self._connection.is_local and not has_manifest(self._records.home, batch_id):
            return await self._connection.client_if_up()
        return await self._connection.client()

    async def _take_out_of_batches(
        self, name: str, ids: Collection[str], spared: Collection[str]
    ) -> bool:
        """Removes these debates from their batches. Returns whether a batch had `name`."""
        rows, is_batch = list(filter(None, map(RowId.parse, ids))), RowId.is_batch(name)
        batches = {row.batch_id for row in rows} | ({name} if is_batch else set())
        sharing, was_listed = await asyncio.to_thread(batches_with, self._records.home, rows), False
        for batch_id in batches | sharing:
            if not (client := await self._client_for(batch_id)):
                continue
            if batch_id == name:
                was_listed |= await self._rewrite(
                    client, name, lambda d: d not in spared, Progress()
                )
            else:
                was_listed |= await self._rewrite(client, batch_id, lambda d: d in ids)
        if others := ", ".join(sorted(sharing - batches)):
            cost = " A batch that reused the deleted result pays for it when it is run again."
            self._tell(f"The same rows were also in {others}.{'' if is_batch else cost}")
        return was_listed

    async def _rewrite(
        self,
        client: Client,
        batch_id: str,
        is_deleted: Callable[[str | None], bool],
        progress: Progress | None = None,
    ) -> bool:
        """Replaces a batch's runs with one that has its other results, and its bill and limits.

        `progress` takes the place of those two. Its rows and files go too, since each start of a
        batch stores those anew. Returns whether it has lost a result.
        """
        run = await described(client, batch_id)
        if run and not run.close_time:
            self._tell(
                f"{batch_id} is still running, and keeps its own copy of the row. Once it has "
                "ended, run this command again."
            )
            return False
        store, old_runs = BatchStore(self._lookup.store(client), batch_id), set()
        # The state is in the store if the batch's history was removed, as an unsealed one is.
        state = await asyncio.to_thread(BatchStore(self._lookup.own_store, batch_id).state)
        kept = Ledger()
        if run and run.workflow_type == "DebateBatch":
            old_runs = await runs_of(client, batch_id)
            with suppress(WorkflowQueryFailedError):  # It ended before any worker had seen it.
                handle = client.get_workflow_handle(batch_id)
                queried = await handle.query("state", rpc_timeout=QUERY_TIMEOUT)
                state = BatchState.model_validate(queried)
        if state:  # Even an empty batch is replaced, as the old runs are found for a while yet.
            kept = await asyncio.to_thread(store.without, state.ledger, is_deleted)
            rest = state.copy_with(options={}, page_ref=None, offset=0, ledger=kept)
            rest = rest.copy_with(progress=progress or state.progress)
            await client.execute_workflow(
                "DebateBatch",
                rest.model_dump(mode="json"),
                id=batch_id,
                task_queue=self._lookup.task_queue,
            )
        for run_id in old_runs:
            await self._delete_run(client, batch_id, run_id, "")  # The id itself lives on.
        await asyncio.to_thread(store.keep_only, kept.refs)
        return bool(state and kept != state.ledger)
