"""A review as GitHub's comments: a summary, and one comment at the lines of each finding.

    debate export ID --format github | gh api repos/OWNER/REPO/pulls/N/reviews --input -

Nothing is posted here. GitHub refuses a whole review if one comment's lines are not in one hunk
of the diff that it shows, or if a text is over 65,536 characters.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.models.text import code_span
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech
from durable_debate.reports.clipping import Room
from durable_debate.reports.summary import standbys
from durable_debate.review.reports import findings, proof
from durable_debate.review.reports.github_anchors import Anchor, anchors_of
from durable_debate.review.reports.github_keys import without_keys
from durable_debate.review.reports.github_text import as_github_markdown, as_suggestion

MOST_BYTES = 60_000
"""For one comment, with its hidden line. Fixed sentences fit in what GitHub allows beyond it."""
MOST_COMMENTS = 50
"""Ours, not GitHub's, which limits how fast content is made. The rest go in the summary."""
_TEST, _OUTPUT = Room(lines=120, chars=5_000), Room(lines=30, chars=2_500)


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
    notes = [*(shared.notice for shared in record.shared_models), *notes]
    summary = partial(_summary, record, elsewhere, listed, notes)
    parts = summary(whole=True, is_in_full=lambda finding: True)
    if _size(parts) > room:
        parts = summary(whole=False, is_in_full=lambda f: f.stands and f.is_reproduced)
    if _size(parts) > room:
        parts = summary(whole=False, is_in_full=lambda finding: False)
    footer = f"Written by models, in the review {code_span(record.debate_id)}."
    return f"{_fitted(parts, record, room)}\n\n{footer}"


def _summary(
    record: DebateRecord,
    elsewhere: Sequence[Finding],
    listed: Sequence[Finding],
    notes: Sequence[str],
    *,
    whole: bool,
    is_in_full: Callable[[Finding], bool],
) -> list[str]:
    def in_a_line(finding: Finding) -> str:
        rest = findings.in_a_line(finding).removeprefix(f"{finding.id} ")
        return as_github_markdown(Items([f"{finding.id} · {finding.severity} · {rest}"]))

    def shown(some: Iterable[Finding]) -> list[str]:
        each = (_in_full(f, record, None) if is_in_full(f) else [in_a_line(f)] for f in some)
        return [part for parts in each for part in parts]

    notes = [*standbys(record), *notes]
    parts = _markdown([*findings.result(record, whole=whole), *map(Line, notes)])
    sections = [
        ("Open findings", listed, list(map(in_a_line, listed))),
        ("Findings without an inline comment", elsewhere, shown(elsewhere)),
    ]
    sections.sort(key=lambda section: not any(finding.is_reproduced for finding in section[1]))
    for title, some, texts in sections:
        parts += [as_github_markdown(Heading(title)), *texts] if some else []
    if record.fixed:
        fixed = (Items([findings.fixed_line(finding)]) for finding in record.fixed)
        parts += _markdown([Heading("Fixed"), *fixed])
    if aside := findings.not_standing(record):
        summary = f"<details><summary>Set aside: {len(aside)}</summary>"
        parts.append("\n\n".join([summary, *shown(aside), "</details>"]))
    return parts


def _in_full(finding: Finding, record: DebateRecord, anchor: Anchor | None) -> list[str]:
    """Returns a finding with its fix as a suggestion, or else as a diff."""
    whole_is = (
        f"The whole test and output: {code_span(f'debate view {record.debate_id}')}, where it ran."
    )
    show_proof = partial(proof.in_brief, test=_TEST, output=_OUTPUT, whole_is=whole_is)
    # A suggestion replaces the lines of its comment, so those must be the quoted ones.
    may_suggest = anchor and anchor.is_exact and not proof.has_a_failed_fix(finding)
    fix = finding.fix if may_suggest else None
    if fix is not None and (suggestion := as_suggestion(fix)):
        return [*_markdown(findings.in_full(finding.without_fix(), record, show_proof)), suggestion]
    return _markdown(findings.in_full(finding, record, show_proof))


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
