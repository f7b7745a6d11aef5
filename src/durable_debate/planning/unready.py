"""What becomes of a seat whose agent is not ready at the start: a standby, or an error."""

from collections.abc import Collection, Mapping

from durable_debate.engine.standbys import standby_for, takeover_notice, with_holder
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import coded, join
from durable_debate.models.plan import Plan


def seat_standbys(plan: Plan, unready: Mapping[str, str]) -> Plan:
    """Returns the plan with standbys in the seats of these agents, or raises if too few are left.

    `unready` has the reason for each agent that is not ready.
    """
    while seat := next((seat for seat in plan.everyone if seat.agent in unready), None):
        if not (holder := standby_for(plan, seat)):
            left = [f"No standby is left for seat {seat.name}."] if plan.standbys else []
            raise _refusal([*unready.values(), *left])
        notice = takeover_notice(seat, holder, unready[seat.agent])
        plan = with_holder(plan, holder).copy_with(notices=[*plan.notices, notice])
    return plan


def require_ready(faults: Collection[str]) -> None:
    """Raises `BadInputError` if there is any reason why an agent is not ready."""
    if faults:
        raise _refusal(faults)


def _refusal(faults: Collection[str]) -> BadInputError:
    return BadInputError(
        join("\n", faults) + coded("other_agent", " Or choose another agent (-a).")
    )
