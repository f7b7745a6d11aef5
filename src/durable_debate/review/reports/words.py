"""Words a review's headline, findings, checks and turns, wherever they are shown."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from durable_debate.engine.prose import without_reasoning
from durable_debate.models.events import Speaking
from durable_debate.models.linked_text import LinkedText, joined
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import PRODUCT, Check, Excerpt, Finding
from durable_debate.models.text import code_span
from durable_debate.models.turn import Turn
from durable_debate.review.rules.gaps import incomplete_headline

_VERBS = {"confirm": "confirms", "refute": "refutes", "unsure": "is unsure of"}
_LIST = re.compile(r'(?:```\w*\s*)?(\{\s*"(?:findings|checks|proofs)"\s*:)')
_MARKDOWN_MARKS = re.compile(r"\b_.*_\b|[*`\\]|&\w+;")
_KEY = re.compile(r'"(?:severity|verdict|quote|explanation)"\s*:')
_GIST = re.compile(r'"(title|id|verdict)"\s*:\s*"((?:[^"\\]|\\.)*)')


def headline(record: DebateRecord) -> str:
    """Returns the result in a line. Only a whole review may say "No findings"."""
    if record.is_open:
        return "The review has not finished yet."
    if record.status == "cancelled":
        return "The review did not finish: it was cancelled."
    if record.status == "failed":
        return "The review did not finish."
    if record.gaps and not record.degraded:  # Its gaps were derived after it was stored.
        return incomplete_headline(record, record.gaps)
    return record.headline or ""


def gaps(record: DebateRecord, most: int | None = None) -> list[str]:
    """Returns a line for each gap. A review whose run was lost has only its error to show."""
    lines = [gap.reason for gap in record.gaps]
    if record.error_message and not any(gap.kind == "stage" for gap in record.gaps):
        lines.insert(0, record.error_message)
    if most and len(lines) > most:
        return [*lines[:most], f"And {len(lines) - most:,} more."]
    return lines


def place(excerpt: Excerpt, *, markdown: bool = False) -> str:
    """Returns `path:line` as a link, and says so if the quote is not there."""
    if not excerpt.verified:
        return f"{_name(excerpt.path, markdown)} (quote not found)".strip()
    first, last = excerpt.start_line, excerpt.end_line
    if not first:  # It is from a command's output, and not from a file.
        return f"the output of {excerpt.path}"
    where = (
        f"{excerpt.path}:{first}-{last}" if last and last != first else f"{excerpt.path}:{first}"
    )
    link = LinkedText.to(excerpt, _name(where, markdown), where)
    return joined([link, " (removed by the change)"]) if excerpt.removed else link


def _name(path: str, markdown: bool) -> str:
    """In Markdown, sets a path as code if it would be taken for markup: `__init__.py`."""
    return code_span(path) if markdown and _MARKDOWN_MARKS.search(path) else path


def status(finding: Finding) -> str:
    return "dismissed" if finding.dismissed else finding.status


def dismissal(finding: Finding) -> str:
    """Returns who dismissed a finding and why, or nothing if neither is known."""
    who, why = finding.dismissed_by, " ".join((finding.dismissed_because or "").split())
    if not (finding.dismissed and (who or why)):
        return ""
    return "Dismissed" + (f" by {who}" if who else "") + (f": {why}" if why else ".")


def check_line(check: Check, what: str = "it", *, markdown: bool = False) -> str:
    """Returns who said what of a finding, on which evidence, and whether that counts."""
    said = f"{check.seat} says that {what} is fixed"
    if check.verdict != "fixed":
        said = f"{check.seat} {_VERBS[check.verdict]} {what}"
    if check.verified:
        return joined([f"{said}, quoting ", place(check, markdown=markdown), "."])
    if check.quote and check.verdict != "fixed":
        where = _name(check.path, markdown)
        weight = ", so this does not count" if check.verdict == "refute" else ""
        return f"{said}, but its quote was not found in {where}{weight}."
    if check.verdict == "refute":
        return f"{said} without a quote, so this does not count."
    return f"{said}."


def why_fixed(finding: Finding) -> str:
    """Returns what is known of an earlier finding that no longer holds."""
    if finding.seat == PRODUCT:
        return "The change no longer adds it."
    if any(check.verdict == "fixed" for check in finding.checks):
        return "Most seats say that it is fixed."
    if finding.refuters:
        return "Its file has changed, and the seats now refute it."
    if finding.removed:
        return "The change no longer removes the code that it quoted."
    return "The code that it quoted is gone."


def entries(turn: Turn) -> Iterator[tuple[str, str]]:
    """Yields a line of Markdown and the explanation for each finding or check of a turn."""
    for claim in turn.review.claims or ():
        where = place(claim, markdown=True)
        yield joined([claim.severity, where, claim.title], " · "), claim.explanation
    for check in turn.review.checks or ():
        yield check_line(check, check.id, markdown=True), check.explanation


def tallies(turn: Turn) -> Iterator[str]:
    if turn.review.claims is not None:
        yield f"Raised: {len(turn.review.claims) or 'nothing'}"
    if turn.review.tests is not None:
        yield f"Wrote a test for: {', '.join(turn.review.tests) or 'nothing'}"
    if turn.review.checks is not None:
        counts = Counter(
            check.verdict if check.counts or check.verdict == "unsure" else "not counted"
            for check in turn.review.checks
        )
        yield f"Checks: {', '.join(f'{n} {verdict}' for verdict, n in counts.items()) or 'none'}"


def unfinished_reply(turn: Speaking) -> str:
    """Returns the end of what a seat is writing, with titles and verdicts in place of JSON."""
    opening = _LIST.search(turn.text)
    is_in_a_test = turn.stage == "prove" and turn.text.count("\\n") > turn.text.count("\n")
    is_json = opening or is_in_a_test or _KEY.search(turn.text)
    if turn.stage not in ("find", "check", "prove", "repair") or not is_json:
        return turn.text
    gist = "".join(
        f": {value}" if key == "verdict" else f"\n- {value}"
        for key, value in _GIST.findall(turn.text)
    )
    prose = turn.text[: opening.start()] if opening else ""
    return (prose.rstrip() + gist.replace('\\"', '"')).strip().removeprefix(": ")


def remarks(turn: Turn) -> Iterator[str]:
    """Yields what a reply says before and after its JSON."""
    text = without_reasoning(turn.text)
    if not (opening := _LIST.search(text)):
        yield "" if "{" in text or "[]" in text else text
        return
    yield text[: opening.start()]
    with suppress(ValueError, RecursionError):
        _, end = json.JSONDecoder().raw_decode(text, opening.start(1))
        after = text[end:].lstrip().removeprefix("```")
        yield "" if _LIST.search(after) else after
