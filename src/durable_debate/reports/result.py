"""What the terminal says when a debate ends: each thing once, on about a screen."""

from collections.abc import Collection, Iterator

from durable_debate.models.record import DebateRecord, Position
from durable_debate.models.text import shorten
from durable_debate.reports import words
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech
from durable_debate.reports.kind import report_for
from durable_debate.reports.summary import cost, origin
from durable_debate.reports.verdict import reservations, verdict
from durable_debate.reports.votes import fields

_WHOLE_DISSENT_CHARS, _POINTS = 400, 2


def result(record: DebateRecord, link: str | None, told: Collection[str] = ()) -> list[Block]:
    """`told`: the notices that were shown while it ran."""
    lines = [
        cost(record),
        *origin(record),
        *(notice for notice in record.notices if notice not in told),
        f"The transcript: debate view {record.debate_id}",
        *([f"Temporal UI: {link}"] if link else []),
    ]
    return [*report_for(record).terminal_result(), Heading("Summary"), Items(lines)]


def debate_result(record: DebateRecord) -> list[Block]:
    """Returns the verdict and the dissent. Without a verdict, the error goes to stderr."""
    if record.status != "completed":
        return []
    return [
        *verdict(record),
        *_dissent(record),
        *reservations(record),
        *fields(record),
    ]


def _dissent(record: DebateRecord) -> Iterator[Block]:
    if record.dissent:
        yield Heading("Dissent" if record.answer else "Positions")
    for position in record.dissent:
        sure = words.sureness(position.confidence, position.confidence_estimated)
        yield Line(f"{position.seat}: {position.answer}{sure}", strong=True)
        if text := _case_in_short(position, record):
            yield Speech(text)


def _case_in_short(position: Position, record: DebateRecord) -> str:
    """Returns a short reply whole, and of a long one its key arguments."""
    text = words.speech(position.text, record.proposals, position.citations)
    if len(text) <= _WHOLE_DISSENT_CHARS:
        return text
    points = [words.speech(point, record.proposals, []) for point in position.arguments[:_POINTS]]
    return "\n".join(f"- {point}" for point in points or [shorten(text, _WHOLE_DISSENT_CHARS)])
