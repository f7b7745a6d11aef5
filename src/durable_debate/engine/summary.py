"""What a verdict leads with, and the reservations that it lists."""

import re

from durable_debate.engine.prose import expand_labels
from durable_debate.engine.spans import masked, spans_in
from durable_debate.engine.transcript import Transcript
from durable_debate.models.record import Position, Reservation, Verdict
from durable_debate.models.text import shorten

HEADLINE_CHARS = 300
_BARE_WORDS = 2
"""An answer as short as "yes" or "42" is no sentence, so a reason goes with it."""
_GIVES_A_REASON = re.compile(r"\b(?:because|since|therefore|so that|hence|thus)\b|, so\b", re.I)
_GREETS = re.compile(
    r"(?:great|good) (?:question|point)|(?:sure|okay|certainly|thanks)\b|here is", re.I
)
_MARKUP = re.compile(
    r"(?<![\w*])(\*{1,3}|_)(?P<stressed>[^\s*_](?:.*?\S)??)\1(?![\w*])"
    r"|(?<!\w)\[(?P<linked>[^\]]+)\]\([^)]*\)"
)


def headline_of(verdict: Verdict, transcript: Transcript) -> str:
    """Returns the verdict in one sentence: the moderator's, or else that of the surest backer."""
    closing = transcript.conclusion
    by_moderator = closing if verdict.decided_by in ("moderator", "synthesis") else None
    if verdict.fields and verdict.answer:
        return shorten(verdict.answer, HEADLINE_CHARS)
    if not verdict.answer:
        own = by_moderator and by_moderator.conclusion.headline
        first_line = verdict.final_position.strip().partition("\n")[0]
        return shorten(own or first_line or "No answer won.", HEADLINE_CHARS)
    backers = [p for p in verdict.positions if p.backs == verdict.answer]
    surest = max(backers, key=lambda p: p.stated_confidence or 0, default=None)
    if by_moderator:
        answer, sentence = verdict.answer, by_moderator.conclusion.headline
    else:
        answer = surest.answer if surest else verdict.answer
        is_short = len(answer.split()) <= _BARE_WORDS
        sentence = _reason(verdict, surest) if surest and is_short else None
    is_bare = len(answer.split()) <= _BARE_WORDS or bool(transcript.plan.options.choices)
    if sentence and is_bare and not f"{sentence} ".casefold().startswith(_openings(answer)):
        sentence = f"{answer}: {sentence}"
    return shorten(sentence or answer, HEADLINE_CHARS)


def _reason(verdict: Verdict, backer: Position) -> str | None:
    """Returns the winning argument as plain text, unless it may be beside the point.

    It is to the point if it opens its reply and is no greeting, or if it says why.
    """
    if not (argument := verdict.winning_argument):
        return None
    argument = _without_markup(argument)
    reply = expand_labels(backer.text, verdict.proposals)
    opening = _without_markup(reply.partition("\n\n")[0][: 3 * HEADLINE_CHARS])
    opens = argument[:40] in " ".join(opening.split())
    is_a_reason = _GIVES_A_REASON.search(argument) or (opens and not _GREETS.match(argument))
    return argument if is_a_reason else None


def _without_markup(text: str) -> str:
    """Returns Markdown without the marks of emphasis, links and inline code."""
    dropped = set[int]()
    for mark in _MARKUP.finditer(masked(text)):
        start, end = mark.span("stressed" if mark["stressed"] else "linked")
        dropped.update(range(mark.start(), start), range(end, mark.end()))
    for span in spans_in(text, ["inline_code"]):
        ticks = (span.end - span.start - len(span.code)) // 2
        dropped.update(range(span.start, span.start + ticks), range(span.end - ticks, span.end))
    return "".join(character for at, character in enumerate(text) if at not in dropped)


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
            seat=turn.seat, answer=backed(turn.answer or turn.stance.qualified), text=turn.amendment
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
