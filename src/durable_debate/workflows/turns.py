"""Runs turns: one activity for each call, with waits, repairs and the deadline."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError
from temporalio.exceptions import TimeoutError as ActivityTimeout

from durable_debate.engine import context
from durable_debate.engine.budget import Budget
from durable_debate.engine.cost import NOTHING, CostEstimate
from durable_debate.engine.repair import RepairRule, repair_for, repaired, with_added_parts
from durable_debate.engine.transcript import Transcript
from durable_debate.engine.turn_cache import TurnCache, digest_of
from durable_debate.models import wire
from durable_debate.models.events import RateLimited, Speaking, TurnFinished
from durable_debate.models.messages import coded
from durable_debate.models.plan import Seat
from durable_debate.models.record import StopReason
from durable_debate.models.turn import Failure, Interjected, Turn, TurnRequest
from durable_debate.models.usage import Usage, tokens_in
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.priority import priority_for

T = TypeVar("T")

RATE_LIMIT_WAIT_SECONDS = 60
"""How long a debate that could go on without a rate-limited seat waits for it."""
MAX_WAITS = 10
REQUEST_INLINE_BYTES, HISTORY_INLINE_BYTES = 128_000, 3_000_000
_COLLECT_TIMEOUT = timedelta(seconds=30)
"""How long a debate past its deadline waits for a worker to look for a whole reply."""


class TurnScheduler:
    """Numbers a debate's turns, reserves their budget, runs them and logs them."""

    def __init__(
        self,
        transcript: Transcript,
        event_log: EventLog,
        turn_cache: TurnCache,
        repair_rule: RepairRule = repair_for,
    ) -> None:
        self._repair_rule = repair_rule
        self._transcript, self._event_log, self._turn_cache = transcript, event_log, turn_cache
        self._deadline = workflow.now() + timedelta(seconds=transcript.plan.options.deadline)
        self._turns = self._inline_bytes = 0
        self._slowest_seconds = 0.0
        self.budget = Budget(transcript)
        self.has_called = False
        self.short_of: StopReason = "budget"
        """What the last refused reservation lacked."""
        self.waiting = 0
        """The seats that are waiting for a rate limit to lift."""

    @property
    def seconds_left(self) -> float:
        return (self._deadline - workflow.now()).total_seconds()

    async def extend_deadline_during(self, wait: Awaitable[None]) -> None:
        """Awaits a person, whose time does not count towards the deadline."""
        began = workflow.now()
        await wait
        self._deadline += workflow.now() - began

    def reserve(
        self, requests: Sequence[TurnRequest], keep: CostEstimate = NOTHING, calls_in_a_row: int = 0
    ) -> list[TurnRequest] | None:
        """Numbers the requests and reserves their budget. Returns None if they do not fit.

        They fit if they leave `keep` of the budget, and there is time for so many calls in a row of
        the slowest kind so far. A turn that a fork reuses always fits.
        """
        numbered = [r.copy_with(number=n) for n, r in enumerate(requests, start=self._turns + 1)]
        new = [request for request in numbered if not self._turn_cache.has(request)]
        in_time = not new or self.seconds_left > calls_in_a_row * self._slowest_seconds
        if not in_time or (reserved := self.budget.reserve(new, keep)) is None:
            self.short_of = "budget" if in_time else "deadline"
            return None
        self._turns += len(numbered)
        capped = {request.number: request for request in reserved}
        return [capped.get(request.number, request) for request in numbered]

    def log_turn(self, turn: Turn) -> Turn:
        """Numbers and logs a turn that took no call."""
        self._turns += 1
        self._event_log.add(TurnFinished(turn=(turn := turn.copy_with(number=self._turns))))
        return turn

    def log_interjection(self, turn: Turn, stage: str, said: Interjected) -> Turn:
        """Logs an interjection as a turn of its own, which cost nothing."""
        who = turn.model_dump(
            include={"round", "title", "seat", "role", "perspective", "agent", "model", "reused"}
        )
        return self.log_turn(
            Turn(**who, number=0, stage=stage, aside=True, to=said.to, text=said.text)
        )

    async def run_turns(self, requests: Sequence[TurnRequest]) -> list[Turn]:
        """Runs turns in parallel. Once a quorum has spoken, no rate limit holds up the rest."""
        finished: list[Turn] = []

        def can_skip() -> bool:
            transcript = self._transcript
            return not transcript.plan.sides and transcript.has_quorum(
                [*transcript.pending, *finished]
            )

        async def run_turn(request: TurnRequest) -> Turn:
            turn = await self.run_turn(request, can_skip)
            finished.append(turn)
            return turn

        return await gather_all(map(run_turn, requests))

    async def run_turn(self, request: TurnRequest, can_skip: Callable[[], bool]) -> Turn:
        """Runs one turn, with one repair if it cannot be read. A failure is a turn too.

        `can_skip` says whether the debate can go on without it, if it meets a long rate limit.
        """
        turns = self._reuse(request) or [await self._call(request, can_skip)]
        if len(turns) == 1 and not is_cancelled():
            turns = await self._with_repair(request, turns[0], can_skip)
        for turn in turns:
            self._event_log.add(TurnFinished(turn=turn))
            forgiven = turn.reused and turn.seat not in self._turn_cache.retired
            if turn.error_kind == "permanent" and not forgiven:
                self._transcript.retired[turn.seat] = str(turn.error_message)
        if is_cancelled():
            raise asyncio.CancelledError
        return with_added_parts(*turns) if len(turns) > 1 else turns[0]

    def _reuse(self, request: TurnRequest) -> list[Turn]:
        """Returns the turn and the repair that a fork takes over, under their new numbers."""
        if not (call := self._turn_cache.take(request)):
            return []
        turn, *repairs = call
        self._turns += len(repairs)
        self.budget.learn(request, tokens_in(turn.whole_bytes))
        return [
            turn.copy_with(number=request.number),
            *(each.copy_with(number=self._turns, repair_of=request.number) for each in repairs),
        ]

    async def _with_repair(
        self, request: TurnRequest, turn: Turn, can_skip: Callable[[], bool]
    ) -> list[Turn]:
        repair = self._repair_rule(request, turn, context.quote(self._transcript, turn, "You"))
        if not (repair and (reserved := self.reserve([repair]))):
            return [turn]
        repair_turn = await self._call(reserved[0], can_skip)
        return [repaired(turn, repair_turn), repair_turn]

    async def _call(self, request: TurnRequest, can_skip: Callable[[], bool]) -> Turn:
        self.has_called = True
        turn = await self._call_through_rate_limits(request, can_skip)
        turn = turn.copy_with(asked=digest_of(request))
        if turn.cost_usd is None and (price := request.seat.price):
            turn = turn.copy_with(assumed_usd=price.of(turn.input_tokens, turn.output_tokens))
        self.budget.charge(request, turn)
        self._inline_bytes += turn.inline_bytes
        if turn.success:
            seconds = turn.execution_time_ms / 1000 / max(turn.attempts, 1)
            self._slowest_seconds = max(self._slowest_seconds, seconds)
        return turn

    def _packed(self, request: TurnRequest) -> TurnRequest:
        """Keeps texts inline, where the Temporal UI shows them, while the history has room."""
        inline = self._inline_bytes < HISTORY_INLINE_BYTES
        room = REQUEST_INLINE_BYTES if inline else 0
        request = context.packed(request, room).copy_with(inline=inline)
        self._inline_bytes += len(request.model_dump_json().encode())
        return request

    async def _call_through_rate_limits(
        self, request: TurnRequest, can_skip: Callable[[], bool]
    ) -> Turn:
        """Calls the agent and waits out rate limits. Unlike a retry, this wait can be given up."""
        began, waits = workflow.now(), 0
        while isinstance(outcome := await self._execute(request), Failure):
            message = str(outcome.attempt_stats.error_message)
            pause = outcome.retry_after or min(2 * 2**waits, 300)
            delay = (workflow.now() - began).total_seconds() + pause
            waits += 1
            if not (
                outcome.kind == "rate_limit"
                and waits <= MAX_WAITS
                and await self._wait(request.seat, message, pause, delay, can_skip)
            ):
                return Turn.of(request, outcome.attempt_stats).failed(outcome.kind, message)
            request = request.copy_with(attempt_stats=outcome.attempt_stats)
        return outcome

    async def _wait(
        self, seat: Seat, message: str, pause: float, delay: float, can_skip: Callable[[], bool]
    ) -> bool:
        """Waits out a rate limit, or returns False. `delay`: how late the turn will be by then."""
        if pause >= self.seconds_left or is_cancelled():
            return False
        until = (workflow.now() + timedelta(seconds=pause)).isoformat()
        self.waiting += 1
        self._event_log.add(RateLimited(seat=seat.name, message=message, until=until))
        try:
            await workflow.wait_condition(
                lambda: delay > RATE_LIMIT_WAIT_SECONDS and can_skip(),
                timeout=pause,
                timeout_summary=f"rate limit · {seat.name} · {seat.agent}",
            )
        except TimeoutError:
            return True
        except asyncio.CancelledError:
            pass  # Raised again once the turn is in the event log.
        finally:
            self.waiting -= 1
        return False

    async def _execute(self, request: TurnRequest) -> Turn | Failure:
        seat = request.seat
        stage = request.stage if request.aside else request.title
        try:
            turn: Turn = await workflow.execute_activity(
                wire.TAKE_TURN,
                self._packed(request),
                result_type=Turn,
                summary=f"{stage} · {seat.name} · {seat.agent}",
                task_queue=seat.task_queue,
                # The activity bounds its calls and counts its failures. This bounds all else.
                schedule_to_close_timeout=timedelta(seconds=max(self.seconds_left, 0.001)),
                heartbeat_timeout=timedelta(seconds=self._transcript.plan.heartbeat_seconds),
                priority=priority_for(self._transcript.plan.fairness_key),
                retry_policy=RetryPolicy(
                    initial_interval=timedelta(seconds=0.25),
                    maximum_interval=timedelta(seconds=0.5),
                ),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
        except ActivityError as error:
            failure = _failure(request, error.cause)
            # A routed turn that no worker took has no reply, and nobody to look for one.
            may_have_begun = failure.attempt_stats.attempts or not seat.task_queue
            if isinstance(error.cause, ActivityTimeout) and may_have_begun:
                return await self._collect(request) or failure
            return failure
        except asyncio.CancelledError:
            return _failure(request, CancelledError())
        return turn

    async def _collect(self, request: TurnRequest) -> Turn | None:
        """Returns a reply that was whole when the deadline was noticed, as after a sleep."""
        if is_cancelled() or not workflow.patched("whole-replies-outlast-the-deadline"):
            return None
        with suppress(ActivityError, asyncio.CancelledError):
            turn = await workflow.execute_activity(
                wire.COLLECT_TURN,
                self._packed(request),
                summary=f"look for a whole reply · {request.seat.name} · {request.seat.agent}",
                task_queue=request.seat.task_queue,
                schedule_to_close_timeout=_COLLECT_TIMEOUT,
                heartbeat_timeout=timedelta(seconds=self._transcript.plan.heartbeat_seconds),
                priority=priority_for(self._transcript.plan.fairness_key),
                retry_policy=RetryPolicy(backoff_coefficient=1),
            )
            return Turn.model_validate(turn) if turn else None
        return None


def _failure(request: TurnRequest, cause: BaseException | None) -> Failure:
    if isinstance(cause, ApplicationError) and cause.details:
        return Failure.model_validate(cause.details[0])
    attempt_stats = request.attempt_stats
    if isinstance(cause, ActivityTimeout) and cause.last_heartbeat_details:
        attempt_stats = Speaking.model_validate(cause.last_heartbeat_details[0]).attempt_stats
    why = "the deadline passed" if isinstance(cause, ActivityTimeout) else str(cause)
    if (
        isinstance(cause, ActivityTimeout)
        and not attempt_stats.attempts
        and request.seat.task_queue
    ):
        why += f" before a worker on task queue {request.seat.task_queue} took the turn"
    why = coded("cancelled", "the debate was cancelled") if is_cancelled() else why
    # What the call had used by then is not known.
    usage = Usage.total([attempt_stats.usage, Usage(cost_usd=None)])
    message = f"{request.seat.agent} was stopped (seat {request.seat.name}): " + why + "."
    return Failure(
        kind="transient", attempt_stats=attempt_stats.copy_with(usage=usage, error_message=message)
    )


def is_cancelled() -> bool:
    """Returns whether the running workflow has been asked to cancel."""
    return workflow.cancellation_reason() is not None


async def gather_all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Like `gather`, but lets every call wind up before a cancellation goes on."""
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
