"""Calls a seat's agent: one activity for each call, with rate limits and the deadline."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError, TimeoutType
from temporalio.exceptions import TimeoutError as ActivityTimeout

from durable_debate.engine import context
from durable_debate.models import wire
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.events import RateLimited, Speaking
from durable_debate.models.messages import coded
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.turn import Failure, Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import Usage
from durable_debate.workflows.cancelling import is_cancelled
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.priority import priority_for
from durable_debate.workflows.succession import Succession

RATE_LIMIT_WAIT_SECONDS = 60
"""How long a debate that could go on without a rate-limited seat waits for it."""
MAX_WAITS = 10
_REPLACED = coded("replaced", "its seat went to another agent")
REQUEST_INLINE_BYTES, HISTORY_INLINE_BYTES = 128_000, 3_000_000
_COLLECT_TIMEOUT = timedelta(seconds=30)
"""How long a debate past its deadline waits for a worker to look for a whole reply."""


class Caller:
    """Makes a debate's calls, and keeps its deadline."""

    def __init__(self, plan: Plan, event_log: EventLog, succession: Succession) -> None:
        self._plan, self._event_log, self._succession = plan, event_log, succession
        self._deadline = workflow.now() + timedelta(seconds=plan.options.deadline)
        self._inline_bytes = 0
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

    async def call(self, request: TurnRequest, can_skip: Callable[[], bool]) -> Turn:
        """Returns the turn, which may be a failure."""
        turn = await self._call_through_rate_limits(request, can_skip)
        self._inline_bytes += turn.inline_bytes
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
            if outcome.next_try_in is not None:
                goes_on = await self._pause(request.seat, outcome.next_try_in)
            else:
                pause = outcome.retry_after or min(2 * 2**waits, 300)
                delay = (workflow.now() - began).total_seconds() + pause
                waits += 1
                goes_on = (
                    outcome.kind == "rate_limit"
                    and waits <= MAX_WAITS
                    and await self._wait(request.seat, message, pause, delay, can_skip)
                )
            if not goes_on:
                return Turn.of(request, outcome.attempt_stats).failed(outcome.kind, message)
            request = request.copy_with(attempt_stats=outcome.attempt_stats)
        return outcome

    async def _pause(self, seat: Seat, seconds: float) -> bool:
        """Waits before another try. Returns False if the seat has gone, or the debate has ended."""
        if is_cancelled():
            return False
        try:
            await workflow.wait_condition(
                lambda: self._succession.is_replaced(seat),
                timeout=seconds,
                timeout_summary=f"before another try · {seat.name} · {seat.agent}",
            )
        except TimeoutError:
            return self.seconds_left > 0
        except asyncio.CancelledError:
            pass  # Raised again once the turn is in the event log.
        return False

    async def _wait(
        self, seat: Seat, message: str, pause: float, delay: float, can_skip: Callable[[], bool]
    ) -> bool:
        """Waits out a rate limit, or returns False. `delay`: how late the turn will be by then."""
        if pause >= self.seconds_left or is_cancelled():
            return False
        leaves_too_little = delay > RATE_LIMIT_WAIT_SECONDS or 2 * pause >= self.seconds_left
        if leaves_too_little and self._succession.standby_is_available(seat):
            return False
        until = (workflow.now() + timedelta(seconds=pause)).isoformat()
        is_replaced = self._succession.is_replaced
        self.waiting += 1
        self._event_log.add(RateLimited(seat=seat.name, message=message, until=until))
        try:
            await workflow.wait_condition(
                lambda: (delay > RATE_LIMIT_WAIT_SECONDS and can_skip()) or is_replaced(seat),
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
        request = request.copy_with(
            standby_is_available=self._succession.standby_is_available(seat)
        )
        if request.may_lose_seat and self._succession.is_replaced(seat):
            return _stopped(request, request.attempt_stats, _REPLACED)
        # If an agent's own worker is gone, its turn would wait for the deadline.
        patience = None
        if request.standby_is_available and seat.task_queue:
            patience = timedelta(seconds=max(min(seat.timeout_seconds, self.seconds_left / 2), 1))
        activity = workflow.start_activity(
            wire.TAKE_TURN,
            self._packed(request),
            result_type=Turn,
            summary=f"{stage} · {seat.name} · {seat.agent}",
            task_queue=seat.task_queue,
            # The activity bounds its calls and counts its failures. This bounds all else.
            schedule_to_close_timeout=timedelta(seconds=max(self.seconds_left, 0.001)),
            schedule_to_start_timeout=patience,
            heartbeat_timeout=timedelta(seconds=self._plan.heartbeat_seconds),
            priority=priority_for(self._plan.fairness_key),
            retry_policy=RetryPolicy(
                initial_interval=timedelta(seconds=0.25),
                maximum_interval=timedelta(seconds=0.5),
            ),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        try:
            with self._stopping_if_replaced(request, activity):
                turn: Turn = await activity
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

    @contextmanager
    def _stopping_if_replaced(
        self, request: TurnRequest, activity: asyncio.Task[Turn]
    ) -> Iterator[None]:
        """Cancels the activity as soon as its seat goes to another agent."""

        async def watch() -> None:
            await workflow.wait_condition(lambda: self._succession.is_replaced(request.seat))
            activity.cancel()

        watcher = asyncio.create_task(watch()) if request.may_lose_seat else None
        try:
            yield
        finally:
            if watcher:
                watcher.cancel()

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
                heartbeat_timeout=timedelta(seconds=self._plan.heartbeat_seconds),
                priority=priority_for(self._plan.fairness_key),
                retry_policy=RetryPolicy(backoff_coefficient=1),
            )
            return Turn.model_validate(turn) if turn else None
        return None


def _failure(request: TurnRequest, cause: BaseException | None) -> Failure:
    if isinstance(cause, ApplicationError) and cause.details:
        failure = Failure.model_validate(cause.details[0])
        if cause.type == wire.TURN_STOPPED:
            return _stopped(request, failure.attempt_stats, _REPLACED)
        return failure
    attempt_stats = request.attempt_stats
    if isinstance(cause, ActivityTimeout) and cause.last_heartbeat_details:
        attempt_stats = Speaking.model_validate(cause.last_heartbeat_details[0]).attempt_stats
    why, queue = str(cause), request.seat.task_queue
    if isinstance(cause, CancelledError) and request.may_lose_seat:
        why = _REPLACED
    if isinstance(cause, ActivityTimeout):
        why = "the deadline passed"
        if request.standby_is_available and cause.type == TimeoutType.SCHEDULE_TO_START:
            why = f"no worker on task queue {queue} took the turn in time"
        elif queue and not attempt_stats.attempts:
            why += f" before a worker on task queue {queue} took the turn"
    # What the call had used by then is not known.
    usage = Usage.total([attempt_stats.usage, Usage(cost_usd=None)])
    return _stopped(request, attempt_stats.copy_with(usage=usage), why)


def _stopped(request: TurnRequest, attempt_stats: AttemptStats, why: str) -> Failure:
    why = coded("cancelled", "the debate was cancelled") if is_cancelled() else why
    message = f"{request.seat.agent} was stopped (seat {request.seat.name}): " + why + "."
    return Failure(kind="transient", attempt_stats=attempt_stats.copy_with(error_message=message))
