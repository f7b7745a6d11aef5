"""Words a real fix as a seat would have to: one quote, and the text to put in its place."""

from dataclasses import dataclass

from cases import Case, hunks
from mining import content

MOST_CHARS = 4_000


@dataclass(frozen=True)
class RealFix:
    path: str
    line: int
    quote: str
    fix: str | None
    """None if a finding cannot hold it."""
    why_none: str = ""


def real_fix(case: Case) -> RealFix:
    """Quotes from the fix's first edit to its last, or only the first if no finding can hold it."""
    paths = [file.path for file in case.commit.code]
    path = next((path for path in paths if case.reviewed(path)), paths[0])
    old, new = (
        (content(case.git, commit, path) or b"").decode(errors="replace").split("\n")
        for commit in (case.commit.parent, case.commit.id)
    )
    edits = hunks(old, new)

    def spanning(count: int) -> RealFix:
        first, last = edits[0], edits[count - 1]
        start, stop = first.reviewed.start, last.reviewed.stop
        replacement = new[first.other.start : last.other.stop]

        def has_blank_end(end: int) -> bool:
            return not all(lines and lines[end].strip() for lines in (old[start:stop], replacement))

        # Neither a quote nor a fix can be empty, or begin or end with a blank line.
        while start and has_blank_end(0):
            start -= 1
            replacement.insert(0, old[start])
        while stop < len(old) - 1 and has_blank_end(-1):
            replacement.append(old[stop])
            stop += 1
        return RealFix(path, start + 1, "\n".join(old[start:stop]), "\n".join(replacement))

    whole, first = spanning(len(edits)), spanning(1)
    if len(paths) > 1:
        return RealFix(path, first.line, first.quote, None, "is in several files")
    if max(len(whole.quote), len(whole.fix or "")) > MOST_CHARS:
        return RealFix(path, first.line, first.quote, None, "spans too many characters")
    return whole
