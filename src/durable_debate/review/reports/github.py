"""A review as GitHub's comments: a summary, and one comment at the lines of each finding.

    debate export ID --format github | gh api repos/OWNER/REPO/pulls/N/reviews --input -

Nothing is posted here. GitHub refuses a whole review if one comment's lines are not in one hunk
of the diff that it shows, or if a text is over 65,536 characters.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.models.text import code_span
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech
from durable_debate.review.reports import findings
from durable_debate.review.reports.github_anchors import Anchor, anchors_of
from durable_debate.review.reports.github_keys import without_keys
from durable_debate.review.reports.github_text import as_github_markdown, as_suggestion

MOST_BYTES = 60_000
"""For one comment, with its hidden line. Fixed sentences fit in what GitHub allows beyond it."""
MOST_COMMENTS = 50
"""Ours, not GitHub's, which limits how fast content is made. The rest go in the summary."""


def as_github_review(record: DebateRecord) -> dict[str, Any]:
    """Returns the body of the request "create a review for a pull request"."""
    findings.require_review(record, "github")
    record = without_keys(record)
    anchors = dict(list(anchors_of(record).items())[:MOST_COMMENTS])
    comments = [
        {**anchor.as_fields(), "body": comment_text(finding, record, anchor)}
        for finding in record.findings
        if (anchor := anchors.get(finding.id))
    ]
    elsewhere = [f for f in record.findings if f.stands and f.id not in anchors]
    head = record.config.review_scope and record.config.review_scope.head
    body = {"event": "COMMENT", "body": summary_text(record, elsewhere), "comments": comments}
    return {"commit_id": head, **body} if head else body


def comment_text(
    finding: Finding, record: DebateRecord, anchor: Anchor | None, room: int = MOST_BYTES
) -> str:
    """Returns the text of a finding's own comment, in about `room` bytes at most."""
    return _fitted(_in_full(finding, record, anchor), record, room)


def past_comment_text(finding: Finding) -> str:
    """Returns what is left of the comment on a finding that no longer holds."""
    title = Heading(f"{finding.id} · {finding.severity} · {finding.title}", 3)
    reason = [Speech(finding.explanation)] if finding.explanation.strip() else []
    return "\n\n".join(_markdown([title, *reason]))


def summary_text(
    record: DebateRecord,
    elsewhere: Sequence[Finding],
    *,
    listed: Sequence[Finding] = (),
    notes: Sequence[str] = (),
    room: int = MOST_BYTES,
) -> str:
    """Returns the text of the summary, in about `room` bytes at most.

    Args:
        elsewhere: The open findings that have no comment of their own, and so are shown in full.
        listed: Other open findings, which get a line each.
        notes: Sentences to add to what the review says of itself.
    """
    elsewhere = [*elsewhere, *findings.behind_gaps(record)]
    parts = _summary(record, elsewhere, listed, notes, whole=True)
    if _size(parts) > room:
        parts = _summary(record, elsewhere, listed, notes, whole=False)
    footer = f"Written by models, in the review {code_span(record.debate_id)}."
    return f"{_fitted(parts, record, room)}\n\n{footer}"


def _summary(
    record: DebateRecord,
    elsewhere: Sequence[Finding],
    listed: Sequence[Finding],
    notes: Sequence[str],
    *,
    whole: bool,
) -> list[str]:
    def in_a_line(finding: Finding) -> str:
        rest = findings.in_a_line(finding).removeprefix(f"{finding.id} ")
        return as_github_markdown(Items([f"{finding.id} · {finding.severity} · {rest}"]))

    def shown(some: Iterable[Finding]) -> list[str]:
        if whole:
            return [part for finding in some for part in _in_full(finding, record, None)]
        return list(map(in_a_line, some))

    parts = _markdown([*findings.result(record, whole=whole), *map(Line, notes)])
    if listed:
        parts += [as_github_markdown(Heading("Open findings")), *map(in_a_line, listed)]
    if elsewhere:
        parts += [*_markdown([Heading("Findings without an inline comment")]), *shown(elsewhere)]
    if record.fixed:
        fixed = (Items([findings.fixed_line(finding)]) for finding in record.fixed)
        parts += _markdown([Heading("Fixed"), *fixed])
    if aside := findings.not_standing(record):
        summary = f"<details><summary>Set aside: {len(aside)}</summary>"
        parts.append("\n\n".join([summary, *shown(aside), "</details>"]))
    return parts


def _in_full(finding: Finding, record: DebateRecord, anchor: Anchor | None) -> list[str]:
    """Returns a finding with its fix as a suggestion, or else as a diff."""
    # A suggestion replaces the lines of its comment, so those must be the quoted ones.
    fix = finding.fix if anchor and anchor.is_exact else None
    if fix is not None and (suggestion := as_suggestion(fix)):
        return [*_markdown(findings.in_full(finding.without_fix(), record)), suggestion]
    return _markdown(findings.in_full(finding, record))


def _markdown(blocks: Iterable[Block]) -> list[str]:
    return list(map(as_github_markdown, blocks))


def _size(parts: Iterable[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _fitted(parts: Sequence[str], record: DebateRecord, room: int) -> str:
    """Joins the parts that fit. None is cut, since code that lost its end would be markup."""
    kept = []
    for part in parts:
        if (room := room - _size([part])) < 0:
            view = code_span(f"debate view {record.debate_id}")
            note = f"The rest is too long for GitHub. See the job's log, or {view} where it ran."
            kept.append(as_github_markdown(Line(note, strong=True)))
            break
        kept.append(part)
    return "\n\n".join(kept)
