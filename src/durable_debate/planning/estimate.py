"""The calls that a debate would make, before it has made any."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from durable_debate.engine.calibration import next_to_ask
from durable_debate.engine.cost import (
    FRAME_TOKENS,
    QUOTE_TOKENS,
    TYPICAL_REPLY_TOKENS,
    CostEstimate,
    given_tokens,
    prior_turns_shown,
)
from durable_debate.engine.schedule import Schedule
from durable_debate.engine.transcript import FIRST_ASKED
from durable_debate.models.estimate import Estimate, Figures
from durable_debate.models.fork import ForkState
from durable_debate.models.messages import flag
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.stored_text import StoredText
from durable_debate.models.usage import tokens_in

_VERDICT_TOKENS = 80
"""A grouping or a ballot."""
_TOOL_CALLS, _READ_TOKENS = 5, 10_000
"""What a turn with a repository is assumed to read."""
THINKING_TOKENS = {"off": 0, "low": 500, None: 1_500, "medium": 1_500, "high": 4_000}
"""What a call is assumed to think, by `reasoning`. A hard question takes more."""


class _Call(NamedTuple):
    seat: Seat
    read: int
    written: int


def estimate_of(plan: Plan, fork: ForkState | None = None) -> Estimate:
    """Returns the figures of a debate, or those of the calls that a fork cannot reuse."""
    fork = fork or ForkState(debate_id="")
    least, most = (list(_Simulation(plan, fork, agreeing).calls()) for agreeing in (True, False))
    called = {call.seat.name for call in most}
    limit, notices = CostEstimate.limit_of(plan.options), list(plan.notices)
    notices += [
        f"{name} failed for good, and stays out. Seat another agent with "
        + flag("replace")
        + f" {name}=AGENT."
        for name in fork.retired
    ]
    thinks = any(seat.own_max_tokens and seat.reasoning != "off" for seat in plan.seats)
    if thinks and _spend(most).exceeds(limit):
        notices.append("The budget is below the most, so thinking or rounds would be cut to fit.")
    elif _spend(least).exceeds(limit):
        notices.append("The budget is below even the least, so the debate would be cut short.")
    elif _spend(most).exceeds(limit):
        share = limit / _spend(most)
        notices.append(f"The budget covers {share:.0%} of the most. The rounds would stop there.")
    return Estimate(
        protocol=plan.protocol.name,
        seats=[seat for seat in plan.everyone if seat.name in called],
        least=_figures(least),
        most=_figures(most),
        notices=notices,
        needed=_needed(plan, fork) if fork.speeches else None,
    )


def _needed(plan: Plan, fork: ForkState) -> Figures:
    """Returns a fork's next round and its conclusion, without what a budget can cut."""
    longest = max(tokens_in(turn.whole_bytes) for turn, *_ in fork.speeches)
    words = [1, max(longest, TYPICAL_REPLY_TOKENS)]  # In tokens, a third more than the longest.
    stages = [stage.copy_with(words=words) for stage in plan.protocol.stages]
    plan = plan.copy_with(snapshot=None, protocol=plan.protocol.copy_with(stages=stages))
    calls = list(_Simulation(plan, fork, agreeing=False).calls())
    first, rest = calls[: len(plan.seats)], calls[len(plan.seats) :]
    closing = [call for call in rest if call.seat.role != "debater"][-len(plan.judges) - 2 :]
    closing += 2 * first if plan.options.has_ballots else []  # What the budget keeps for them.
    return _figures(
        [call._replace(seat=call.seat.copy_with(reasoning="off")) for call in first + closing]
    )


def _spend(calls: list[_Call]) -> CostEstimate:
    return CostEstimate.total(
        CostEstimate.of(seat, read, written + seat.own_max_tokens * THINKING_TOKENS[seat.reasoning])
        for seat, read, written in calls
    )


def _figures(calls: list[_Call]) -> Figures:
    spend = _spend(calls)
    priced = all(call.seat.price for call in calls)
    cost = round(spend.usd, 6) if priced else None
    return Figures(calls=len(calls), tokens=round(spend.tokens), cost_usd=cost)


class _Reused:
    """Which of a simulation's calls a fork takes over. Ask about them in their order."""

    def __init__(self, fork: ForkState) -> None:
        self._settled = Counter(stage for stage, _ in fork.settled)
        self._speeches = Counter(
            (turn.seat, turn.stage)
            for turn, *_ in fork.speeches
            if (turn.stage, turn.round) not in fork.settled
        )
        self._closing = Counter((turn.seat, turn.stage) for turn, *_ in fork.closing)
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


class _Simulation:
    """A walk through the stages, with seats that agree from the first word or never."""

    def __init__(self, plan: Plan, fork: ForkState, agreeing: bool) -> None:
        self._plan, self._options, self._agreeing = plan, plan.options, agreeing
        self._seats = plan.seats[:FIRST_ASKED] if agreeing and plan.options.escalate else plan.seats
        if agreeing and plan.options.escalate and plan.calibration:
            first = next_to_ask(plan.calibration, {})
            self._seats = [seat for seat in plan.seats if seat.name in first]
        self._rounds_done, self._reply = 0, TYPICAL_REPLY_TOKENS
        self._fork, self._reused = fork, _Reused(fork)

    def calls(self) -> Iterator[_Call]:
        plan, schedule = self._plan, Schedule(self._plan.protocol, self._options)
        for stage, count in schedule.phases():
            speakers = schedule.speakers(stage, self._seats, plan.judges, plan.moderator)
            speakers = [seat for seat in speakers if seat.name not in self._fork.retired]
            is_owed = count <= self._fork.least_rounds
            if plan.review:
                yield from self._review_calls(stage, plan.review.parts, count)
            elif stage.kind == "ballot":
                yield from self._ballots(stage, speakers)
            elif stage.kind == "conclude":
                yield self._call(
                    plan.moderator, stage, len(self._seats) * min(self._rounds_done, 3)
                )
                yield from self._grouping(stage.stance and self._options.resolution == "synthesis")
            elif is_owed or not (self._agreeing and schedule.may_be_skipped(stage)):
                yield from self._speeches(stage, speakers, count)

    def _review_calls(self, stage: Stage, parts: list[StoredText], count: int) -> Iterator[_Call]:
        """Yields a stage's calls. Seats that agree have found nothing, so nothing is checked."""
        if self._agreeing and stage.kind == "check":
            return
        unread = self._plan.material.whole_bytes
        for part, seat in product(parts, self._seats):
            quotes = len(self._seats) - 1 if stage.kind == "check" else 0
            if not self._reused.covers(seat, stage, count):
                yield self._call(seat, stage, quotes, tokens_in(unread - part.whole_bytes))
        yield from self._grouping(stage.kind == "find" and not self._reused.all_so_far)

    def _speeches(self, stage: Stage, speakers: list[Seat], count: int) -> Iterator[_Call]:
        quotes = prior_turns_shown(len(self._seats), self._rounds_done)
        offers = 0 if self._agreeing else sum(o.limit >= count for o in stage.interjections)
        every = [self._call(seat, stage, quotes) for seat in speakers]
        calls = [call for call in every if not self._reused.covers(call.seat, stage, count)]
        yield from calls
        yield from (call for call in calls * offers if not call.seat.small)
        if every and self._plan.protocol.is_a_round(stage):
            self._rounds_done, self._reply = self._rounds_done + 1, every[0].written
            yield from self._grouping(bool(calls))

    def _ballots(self, stage: Stage, voters: list[Seat]) -> Iterator[_Call]:
        drafts = len(self._seats)
        items = drafts if stage.of == "drafts" else len(self._options.choices or ())
        if self._agreeing and not items:  # There is only one proposal.
            return
        orders = 1 if items and len(voters) % items == 0 else 2
        asked = [voter for voter in voters * orders if not self._reused.covers(voter, stage, 1)]
        for call in (self._call(voter, stage, drafts) for voter in asked):
            yield call._replace(written=min(call.written, _VERDICT_TOKENS * drafts))

    def _grouping(self, new_wordings: bool) -> Iterator[_Call]:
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
            yield _Call(plan.moderator, read + 2 * QUOTE_TOKENS * len(plan.seats), _VERDICT_TOKENS)

    def _call(self, seat: Seat, stage: Stage, quotes: int, unread_tokens: int = 0) -> _Call:
        asked = stage.words[1] * 4 // 3 if stage.words else TYPICAL_REPLY_TOKENS
        read = given_tokens(self._plan) - unread_tokens + quotes * (QUOTE_TOKENS + self._reply)
        if self._plan.snapshot and seat.repo_access == "tools" and stage.kind != "ballot":
            # Each tool call sends the prompt again, with what has been read so far.
            found = min(_READ_TOKENS, tokens_in(self._plan.snapshot.bytes))
            read += _TOOL_CALLS * (read + found // 2)
        return _Call(seat, read, min(asked, seat.max_tokens))
