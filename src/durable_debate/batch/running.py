"""Runs questions as a batch, and pays for no row that already has a result."""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Self, TypeVar

from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
)
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.batch.paid_rows import BatchJob, BatchQuestion, PaidRows
from durable_debate.batch.store import BatchStore
from durable_debate.client.lookup import DebateLookup
from durable_debate.client.runs import TRANSIENT
from durable_debate.client.starting import agents_of
from durable_debate.models.batch import ROW_FORMAT, BatchState, Limits, Progress, Row, RowResult
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.events import Preparing
from durable_debate.models.usage import BatchUsage
from durable_debate.planning.screening import screened_value
from durable_debate.records.store import shared_record
from durable_debate.rpc.queries import QUERY_TIMEOUT, Handle
from durable_debate.service.local import Tell
from durable_debate.settings import Settings

T = TypeVar("T")

_POLL_SECONDS = 0.4
_TASK_TIMEOUT = timedelta(seconds=20)
"""A task may have to replay a whole run first, on a machine that the batch keeps busy."""
_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


@dataclass(frozen=True)
class BatchSummary:
    progress: Progress
    paid_now: BatchUsage
    """For the debates that ended while this command ran."""


@dataclass(frozen=True)
class RowCounts:
    """How the rows that can be debated divide."""

    to_pay: list[BatchQuestion]
    debated_before: int
    repeated: int
    """Those that equal an earlier one of `to_pay`, and get its result."""

    @classmethod
    def of(cls, usable: Sequence[BatchQuestion], paid: PaidRows, kept: Collection[int]) -> Self:
        left = [question for question in usable if question.number not in kept]
        first: dict[str, BatchQuestion] = {}
        for question in left:
            first.setdefault(paid.keys[question.number], question)
        return cls(list(first.values()), len(usable) - len(left), len(left) - len(first))

    @property
    def notices(self) -> list[str]:
        lines = {
            "Rows debated before: {:,}. --fresh starts anew.": self.debated_before,
            "Rows that repeat another, and share its debate: {:,}.": self.repeated,
        }
        return [line.format(count) for line, count in lines.items() if count]


class BatchRun:
    """A batch's workflow, from one run to the next. Every call waits through an outage."""

    def __init__(self, lookup: DebateLookup, client: Client, batch_id: str, tell: Tell) -> None:
        self._connection, self._tell = lookup.connection, tell
        self._own_store = BatchStore(lookup.own_store, batch_id)
        self.client, self.batch_id = client, batch_id

    async def start(self, state: BatchState, task_queue: str) -> None:
        """Starts it, unless another command has just done so."""
        with suppress(WorkflowAlreadyStartedError):
            await self._ask(
                lambda _: self.client.start_workflow(
                    "DebateBatch",
                    state.model_dump(mode="json"),
                    id=self.batch_id,
                    task_queue=task_queue,
                    task_timeout=_TASK_TIMEOUT,
                )
            )

    async def is_open(self) -> bool:
        return await self._status() in _OPEN

    async def state(self) -> BatchState | None:
        """Returns its state, or None if it was never started."""
        if await self._status() and (state := await self._query("state")):
            return BatchState.model_validate(state)
        return await asyncio.to_thread(self._own_store.state)

    async def limit(self, limits: Limits) -> None:
        await self._ask(lambda handle: handle.signal("limit", limits.model_dump(mode="json")))

    async def stop(self) -> None:
        if await self.is_open():
            await self._ask(lambda handle: handle.cancel())
            await self.follow(lambda progress: None)

    async def follow(self, show: Callable[[Progress], None]) -> None:
        """Shows its progress until it has ended."""
        while await self.is_open():
            show(Progress.model_validate(await self._query("progress")))
            await asyncio.sleep(_POLL_SECONDS)

    async def raise_if_failed(self) -> None:
        if await self._status() == WorkflowExecutionStatus.FAILED:
            try:
                await self._ask(lambda handle: handle.result())
            except WorkflowFailureError as error:
                raise DebateError(f"the batch failed: {error.cause}") from None

    async def describe(self) -> WorkflowExecutionDescription | None:
        return await self._ask(lambda handle: handle.describe(rpc_timeout=QUERY_TIMEOUT))

    async def _status(self) -> WorkflowExecutionStatus | None:
        run = await self.describe()
        return run.status if run and run.workflow_type == "DebateBatch" else None

    async def _query(self, name: str) -> object:
        return await self._ask(lambda handle: handle.query(name, rpc_timeout=QUERY_TIMEOUT))

    async def _ask(self, call: Callable[[Handle], Awaitable[T]]) -> T | None:
        """Returns the call's result. None if the workflow is unknown, or must be open and isn't."""
        while True:
            try:
                return await call(self.client.get_workflow_handle(self.batch_id))
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    return None
                if error.status not in TRANSIENT:
                    raise DebateError(f"Temporal answered: {error.message}") from error
            hint = self._connection.worker_hint
            self._tell(Preparing(task=f"Waiting for Temporal and a worker. {hint}", stalled=True))
            await asyncio.sleep(_POLL_SECONDS)
            self.client = await self._connection.recover()


class Batches:
    """Runs and cancels batches."""

    def __init__(self, tell: Tell, show: Callable[[Progress], None]) -> None:
        self._settings, self._tell, self._show = Settings(), tell, show
        self._lookup = DebateLookup(self._settings, tell)

    async def count(
        self, job: BatchJob, wanted: Sequence[BatchQuestion], *, fresh: bool, retry: bool
    ) -> RowCounts:
        """Returns the rows that `run` would pay for. It starts no service, and changes nothing."""
        paid = PaidRows(job, self._settings, self._lookup.records)
        usable = [question for question in wanted if not question.problem]
        if not fresh:
            await paid.read_records()
            await self._lookup.check_key()
            if client := await self._lookup.connection.client_if_up():
                for batch_id in (job.batch_id, *paid.other_batches(_unanswered(usable, paid))):
                    await self._take_in(self._run_of(batch_id, client), paid)
        kept = {q.number for q in usable if paid.has(q.number, _kept_statuses(retry))}
        return RowCounts.of(usable, paid, kept)

    async def run(
        self,
        job: BatchJob,
        wanted: Sequence[BatchQuestion],
        limits: Limits,
        *,
        fresh: bool,
        retry: bool,
    ) -> tuple[list[RowResult], BatchSummary]:
        """Joins the batch if it is under way, and then starts it for the rows that are left.

        A limit that is not given stays as it was.
        """
        run = await self._batch(job.batch_id, agents_of(job.sample, self._settings))
        usable = [question for question in wanted if not question.problem]
        new: list[RowResult] = []
        if fresh:
            await run.stop()
        if joined := not fresh and await run.is_open():
            new = await self._join(run, limits)
        paid = PaidRows(job, self._settings, self._lookup.records)
        await paid.read_records()
        state, known = await self._take_in(run, paid)
        await self._take_in_others(run.client, usable, paid, fresh=fresh)
        last_start = max(state.start if state else 0, paid.last_start)
        if not state or fresh:
            state = BatchState(options={}, page_ref=None, progress=Progress())
        if fresh:
            paid.discard()
        await asyncio.to_thread(paid.save, _kept_statuses(retry))

        # A refused row is otherwise tried again, since that cost nothing.
        refused = [r for r in known if r.status == "refused"] if joined and not retry else []
        kept = await asyncio.to_thread(_kept, usable, paid, retry, refused)
        counts = RowCounts.of(usable, paid, kept)
        for notice in () if joined else counts.notices:
            self._tell(notice)
        if counts.to_pay and not (joined and state.progress.halt):
            progress = state.progress.copy_with(
                limits=state.progress.limits.copy_with(**limits.explicit_fields()),
                total=len(kept) + len(counts.to_pay),
                done=len(kept),
                failed=sum(result.status != "completed" for result in kept.values()),
                failures_in_a_row=0,
                halt=None,
            )
            state = state.copy_with(options=job.options, start=last_start + 1, progress=progress)
            before = await self._results(run, state)
            state = await self._debate(run, job, counts.to_pay, state)
            new += _since(before, await self._results(run, state))
        latest = {paid.keys.get(result.number): result for result in new}
        for number in (question.number for question in usable if question.number not in kept):
            if result := latest.get(paid.keys[number]) or paid.result(number, ("failed",)):
                kept[number] = result
        rows = [_result(question, kept) for question in wanted]
        return rows, BatchSummary(state.progress, BatchUsage.together(r.usage for r in new))

    async def cancel(self, batch_id: str) -> Progress:
        """Stops the batch and its debates. The results so far are kept."""
        run = await self._batch(batch_id)
        await run.stop()
        if not (state := await run.state()):
            raise BadInputError(f"there is no batch {batch_id!r}.")
        return state.progress

    async def _batch(self, batch_id: str, agents: Collection[str] = ()) -> BatchRun:
        await self._lookup.check_key()
        # Cancelling is the way out for a batch whose keys are gone.
        client = await self._lookup.connection.client(
            fresh_for=agents, protect_open_debates=bool(agents)
        )
        return self._run_of(batch_id, client)

    def _run_of(self, batch_id: str, client: Client) -> BatchRun:
        return BatchRun(self._lookup, client, batch_id, self._tell)

    def _store(self, run: BatchRun) -> BatchStore:
        return BatchStore(self._lookup.store(run.client), run.batch_id)

    async def _debate(
        self, run: BatchRun, job: BatchJob, questions: Sequence[BatchQuestion], state: BatchState
    ) -> BatchState:
        """Starts the batch for some rows, and returns its state once it has ended."""
        store = self._store(run)
        await asyncio.to_thread(store.put_files, job.sample.files)
        rows = await asyncio.to_thread(_screened, [q.row for q in questions], job.sample.show_keys)
        if count := sum(row != q.row for row, q in zip(rows, questions, strict=True)):
            self._tell(f"Rows in which a key is masked: {count:,}. Their records say where.")
        page_ref = await asyncio.to_thread(store.put_rows, rows)
        await run.start(state.copy_with(page_ref=page_ref, offset=0), self._lookup.task_queue)
        await run.follow(self._show)
        await run.raise_if_failed()
        return await run.state() or state

    async def _results(self, run: BatchRun, state: BatchState | None) -> list[RowResult]:
        if not state:
            return []
        results = await asyncio.to_thread(self._store(run).results, state.ledger)
        return await asyncio.to_thread(
            lambda: [self._upgraded(result, run.client) for result in results.values()]
        )

    def _upgraded(self, result: RowResult, client: Client) -> RowResult:
        """Returns a result in today's format. An older one is made anew from its record."""
        debate_id = result.debate_id
        if result.format_version >= ROW_FORMAT or result.status != "completed" or not debate_id:
            return result
        with suppress(DebateError):  # Without its record, the row keeps what it has.
            record = self._lookup.records.find(debate_id)
            if not record or record.is_open:
                record = shared_record(self._lookup.store(client), debate_id)
            if record and record.status == "completed":
                return RowResult.of_record(result.number, record)
        return result

    async def _take_in(
        self, run: BatchRun, paid: PaidRows
    ) -> tuple[BatchState | None, list[RowResult]]:
        """Returns a batch's state and results. `paid` gets those whose debates still exist."""
        results = await self._results(run, state := await run.state())
        paid.add(run.batch_id, [r for r in results if not await self._was_deleted(r, run.client)])
        return state, results

    async def _take_in_others(
        self, client: Client, usable: Sequence[BatchQuestion], paid: PaidRows, *, fresh: bool
    ) -> None:
        """Adds what other batches have on these rows, after waiting for any that is under way."""
        numbers = list(paid.keys) if fresh else _unanswered(usable, paid)
        for batch_id in paid.other_batches(numbers):
            other = self._run_of(batch_id, client)
            if not fresh and await other.is_open():
                self._tell(
                    f"Waiting for {batch_id}, which is under way and has some of these rows. "
                    f"`debate batch --cancel {batch_id}` stops it."
                )
                await other.follow(self._show)
                await paid.read_records()
            await self._take_in(other, paid)

    async def _was_deleted(self, result: RowResult, client: Client) -> bool:
        """Returns whether a result's debate is gone. One that was never planned had no record."""
        records, debate_id = self._lookup.records, result.debate_id
        is_unplanned = result.status != "completed" and not result.usage.calls
        if not debate_id or is_unplanned or records.has(debate_id):
            return False
        if self._lookup.connection.is_local:
            return True
        if run := await self._run_of(debate_id, client).describe():
            return records.deletions.has(run.run_id)
        return not await asyncio.to_thread(shared_record, self._lookup.store(client), debate_id)

    async def _join(self, run: BatchRun, limits: Limits) -> list[RowResult]:
        """Follows a batch to its end, and returns the results that came meanwhile."""
        self._tell("It is already under way.")
        before = await self._results(run, state := await run.state())
        if limits.explicit_fields() and state:
            await run.limit(state.progress.limits.copy_with(**limits.explicit_fields()))
        await run.follow(self._show)
        return _since(before, await self._results(run, await run.state()))


def _screened(rows: Sequence[Row], show_keys: bool | None) -> list[Row]:
    """Masks the keys in the rows' questions. It blocks."""
    topics = (screened_value(row.config["topic"], show_keys) for row in rows)
    pairs = zip(rows, topics, strict=True)
    return [row.copy_with(config=row.config | {"topic": topic}) for row, topic in pairs]


def _kept_statuses(retry: bool) -> tuple[str, ...]:
    return ("completed",) if retry else ("completed", "failed")


def _kept(
    questions: Sequence[BatchQuestion], paid: PaidRows, retry: bool, refused: Sequence[RowResult]
) -> dict[int, RowResult]:
    """Returns the results that stand, by the number of their row. It blocks."""
    statuses, by_key = _kept_statuses(retry), {paid.keys.get(r.number): r for r in refused}
    return {
        number: result
        for number in (question.number for question in questions)
        if (result := paid.result(number, statuses) or by_key.get(paid.keys[number]))
    }


def _since(before: Sequence[RowResult], after: Sequence[RowResult]) -> list[RowResult]:
    """Returns the results of the debates that ended in between, and the refusals."""
    seen = {result.debate_id for result in before} - {None}
    return [result for result in after if result.debate_id not in seen]


def _unanswered(questions: Sequence[BatchQuestion], paid: PaidRows) -> list[int]:
    return [q.number for q in questions if not paid.has(q.number, ("completed",))]


def _result(question: BatchQuestion, known: dict[int, RowResult]) -> RowResult:
    if question.problem:
        return RowResult(number=question.number, status="refused", error_message=question.problem)
    if result := known.get(question.number):
        return result.copy_with(number=question.number)
    return RowResult(number=question.number, status="skipped")
