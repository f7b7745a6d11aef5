"""What a report says, in order: the verdict, the dissent, the votes, then the transcript."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count

from durable_debate.models.config import Attachment
from durable_debate.models.events import ConsensusChecked, StageStarted, TurnFinished, replay
from durable_debate.models.record import DebateRecord
from durable_debate.models.text import plural, shorten
from durable_debate.models.usage import Usage
from durable_debate.reports import words
from durable_debate.reports.asks import ask_facts
from durable_debate.reports.blocks import (
    Block,
    Failures,
    Heading,
    Items,
    Line,
    Speech,
    Table,
    Verbatim,
)
from durable_debate.reports.kind import report_for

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
    "fallback": "Not ruled on: this is a fallback",
}
_BORDA = "Each ballot gives a point for every rival that it ranks lower (Borda count)."
_TITLE_CHARS = 200
_MARKS = "[*_`]*+"
"""Markdown, which a headline lacks and the sentence that it was taken from may have."""


def brief(record: DebateRecord, clock: words.Clock = words.local_time) -> list[Block]:
    """Returns the report without its transcript."""
    return [*report_for(record).sections(), *_asks(record, clock), *_summary(record, clock)]


def debate_sections(record: DebateRecord) -> list[Block]:
    """Returns what a debate came to: the verdict, the dissent and the votes."""
    sections = (
        verdict,
        _dissent,
        reservations,
        fields,
        _changes,
        _votes,
        _judging,
        _required_parts,
    )
    return [block for section in sections for block in section(record)]


def full(record: DebateRecord, prompts: Mapping[int, str] | None = None) -> list[Block]:
    title, rest = question(record)
    head: list[Block] = [Heading(title, level=1), *([Speech(rest, as_typed=True)] if rest else [])]
    report = brief(record)
    return [*head, *report, *attached(record.config.files), *_transcript(record, prompts)]


def question(record: DebateRecord) -> tuple[str, str]:
    """Returns the question's first line as a title, and all that the title leaves out."""
    first, _, rest = record.topic.text.partition("\n")
    title = shorten(first, _TITLE_CHARS)
    return title, rest.strip("\r\n") if title == first.rstrip() else record.topic.text


def attached(files: Sequence[Attachment]) -> Iterator[Block]:
    if files:
        yield Heading("Attached")
        yield Items([f"{file.name} ({file.whole_bytes:,} bytes)" for file in files])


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
    """Yields each seat's last failure, unless the debate's own error has told it."""
    failed = {t.seat: t for t in record.turns if t.error_message and not words.was_cancelled(t)}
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


def reservations(record: DebateRecord) -> Iterator[Block]:
    if record.amendments:
        yield Heading("Amendments", key="amendments")
        yield Items(words.amendments(record))
    if record.missing:
        yield Heading("Missing information", key="missing")
        yield Items([f"{lack.seat}: {lack.text}" for lack in record.missing])


def fields(record: DebateRecord) -> Iterator[Block]:
    if record.fields:
        yield Heading("Fields", key="fields")
        rows = [
            [name, vote.outcome, ", ".join(f"{value} ({n})" for value, n in vote.votes.items())]
            for name, vote in record.fields.items()
        ]
        yield Table(["Field", "Outcome", "Votes"], rows)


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


def probability(record: DebateRecord) -> Iterator[str]:
    if record.probability is not None and (calibration := record.config.calibration):
        basis = f"going by {calibration.labels:,} labelled questions"
        yield f"It is right with a probability of {min(record.probability, 0.99):.0%}, {basis}."


def vote_rule(record: DebateRecord) -> str:
    return "weighted" if record.config.calibration else record.config.vote_rule


def _dissent(record: DebateRecord) -> Iterator[Block]:
    if record.status == "completed" and record.standings:
        yield Heading("Dissent" if record.answer else "Positions", key="dissent")
        if not record.dissent:
            yield Line(words.no_dissent(record))
    for position in record.dissent:
        sure = words.sureness(position.confidence, position.confidence_estimated)
        yield Line(f"{position.seat}: {position.answer}{sure}", strong=True)
        if text := words.speech(position.text, record.proposals, position.citations):
            yield Speech(text)


def _changes(record: DebateRecord) -> Iterator[Block]:
    last_answers: dict[str, str] = {}
    changes = []
    for standings in record.standings:
        for answer, seats in standings.backers.items():
            for seat in seats:
                if last_answers.setdefault(seat, answer) != answer:
                    changes.append(
                        f"{seat} ({standings.title}): from “{last_answers[seat]}” to “{answer}”"
                    )
                    last_answers[seat] = answer
    if len(record.standings) > 1:
        yield Heading("Changes of position")
        yield Items(changes) if changes else Line("None.")


def _judging(record: DebateRecord) -> Iterator[Block]:
    if not (judging := record.judging):
        return
    given: dict[str, dict[str, list[str]]] = {}
    for turn in record.turns:
        for mark in turn.scores or [] if not turn.aside else []:
            given.setdefault(turn.seat, {}).setdefault(mark.draft, []).append(f"{mark.score:g}")
    was_reversed = any(scores[1:] for marks in given.values() for scores in marks.values())
    twice = " The second is with the drafts in reverse order." * was_reversed
    yield Heading("Judging", key="judging")
    yield Table(
        ["Draft", *given, "Points"],
        [
            [draft, *(" / ".join(marks[draft]) for marks in given.values()), f"{points:g}"]
            for draft, points in judging.points.items()
        ],
    )
    yield Items(
        [
            "Scores are out of 10." + twice,
            f"By points: {words.ranking(judging.borda)}. {_BORDA}",
            f"Head to head (Condorcet): {words.ranking(judging.condorcet)}",
            *(f"A cycle, in which each loses to another: {', '.join(c)}" for c in judging.cycles),
            *(
                f"{judge} changed its favourite when the order was reversed."
                for judge in judging.flipped
            ),
            f"Best draft: {judging.winner or 'undecided'}",
            *([f"Merged: {', '.join(judging.chosen)}"] if record.decided_by == "synthesis" else []),
        ]
    )


def _required_parts(record: DebateRecord) -> Iterator[Block]:
    """Yields a table of how often each seat gave each part that was required of it."""
    turns = [t for t in record.turns if t.required_sections and t.role == "debater" and not t.aside]
    if not turns:
        return
    labels = list(dict.fromkeys(label for turn in turns for label in turn.required_sections))

    def tally(seat: str, label: str) -> str:
        states = [
            t.required_sections[label]
            for t in turns
            if t.seat == seat and label in t.required_sections
        ]
        repaired = f", {states.count('repaired')} on repair" if "repaired" in states else ""
        return f"{len(states) - states.count('missed')} of {len(states)}{repaired}"

    seats = dict.fromkeys(turn.seat for turn in turns)
    yield Heading("Required parts", key="parts")
    yield Line("The protocol asks for these in a reply. How many replies had each:")
    yield Table(
        ["Seat", *(label.capitalize() for label in labels)],
        [[seat, *(tally(seat, label) for label in labels)] for seat in seats],
    )


def _asks(record: DebateRecord, clock: words.Clock) -> Iterator[Block]:
    if record.asks:
        yield Heading("Asked afterwards", key="asks")
    for ask in record.asks:
        yield Line(ask.question, strong=True)
        yield from [Speech(words.with_quotes(ask.answer, ask.citations))] if ask.answer else []
        yield Items(ask_facts(ask, clock))


def _votes(record: DebateRecord) -> Iterator[Block]:
    if record.fields or not (answers := record.votes | record.opening_votes):
        return
    rule, backers = vote_rule(record), record.standings[-1].backers
    scored = record.decided_by == "voting" and rule != "plurality" and not record.judging
    columns = {"Opening": record.opening_votes}
    last = "Final" if record.status == "completed" else "So far"
    columns[last] = {answer: len(seats) for answer, seats in backers.items()}
    if scored:
        names = {"condorcet": "Pairwise wins", "borda": "Points"}
        columns[names.get(rule, rule.capitalize())] = record.votes
    yield Heading("Votes")
    yield Table(
        ["Answer", *columns],
        [[a, *(f"{column.get(a, 0):g}" for column in columns.values())] for a in answers],
    )
    if scored and rule == "borda":
        yield Items([_BORDA])


def _summary(record: DebateRecord, clock: words.Clock) -> Iterator[Block]:
    yield Heading("Summary")
    yield Items(
        [
            cost(record),
            f"{record.debate_id}, {clock(record.created_at)}, protocol {protocol_name(record)}",
            *origin(record),
            *([words.repository(snapshot)] if (snapshot := record.config.snapshot) else []),
            *record.notices,
        ]
    )


def cost(record: DebateRecord) -> str:
    paid = f"cost {words.dollars(record.cost_usd)}"
    known = Usage.known_cost(record.turns)
    if record.cost_usd is None and known:
        paid += f" (at least {words.dollars(known)})"
    used = words.tokens(record.total_tokens, record.tokens_estimated)
    turns = f"{len(record.turns)} turns"
    if unanswered := sum(not turn.success for turn in record.turns):
        turns += f" ({unanswered} with no reply)"
    return f"{turns}, {used}, {paid}, {words.duration(record.total_execution_time_ms)}"


def origin(record: DebateRecord) -> list[str]:
    reused = sum(turn.reused for turn in record.turns)
    return (
        [f"A fork of {record.forked_from}, {plural(reused, 'turn')} reused"]
        if record.forked_from
        else []
    )


def protocol_name(record: DebateRecord) -> str:
    protocol = record.config.protocol
    return protocol if isinstance(protocol, str) else protocol.name


def _transcript(record: DebateRecord, prompts: Mapping[int, str] | None) -> Iterator[Block]:
    numbers = count(1)
    for event in replay(record):
        match event:
            case StageStarted():
                yield Heading(event.title.capitalize())
            case ConsensusChecked(standings=standings):
                yield Heading(f"Standings: {standings.outcome.replace('_', ' ')}", level=3)
                yield Items(words.backing(standings))
            case TurnFinished(turn=turn):
                yield Heading(f"{next(numbers)}. {words.turn_title(turn)}", level=3)
                if prompts is not None and turn.prompt_ref:
                    yield Line("Was sent:")
                    yield Verbatim(prompts.get(turn.number, "(not in the store)"))
                    yield Line("Replied:")
                if text := words.turn_text(turn, record.proposals):
                    yield Speech(text, as_typed=turn.role == "person")
                yield from (Line(line, strong=True) for line in words.turn_outcome(turn))
