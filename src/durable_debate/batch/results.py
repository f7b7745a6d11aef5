"""Collects the results that batches have kept, so that no row is paid for twice."""

import asyncio
from collections.abc import Callable, Sequence

from temporalio.client import Client

from durable_debate.batch.handle import BatchHandle
from durable_debate.batch.inputs import BatchQuestion
from durable_debate.batch.migration import migrated_result
from durable_debate.batch.paid_rows import PaidRows
from durable_debate.client.lookup import DebateLookup
from durable_debate.models.batch import BatchState, Progress, RowResult
from durable_debate.records.store import shared_record
from durable_debate.service.local import Tell


class BatchResults:
    """Reads the results in batches' states, and adds them to `PaidRows`."""

    def __init__(self, lookup: DebateLookup, tell: Tell, show: Callable[[Progress], None]) -> None:
        self._lookup, self._tell, self._show = lookup, tell, show

    async def read(self, batch: BatchHandle, state: BatchState | None) -> list[RowResult]:
        """Returns the results that a state of this batch lists, in today's format."""
        if not state:
            return []
        records, store = self._lookup.records, self._lookup.store(batch.client)
        results = await asyncio.to_thread(batch.store.results, state.ledger)
        return await asyncio.to_thread(
            lambda: [migrated_result(result, records, store) for result in results.values()]
        )

    async def collect(
        self, batch: BatchHandle, paid: PaidRows
    ) -> tuple[BatchState | None, list[RowResult]]:
        """Returns a batch's state and results. `paid` gets those whose debates still exist."""
        results = await self.read(batch, state := await batch.state())
        existing = [r for r in results if not await self._was_deleted(r, batch.client)]
        paid.add(batch.batch_id, existing)
        return state, results

    async def collect_from_others(
        self, client: Client, usable: Sequence[BatchQuestion], paid: PaidRows, *, fresh: bool
    ) -> None:
        """Adds what other batches have on these rows, after waiting for any that is under way."""
        numbers = list(paid.keys) if fresh else paid.unanswered(usable)
        for batch_id in paid.other_batches(numbers):
            other = BatchHandle(self._lookup, client, batch_id, self._tell)
            if not fresh and await other.is_open():
                self._tell(
                    f"Waiting for {batch_id}, which is under way and has some of these rows. "
                    f"`debate batch --cancel {batch_id}` stops it."
                )
                await other.follow(self._show)
                await paid.read_records()
            await self.collect(other, paid)

    async def _was_deleted(self, result: RowResult, client: Client) -> bool:
        """Returns whether a result's debate is gone. One that was never planned had no record."""
        records, debate_id = self._lookup.records, result.debate_id
        is_unplanned = result.status != "completed" and not result.usage.calls
        if not debate_id or is_unplanned or records.has(debate_id):
            return False
        if self._lookup.connection.is_local:
            return True
        if run := await BatchHandle(self._lookup, client, debate_id, self._tell).describe():
            return records.deletions.has(run.run_id)
        return not await asyncio.to_thread(shared_record, self._lookup.store(client), debate_id)
