"""The activities that read a batch's rows, and store its results and its last state."""

import asyncio
from collections.abc import Callable
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from durable_debate.activities.heartbeat import heartbeating
from durable_debate.batch.store import BatchStore
from durable_debate.models import wire
from durable_debate.models.batch import BatchState, Page, RowResult
from durable_debate.models.errors import DebateError
from durable_debate.records.from_run import record_of_ended_run
from durable_debate.records.store import Records
from durable_debate.storage.texts import Store


class BatchActivities:
    def __init__(self, records: Records, store: Store) -> None:
        self._records, self._store = records, store
        self.activities: list[Callable[..., Any]] = [
            self.read_page,
            self.copy_files,
            self.save_results,
            self.save_state,
            self.sum_up,
        ]

    @activity.defn(name=wire.READ_BATCH_PAGE)
    async def read_page(self, ref: str) -> Page:
        try:
            async with heartbeating():
                page = await asyncio.to_thread(self._batch().page, ref)
                return page.copy_with(cap=self._store.settings.file.cap.for_batch)
        except DebateError as error:
            raise ApplicationError(str(error), non_retryable=True) from None

    @activity.defn(name=wire.COPY_BATCH_FILES)
    async def copy_files(self, refs: list[str], debate_id: str) -> None:
        try:
            async with heartbeating():
                await asyncio.to_thread(self._batch().copy_files, refs, debate_id)
        except DebateError as error:
            raise ApplicationError(str(error), non_retryable=True) from None

    @activity.defn(name=wire.SAVE_BATCH_RESULTS)
    async def save_results(self, results: list[RowResult]) -> str:
        async with heartbeating():
            return await asyncio.to_thread(self._batch().put_results, results)

    @activity.defn(name=wire.SAVE_BATCH_STATE)
    async def save_state(self, state: BatchState) -> None:
        run_id = str(activity.info().workflow_run_id)
        async with heartbeating():
            await asyncio.to_thread(self._batch().put_state, state, run_id)

    @activity.defn(name=wire.SUM_UP_DEBATE)
    async def sum_up(self, ended: RowResult, run_id: str) -> RowResult:
        """Adds what the record says. A debate that failed has no result, but has cost money."""
        handle = activity.client().get_workflow_handle(str(ended.debate_id), run_id=run_id)
        async with heartbeating():
            record = await record_of_ended_run(handle, self._records, self._store)
        if not record:
            return ended
        message = (record.error_message or ended.error_message or "")[:1000] or None
        return RowResult.of_record(ended.number, record, status=ended.status, error_message=message)

    def _batch(self) -> BatchStore:
        return BatchStore(self._store, str(activity.info().workflow_id))
