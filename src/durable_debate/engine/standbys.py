"""Which standby takes a seat whose agent cannot go on."""

from collections import Counter
from collections.abc import Collection

from durable_debate.models.plan import Plan, Seat, Speaker


def standby_for(plan: Plan, seat: Seat, failed: Collection[Speaker] = ()) -> Seat | None:
    """Returns the seat as the next standby would hold it, or None if no standby may.

    A standby replaces one agent, in all of that agent's seats. So each standby covers one vendor's
    outage. The moderator has no vote, and can have any standby.
    """
    agent = seat.planned_speaker.agent
    voters = {"debater": plan.seats, "judge": plan.judges}.get(seat.role, [])
    unused = _unused_among(plan, voters)
    candidates = [
        standby
        for standby in plan.standbys
        if standby.speaker != seat.speaker and standby.speaker not in failed
        if standby in unused or agent in _agents_replaced_by(standby, voters)
    ]

    def rank(standby: Seat) -> tuple[bool, bool]:
        """First the one that already replaces this agent, then one with no seat of its own."""
        is_new_to_agent = agent not in _agents_replaced_by(standby, [*plan.seats, *voters])
        return is_new_to_agent, any(own.planned_speaker == standby.speaker for own in plan.seats)

    return _in_place_of(seat, min(candidates, key=rank)) if candidates else None


def unused_standbys(plan: Plan) -> list[Seat]:
    """Returns the standbys that have taken no debater's seat."""
    return _unused_among(plan, plan.seats)


def with_holder(plan: Plan, holder: Seat) -> Plan:
    """Returns the plan with a new holder in a seat. An unnamed moderator follows the first seat."""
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


def _unused_among(plan: Plan, seats: list[Seat]) -> list[Seat]:
    """Returns the standbys that can replace one more agent. One that is named twice covers two."""
    unused, times_named = [], Counter[Speaker]()
    for standby in plan.standbys:
        times_named[standby.speaker] += 1
        if times_named[standby.speaker] > len(_agents_replaced_by(standby, seats)):
            unused.append(standby)
    return unused


def _agents_replaced_by(standby: Seat, seats: list[Seat]) -> set[str]:
    return {
        seat.stands_in_for.agent
        for seat in seats
        if seat.stands_in_for and seat.speaker == standby.speaker
    }


def _in_place_of(seat: Seat, successor: Seat) -> Seat:
    planned = seat.planned_speaker
    return successor.copy_with(
        name=seat.name,
        role=seat.role,
        perspective=seat.perspective,
        perspective_definition=seat.perspective_definition,
        stands_in_for=None if successor.speaker == planned else planned,
    )
