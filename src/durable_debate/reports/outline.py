"""What a report says, in order: the verdict, the dissent, the votes, then the transcript."""

from collections.abc import Iterator, Mapping, Sequence

from durable_debate.models.config import Attachment
from durable_debate.models.record import DebateRecord
from durable_debate.models.text import shorten
from durable_debate.reports import words
from durable_debate.reports.asks import ask_facts
from durable_debate.reports.blocks import (
    Block,
    Heading,
    Items,
    Line,
    Speech,
)
from durable_debate.reports.kind import report_for
from durable_debate.reports.runs import run_blocks
from durable_debate.reports.summary import summary
from durable_debate.reports.transcript import required_parts, transcript
from durable_debate.reports.verdict import dissent, reservations, verdict
from durable_debate.reports.votes import changes_of_position, fields, judges_scores, votes

_TITLE_CHARS = 200


def brief(record: DebateRecord, clock: words.Clock = words.local_time) -> list[Block]:
    """Returns the report without its transcript."""
    return [*report_for(record).sections(), *_asks(record, clock), *summary(record, clock)]


def debate_sections(record: DebateRecord) -> list[Block]:
    """Returns what a debate came to: the verdict, the dissent and the votes."""
    sections = (
        verdict,
        dissent,
        reservations,
        fields,
        changes_of_position,
        votes,
        judges_scores,
        required_parts,
    )
    return [block for section in sections for block in section(record)]


def full(record: DebateRecord, prompts: Mapping[int, str] | None = None) -> list[Block]:
    title, rest = question(record)
    head: list[Block] = [Heading(title, level=1), *([Speech(rest, as_typed=True)] if rest else [])]
    report = brief(record)
    return [*head, *report, *attached(record.config.files), *transcript(record, prompts)]


def question(record: DebateRecord) -> tuple[str, str]:
    """Returns the question's first line as a title, and all that the title leaves out."""
    first, _, rest = record.topic.text.partition("\n")
    title = shorten(first, _TITLE_CHARS)
    return title, rest.strip("\r\n") if title == first.rstrip() else record.topic.text


def attached(files: Sequence[Attachment]) -> Iterator[Block]:
    if files:
        yield Heading("Attached")
        yield Items([f"{file.name} ({file.whole_bytes:,} bytes)" for file in files])


def _asks(record: DebateRecord, clock: words.Clock) -> Iterator[Block]:
    if record.asks:
        yield Heading("Asked afterwards", key="asks")
    for ask in record.asks:
        yield Line(ask.question, strong=True)
        yield from run_blocks(ask.reads)
        yield from [Speech(words.with_quotes(ask.answer, ask.citations))] if ask.answer else []
        yield Items(ask_facts(ask, clock))
