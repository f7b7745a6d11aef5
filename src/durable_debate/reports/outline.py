"""What a report says, in order: the verdict, the dissent, the votes, then the transcript."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from durable_debate.models.events import ConsensusChecked, StageStarted, TurnFinished, replay
from durable_debate.models.plan import stage_title
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Usage
from durable_debate.reports import words
from durable_debate.rules.arguments import shorten
from durable_debate.rules.labels import for_people


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2


@dataclass(frozen=True)
class Line:
    text: str
    strong: bool = False


@dataclass(frozen=True)
class Speech:
    """A model's or a user's text, which may hold Markdown."""

    text: str


@dataclass(frozen=True)
class Verbatim:
    text: str


@dataclass(frozen=True)
class Items:
    items: list[str]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]


Block = Heading | Line | Speech | Verbatim | Items | Table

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
_TITLE_CHARS = 200


def brief(record: DebateRecord, link: str | None = None) -> list[Block]:
    """For someone who has just watched the debate."""
    return [*_verdict(record), *_dissent(record), *_votes(record), *facts(record, link)]


def full(record: DebateRecord, prompts: Mapping[int, str] | None = None) -> list[Block]:
    title = shorten(record.topic.title, _TITLE_CHARS)
    rest = record.topic.description if title == record.topic.title else record.topic.text
    head: list[Block] = [Heading(title, level=1), *([Speech(rest)] if rest else [])]
    return [*head, *brief(record), *_transcript(record, prompts)]


def _verdict(record: DebateRecord) -> Iterator[Block]:
    if record.status != "completed":
        waiting = f", waiting for a {record.waiting.replace('_', ' ')}" if record.waiting else ""
        yield Heading("No verdict" + (" yet" if record.is_open else ""))
        state = f"is {record.status}" if record.status != "failed" else "failed"
        yield Line(f"The debate {state}{waiting}.", strong=True)
        if record.error_message:
            yield Items(record.error_message.splitlines())
        return
    yield Heading("Verdict")
    yield Line(record.answer or "No answer won.", strong=True)
    if record.final_position != record.answer:
        yield Speech(record.final_position)
    yield Items(list(_how_it_was_reached(record)))


def _how_it_was_reached(record: DebateRecord) -> Iterator[str]:
    last = record.standings[-1]
    seats = sum(map(len, last.backers.values())) + len(last.silent)
    when = f"after round {record.rounds}" if record.rounds else "in the opening"
    behind = f" This answer has {round(record.confidence * seats)} of {seats} behind it."
    outcome = _OUTCOMES[last.outcome] if last.backers else "No seat stated an answer"
    yield f"{outcome} {when}.{behind if record.answer else ''}"
    decider = _DECIDERS.get(str(record.decided_by), f"Decided by {record.config.vote_rule} vote")
    if record.answer is None and record.decided_by == "voting":
        decider = f"The {record.config.vote_rule} vote decided nothing"
    yield decider + (", against the leading position." if record.overruled else ".")
    if record.error_message:
        yield record.error_message
    elif record.stop_reason in ("deadline", "budget"):
        yield f"The {record.stop_reason} left no room for another round."
    if last.silent:
        yield f"No stance in the last round from: {', '.join(last.silent)}."
    errors = {turn.seat: turn.error_message for turn in record.turns if turn.error_message}
    yield from (error for error in errors.values() if error != record.error_message)


def _dissent(record: DebateRecord) -> Iterator[Block]:
    if record.status == "completed":
        yield Heading("Dissent" if record.answer else "Positions")
        if not record.dissent:
            yield Line("None.")
    for position in record.dissent:
        sure = words.sureness(position.confidence, position.confidence_estimated)
        yield Line(f"{position.seat}: {position.answer}{sure}", strong=True)
        if text := for_people(position.text, record.proposals):
            yield Speech(text)


def _votes(record: DebateRecord) -> Iterator[Block]:
    if not (answers := record.votes | record.opening_votes):
        return
    rule, heads = record.config.vote_rule, record.standings[-1].backers
    scored = record.decided_by == "voting" and rule != "plurality"
    columns = {"Opening": record.opening_votes}
    columns["Final"] = {answer: len(seats) for answer, seats in heads.items()}
    if scored:
        columns["Pairwise wins" if rule == "condorcet" else rule.capitalize()] = record.votes
    yield Heading("Votes")
    yield Table(
        ["Answer", *columns],
        [[a, *(f"{column.get(a, 0):g}" for column in columns.values())] for a in answers],
    )


def facts(record: DebateRecord, link: str | None) -> Iterator[Block]:
    cost = f"cost {words.dollars(record.cost_usd)}"
    known = Usage.total(turn for turn in record.turns if turn.cost_usd is not None).cost_usd
    if record.cost_usd is None and known:
        cost += f" (at least {words.dollars(known)})"
    used = words.tokens(record.total_tokens, record.tokens_estimated)
    yield Heading("Run")
    yield Items(
        [
            f"{len(record.turns)} turns, {used}, {cost}, "
            + words.duration(record.total_execution_time_ms),
            f"{record.debate_id}, {words.local_time(record.created_at)}",
            *record.notices,
            *([f"Temporal UI: {link}"] if link else []),
        ]
    )


def _transcript(record: DebateRecord, prompts: Mapping[int, str] | None) -> Iterator[Block]:
    for event in replay(record):
        match event:
            case StageStarted():
                yield Heading(stage_title(event.stage, event.round).capitalize())
            case ConsensusChecked(standings=standings):
                yield Heading(f"Standings: {standings.outcome.replace('_', ' ')}", level=3)
                yield Items(words.backing(standings))
            case TurnFinished(turn=turn):
                yield Heading(words.turn_title(turn), level=3)
                if prompts is not None:
                    yield Line("Was sent:")
                    yield Verbatim(prompts.get(turn.number, "(not stored on this machine)"))
                    yield Line("Replied:")
                if text := words.turn_text(turn, record.proposals):
                    yield Speech(text)
                yield Line(words.turn_outcome(turn), strong=True)
