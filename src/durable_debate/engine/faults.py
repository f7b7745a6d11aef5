"""What is wrong with a call, which is a turn and its repair, such that a standby should step in."""

from collections.abc import Sequence
from typing import NamedTuple

from durable_debate.models.messages import has_code
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.review.rules.repair import flaw_in_review, wrongly_quoted


class Fault(NamedTuple):
    """Why an agent should give up its seat."""

    reason: str
    may_pass: bool
    """The agent can still be called, so it is better than an empty seat."""


def fault_in(request: TurnRequest, call: Sequence[Turn]) -> Fault | None:
    """Returns the agent's fault. A call that we stopped, or that a fork reuses, has none."""
    turn, last = call[0], call[-1]
    if last.reused or has_code(last.error_message, "replaced"):
        return None
    if not last.success and last.error_kind != "budget":
        return Fault(str(last.error_message), may_pass=last.error_kind == "rate_limit")
    if turn.success and (flaw := _flaw_in_reply(request, call)):
        return Fault(f"{turn.agent}'s reply {flaw} ({turn.title}).", may_pass=True)
    return None


def is_incomplete(request: TurnRequest, call: Sequence[Turn]) -> bool:
    """Whether a call left work undone, which a new holder of its seat has to do."""
    turn, *repairs = call
    if not turn.success or _flaw_in_reply(request, call):
        return True
    return bool(wrongly_quoted(turn.review)) and not any(repair.success for repair in repairs)


def best_of(turns: Sequence[Turn]) -> Turn:
    """Returns the turn that counts, of those in which a seat's holders were asked the same."""
    return max(reversed(turns), key=lambda turn: (turn.has_output, turn.success))


def _flaw_in_reply(request: TurnRequest, call: Sequence[Turn]) -> str | None:
    turn = call[0]
    # To abstain or to set a condition is a position, and no reason to ask somebody else.
    withholds_answer = any(each.stance.missing or each.stance.qualified for each in call)
    if not (turn.has_output or withholds_answer or request.expects == "speech"):
        return "could not be read"
    return flaw_in_review(request, turn)
