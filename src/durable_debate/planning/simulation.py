"""Walks through a plan's stages, and lists the calls that they would make."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from durable_debate.engine.calibration import next_to_ask
from durable_debate.engine.cost import (
    FRAME_TOKENS,
    QUOTE_TOKENS,
    TYPICAL_REPLY_TOKENS,
    given_tokens,
    prior_turns_shown,
)
from durable_debate.engine.schedule import Schedule
from durable_debate.engine.transcript import FIRST_ASKED
from durable_debate.models.fork import ForkState
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.usage import tokens_in

_VERDICT_TOKENS = 80
"""A grouping or a ballot."""
_TOOL_CALLS, _READ_TOKENS = 5, 10_000
"""What a turn with a repository is assumed to read."""


class SimulatedCall(NamedTuple):
    """A call, with the tokens that its seat is expected to read and to write."""

    seat: Seat
    read: int
    written: int


class _Reused:
    """Tells which simulated calls a fork reuses. `covers` must get the calls in order."""

    def __init__(self, fork: ForkState) -> None:
        self._settled = Counter(stage for stage, _ in fork.settled)
        self._speeches = Counter(
            (turn.seat, turn.stage)
            for turn, *_ in fork.speeches
            if (turn.stage, turn.round) not in fork.settled and not turn.handed_to
        )
        self._closing = Counter((t.seat, t.stage) for t, *_ in fork.closing if not t.handed_to)
        self.all_so_far = True

    def covers(self, seat: Seat, stage: Stage, count: int) -> bool:
        key = (seat.name, stage.name)
        if count <= self._settled[stage.name]:
            return True
        if self._speeches[key]:
            self._speeches[key] -= 1
        elif self.all_so_far and self._closing[key]:  # It would be asked the same again.
            self._closing[key] -= 1
        else:
            self.all_so_far = False
            return False
        return True


class Simulation:
    """A walk through the stages, with seats that agree from the first word or never."""

    def __init__(self, plan: Plan, fork: ForkState, *, agreeing: bool) -> None:
        self._plan, self._options, self._agreeing = plan, plan.options, agreeing
        self._seats = plan.seats[:FIRST_ASKED] if agreeing and plan.options.escalate else plan.seats
        if agreeing and plan.options.escalate and plan.calibration:
            first = next_to_ask(plan.calibration, {})
            self._seats = [seat for seat in plan.seats if seat.name in first]
        self._rounds_done, self._reply = 0, TYPICAL_REPLY_TOKENS
        self._fork, self._reused = fork, _Reused(fork)
        self._schedule = Schedule(plan.protocol, plan.options)

    def calls(self) -> Iterator[SimulatedCall]:
        plan, schedule = self._plan, self._schedule
        for stage, count in schedule.phases():
            speakers = schedule.speakers(stage, self._seats, plan.judges, plan.moderator)
            speakers = [seat for seat in speakers if seat.name not in self._fork.retired]
            yield from self._stage_calls(stage, speakers, count)

    def _stage_calls(
        self, stage: Stage, speakers: list[Seat], count: int
    ) -> Iterator[SimulatedCall]:
        """Yields the calls of a stage that is held for the `count`th time."""
        is_owed = count <= self._fork.least_rounds
        if stage.kind == "ballot":
            yield from self._ballots(stage, speakers)
        elif stage.kind == "conclude":
            quotes = len(self._seats) * min(self._rounds_done, 3)
            yield self._call(self._plan.moderator, stage, quotes)
            yield from self._grouping(stage.stance and self._options.resolution == "synthesis")
        elif is_owed or not (self._agreeing and self._schedule.may_be_skipped(stage)):
            yield from self._speeches(stage, speakers, count)

    def _speeches(self, stage: Stage, speakers: list[Seat], count: int) -> Iterator[SimulatedCall]:
        quotes = prior_turns_shown(len(self._seats), self._rounds_done)
        offers = 0 if self._agreeing else sum(o.limit >= count for o in stage.interjections)
        every = [self._call(seat, stage, quotes) for seat in speakers]
        calls = [call for call in every if not self._reused.covers(call.seat, stage, count)]
        yield from calls
        yield from (call for call in calls * offers if not call.seat.small)
        if every and self._plan.protocol.is_a_round(stage):
            self._rounds_done, self._reply = self._rounds_done + 1, every[0].written
            yield from self._grouping(bool(calls))

    def _ballots(self, stage: Stage, voters: list[Seat]) -> Iterator[SimulatedCall]:
        drafts = len(self._seats)
        items = drafts if stage.of == "drafts" else len(self._options.choices or ())
        if self._agreeing and not items:  # There is only one proposal.
            return
        orders = 1 if items and len(voters) % items == 0 else 2
        asked = [voter for voter in voters * orders if not self._reused.covers(voter, stage, 1)]
        for call in (self._call(voter, stage, drafts) for voter in asked):
            yield call._replace(written=min(call.written, _VERDICT_TOKENS * drafts))

    def _grouping(self, new_wordings: bool) -> Iterator[SimulatedCall]:
        plan = self._plan
        needless = (
            self._agreeing
            or plan.output
            or self._options.choices
            or plan.sides
            or plan.moderator.small
        )
        if new_wordings and not needless:
            read = FRAME_TOKENS + tokens_in(plan.question.whole_bytes)
            yield SimulatedCall(
                plan.moderator, read + 2 * QUOTE_TOKENS * len(plan.seats), _VERDICT_TOKENS
            )

    def _call(self, seat: Seat, stage: Stage, quotes: int, unread_tokens: int = 0) -> SimulatedCall:
        asked = stage.words[1] * 4 // 3 if stage.words else TYPICAL_REPLY_TOKENS
        read = given_tokens(self._plan) - unread_tokens + quotes * (QUOTE_TOKENS + self._reply)
        if self._plan.snapshot and seat.repo_access == "tools" and stage.kind != "ballot":
            # Each tool call sends the prompt again, with what has been read so far.
            found = min(_READ_TOKENS, tokens_in(self._plan.snapshot.bytes))
            read += _TOOL_CALLS * (read + found // 2)
        return SimulatedCall(seat, read, min(asked, seat.max_tokens))
