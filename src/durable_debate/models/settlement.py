"""The one rule for whether a program may act on an answer: `--expect` and `settled_answer`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from durable_debate.models.config import DebateOptions
    from durable_debate.models.record import DebateResult, Reservation


def settled_answer_of(result: DebateResult, options: DebateOptions) -> str | None:
    return None if why_unsettled(result, options) else result.answer


def why_unsettled(result: DebateResult, options: DebateOptions) -> str | None:
    """Returns why the debate's answer is not settled, or None if it is."""
    if result.status != "completed":
        return "there is no verdict"
    if options.is_review:
        return "a review has findings, and no answer"
    if not result.answer:
        return "no answer won"
    if options.output_schema:
        reasons = [why_field_unsettled(result, name) for name in result.fields]
        return next(filter(None, reasons), None) if reasons else "no field was voted on"
    amendments = [each for each in result.amendments if each.answer == result.answer]
    if not result.standings or options.calibration:  # No count of seats decided it.
        return _rests_on(amendments[0]) if amendments else None
    last = result.standings[-1]
    backers = last.backers.get(result.answer, [])
    rivals = [len(seats) for answer, seats in last.backers.items() if answer != result.answer]
    # A seat whose answer is unknown, or that set a condition, might have gone either way.
    against = max(rivals, default=0) + len(last.silent)
    if len(backers) <= against:
        return f"too few seats back it (the outcome is {last.outcome})"
    amended = sum(each.seat in backers for each in amendments)
    by_the_moderator = any(each.seat not in (*backers, *last.silent) for each in amendments)
    if by_the_moderator or len(backers) - amended <= against + amended:
        return _rests_on(amendments[-1])
    return None


def why_field_unsettled(result: DebateResult, name: str) -> str | None:
    """Returns why one field of a typed result is not settled, or None if it is."""
    if not (vote := result.fields.get(name)):
        return f"the fields that were voted on are {', '.join(result.fields) or 'none'}"
    if vote.outcome not in ("consensus", "majority"):
        return f"no value of {name} has a majority"
    if result.amendments:  # A seat that set a condition might have gone either way.
        last = result.standings[-1]
        seats = sum(map(len, last.backers.values())) + len(last.silent)
        if (max(vote.votes.values()) - len(result.amendments)) * 2 <= seats:
            return _rests_on(result.amendments[-1])
    return None


def _rests_on(amendment: Reservation) -> str:
    return f"it rests on a condition: {amendment.text.rstrip('.')}"
