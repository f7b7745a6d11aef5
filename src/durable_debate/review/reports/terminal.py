"""What the terminal says when a review ends."""

from collections.abc import Iterator

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech, Verbatim
from durable_debate.reports.clipping import Room
from durable_debate.review.reports import findings, proof
from durable_debate.review.reports import words as review_words

_TEST, _OUTPUT = Room(lines=24, chars=2_000), Room(lines=10, chars=1_000)


def result(record: DebateRecord) -> Iterator[Block]:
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
    yield from findings.rule_and_fix(finding)
    if finding.proof:
        whole_is = f"The whole test and output: debate view {record.debate_id}"
        yield from proof.in_brief(finding.proof, _TEST, _OUTPUT, whole_is)
    confirmers = [seat for seat in finding.backers if seat not in finding.raised_by]
    confirmed = f" Confirmed by {', '.join(confirmers)}." if confirmers else ""
    yield Line(f"Raised by {', '.join(finding.raised_by)}.{confirmed}")
    for check in {c.seat: c for c in finding.checks if c.verdict == "refute"}.values():
        if check.seat in finding.refuters:
            yield Line(f"{review_words.check_line(check)} {check.explanation}".strip())
