"""The sections of a report that go through the turns: the transcript, and the required parts."""

from collections.abc import Iterator, Mapping
from itertools import count

from durable_debate.models.events import ConsensusChecked, StageStarted, TurnFinished, replay
from durable_debate.models.record import DebateRecord
from durable_debate.reports import words
from durable_debate.reports.blocks import (
    Block,
    Heading,
    Items,
    Line,
    Speech,
    Table,
    Verbatim,
)
from durable_debate.reports.runs import run_blocks


def transcript(record: DebateRecord, prompts: Mapping[int, str] | None) -> Iterator[Block]:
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
                runs, text = list(run_blocks(turn.reads)), words.turn_text(turn, record.proposals)
                yield from runs
                if (runs and text) or (prompts is not None and turn.prompt_ref):
                    yield Line("Replied:")
                if text:
                    yield Speech(text, as_typed=turn.role == "person")
                yield from (Line(line, strong=True) for line in words.turn_outcome(turn))


def required_parts(record: DebateRecord) -> Iterator[Block]:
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
