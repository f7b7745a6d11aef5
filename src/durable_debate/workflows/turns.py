"""Runs turns: their numbers, their budget, their repairs, and handing them to another agent."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from temporalio import workflow

from durable_debate.engine import context
from durable_debate.engine.budget import Budget
from durable_debate.engine.cost import NOTHING, CostEstimate
from durable_debate.engine.faults import best_of, fault_in, is_incomplete
from durable_debate.engine.repair import RepairRule, repair_for, repaired, with_added_parts
from durable_debate.engine.transcript import Transcript
from durable_debate.engine.turn_cache import TurnCache, digest_of
from durable_debate.models.events import TurnFinished
from durable_debate.models.messages import has_code
from durable_debate.models.plan import Speaker
from durable_debate.models.record import StopReason
from durable_debate.models.turn import Interjected, Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import tokens_in
from durable_debate.workflows.calling import Caller
from durable_debate.workflows.cancelling import gather_all, is_cancelled
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.succession import Succession

_SPEAKER_FIELDS = {"seat", "role", "perspective", "agent", "model", "stands_in_for"}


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
        self.succession = Succession(transcript)
        self.caller = Caller(transcript.plan, event_log, self.succession)
        self._turns = 0
        self._asked_again_as: dict[int, int] = {}
        """From the number of a turn that was handed over, to that of the turn in its place."""
        self._slowest_seconds = 0.0
        self.budget = Budget(transcript)
        self.has_called = False
        self.short_of: StopReason = "budget"
        """What the last refused reservation lacked."""

    @property
    def seconds_left(self) -> float:
        return self.caller.seconds_left

    def reserve(
        self, requests: Sequence[TurnRequest], keep: CostEstimate = NOTHING, calls_in_a_row: int = 0
    ) -> list[TurnRequest] | None:
        """Numbers the requests and reserves their budget. Returns None if they do not fit.

        They fit if they leave `keep` of the budget, and there is time for so many calls in a row of
        the slowest kind so far. A turn that a fork reuses always fits.
        """
        addressed = map(self.succession.addressed, requests)
        numbered = [r.copy_with(number=n) for n, r in enumerate(addressed, start=self._turns + 1)]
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
        who = turn.model_dump(include={"round", "title", "reused", *_SPEAKER_FIELDS})
        return self.log_turn(
            Turn(**who, number=0, stage=stage, aside=True, to=said.to, text=said.text)
        )

    def ended(self, requests: Sequence[TurnRequest]) -> list[Turn]:
        """Returns the turns that those requests have led to, in order, handed over ones too."""
        by_number = {turn.number: turn for turn in self._event_log.turns}
        numbers = (number for request in requests for number in self._numbers_of(request))
        return [by_number[number] for number in numbers if number in by_number]

    def _numbers_of(self, request: TurnRequest) -> Iterator[int]:
        number: int | None = request.number
        while number is not None:
            yield number
            number = self._asked_again_as.get(number)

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

    async def run_turn(
        self, request: TurnRequest, can_skip: Callable[[], bool], keep: CostEstimate | None = None
    ) -> Turn:
        """Runs one turn, with one repair if it cannot be read. A failure is a turn too.

        `can_skip` says whether the debate can go on without it, if it meets a long rate limit.
        `keep` is what another agent must leave of the budget, if it takes the turn over.
        """
        turns: list[Turn] = []
        notices: list[str] = []
        replied: set[Speaker] = set()
        while True:
            call = self._hand_over(request, await self._call_and_repair(request, can_skip), notices)
            if call[0].success and not call[0].reused:
                replied.add(request.seat.speaker)
            again = None
            if self._is_asked_again(request, call, replied):
                again = await self._reserve_again(request, keep)
                call = call if again else self._left_unanswered(request, call)
            self._log_call(request, call, again)
            turns.append(with_added_parts(*call) if len(call) > 1 else call[0])
            if not again:
                break
            request = again
        if is_cancelled():
            raise asyncio.CancelledError
        return best_of(turns)

    async def _call_and_repair(
        self, request: TurnRequest, can_skip: Callable[[], bool]
    ) -> list[Turn]:
        """Returns one agent's turn, and its repair if it had one."""
        call = self._reuse(request) or [await self._call(request, can_skip)]
        if len(call) > 1 or call[0].handed_to or is_cancelled():
            return call
        turn = call[0]
        repair = self._repair_rule(request, turn, context.quote(self._transcript, turn, "You"))
        if not repair or self.succession.is_replaced(request.seat):  # Only its author can repair.
            return call
        if not (reserved := self.reserve([repair])):
            return call
        repair_turn = await self._call(reserved[0], can_skip)
        return [repaired(turn, repair_turn), repair_turn]

    def _hand_over(self, request: TurnRequest, call: list[Turn], notices: list[str]) -> list[Turn]:
        """Gives the seat away if its agent is at fault, and returns the call, which says so.

        `notices` collects those of all holders, because a fork may reuse only the last one's turn.
        """
        seat, was_stopped = request.seat, self.seconds_left <= 0 or is_cancelled()
        fault = fault_in(request, call)
        if fault and not (was_stopped or self.succession.is_replaced(seat)):
            if notice := self.succession.hand_over(seat, fault, has_replied=call[0].success):
                notices.append(notice)
            elif self._transcript.plan.standbys and not call[-1].success:
                message = "No standby is left. " + fault.reason
                call = [*call[:-1], call[-1].copy_with(error_message=message)]
        return [call[0].copy_with(notices=[*notices, *call[0].notices]), *call[1:]]

    def _is_asked_again(
        self, request: TurnRequest, call: list[Turn], replied: set[Speaker]
    ) -> bool:
        """Whether the seat's holder is asked the same. `replied`: those who have had their say."""
        turn, holder = call[0], self.succession.holder_of(request.seat)
        if is_cancelled():
            return False
        if turn.handed_to:  # A fork goes the way that its parent went.
            return True
        if turn.reused and not turn.success:  # A moderator that took over has a turn to reuse too.
            return turn.role == "moderator" and self._turn_cache.has(request)
        if (request.stage == "grouping" and holder.small) or turn.seat in self._transcript.retired:
            return False
        # A seat may have gone and come back while this call was being stopped.
        was_replaced = has_code(call[-1].error_message, "replaced")
        has_moved = was_replaced or self.succession.is_replaced(request.seat)
        return has_moved and holder.speaker not in replied and is_incomplete(request, call)

    def _log_call(self, request: TurnRequest, call: list[Turn], again: TurnRequest | None) -> None:
        """Logs a turn and its repair. `again`: the request that was made in its place, if any."""
        if again:
            self._asked_again_as[request.number] = again.number
        for turn in call:
            handed_to = None
            # A repair that went through is over, and so is a failure that a fork reuses.
            is_over = turn is not call[0] if turn.success else turn.reused
            if again and not is_over:
                is_as_before = turn.handed_to and self._turn_cache.has(again)
                handed_to = turn.handed_to if is_as_before else again.seat.speaker
            self._event_log.add(TurnFinished(turn=turn.copy_with(handed_to=handed_to)))
            if not again and self._empties_the_seat(request, turn):
                self._transcript.retired[turn.seat] = str(turn.error_message)

    def _empties_the_seat(self, request: TurnRequest, turn: Turn) -> bool:
        if turn.error_kind != "permanent":
            return False
        if turn.reused:
            return turn.seat in self._turn_cache.retired
        return not self.succession.is_replaced(request.seat)

    async def _reserve_again(
        self, request: TurnRequest, keep: CostEstimate | None
    ) -> TurnRequest | None:
        """Reserves a failed turn for the seat's new holder, as soon as the budget has room."""
        with suppress(asyncio.CancelledError):  # Raised again once the turn is in the event log.
            while True:
                # Like any second try, it may use what was kept for the conclusion.
                for kept in [self.budget.for_resolution(), NOTHING] if keep is None else [keep]:
                    if reserved := self.reserve([request], kept):
                        return reserved[0]
                if self.short_of != "budget" or not self.budget.reserved_turns:
                    break
                await self._until_a_call_ends()
        return None

    async def _until_a_call_ends(self) -> None:
        in_flight = self.budget.reserved_turns
        await workflow.wait_condition(lambda: not in_flight <= self.budget.reserved_turns)

    def _left_unanswered(self, request: TurnRequest, call: list[Turn]) -> list[Turn]:
        """Returns the call, which says so if the budget kept a standby from taking it."""
        turn, holder = call[0], self.succession.holder_of(request.seat)
        if self.short_of != "budget" or not holder.stands_in_for or is_cancelled():
            return call
        why = f"The budget left no room for the standby {holder.speaker}."
        if turn.success:
            return [turn.copy_with(notices=[*turn.notices, why]), *call[1:]]
        return [turn.failed("budget", f"{why} " + str(turn.error_message))]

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

    async def _call(self, request: TurnRequest, can_skip: Callable[[], bool]) -> Turn:
        self.has_called = True
        turn = await self.caller.call(request, can_skip)
        turn = turn.copy_with(asked=digest_of(request))
        if turn.cost_usd is None and (price := request.seat.price):
            turn = turn.copy_with(assumed_usd=price.of(turn.input_tokens, turn.output_tokens))
        self.budget.charge(request, turn)
        if turn.success:
            seconds = turn.execution_time_ms / 1000 / max(turn.attempts, 1)
            self._slowest_seconds = max(self._slowest_seconds, seconds)
        return turn
