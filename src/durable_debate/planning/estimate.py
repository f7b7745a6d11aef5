"""Estimates the calls, tokens and cost of a debate before it starts."""

from durable_debate.engine.cost import (
    TYPICAL_REPLY_TOKENS,
    CostEstimate,
)
from durable_debate.engine.standbys import unused_standbys
from durable_debate.models.estimate import Estimate, Figures
from durable_debate.models.fork import ForkState
from durable_debate.models.messages import flag
from durable_debate.models.plan import Plan
from durable_debate.models.usage import tokens_in
from durable_debate.planning.kind import planning_for
from durable_debate.planning.simulation import SimulatedCall

THINKING_TOKENS = {"off": 0, "low": 500, None: 1_500, "medium": 1_500, "high": 4_000}
"""What a call is assumed to think, by `reasoning`. A hard question takes more."""


def estimate_of(plan: Plan, fork: ForkState | None = None) -> Estimate:
    """Returns the figures of a debate, or those of the calls that a fork cannot reuse."""
    fork = fork or ForkState(debate_id="")
    least, most = (_calls(plan, fork, agreeing=agreeing) for agreeing in (True, False))
    called = {call.seat.name for call in most}
    limit, notices = CostEstimate.limit_of(plan.options), list(plan.notices)
    notices += [
        f"{name} failed permanently, and is left out. Seat another agent with "
        + flag("replace")
        + f" {name}=AGENT."
        for name in fork.retired
    ]
    thinks = any(seat.own_max_tokens and seat.reasoning != "off" for seat in plan.seats)
    if thinks and _spend(most).exceeds(limit):
        notices.append(
            "The budget is below the highest estimate, so thinking or rounds may be cut."
        )
    elif _spend(least).exceeds(limit):
        notices.append("The budget is below the lowest estimate, so the debate would be cut short.")
    elif _spend(most).exceeds(limit):
        share = limit / _spend(most)
        notices.append(
            f"The budget covers {share:.0%} of the highest estimate. The rounds would stop there."
        )
    return Estimate(
        protocol=plan.protocol.name,
        seats=[seat for seat in plan.everyone if seat.name in called],
        standbys=unused_standbys(plan),
        least=_figures(least),
        most=_figures(most),
        notices=notices,
        cap=plan.cap,
        needed=_needed(plan, fork) if fork.speeches else None,
    )


def _calls(plan: Plan, fork: ForkState, *, agreeing: bool) -> list[SimulatedCall]:
    return list(planning_for(plan.options).simulation(plan, fork, agreeing=agreeing).calls())


def _needed(plan: Plan, fork: ForkState) -> Figures:
    """Returns a fork's next round and its conclusion, without what a budget can cut."""
    longest = max(tokens_in(turn.whole_bytes) for turn, *_ in fork.speeches)
    words = [1, max(longest, TYPICAL_REPLY_TOKENS)]  # In tokens, a third more than the longest.
    stages = [stage.copy_with(words=words) for stage in plan.protocol.stages]
    plan = plan.copy_with(snapshot=None, protocol=plan.protocol.copy_with(stages=stages))
    calls = _calls(plan, fork, agreeing=False)
    first, rest = calls[: len(plan.seats)], calls[len(plan.seats) :]
    closing = [call for call in rest if call.seat.role != "debater"][-len(plan.judges) - 2 :]
    closing += 2 * first if plan.options.has_ballots else []  # What the budget keeps for them.
    return _figures(
        [call._replace(seat=call.seat.copy_with(reasoning="off")) for call in first + closing]
    )


def _spend(calls: list[SimulatedCall]) -> CostEstimate:
    return CostEstimate.total(
        CostEstimate.of(seat, read, written + seat.own_max_tokens * THINKING_TOKENS[seat.reasoning])
        for seat, read, written in calls
    )


def _figures(calls: list[SimulatedCall]) -> Figures:
    spend = _spend(calls)
    priced = all(call.seat.price for call in calls)
    cost = round(spend.usd, 6) if priced else None
    return Figures(calls=len(calls), tokens=round(spend.tokens), cost_usd=cost)
