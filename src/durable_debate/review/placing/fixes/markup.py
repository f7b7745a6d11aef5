"""Takes off what a model puts around the lines of a fix: fences, margins and a diff's signs."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from durable_debate.files.lines import LINE_NUMBER
from durable_debate.models.review import ReplacedLines
from durable_debate.review.placing.fixes.code_shape import stripped

_FENCE = re.compile(r"\s*(?:`{3,}+|~{3,}+)([\w+#.-]*)\s*")
_CODE_SPAN = re.compile(r"\s*`([^`]+)`\s*")
_QUOTE_MARK = re.compile(r">(?: |$)")
_HEADER = re.compile(r"@@(?: .*)?$|diff --git |index \w+\.\.|(?:---|\+\+\+) \S*[./]|\\ No newline")


class Edit(NamedTuple):
    """A fix and the text that it replaces, both as the model wrote them."""

    old: list[str]
    new: list[str]
    is_exact: bool = False
    """It came as a diff that matches the file, so its white space is as the model meant it."""


def without_markup(fix: str, quote: list[str], site: ReplacedLines) -> Edit | None:
    """Returns the lines that a fix means. A mark that the source has too is no markup."""
    lines = _without_blank_ends(fix.replace("\r\n", "\n").split("\n"))
    if not any(map(_FENCE.fullmatch, site.lines)):
        if len(lines) > 1 and _FENCE.fullmatch(lines[0]) and _FENCE.fullmatch(lines[-1]):
            lines = _without_blank_ends(lines[1:-1])
        if any("```" in line for line in lines):
            return None
    if len(lines) == 1 and (span := _CODE_SPAN.fullmatch(lines[0])) and "`" not in quote[0]:
        lines = [span[1]]
    for margin in (_QUOTE_MARK, LINE_NUMBER):
        if all(map(margin.match, lines)) and not any(map(margin.match, site.lines)):
            lines = [margin.sub("", line, count=1) for line in lines]
    if not any(map(str.strip, lines)):
        return None
    rows = [line or " " for line in lines if not _HEADER.match(line)]
    signs = {row[0] for row in rows}
    if signs <= set("+- ") and signs & set("+-") and (edit := _from_a_diff(rows, site)):
        return edit
    own = {line.lstrip()[:1] for line in site.lines}
    own |= {"-"} & {line.lstrip()[:1] for line in (*site.before, *site.after)}  # In a list.
    if len(rows) < len(lines) or signs >= set("+-") or (signs - own) & set("+-"):
        return _from_added_lines(rows, quote, site) if "+" not in own else None
    return Edit(quote, lines)


def _from_a_diff(rows: list[str], site: ReplacedLines) -> Edit | None:
    """Applies a diff that changes only the quoted lines."""
    old, new = ([row[1:] for row in rows if row[0] != sign] for sign in "+-")
    around = [*site.before, *site.lines, *site.after]
    results = []
    for at in range(len(around) if old else 0):
        if around[at : at + len(old)] == old:
            result = [*around[:at], *new, *around[at + len(old) :]]
            start, end = len(site.before), len(result) - len(site.after)
            if start <= end and (result[:start], result[end:]) == (site.before, site.after):
                results.append(result[start:end])
    if len(results) == 1:
        return Edit(site.lines, results[0], is_exact=True)
    return Edit(old, new) if stripped(old) == stripped(site.lines) else None


def _from_added_lines(rows: list[str], quote: list[str], site: ReplacedLines) -> Edit | None:
    """Reads lines that all have a `+`. Unless one is like the quote, they may be an insertion."""
    if not all(row[0] == "+" or not row.strip() for row in rows):
        return None
    new = [row[1:] for row in rows]

    def has_a_successor(line: str) -> bool:
        return any(SequenceMatcher(None, line, each).ratio() > 0.6 for each in stripped(new))

    is_a_replacement = all(map(has_a_successor, filter(None, stripped(site.lines))))
    return Edit(quote, new) if is_a_replacement else None


def _without_blank_ends(lines: list[str]) -> list[str]:
    filled = [at for at, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []
