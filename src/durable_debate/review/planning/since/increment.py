"""Chooses what a review that follows a whole one has to read."""

from collections.abc import Iterator, Sequence

from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.review import Excerpt, Finding
from durable_debate.models.review_scope import DIFF_NAME
from durable_debate.review.change.changed_files import read_diffs
from durable_debate.review.change.differences import NewInFile, replacement_of, what_is_new
from durable_debate.review.change.diffs import FileDiff

ONLY_WHAT_IS_NEW = (
    "An earlier review read this whole change. Only what has changed since then is shown, with "
    "the lines around it, so the rest of a file's diff is left out. Look for the faults that "
    "these edits bring in, wherever they take effect.\n\n"
)
_DROPPED = (
    "The earlier review saw these lines added (+) or removed (-), and the change no longer does "
    "that. They are not in the source: quote the code as it is now.\n"
)


def files_since_baseline(
    config: DebateConfig, findings: Sequence[Finding] = ()
) -> list[Attachment] | None:
    """Returns the files with only what is new in the diff, and the lines around `findings`.

    Returns None where all is to be read: there is no baseline, or that would be no shorter.
    """
    scope, diff = config.review_scope, config.reviewed_diff
    if not (diff and scope and scope.baseline):
        return None
    lines: dict[str, set[int]] = {}
    for place in (place for finding in findings for place in (finding, finding.nearest)):
        if place and place.start_line:
            last = place.end_line or place.start_line
            lines.setdefault(place.path, set()).update(range(place.start_line, last + 1))
    before = [file for file in _files_in(scope.baseline.text) if file.path not in scope.skipped]
    excerpts = what_is_new(_files_in(diff.text), before, lines)
    shown = [file for excerpt in excerpts for file in _as_files(excerpt, scope.earlier)]
    if not findings and sum(file.inline_bytes for file in shown) >= diff.inline_bytes:
        return None
    return [*shown, *(file for file in config.files if file is not diff)]


def rewritten_as(finding: Finding, config: DebateConfig) -> Excerpt | None:
    """Returns the lines that have taken the place of a finding's, if the baseline tells."""
    scope, diff = config.review_scope, config.reviewed_diff
    if not (diff and scope and scope.baseline):
        return None
    before, now = (
        next((file for file in _files_in(text) if file.path == finding.path), None)
        for text in (scope.baseline.text, diff.text)
    )
    if not (before and now):
        return None
    # A review with a gap may have placed the finding in other code than the baseline's.
    then = before.new_lines
    lines = {n for n, line in finding.numbered_lines.items() if line.strip() in then.get(n, "")}
    if not (rows := replacement_of(lines, before, now)):
        return None
    quote = "\n".join(row.text for row in rows)
    return Excerpt(
        path=now.path, start_line=rows[0].line, end_line=rows[-1].line, quote=quote, verified=True
    )


def _files_in(diff: str) -> Sequence[FileDiff]:
    return read_diffs({DIFF_NAME: diff}).diffs


def _as_files(excerpt: NewInFile, earlier: Sequence[Finding]) -> Iterator[Attachment]:
    dropped = excerpt.dropped
    if excerpt.diff:
        yield Attachment(name=DIFF_NAME, text=excerpt.diff.text)
        # An open finding's old code is shown where that is checked. Here it would be raised again.
        open_ones = [f for f in earlier if f.stands and f.path == excerpt.path and not f.removed]
        quoted = {number for finding in open_ones for number in finding.numbered_lines}
        dropped = [row for row in dropped if row.sign == "-" or row.line not in quoted]
    if dropped:
        rows = "".join(f"line {row.line}: {row.sign}{row.text}\n" for row in dropped)
        name = f"{excerpt.path[-400:]}, as it was at the earlier review"
        yield Attachment(name=name, text=_DROPPED + rows)
