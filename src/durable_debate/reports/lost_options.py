"""Why each option lost, in the words of the debate itself."""

import re
from collections.abc import Iterator

from durable_debate.models.record import DebateRecord
from durable_debate.models.text import shorten
from durable_debate.models.turn import Turn
from durable_debate.reports import words

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
_REASON_CHARS = 400
_TOO_COMMON = ("yes", "no")
"""Answers that a sentence may hold without being about them."""


def why_options_lost(record: DebateRecord) -> Iterator[str]:
    """Yields a line for each answer or side that did not win: its backing, and a reason."""
    if not record.standings:
        for side in record.positions if record.winning_side else ():
            if side.seat != record.winning_side:
                reason = _objection(record, [side.seat, side.answer], record.final_position)
                yield f"{side.seat} lost the ruling." + (f" {reason}" if reason else "")
        return
    backed = [answer for standings in reversed(record.standings) for answer in standings.backers]
    for option in dict.fromkeys([*backed, *(record.config.choices or ())]):
        if option != record.answer:
            yield " ".join(filter(None, [_backing(record, option), _reason(record, option)]))


def _backing(record: DebateRecord, option: str) -> str:
    last = record.standings[-1]
    if backers := last.backers.get(option):
        seats = sum(map(len, last.backers.values())) + len(last.silent)
        return f"“{option}” ended with {len(backers)} of {seats} seats."
    was_backed = any(option in standings.backers for standings in record.standings)
    return f"“{option}” lost all its backers." if was_backed else f"No seat backed “{option}”."


def _reason(record: DebateRecord, option: str) -> str | None:
    """Returns what the ruling, or else a seat that did not back it, said against an option."""
    labels = [proposal.label for proposal in record.proposals if proposal.text == option]
    names = labels if option.casefold() in _TOO_COMMON else [option, *labels]
    is_ruled = record.decided_by in ("moderator", "synthesis")
    if is_ruled and (said := _objection(record, names, record.final_position)):
        return f"The moderator: {said}"
    for turn, is_a_convert in _opponents(record, option):
        if said := _objection(record, names, turn.text):
            return f"{turn.seat}: {said}"
        if is_a_convert and turn.arguments:
            return f"{turn.seat} gave it up ({turn.title}): {_said(record, turn.arguments[0])}"
    winning = record.winning_argument
    return f"What prevailed over it: {_said(record, winning)}" if winning else None


def _opponents(record: DebateRecord, option: str) -> Iterator[tuple[Turn, bool]]:
    """Yields the turns for other answers, newest first, with whether the seat had backed it."""
    turns = {(t.seat, t.round): t for t in record.turns if t.answer and t.role == "debater"}
    for before, now in reversed(
        list(zip([None, *record.standings], record.standings, strict=False))
    ):
        had_backed = before.backers.get(option, []) if before else []
        others = [s for answer, seats in now.backers.items() if answer != option for s in seats]
        for seat in sorted(others, key=lambda seat: seat not in had_backed):
            if turn := turns.get((seat, now.round)):
                yield turn, seat in had_backed


def _objection(record: DebateRecord, names: list[str], text: str) -> str | None:
    """Returns the last sentence that names an option. Praise for it tends to come first."""
    if not names:
        return None
    # A side's name, such as FOR, is also a common word.
    spelt = [re.escape(name) if name.isupper() else f"(?i:{re.escape(name)})" for name in names]
    named = re.compile(rf"(?<!\w)(?:{'|'.join(spelt)})(?!\w)")
    sentences = _SENTENCE_END.split(words.speech(text, [], []))
    return next((_said(record, each) for each in reversed(sentences) if named.search(each)), None)


def _said(record: DebateRecord, text: str) -> str:
    unexplained = [each for each in record.proposals if f"{each.label} (“" not in text]
    return shorten(words.speech(text.lstrip("-*• "), unexplained, []), _REASON_CHARS)
