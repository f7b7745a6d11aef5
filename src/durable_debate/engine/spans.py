"""Splits a reply into its prose and the spans that are not prose: code, quotes and JSON.

Every rule about labels, reasoning tags and answer lines searches `masked` text, and so has no idea
of its own of where code begins.
"""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, NamedTuple

from durable_debate.engine.quotes import find_quotes

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

Kind = Literal["code_block", "inline_code", "quote", "block_quote", "json"]
"""A `quote` is a `<quote>` tag, and a `block_quote` is a line that starts with `>`."""

MASK = "\ufffc"
"""Stands for each character of a span. It is no letter, digit, space or Markdown mark."""

_MAY_HAVE_BLOCKS = re.compile(r"```|~~~|    |\t")
_BEFORE_A_FENCE = re.compile(r"(?<=[^\s*+.)-]) (?=```[a-z]{1,20}$)", re.MULTILINE)
"""Models also open a block at the end of a sentence, which Markdown does not allow."""
_OPENING = re.compile(
    r'(?P<block_quote>^[ \t]*+>.*)|(?P<ticks>`+)|(?P<json>[{,]\s*+"[^"\n]{0,200}+"\s*+:)'
    rf"|{MASK}",
    re.MULTILINE,
)
_JSON_TOKEN = re.compile(
    r'\s*+(?:"(?:[^"\\]|\\[\s\S])*+"(?=\s*+[,:}\]])|"(?:[^"\\\n]|\\.)*+"?'
    r"|(?P<opens>[{\[])|(?P<closes>[}\]])|[,:]|-?\d[\d.eE+-]*+|(?:true|false|null)\b)"
)
"""A string may hold raw line breaks if JSON goes on after it. Else it ends with its line."""
_CAPITAL_LABEL = re.compile(r"\W{0,4}[A-Z]{4,}\W{0,2}:")


class Span(NamedTuple):
    """A part of a reply that is not prose."""

    kind: Kind
    start: int
    end: int
    code: str = ""
    """Of code: the text without its fence, indent or backticks."""
    language: str = ""
    """What follows the opening fence of a block that is also closed."""


@lru_cache(16)
def spans_of(text: str) -> tuple[Span, ...]:
    """Returns the spans of a text, in order. None overlaps another, and the rest is prose."""
    quotes = [Span("quote", quote.start, quote.end) for quote in find_quotes(text)]
    # Quotes are hidden from the parser, because a quoted file may open a fence that never closes.
    source = masked(text.replace(MASK, " "), quotes).replace("\r\n", " \n").replace("\r", " ")
    source = _BEFORE_A_FENCE.sub("\n", source)
    blocks = [*_code_blocks(text, source)]
    known = {span.start: span for span in (*quotes, *blocks)}
    source = masked(source, blocks)
    closing_ticks = _closing_ticks(source)
    spans, position = [], 0
    while opening := _OPENING.search(source, position):
        start, position = opening.span()
        if opening["block_quote"]:
            spans.append(Span("block_quote", start, position))
        elif opening["json"]:
            position = _end_of_json(text, start)
            spans.append(Span("json", start, position))
        elif opening["ticks"] and start in closing_ticks:
            code = text[position : closing_ticks[start]]
            position = closing_ticks[start] + len(opening["ticks"])
            spans.append(Span("inline_code", start, position, code))
        elif start in known:
            position = known[start].end
            spans.append(known[start])
    return tuple(spans)


def masked(text: str, spans: Iterable[Span] | None = None) -> str:
    """Returns a text of the same length with its spans, or the given ones, hidden.

    Their line breaks are hidden too, so a block of code is one line.
    """
    parts, position = [], 0
    for span in spans_of(text) if spans is None else spans:
        parts += [text[position : span.start], MASK * (span.end - span.start)]
        position = span.end
    return "".join([*parts, text[position:]])


def spans_in(text: str, kinds: Collection[Kind]) -> list[Span]:
    return [span for span in spans_of(text) if span.kind in kinds]


def lines_of(text: str) -> list[tuple[str, str]]:
    """Returns each line as written, and as a rule about lines may see it.

    A span is within one line, however many it has. Inline code shows, as an answer may be in it.
    """
    hidden = (span for span in spans_of(text) if span.kind != "inline_code")
    lines = masked(text, hidden).split("\n")
    starts = accumulate((len(line) + 1 for line in lines), initial=0)
    return [(text[at : at + len(line)], line) for at, line in zip(starts, lines, strict=False)]


def sub_in_prose(
    pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str], text: str
) -> str:
    """Like `pattern.sub`, but leaves every span as written. A match is of the masked text."""
    parts, position = [], 0
    for match in pattern.finditer(masked(text)):
        parts += [text[position : match.start()], replace(match)]
        position = match.end()
    return "".join([*parts, text[position:]])


@cache
def block_parser() -> "MarkdownIt":
    """Returns the parser of Markdown's blocks. It is slow to load, and a start needs none.

    Only blocks are parsed, since inline tokens have no positions. The rule for block quotes is off:
    its time can grow with the square of the text, and it takes in the unmarked lines that follow.
    """
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero").enable(["code", "fence", "list", "heading", "hr"]).disable("inline")
    parser.parse("Its rules are compiled on first use, which is not safe between threads.")
    return parser


def _code_blocks(text: str, source: str) -> Iterator[Span]:
    if not _MAY_HAVE_BLOCKS.search(source):
        return
    lines = source.split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=0))
    for token in block_parser().parse(source):
        if token.type not in ("fence", "code_block") or not token.map:
            continue
        first, after = token.map
        top, bottom, indent, language = first, after, r"^(?: {4}| {0,3}\t)", ""
        if token.type == "fence":
            top, indent = first + 1, rf"^ {{0,{lines[first].index(token.markup)}}}"
            if token.content.count("\n") < after - top and token.markup in lines[after - 1]:
                bottom, language = after - 1, token.info.strip().lower()
            else:  # A model forgot to close the fence. Its closing lines are still its own.
                while after > top and _may_close_a_reply(lines[after - 1]):
                    bottom = after = after - 1
        code = text[starts[top] : max(starts[bottom] - 1, 0)]
        code = re.sub(indent, "", code, flags=re.MULTILINE)
        yield Span("code_block", starts[first], starts[after] - 1, code, language)


def _may_close_a_reply(line: str) -> bool:
    return not line.strip() or bool(_CAPITAL_LABEL.match(line))


def _closing_ticks(source: str) -> dict[int, int]:
    """Returns, for the start of a run of backticks, that of the next equal run in its line.

    Markdown would look through the whole paragraph, where a stray backtick could hide an answer.
    """
    closing, last = {}, dict[str, int]()
    for run in re.finditer(r"`+|\n", source):
        if run[0] == "\n":
            last = {}
            continue
        if run[0] in last:
            closing[last[run[0]]] = run.start()
        last[run[0]] = run.start()
    return closing


def _end_of_json(text: str, position: int) -> int:
    """Returns where an object ends, or stops being JSON. It may start after a fault in one."""
    depth = 0
    while token := _JSON_TOKEN.match(text, position):
        position = token.end()
        depth += bool(token["opens"]) - bool(token["closes"])
        if token["closes"] and depth <= 0:
            break
    return position
