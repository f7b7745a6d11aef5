"""Runs questions as a batch, and pays for no row that already has a result."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from temporalio.client import Client

from durable_debate.batch.handle import BatchHandle
from durable_debate.batch.inputs import BatchJob, BatchQuestion
from durable_debate.batch.paid_rows import PaidRows
from durable_debate.batch.results import BatchResults
from durable_debate.batch.row_counts import RowCounts
from durable_debate.client.lookup import DebateLookup
from durable_debate.client.starting import agents_of
from durable_debate.models.batch import BatchState, Limits, Progress, Row, RowResult
from durable_debate.models.cap import WHO_CAN_RAISE, Budgets
from durable_debate.models.errors import BadInputError
from durable_debate.models.usage import BatchUsage
from durable_debate.planning.screening import screened_value
from durable_debate.service.local import Tell
from durable_debate.settings import Settings


@dataclass(frozen=True)
class BatchSummary:
    progress: Progress
    paid_now: BatchUsage
    """The usage of the debates that ended while this command ran."""


class Batches:
    """Runs and cancels batches."""

    def __init__(self, tell: Tell, show: Callable[[Progress], None]) -> None:
        self._settings, self._tell, self._show_progress = Settings(), tell, show
        self._has_told_of_cap = False
        self._lookup = DebateLookup(self._settings, tell)
        self._results = BatchResults(self._lookup, tell, show)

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
                for batch_id in (job.batch_id, *paid.other_batches(paid.unanswered(usable))):
                    await self._results.collect(self._handle(batch_id, client), paid)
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
        batch = await self._connect(job.batch_id, agents_of(job.sample, self._settings))
        usable = [question for question in wanted if not question.problem]
        new: list[RowResult] = []
        await (batch.stop() if fresh else batch.end_if_unreplayable())
        if joined := not fresh and await batch.is_open():
            new = await self._join(batch, job, limits)
        paid = PaidRows(job, self._settings, self._lookup.records)
        await paid.read_records()
        state, known = await self._results.collect(batch, paid)
        await self._results.collect_from_others(batch.client, usable, paid, fresh=fresh)
        last_start = max(state.start if state else 0, paid.last_start)
        if not state or fresh:
            state = BatchState(options={}, page_ref=None, progress=Progress())
        if fresh:
            paid.discard()
        await asyncio.to_thread(paid.save, _kept_statuses(retry))

        # A refused row is otherwise tried again, since that cost nothing.
        refused = [r for r in known if r.status == "refused"] if joined and not retry else []
        kept = await asyncio.to_thread(_standing_results, usable, paid, retry, refused)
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
                cap=Budgets(),
            )
            state = state.copy_with(options=job.options, start=last_start + 1, progress=progress)
            before = await self._results.read(batch, state)
            state = await self._run_rows(batch, job, counts.to_pay, state)
            new += _new_since(before, await self._results.read(batch, state))
        latest = {paid.keys.get(result.number): result for result in new}
        for number in (question.number for question in usable if question.number not in kept):
            if result := latest.get(paid.keys[number]) or paid.result(number, ("failed",)):
                kept[number] = result
        rows = [_row_result(question, kept) for question in wanted]
        return rows, BatchSummary(state.progress, BatchUsage.together(r.usage for r in new))

    async def cancel(self, batch_id: str) -> Progress:
        """Stops the batch and its debates. The results so far are kept."""
        batch = await self._connect(batch_id)
        await batch.stop()
        if not (state := await batch.state()):
            raise BadInputError(f"there is no batch {batch_id!r}.")
        return state.progress

    def _show(self, progress: Progress) -> None:
        self._tell_of_cap(progress)
        self._show_progress(progress)

    def _tell_of_cap(self, progress: Progress) -> None:
        if (lowered := progress.lowered_by_cap) and not self._has_told_of_cap:
            self._has_told_of_cap = True
            cap = Budgets(**lowered).in_words
            self._tell(f"The whole batch's budget is capped at {cap}. " + WHO_CAN_RAISE)

    async def _connect(self, batch_id: str, agents: Collection[str] = ()) -> BatchHandle:
        await self._lookup.check_key()
        # Cancelling is the way out for a batch whose keys are gone.
        client = await self._lookup.connection.client(
            fresh_for=agents, protect_open_debates=bool(agents)
        )
        return self._handle(batch_id, client)

    def _handle(self, batch_id: str, client: Client) -> BatchHandle:
        return BatchHandle(self._lookup, client, batch_id, self._tell)

    async def _run_rows(
        self,
        batch: BatchHandle,
        job: BatchJob,
        questions: Sequence[BatchQuestion],
        state: BatchState,
    ) -> BatchState:
        """Starts the batch for some rows, and returns its state once it has ended."""
        store = batch.store
        await asyncio.to_thread(store.put_files, job.sample.files)
        rows = await asyncio.to_thread(_screened, [q.row for q in questions], job.sample.show_keys)
        if count := sum(row != q.row for row, q in zip(rows, questions, strict=True)):
            self._tell(f"Rows in which a key is masked: {count:,}. Their records say where.")
        page_ref = await asyncio.to_thread(store.put_rows, rows)
        await batch.start(state.copy_with(page_ref=page_ref, offset=0), self._lookup.task_queue)
        await batch.follow(self._show)
        await batch.raise_if_failed()
        state = await batch.state() or state
        self._tell_of_cap(state.progress)
        return state

    async def _join(self, batch: BatchHandle, job: BatchJob, limits: Limits) -> list[RowResult]:
        """Follows a batch to its end, and returns the results that came meanwhile."""
        self._tell("It is already under way.")
        before = await self._results.read(batch, state := await batch.state())
        if state and job.sample.standby and job.options["standby"] != state.options.get("standby"):
            self._tell(
                "--standby does not apply to a batch that is under way. To use it, run "
                f"`debate batch --cancel {batch.batch_id}`, and then this command again."
            )
        if limits.explicit_fields() and state:
            await batch.limit(state.progress.limits.copy_with(**limits.explicit_fields()))
        await batch.follow(self._show)
        return _new_since(before, await self._results.read(batch, await batch.state()))


def _screened(rows: Sequence[Row], show_keys: bool | None) -> list[Row]:
    """Masks the keys in the rows' questions. It blocks."""
    topics = (screened_value(row.config["topic"], show_keys) for row in rows)
    pairs = zip(rows, topics, strict=True)
    return [row.copy_with(config=row.config | {"topic": topic}) for row, topic in pairs]


def _kept_statuses(retry: bool) -> tuple[str, ...]:
    return ("completed",) if retry else ("completed", "failed")


def _standing_results(
    questions: Sequence[BatchQuestion], paid: PaidRows, retry: bool, refused: Sequence[RowResult]
) -> dict[int, RowResult]:
    """Returns the results that stand, by the number of their row. It blocks."""
    statuses, by_key = _kept_statuses(retry), {paid.keys.get(r.number): r for r in refused}
    return {
        number: result
        for number in (question.number for question in questions)
        if (result := paid.result(number, statuses) or by_key.get(paid.keys[number]))
    }


def _new_since(before: Sequence[RowResult], after: Sequence[RowResult]) -> list[RowResult]:
    """Returns the results of the debates that ended in between, and the refusals."""
    seen = {result.debate_id for result in before} - {None}
    return [result for result in after if result.debate_id not in seen]


def _row_result(question: BatchQuestion, known: dict[int, RowResult]) -> RowResult:
    if question.problem:
        return RowResult(number=question.number, status="refused", error_message=question.problem)
    if result := known.get(question.number):
        return result.copy_with(number=question.number)
    return RowResult(number=question.number, status="skipped")
