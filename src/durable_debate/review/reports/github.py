"""A review as the body of GitHub's "create a review for a pull request". Nothing is posted.

    debate export ID --format github | gh api repos/OWNER/REPO/pulls/N/reviews --input -

GitHub refuses the whole request if one comment's lines are not in one hunk, or if a text is over
65,536 characters.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.reports.blocks import Block, Heading, Items, Line
from durable_debate.review.change.diffs import FileDiff
from durable_debate.review.reports import findings
from durable_debate.review.reports.github_text import as_github_markdown
from durable_debate.review.reports.reviewed_diff import diffs_by_path

MOST_BYTES = 60_000
MOST_COMMENTS = 50
"""Ours, not GitHub's, which limits how fast content is made. The rest go in the summary."""


def as_github_review(record: DebateRecord) -> dict[str, Any]:
    findings.require_review(record, "github")
    diffs, comments, elsewhere = diffs_by_path(record), list[dict[str, Any]](), []
    for finding in (finding for finding in record.findings if finding.stands):
        if len(comments) < MOST_COMMENTS and (anchor := _anchor(finding, diffs)):
            body = _fitted(_markdown(findings.in_full(finding, record)), record)
            comments.append({**anchor, "body": body})
        else:
            elsewhere.append(finding)
    elsewhere += findings.behind_gaps(record)
    parts = _summary(record, elsewhere, whole=True)
    if _size(parts) > MOST_BYTES:
        parts = _summary(record, elsewhere, whole=False)
    return {"event": "COMMENT", "body": _fitted(parts, record), "comments": comments}


def _anchor(finding: Finding, diffs: Mapping[str, FileDiff]) -> dict[str, Any] | None:
    """Returns the finding's lines in the first hunk that shows any of them."""
    if not (finding.start_line and finding.path in diffs):
        return None
    for hunk in (hunk.lines for hunk in diffs[finding.path].hunks):
        first = max(finding.start_line, hunk.start)
        last = min(finding.end_line or finding.start_line, hunk.stop - 1)
        if first <= last:
            start = {"start_line": first, "start_side": "RIGHT"} if first < last else {}
            return {"path": finding.path, **start, "line": last, "side": "RIGHT"}
    return None


def _summary(record: DebateRecord, elsewhere: Sequence[Finding], *, whole: bool) -> list[str]:
    def shown(finding: Finding) -> Iterable[Block]:
        line = Items([findings.in_a_line(finding)])
        return findings.in_full(finding, record) if whole else [line]

    blocks = list(findings.result(record, whole=whole))
    blocks += [Heading("Findings without an inline comment")] if elsewhere else []
    blocks += [block for finding in elsewhere for block in shown(finding)]
    if record.fixed:
        blocks += [Heading("Fixed"), *(Items([findings.fixed_line(f)]) for f in record.fixed)]
    parts = _markdown(blocks)
    if aside := findings.not_standing(record):
        folded = _markdown(block for finding in aside for block in shown(finding))
        summary = f"<details><summary>Set aside: {len(aside)}</summary>"
        parts.append("\n\n".join([summary, *folded, "</details>"]))
    return [*parts, *_markdown([Line(f"Written by models, in the review {record.debate_id}.")])]


def _markdown(blocks: Iterable[Block]) -> list[str]:
    return list(map(as_github_markdown, blocks))


def _size(parts: Iterable[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _fitted(parts: Sequence[str], record: DebateRecord) -> str:
    """Joins the parts that fit. None is cut, since code that lost its end would be markup."""
    kept, room = [], MOST_BYTES
    for part in parts:
        if (room := room - _size([part])) < 0:
            note = f"The rest is too long for GitHub. See `debate view {record.debate_id}`."
            kept.append(as_github_markdown(Line(note, strong=True)))
            break
        kept.append(part)
    return "\n\n".join(kept)
