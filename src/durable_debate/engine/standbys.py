"""Which standby takes a seat whose agent cannot go on."""

from collections import Counter
from collections.abc import Collection

from durable_debate.models.plan import Plan, Seat, Speaker


def standby_for(plan: Plan, seat: Seat, failed: Collection[Speaker] = ()) -> Seat | None:
    """Returns the seat as the next standby would hold it, or None if no standby may.

    A standby stands in for one agent, in as many seats as that agent had. So one standby covers a
    vendor's outage, and seats on two agents never become one model's votes. The moderator has no
    vote, and can have any standby.
    """
    planned = seat.planned_speaker
    voters = {"debater": plan.seats, "judge": plan.judges}.get(seat.role, [])
    free, shared, listed = [], [], Counter[Speaker]()
    for standby in plan.standbys:
        if standby.speaker == seat.speaker or standby.speaker in failed:
            continue
        listed[standby.speaker] += 1  # One that is named twice may stand in for two agents.
        replaced = _agents_replaced_by(standby, voters)
        if len(replaced) < listed[standby.speaker]:
            free.append(standby)
        elif planned.agent in replaced:
            shared.append(standby)
    able = [*free, *shared]
    if seat.role != "debater":  # A judge favours its own model, so it changes as the seats did.
        able.sort(key=lambda standby: planned.agent not in _agents_replaced_by(standby, plan.seats))
    return _in_place_of(seat, able[0]) if able else None


def with_holder(plan: Plan, holder: Seat) -> Plan:
    """Returns the plan with a standby in its seat. An unnamed moderator follows the first seat."""
    first, moderator = plan.seats[0], plan.moderator
    follows = (
        not plan.options.moderator
        and holder.name == first.name
        and moderator.speaker == first.speaker
    )
    return plan.with_seats([holder, _in_place_of(moderator, holder)] if follows else [holder])


def takeover_notice(seat: Seat, holder: Seat, why: str) -> str:
    lead = f"The standby {holder.speaker} took over seat {seat.name} from {seat.speaker}: "
    return lead + why


def _agents_replaced_by(standby: Seat, seats: list[Seat]) -> set[str]:
    return {
        seat.stands_in_for.agent
        for seat in seats
        if seat.stands_in_for and seat.speaker == standby.speaker
    }


def _in_place_of(seat: Seat, standby: Seat) -> Seat:
    return standby.copy_with(
        name=seat.name,
        role=seat.role,
        perspective=seat.perspective,
        perspective_definition=seat.perspective_definition,
        stands_in_for=seat.planned_speaker,
    )
