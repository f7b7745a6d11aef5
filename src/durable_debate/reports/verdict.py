"""The sections of a report that say what was decided, how, and who disagreed."""

import re
from collections.abc import Iterator

from durable_debate.models.record import DebateRecord
from durable_debate.reports import words
from durable_debate.reports.blocks import (
    Block,
    Failures,
    Heading,
    Items,
    Line,
    Speech,
    Verbatim,
)
from durable_debate.reports.votes import vote_rule

_OUTCOMES = {
    "consensus": "All seats agreed",
    "majority": "A majority of the seats agreed",
    "plurality": "One answer led, without a majority",
    "split": "The seats were split",
    "no_quorum": "Too few seats spoke",
}
_DECIDERS = {
    "moderator": "Ruled by the moderator",
    "synthesis": "Synthesised by the moderator",
    "fallback": "No ruling was made, so this verdict is a fallback",
}
_MARKS = "[*_`]*+"
"""Markdown, which a headline lacks and the sentence that it was taken from may have."""


def verdict(record: DebateRecord) -> Iterator[Block]:
    if record.status != "completed":
        waiting = f", and {words.WAITS[record.waiting]}" if record.waiting else ""
        yield Heading("No verdict" + (" yet" if record.is_open else ""))
        state = f"is {record.status}" if record.status != "failed" else "failed"
        yield Line(f"The debate {state}{waiting}.", strong=True)
        if record.error_message:
            yield Failures(record.error_message.splitlines())
        yield from _failed_seats(record)
        return
    yield Heading("Verdict")
    headline = record.headline or record.answer or "No answer won."
    yield Line(headline, strong=True)
    text = record.final_position
    if record.output is not None:  # The object is shown once, below.
        text = words.without_the_object(text)
    if body := _past_the_headline(text, headline, record.answer):
        yield Speech(words.speech(body, [], record.citations) if record.citations else body)
    if record.output is not None:
        yield Verbatim(words.as_json(record.model_dump(mode="json", include={"output"})["output"]))
    yield from _failed_seats(record)
    yield Items(list(_how_it_was_reached(record)))


def _failed_seats(record: DebateRecord) -> Iterator[Block]:
    """Yields each seat's last failure, unless a standby made up for it or the error has told it."""
    standbys = {(turn.seat, turn.agent) for turn in record.turns if turn.stands_in_for}
    failed = {
        turn.seat: turn
        for turn in record.turns
        if turn.error_message and not words.was_cancelled(turn)
        if not (turn.handed_to and (turn.seat, turn.handed_to.agent) in standbys)
    }
    if lines := [
        f"{turn.seat} failed ({turn.title}): {turn.error_message}"
        for turn in failed.values()
        if str(turn.error_message) not in (record.error_message or "")
    ]:
        yield Failures(lines)


def _past_the_headline(text: str, headline: str, answer: str | None) -> str:
    """Returns a verdict's text without its opening, if the headline has just said that."""
    # A headline may put the answer before a sentence of the text, with punctuation between them.
    reason = answer and re.sub(rf"\A{re.escape(answer)}[^\w\s]+\s+", "", headline)
    for said in filter(None, (headline, reason, answer)):
        letters = re.sub(r"[*_`]", "", said.rstrip(".!?"))
        sentence = _MARKS.join(["", *map(re.escape, letters), ""])
        ending = rf"(?:[.!?]{_MARKS}\s|[.!?]?{_MARKS}[ \t]*$)"
        if letters and (opening := re.match(rf"\s*{sentence}{ending}", text, re.M)):
            return text[opening.end() :].lstrip(" ").lstrip("\n")
    return text


def _how_it_was_reached(record: DebateRecord) -> Iterator[str]:
    yield agreement(record)
    decider = _DECIDERS.get(str(record.decided_by), f"Decided by {vote_rule(record)} vote")
    if record.decided_by == "voting" and record.judging:
        decider = "Decided by the judges" if record.answer else "The judges decided nothing"
    elif record.answer is None and record.decided_by == "voting":
        decider = f"The {vote_rule(record)} vote decided nothing"
    yield decider + (", against the leading position." if record.overruled else ".")
    yield from probability(record)
    if record.error_message:
        yield record.error_message
    elif record.stop_reason in ("deadline", "budget"):
        yield f"The {record.stop_reason} left no room for another round."


def agreement(record: DebateRecord) -> str:
    if not record.standings:
        return f"The seats argued assigned sides. {winning_side(record)}"
    last = record.standings[-1]
    seats = sum(map(len, last.backers.values())) + len(last.silent)
    answer = f"“{record.answer}”" if words.is_short(record.answer or "") else "The answer"
    behind = f" {answer} has {round(record.confidence * seats)} of {seats} behind it."
    outcome = _OUTCOMES[last.outcome] if last.backers else "No seat stated an answer"
    if record.fields:
        outcome, behind = "The seats voted on each field", ""
    elif seats == 1:
        outcome, behind = "Only one seat was asked", ""
    elif record.overruled and last.outcome in ("consensus", "majority"):
        outcome += " on another answer"
    silent = f" No stance from: {', '.join(last.silent)}." if last.silent else ""
    return f"{outcome} ({last.title}).{behind if record.answer else ''}{silent}"


def winning_side(record: DebateRecord) -> str:
    side = record.winning_side
    return f"The winning side: {side}." if side else "No side was named the winner."


def probability(record: DebateRecord) -> Iterator[str]:
    if record.probability is not None and (calibration := record.config.calibration):
        basis = f"going by {calibration.labels:,} labelled questions"
        yield f"It is right with a probability of {min(record.probability, 0.99):.0%}, {basis}."


def dissent(record: DebateRecord) -> Iterator[Block]:
    if record.status == "completed" and record.standings:
        yield Heading("Dissent" if record.answer else "Positions", key="dissent")
        if not record.dissent:
            yield Line(words.no_dissent(record))
    for position in record.dissent:
        sure = words.sureness(position.confidence, position.confidence_estimated)
        yield Line(f"{position.seat}: {position.answer}{sure}", strong=True)
        if text := words.speech(position.text, record.proposals, position.citations):
            yield Speech(text)


def reservations(record: DebateRecord) -> Iterator[Block]:
    if record.amendments:
        yield Heading("Amendments", key="amendments")
        yield Items(words.amendments(record))
    if record.missing:
        yield Heading("Missing information", key="missing")
        yield Items([f"{lack.seat}: {lack.text}" for lack in record.missing])
