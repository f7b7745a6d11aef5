"""What becomes of a seat whose agent is not ready at the start: a standby, or an error."""

from collections.abc import Collection, Mapping

from durable_debate.engine.standbys import standby_for, takeover_notice, with_holder
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import coded, join
from durable_debate.models.plan import Plan, Seat


def holders_at_start(plan: Plan, unready: Mapping[str, str]) -> tuple[list[Seat], list[str]]:
    """Returns every seat's holder, and a notice for each standby among them.

    `unready` has the reason for each agent that is not ready. Raises if a seat would stay empty.
    """
    failed = [standby.speaker for standby in plan.standbys if standby.agent in unready]
    notices = []
    while seat := next((seat for seat in plan.everyone if seat.agent in unready), None):
        if not (holder := standby_for(plan, seat, failed)):
            left = [f"No standby is left for seat {seat.name}."] if plan.standbys else []
            raise _refusal([*unready.values(), *left])
        notices.append(takeover_notice(seat, holder, unready[seat.agent]))
        plan = with_holder(plan, holder)
    return plan.everyone, notices


def require_ready(faults: Collection[str]) -> None:
    """Raises `BadInputError` if there is any reason why an agent is not ready."""
    if faults:
        raise _refusal(faults)


def _refusal(faults: Collection[str]) -> BadInputError:
    return BadInputError(
        join("\n", faults) + coded("other_agent", " Or choose another agent (-a).")
    )
