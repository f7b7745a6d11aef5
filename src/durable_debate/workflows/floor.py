"""Gives seats the floor: one activity for each call, with waits, repairs and the deadline."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import timedelta
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError
from temporalio.exceptions import TimeoutError as ActivityTimeout

from durable_debate.activities.heartbeat import HEARTBEAT_TIMEOUT
from durable_debate.activities.turn import Speaker
from durable_debate.models.events import RateLimited, Speaking, TurnFinished
from durable_debate.models.plan import Seat
from durable_debate.models.turn import Failure, Interjected, Turn, TurnRequest, Usage
from durable_debate.rules import sight
from durable_debate.rules.budget import Budget
from durable_debate.rules.reading import as_heard, repair_for, repaired
from durable_debate.rules.transcript import Transcript
from durable_debate.workflows.journal import Journal

T = TypeVar("T")

PATIENCE_SECONDS = 60
"""How long a debate that could go on without a rate-limited seat waits for it."""
MAX_WAITS = 10


class Floor:
    def __init__(self, transcript: Transcript, journal: Journal) -> None:
        self._transcript, self._journal = transcript, journal
        self._deadline = workflow.now() + timedelta(seconds=transcript.plan.options.deadline)
        self._turns = 0
        self.budget = Budget(transcript)
        self.waiting = 0
        """The seats that are waiting for a rate limit to lift."""

    @property
    def seconds_left(self) -> float:
        return (self._deadline - workflow.now()).total_seconds()

    def grant(self, requests: Sequence[TurnRequest], keep: int = 0) -> list[TurnRequest] | None:
        """The requests as they may be made. None if there is no time, or no budget but `keep`."""
        numbered = [r.but(number=n) for n, r in enumerate(requests, start=self._turns + 1)]
        granted = self.budget.grant(numbered, keep) if self.seconds_left > 0 else None
        self._turns += len(granted or ())
        return granted

    def note(self, turn: Turn, stage: str, said: Interjected) -> Turn:
        """Gives something that was said within a turn a turn of its own, which cost nothing."""
        self._turns += 1
        who = turn.model_dump(
            include={"round", "title", "seat", "role", "perspective", "agent", "model"}
        )
        noted = Turn(**who, number=self._turns, stage=stage, aside=True, to=said.to, text=said.text)
        self._journal.add(TurnFinished(turn=noted))
        return noted

    async def hear_all(self, requests: Sequence[TurnRequest]) -> list[Turn]:
        """The turns in parallel. Once a quorum has spoken, no rate limit holds up the rest."""
        heard: list[Turn] = []

        def dispensable() -> bool:
            transcript = self._transcript
            return not transcript.plan.sides and transcript.has_quorum(
                [*transcript.pending, *heard]
            )

        async def hear(request: TurnRequest) -> Turn:
            turn = await self.hear(request, dispensable)
            heard.append(turn)
            return turn

        return await _together(map(hear, requests))

    async def hear(self, request: TurnRequest, dispensable: Callable[[], bool]) -> Turn:
        """One turn, with one repair if it cannot be read. A failure is a turn too."""
        turns = [await self._call(request, dispensable)]
        if (repair := repair_for(request, turns[0])) and not _cancelled():
            reply = sight.quote(self._transcript, turns[0], "You")
            repair = repair.but(quotes=[*repair.quotes, reply])
            if granted := self.grant([repair]):
                turns.append(await self._call(granted[0], dispensable))
                turns[0] = repaired(*turns)
        for turn in turns:
            self._journal.add(TurnFinished(turn=turn))
            if turn.error_kind == "permanent":
                self._transcript.retired[turn.seat] = str(turn.error_message)
        if _cancelled():
            raise asyncio.CancelledError
        return as_heard(*turns) if len(turns) > 1 else turns[0]

    async def _call(self, request: TurnRequest, dispensable: Callable[[], bool]) -> Turn:
        turn = await self._call_patiently(request, dispensable)
        self.budget.charge(request, turn)
        return turn

    async def _call_patiently(self, request: TurnRequest, dispensable: Callable[[], bool]) -> Turn:
        """Rate limits are waited out here, not by retries, so that the wait can be given up."""
        began, waits = workflow.now(), 0
        while isinstance(outcome := await self._execute(request), Failure):
            message = str(outcome.effort.error_message)
            pause = outcome.retry_after or min(2 * 2**waits, 300)
            delay = (workflow.now() - began).total_seconds() + pause
            waits += 1
            if not (
                outcome.kind == "rate_limit"
                and waits <= MAX_WAITS
                and await self._wait(request.seat, message, pause, delay, dispensable)
            ):
                return Turn.of(request, outcome.effort).failed(outcome.kind, message)
            request = request.but(effort=outcome.effort)
        return outcome

    async def _wait(
        self, seat: Seat, message: str, pause: float, delay: float, dispensable: Callable[[], bool]
    ) -> bool:
        """Whether the limit was waited out. `delay`: how late the turn will be by then."""
        if pause >= self.seconds_left or _cancelled():
            return False
        until = (workflow.now() + timedelta(seconds=pause)).isoformat()
        self.waiting += 1
        self._journal.add(RateLimited(seat=seat.name, message=message, until=until))
        try:
            await workflow.wait_condition(
                lambda: delay > PATIENCE_SECONDS and dispensable(),
                timeout=pause,
                timeout_summary=f"rate limit · {seat.name} · {seat.agent}",
            )
        except TimeoutError:
            return True
        except asyncio.CancelledError:
            pass  # Raised again once the turn is in the journal.
        finally:
            self.waiting -= 1
        return False

    async def _execute(self, request: TurnRequest) -> Turn | Failure:
        seat = request.seat
        stage = request.stage if request.aside else request.title
        try:
            return await workflow.execute_activity_method(
                Speaker.take_turn,
                sight.packed(request),
                summary=f"{stage} · {seat.name} · {seat.agent}",
                # The activity bounds its calls and counts its failures. This bounds all else.
                schedule_to_close_timeout=timedelta(seconds=max(self.seconds_left, 0.001)),
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(
                    initial_interval=timedelta(seconds=0.25), maximum_interval=timedelta(seconds=2)
                ),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
        except ActivityError as error:
            return _failure(request, error.cause)
        except asyncio.CancelledError:
            return _failure(request, CancelledError())


def _failure(request: TurnRequest, cause: BaseException | None) -> Failure:
    if isinstance(cause, ApplicationError) and cause.details:
        return Failure.model_validate(cause.details[0])
    effort = request.effort
    if isinstance(cause, ActivityTimeout) and cause.last_heartbeat_details:
        effort = Speaking.model_validate(cause.last_heartbeat_details[0]).effort
    why = "the deadline passed" if isinstance(cause, ActivityTimeout) else str(cause)
    why = "the debate was cancelled" if _cancelled() else why
    # What the call had used by then is not known.
    usage = Usage.total([effort.usage, Usage(cost_usd=None)])
    message = f"{request.seat.agent} was stopped (seat {request.seat.name}): {why}."
    return Failure(kind="transient", effort=effort.but(usage=usage, error_message=message))


def _cancelled() -> bool:
    return workflow.cancellation_reason() is not None


async def _together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Unlike a plain `gather`, this lets every call wind up before a cancellation goes on."""
    results = []
    for result in await asyncio.gather(*calls, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
