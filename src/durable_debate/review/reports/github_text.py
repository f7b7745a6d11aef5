"""Blocks in GitHub's Markdown, where no one's text makes a mention, link, image or suggestion.

GitHub finds mentions and references after it has undone escapes, but never within code. So a
word that could be one is set as code.
"""

import re
from collections.abc import Iterator

from durable_debate.engine.spans import spans_in
from durable_debate.masking.marks import MARK
from durable_debate.models.text import backticks, code_span
from durable_debate.reports.blocks import Block, Heading, Items, Line, Speech, Verbatim
from durable_debate.reports.words import escape_controls

_MOST_CHARS = 6_000
_SPAN_OR_WORD = re.compile(r"(`{1,8})(?!`)(.{1,500}?)(?<!`)\1(?!`)|[^\s`]+|`+")
_COMMIT = r"(?<![a-z\d])(?=\d*[a-f])(?=[a-f]*\d)[a-f\d]{7,40}(?![a-z\d])"
"""GitHub links only a commit that exists, which a plain word or number almost never names."""
_ACTIVE = re.compile(rf"[@`$]|://|www\.|#\d|gh-\d|{_COMMIT}|:\w+:", re.I)


def as_github_markdown(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * (level + 1)} {_inline(text)}"
        case Line(text, strong):
            return f"**{_inline(text)}**" if strong else _inline(text)
        case Speech(text):
            lines = "\n\n".join(_paragraphs(_bounded(text))).split("\n")
            return "\n".join(f"> {line}" if line else ">" for line in lines)
        case Verbatim(text):
            return _fenced(_bounded(text))
        case Items(items):
            return "\n".join(f"- {_inline(item)}" for item in items)
    raise TypeError(f"a review has no {type(block).__name__}")


def as_suggestion(fix: str) -> str | None:
    """Returns a fix that one click commits, or None if it cannot be shown exactly as it is."""
    if _bounded(fix) != fix or MARK.search(fix):
        return None
    fence, lines = backticks(fix, 3), f"{fix}\n" if fix else ""
    return f"{fence}suggestion\n{lines}{fence}"


def _bounded(text: str) -> str:
    text = escape_controls(text)
    return text if len(text) <= _MOST_CHARS else f"{text[:_MOST_CHARS]}…"


def _paragraphs(text: str) -> Iterator[str]:
    """Yields prose, and blocks of code without the language that could make them a suggestion."""
    position = 0
    for block in spans_in(text, ["code_block"]):
        yield from _prose(text[position : block.start])
        yield _fenced(block.code)
        position = block.end
    yield from _prose(text[position:])


def _prose(text: str) -> list[str]:
    return ["\n".join(map(_inline, text.strip().split("\n")))] if text.strip() else []


def _fenced(code: str) -> str:
    fence = backticks(code, 3)
    return f"{fence}\n{code}\n{fence}"


def _inline(text: str) -> str:
    line = _SPAN_OR_WORD.sub(_inert, re.sub(r"\s", " ", _bounded(text)).strip())
    # Two spans of code that touch would read as one longer run of backticks.
    return re.sub(r"^(?=[-+=])", r"\\", line.replace("\0\0", " ").replace("\0", ""))


def _inert(match: re.Match[str]) -> str:
    if not (match[2] or _ACTIVE.search(match[0])):
        return re.sub(r"[\\*\[\]<>&#|~_]", r"\\\g<0>", match[0])
    before, code, after = ("", match[2], "") if match[2] else _without_punctuation(match[0])
    return f"{before}\0{code_span(code)}\0{after}"


def _without_punctuation(word: str) -> tuple[str, str, str]:
    """Splits a word from the sentence's punctuation around it. A call keeps its brackets."""
    code = word.lstrip("(\"'“‘")
    before, end = word[: len(word) - len(code)], len(code)
    while end > 1 and code[end - 1] in ".,;:!?\"'”’)" and not _closes_its_own_bracket(code[:end]):
        end -= 1
    return before, code[:end], code[end:]


def _closes_its_own_bracket(code: str) -> bool:
    return code.endswith(")") and code.count("(") >= code.count(")")
