"""What the terminal says when a debate ends: each thing once, on about a screen."""

from collections.abc import Collection, Iterator

from durable_debate.models.record import DebateRecord, Position
from durable_debate.models.review import Finding
from durable_debate.models.text import shorten
from durable_debate.reports import outline, words
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech, Verbatim
from durable_debate.review.reports import findings
from durable_debate.review.reports import words as review_words

_WHOLE_DISSENT_CHARS, _POINTS = 400, 2


def result(record: DebateRecord, link: str | None, told: Collection[str] = ()) -> list[Block]:
    """`told`: the notices that were shown while it ran."""
    if record.is_review:
        blocks = list(_review(record))
    elif record.status == "completed":
        blocks = [*outline.verdict(record), *_dissent(record), *outline.reservations(record)]
        blocks += outline.fields(record)
    else:
        blocks = []  # Its error goes to stderr.
    lines = [
        outline.cost(record),
        *outline.origin(record),
        *(notice for notice in record.notices if notice not in told),
        f"The transcript: debate view {record.debate_id}",
        *([f"Temporal UI: {link}"] if link else []),
    ]
    return [*blocks, Heading("Summary"), Items(lines)]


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


def _review(record: DebateRecord) -> Iterator[Block]:
    yield Heading("Review")
    yield from findings.result(record, whole=False)
    standing = [finding for finding in record.findings if finding.stands]
    for finding in (*standing, *findings.behind_gaps(record)):
        yield from _finding(finding, record)
    if record.fixed:
        yield from (Heading("Fixed"), Items(list(map(findings.fixed_line, record.fixed))))
    if aside := findings.not_standing(record):
        yield from (Heading("Set aside"), Items(list(map(findings.in_a_line, aside))))


def _finding(finding: Finding, record: DebateRecord) -> Iterator[Block]:
    """Yields a finding in its first seat's words. Of the others' words, only an objection."""
    title, place, *_ = findings.in_full(finding, record)
    yield from (title, place)
    if quote := finding.quote.strip("\n"):
        yield Verbatim(quote)
    if finding.explanation.strip():
        yield Speech(finding.explanation)
    confirmers = [seat for seat in finding.backers if seat not in finding.raised_by]
    confirmed = f" Confirmed by {', '.join(confirmers)}." if confirmers else ""
    yield Line(f"Raised by {', '.join(finding.raised_by)}.{confirmed}")
    for check in {c.seat: c for c in finding.checks if c.verdict == "refute"}.values():
        if check.seat in finding.refuters:
            yield Line(f"{review_words.check_line(check)} {check.explanation}".strip())
