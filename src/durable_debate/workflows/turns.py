"""Runs turns: their numbers, their budget, their repairs, and handing them to another agent."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress

from temporalio import workflow

from durable_debate.engine import context
from durable_debate.engine.budget import Budget
from durable_debate.engine.cost import NOTHING, CostEstimate
from durable_debate.engine.repair import RepairRule, repair_for, repaired, with_added_parts
from durable_debate.engine.transcript import Transcript
from durable_debate.engine.turn_cache import TurnCache, digest_of
from durable_debate.models.events import TurnFinished
from durable_debate.models.record import StopReason
from durable_debate.models.turn import Interjected, Turn, TurnRequest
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
        """Returns the turns of those requests that have ended, whoever took them, in order."""
        by_number = {turn.number: turn for turn in self._event_log.turns}
        numbers = (self._last_number_of(request.number) for request in requests)
        return [by_number[number] for number in numbers if number in by_number]

    def _last_number_of(self, number: int) -> int:
        while number in self._asked_again_as:
            number = self._asked_again_as[number]
        return number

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
        request, turns = await self._ask_holders(request, can_skip, keep)
        if len(turns) == 1 and not is_cancelled():
            request, turns = await self._with_repair(request, turns[0], can_skip)
        for turn in turns:
            self._event_log.add(TurnFinished(turn=turn))
            if turn.error_kind == "permanent" and (
                turn.seat in self._turn_cache.retired
                if turn.reused
                else not self.succession.has_lost(request.seat)
            ):
                self._transcript.retired[turn.seat] = str(turn.error_message)
        if is_cancelled():
            raise asyncio.CancelledError
        return with_added_parts(*turns) if len(turns) > 1 else turns[0]

    async def _ask_holders(
        self, request: TurnRequest, can_skip: Callable[[], bool], keep: CostEstimate | None = None
    ) -> tuple[TurnRequest, list[Turn]]:
        """Asks the seat's agent, and then each that takes over. Logs the turns that it hands on.

        Returns the last request, and its turn with any repair that a fork reuses.
        """
        notices: list[str] = []
        while True:
            turn, *repairs = self._reuse(request) or [await self._call(request, can_skip)]
            if notice := self._hand_over(request, turn):
                notices.append(notice)
            # The turn that ends it has the notices too, because a fork reuses only that one.
            turn = turn.copy_with(notices=[*notices, *turn.notices])
            if not self._is_asked_again(request, turn):
                return request, [turn, *repairs]
            if not (again := await self._reserve_again(request, keep)):
                return request, [self._left_unanswered(request, turn)]
            self._asked_again_as[request.number] = again.number
            handed_to = None if turn.reused else again.seat.speaker
            self._event_log.add(TurnFinished(turn=turn.copy_with(handed_to=handed_to)))
            request = again

    def _hand_over(self, request: TurnRequest, turn: Turn) -> str | None:
        """Gives the seat away if its agent failed, and was not just stopped. Returns the notice."""
        was_stopped = turn.error_kind == "budget" or self.seconds_left <= 0 or is_cancelled()
        if turn.success or turn.reused or was_stopped:
            return None
        return self.succession.hand_over(request, turn)

    def _is_asked_again(self, request: TurnRequest, turn: Turn) -> bool:
        if turn.success or is_cancelled():
            return False
        if turn.reused:  # That failure is past. A moderator that took over has a turn to reuse too.
            return turn.role == "moderator" and self._turn_cache.has(request)
        is_grouping = request.stage == "grouping"
        if is_grouping and self.succession.holder_of(request.seat).small:
            return False
        return self.succession.has_lost(request.seat) and turn.seat not in self._transcript.retired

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

    def _left_unanswered(self, request: TurnRequest, turn: Turn) -> Turn:
        """Returns a failed turn, which says so if the budget kept a standby from taking it."""
        holder = self.succession.holder_of(request.seat)
        if self.short_of != "budget" or not holder.stands_in_for or is_cancelled():
            return turn
        why = f" The budget left no room for the standby {holder.speaker}."
        return turn.failed("budget", str(turn.error_message) + why)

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
    ) -> tuple[TurnRequest, list[Turn]]:
        """Returns the last request that was made, and the turn with its repair if it had one."""
        repair = self._repair_rule(request, turn, context.quote(self._transcript, turn, "You"))
        if not (repair and (reserved := self.reserve([repair]))):
            return request, [turn]
        request, (repair_turn,) = await self._ask_holders(reserved[0], can_skip)
        return request, [repaired(turn, repair_turn), repair_turn]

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
