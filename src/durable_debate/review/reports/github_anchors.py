"""The lines of a pull request's diff at which GitHub takes a comment on each finding."""

from dataclasses import dataclass
from typing import Any

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.review.change.diffs import FileDiff
from durable_debate.review.reports.reviewed_diff import diffs_by_path

_MOST_LINES, _MOST_BYTES = 20_000, 500_000
"""GitHub does not load a larger diff of one file, and so refuses a comment on it."""


@dataclass(frozen=True)
class Anchor:
    path: str
    first: int
    last: int
    is_exact: bool
    """These are the quoted lines, all of them, and the file still has that text."""

    def as_fields(self) -> dict[str, Any]:
        """Returns the fields that place a review comment."""
        start = {"start_line": self.first, "start_side": "RIGHT"} if self.first < self.last else {}
        return {"path": self.path, **start, "line": self.last, "side": "RIGHT"}


def anchors_of(record: DebateRecord) -> dict[str, Anchor]:
    """Returns, by id and worst first, the anchors of the standing findings that can have one."""
    scope, standing = record.config.review_scope, [f for f in record.findings if f.stands]
    paths = {finding.path for finding in standing} - set(scope.uncommitted if scope else ())
    diffs = {p: diff for p, diff in diffs_by_path(record).items() if p in paths and _is_shown(diff)}
    return {
        finding.id: anchor
        for finding in standing
        if finding.path in diffs and (anchor := _anchor(finding, diffs[finding.path]))
    }


def _is_shown(diff: FileDiff) -> bool:
    text = diff.text
    return text.count("\n") <= _MOST_LINES and len(text.encode(errors="replace")) <= _MOST_BYTES


def _anchor(finding: Finding, diff: FileDiff) -> Anchor | None:
    """Returns the finding's lines in the first hunk that shows any of them."""
    if not finding.start_line:
        return None
    start, end = finding.start_line, finding.end_line or finding.start_line
    is_there = not finding.removed and finding.since_then in (None, "in_sight")
    for hunk in diff.hunks:
        first, last = max(start, hunk.lines.start), min(end, hunk.lines.stop - 1)
        if first <= last:
            return Anchor(finding.path, first, last, is_there and (first, last) == (start, end))
    return None
