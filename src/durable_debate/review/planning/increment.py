"""Chooses what a review that follows a whole one has to read."""

from collections.abc import Iterator, Sequence

from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.review import DIFF_NAME, Finding
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.change.excerpts import Excerpted, excerpts_of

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
    scope = config.review_scope
    diff = next((file for file in config.files if file.name == DIFF_NAME), None)
    if not (diff and scope and scope.baseline):
        return None
    lines: dict[str, set[int]] = {}
    for place in (place for finding in findings for place in (finding, finding.nearest)):
        if place and place.start_line:
            last = place.end_line or place.start_line
            lines.setdefault(place.path, set()).update(range(place.start_line, last + 1))
    before = [file for file in parse_diff(scope.baseline.text) if file.path not in scope.skipped]
    excerpts = excerpts_of(parse_diff(diff.text), before, lines)
    shown = [file for excerpt in excerpts for file in _as_files(excerpt, scope.earlier)]
    if not findings and sum(file.inline_bytes for file in shown) >= diff.inline_bytes:
        return None
    return [*shown, *(file for file in config.files if file is not diff)]


def _as_files(excerpt: Excerpted, earlier: Sequence[Finding]) -> Iterator[Attachment]:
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
