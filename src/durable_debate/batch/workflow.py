"""The workflow that runs a child debate for each row of a batch."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import (
    ActivityError,
    ApplicationError,
    ChildWorkflowError,
    WorkflowAlreadyStartedError,
    is_cancelled_exception,
)

from durable_debate.batch.budget import Share, counting, share_for, why_out_of_money
from durable_debate.engine.cost import debate_tokens
from durable_debate.models import wire
from durable_debate.models.batch import (
    BatchState,
    Halt,
    Ledger,
    Limits,
    Page,
    Progress,
    Row,
    RowResult,
)
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import explain, is_refusal
from durable_debate.models.text import as_markdown_line
from durable_debate.workflows.priority import batch_priority
from durable_debate.workflows.steps import run_step

_RUN_EVENTS, _RUN_BYTES = 2_000, 2_000_000
_RECENT_RESULTS = 25


@workflow.defn(name="DebateBatch", failure_exception_types=[ValidationError])
class Batch:
    @workflow.init
    def __init__(self, state: BatchState) -> None:
        self._state, self._progress, self._ledger = state, state.progress, state.ledger
        self._shares: dict[int, Share] = {}
        """The share of the budget of each row that is under way, by its number."""
        self._debates: dict[int, workflow.ChildWorkflowHandle[Any, Any]] = {}
        self._tasks: list[asyncio.Task[None]] = []

    @workflow.run
    async def run(self, state: BatchState) -> Progress:
        work = asyncio.create_task(self._work())
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            self._halt("user")
            for debate in self._debates.values():
                debate.cancel()
            await work  # What the cancelled debates cost is still counted.
            await self._store_state()
            raise
        except (ActivityError, ApplicationError):
            await self._store_state()
            raise
        if self._state.page_ref and not self._progress.halt:
            workflow.continue_as_new(self.state())
        await self._store_state()
        return self._progress

    @workflow.query
    def progress(self) -> Progress:
        """The counts and the cost so far."""
        return self._progress

    @workflow.query
    def state(self) -> BatchState:
        """All that it takes to go on, and to find the results."""
        return self._state.copy_with(progress=self._progress, ledger=self._ledger)

    @workflow.signal
    def limit(self, limits: Limits) -> None:
        """Changes the concurrency and the budget, for the debates that are yet to start."""
        self._progress = self._progress.copy_with(limits=limits)

    async def _work(self) -> None:
        """Starts rows while the history is small, and awaits them all, as the next run cannot."""
        while self._state.page_ref and self._may_start_more():
            page: Page = await run_step(
                wire.READ_BATCH_PAGE, self._state.page_ref, result_type=Page, **_until_done()
            )
            self._progress = self._progress.copy_with(cap=page.cap)
            for row in page.rows[self._state.offset :]:
                if not (self._may_start_more() and await self._start(row)):
                    break
                self._state = self._state.copy_with(offset=self._state.offset + 1)
                await self._store_results()
            else:
                self._state = self._state.copy_with(page_ref=page.next_ref, offset=0)
        await asyncio.gather(*self._tasks)
        await self._store_results()

    def _may_start_more(self) -> bool:
        info = workflow.info()
        events, size = info.get_current_history_length(), info.get_current_history_size()
        is_full = events > _RUN_EVENTS or size > _RUN_BYTES
        return not self._progress.halt and not (is_full and self._tasks)

    async def _start(self, row: Row) -> bool:
        """Waits for a free place and a share of the budget. False if the batch halts instead."""
        try:
            config = DebateConfig.model_validate(self._state.options | row.config)
        except ValidationError as error:
            why = explain(error)
            self._count(RowResult(number=row.number, status="refused", error_message=why))
            return True
        expected = debate_tokens(config)

        def offer() -> Share | None:
            return share_for(self._progress, self._shares.values(), expected)

        await workflow.wait_condition(lambda: bool(offer() or not self._shares))
        if self._progress.halt or not (share := offer()):
            self._halt(why_out_of_money(self._progress, expected))
            return False
        caps = {key: min(cap, getattr(config, key) or cap) for key, cap in share.caps.items()}
        self._shares[row.number] = share = Share(caps, share.is_the_rest)
        self._tasks.append(asyncio.create_task(self._run_debate(row.number, config, share)))
        return True

    async def _run_debate(self, number: int, config: DebateConfig, share: Share) -> None:
        start = f".{self._state.start}" if self._state.start > 1 else ""
        debate_id = f"{workflow.info().workflow_id}{start}-{number}"
        result = RowResult(number=number, status="completed", debate_id=debate_id)
        try:
            if refs := [file.text_ref for file in config.files if file.text_ref]:
                await workflow.execute_activity(
                    wire.COPY_BATCH_FILES, args=[refs, debate_id], **_until_done()
                )
            self._debates[number] = debate = await workflow.start_child_workflow(
                "Debate",
                config.explicit_fields() | dict(share.caps),
                id=debate_id,
                static_summary=as_markdown_line(config.topic.title, 60),
                task_timeout=wire.HEARTBEAT_TIMEOUT,
                priority=batch_priority(),
                parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
            )
            if self._progress.halt == "user":
                debate.cancel()
            await debate
        except (ActivityError, ChildWorkflowError, WorkflowAlreadyStartedError) as error:
            result = _ended_by(error, result)
        if (started := self._debates.pop(number, None)) and result.status != "refused":
            result = await workflow.execute_activity(
                wire.SUM_UP_DEBATE,
                result_type=RowResult,
                args=[result, started.first_execution_run_id],
                **_until_done(),
            )
        del self._shares[number]
        if result.status == "refused" and share.is_the_rest:
            self._halt(why_out_of_money(self._progress, debate_tokens(config)))
        else:
            self._count(result)

    def _count(self, result: RowResult) -> None:
        self._ledger = self._ledger.copy_with(recent=[*self._ledger.recent, result])
        self._progress = progress = counting(self._progress, result)
        rows = f"{progress.done:,} of {progress.total:,} rows"
        workflow.set_current_details(f"{rows}, {progress.failed:,} without a verdict")

    async def _store_results(self) -> None:
        while len(results := self._ledger.recent[:_RECENT_RESULTS]) == _RECENT_RESULTS:
            ref = await workflow.execute_activity(wire.SAVE_BATCH_RESULTS, results, **_until_done())
            recent = self._ledger.recent[_RECENT_RESULTS:]
            self._ledger = Ledger(refs=[*self._ledger.refs, ref], recent=recent)

    async def _store_state(self) -> None:
        """Stores the state as the batch closes, so that reading it needs no replay."""
        if not workflow.patched("closed-batch-stores-its-state"):
            return
        # A full disk must not keep the batch open, and a cancellation now has nothing to stop.
        with suppress(ActivityError):
            await workflow.execute_activity(
                wire.SAVE_BATCH_STATE,
                self.state(),
                priority=batch_priority(),
                start_to_close_timeout=timedelta(seconds=60),
                heartbeat_timeout=wire.HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_attempts=6, backoff_coefficient=1.5),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )

    def _halt(self, why: Halt) -> None:
        if why == "user" or not self._progress.halt:
            self._progress = self._progress.copy_with(halt=why)


def _until_done() -> dict[str, Any]:
    """Returns the options of an activity that is tried until it succeeds."""
    return {
        "start_to_close_timeout": timedelta(minutes=10),
        "heartbeat_timeout": wire.HEARTBEAT_TIMEOUT,
        "retry_policy": RetryPolicy(maximum_interval=timedelta(seconds=10)),
        "priority": batch_priority(),
    }


def _ended_by(error: Exception, result: RowResult) -> RowResult:
    if is_cancelled_exception(error):
        return result.copy_with(status="cancelled")
    cause = error.__cause__ or error
    if not isinstance(cause, ApplicationError):
        return result.copy_with(status="failed", error_message=str(cause))
    result = result.copy_with(status="failed", error_message=cause.message[:1000])
    return result.copy_with(status="refused", debate_id=None) if is_refusal(cause) else result
