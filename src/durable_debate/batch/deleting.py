"""The batches' part of a deletion: which debates go with a batch, and its copies of results."""

import asyncio
from collections.abc import Callable, Collection
from contextlib import suppress

from temporalio.client import Client

from durable_debate.batch.manifests import batches_with, has_manifest
from durable_debate.batch.shared_rows import SharedRows
from durable_debate.batch.state import state_of
from durable_debate.batch.store import BatchStore
from durable_debate.client.lookup import DebateLookup
from durable_debate.models.batch import BatchState, Ledger, Progress, RowId
from durable_debate.models.errors import OpenDebateError
from durable_debate.records.deleted_runs import delete_run
from durable_debate.records.from_run import summary_of
from durable_debate.rpc.queries import described, runs_of


class BatchDeletion:
    """What deleting `name`, the id of a debate or of a whole batch, does to batches."""

    def __init__(self, lookup: DebateLookup, tell: Callable[[str], None], name: str) -> None:
        self._lookup, self._connection, self._tell = lookup, lookup.connection, tell
        self._records, self._name = lookup.records, name
        self._shared: SharedRows | None = None
        """Set if `name` is a whole batch."""
        self._spared: set[str] = set()
        """That batch's debates that stay, because other batches reuse them."""

    async def debates_to_delete(self) -> set[str]:
        """Returns the ids of the debates that go. Call it first. It raises for an open batch."""
        if not RowId.is_batch(self._name) or self._records.has(self._name):
            return {self._name}
        self._shared = await asyncio.to_thread(SharedRows, self._records.home, self._name)
        ids, self._spared = await self._divide_debates(self._name, self._shared)
        return ids

    async def remove_results(self, ids: Collection[str]) -> bool:
        """Removes these debates from their batches. Returns whether a batch knew of `name`."""
        was_known = await self._take_out_of_batches(self._name, ids, self._spared)
        if self._shared:
            was_known |= await asyncio.to_thread(self._shared.mark_deleted) or bool(self._spared)
        return was_known

    async def delete_refused_rows(self) -> None:
        """Deletes the runs of a whole batch's rows that were turned down, and have no record."""
        if not self._shared or not (client := await self._connection.client_if_up()):
            return
        query = f"WorkflowId STARTS_WITH '{self._name}' AND ExecutionStatus = 'Failed'"
        async for run in client.list_workflows(f"{query} AND WorkflowType = 'Debate'"):
            if not self._records.has(run.id) and not await summary_of(run):
                await delete_run(client, self._records, run.id, run.run_id, run.id)

    async def _divide_debates(self, batch_id: str, shared: SharedRows) -> tuple[set[str], set[str]]:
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
        """Replaces a batch's runs with one that has its other results, its usage and its limits.

        `progress` replaces the last two. Its rows and files go too, since each start of a
        batch stores those anew. Returns whether it has lost a result.
        """
        run = await described(client, batch_id)
        if run and not run.close_time:
            self._tell(
                f"{batch_id} is still running, and keeps its own copy of the row. Once it has "
                "ended, run this command again."
            )
            return False
        run = run if run and run.workflow_type == "DebateBatch" else None
        store = BatchStore(self._lookup.store(client), batch_id)
        old_runs = await runs_of(client, batch_id) if run else set()
        state, rest, new_run = await state_of(client, store, run), None, ""
        if state:  # Even an empty batch is replaced, as the old runs are found for a while yet.
            kept = await asyncio.to_thread(store.without, state.ledger, is_deleted)
            rest = state.copy_with(options={}, page_ref=None, offset=0, ledger=kept)
            rest = rest.copy_with(progress=progress or state.progress)
            new_run = await self._run_without_rows(client, batch_id, rest)
        for run_id in old_runs:
            await delete_run(client, self._records, batch_id, run_id, "")  # The id lives on.
        await asyncio.to_thread(store.keep_only, rest.ledger.refs if rest else [])
        if rest and (rest.ledger, rest.progress) != (Ledger(), Progress()):
            with suppress(OSError):  # Deleting is also the way out of a full disk.
                await asyncio.to_thread(store.put_state, rest, new_run)
        return bool(state and rest and rest.ledger != state.ledger)

    async def _run_without_rows(self, client: Client, batch_id: str, state: BatchState) -> str:
        """Gives a batch a new last run, which closes at once with this state. Returns its id."""
        handle = await client.start_workflow(
            "DebateBatch",
            state.model_dump(mode="json"),
            id=batch_id,
            task_queue=self._lookup.task_queue,
        )
        await handle.result()
        return str(handle.result_run_id)
