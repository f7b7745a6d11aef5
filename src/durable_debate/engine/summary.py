"""What a verdict leads with, and the reservations that it lists."""

from durable_debate.engine.transcript import Transcript
from durable_debate.models.record import Reservation, Verdict
from durable_debate.models.text import shorten

HEADLINE_CHARS = 300
_BARE_WORDS = 2
"""An answer as short as "yes" or "42" is no sentence, so a reason goes with it."""


def headline_of(verdict: Verdict, transcript: Transcript) -> str:
    """Returns the verdict in one sentence: the moderator's, or else that of the surest backer."""
    closing = transcript.conclusion
    by_moderator = closing if verdict.decided_by in ("moderator", "synthesis") else None
    if verdict.fields and verdict.answer:
        return shorten(verdict.answer, HEADLINE_CHARS)
    if not verdict.answer:
        own = by_moderator and by_moderator.headline
        first_line = verdict.final_position.strip().partition("\n")[0]
        return shorten(own or first_line or "No answer won.", HEADLINE_CHARS)
    backers = [p for p in verdict.positions if p.backs == verdict.answer]
    surest = max(backers, key=lambda p: p.stated_confidence or 0, default=None)
    if by_moderator:
        answer, sentence = verdict.answer, by_moderator.headline
    else:
        answer = surest.answer if surest else verdict.answer
        sentence = verdict.winning_argument if len(answer.split()) <= _BARE_WORDS else None
    is_bare = len(answer.split()) <= _BARE_WORDS or bool(transcript.plan.options.choices)
    if sentence and is_bare and not f"{sentence} ".casefold().startswith(_openings(answer)):
        sentence = f"{answer}: {sentence}"
    return shorten(sentence or answer, HEADLINE_CHARS)


def _openings(answer: str) -> tuple[str, ...]:
    return tuple(f"{answer.casefold()}{mark}" for mark in (" ", ",", ".", ":", ";", "!"))


def reservations(transcript: Transcript) -> tuple[list[Reservation], list[Reservation]]:
    """Returns the amendments to the last stances, and what each speaker last said is missing."""
    closing = [transcript.conclusion] if transcript.conclusion else []
    last = [turn for seat in transcript.plan.seats for turn in transcript.spoken_by(seat.name)[-1:]]

    def backed(answer: str | None) -> str | None:
        proposal = transcript.proposals.find(answer) if answer else None
        return proposal.text if proposal else answer

    amendments = [
        Reservation(
            seat=turn.seat, answer=backed(turn.answer or turn.qualified), text=turn.amendment
        )
        for turn in (*last, *closing)
        if turn.amendment
    ]
    missing = [
        Reservation(seat=turn.seat, answer=backed(turn.answer), text=turn.missing)
        for turn in (*last, *closing)
        if turn.missing
    ]
    return amendments, missing
