"""Puts anyone's text into Markdown. It cannot become HTML, a link or an image; code is kept."""

import re
from itertools import groupby

from markdown_it import MarkdownIt

from durable_debate.engine.spans import spans_in
from durable_debate.models.text import backticks
from durable_debate.reports.words import escape_controls

_CODE_SPAN = re.compile(r"(?<![`\\])(`{1,8})(?!`).{1,2000}?(?<!`)\1(?!`)", re.S)
_MARKS = r"[\\*|]|~(?=~)|&(?=#?\w+;)|_(?![^\W_])|(?<![^\W_])_"
"""What could be taken for emphasis, an entity or a cell's end. The `_` in `user_id` cannot."""
_PARSER = MarkdownIt("commonmark").enable("table")
_ACTIVE = {"html_block", "html_inline", "link_open", "image"}


def fenced(text: str, language: str = "") -> str:
    fence = backticks(text, 3)
    return f"{fence}{language}\n{escape_controls(text)}\n{fence}"


def block_quote(text: str) -> str:
    """Returns a text as a quote. Its headings become bold, so that they stay out of the outline."""
    lines = _lines(_with_tabbed_code_fenced(escape_controls(text)))
    tokens = _PARSER.parse(_quoted(lines), {})
    blocks = [(token.type, range(*token.map)) for token in tokens if token.map]
    code = {line for kind, span in blocks if kind in ("fence", "code_block") for line in span}
    paragraphs = {line: span[0] for kind, span in blocks if kind == "inline" for line in span}
    kept = []
    for first, group in groupby(range(len(lines)), lambda line: paragraphs.get(line, line)):
        piece = "\n".join(lines[line] for line in group)  # Inline code may span its lines.
        kept += (piece if first in code else _prose(piece)).split("\n")
    quote = _quoted(kept)
    return quote if _is_inert(quote) else _quoted(_lines(fenced(text)))


def typed_quote(text: str) -> str:
    """Returns a person's text as a quote: as code, unless Markdown would show it as typed."""
    text = escape_controls(text).strip("\n")
    tokens = _PARSER.parse(text, {})
    prose = [each.content for token in tokens for each in token.children or ()]
    is_plain = "\n\n".join(prose) == text and not re.search(r"~~|\$.*\$|  ", text)
    return _quoted(_lines(text if is_plain else fenced(text)))


def inline(text: str, *, in_a_table: bool = False) -> str:
    """Returns a text as one line, in which only code is still markup."""
    line = escape_controls(" ".join(text.split()))
    kept = _outside_code(line, _MARKS)
    if in_a_table:  # There, a bar ends the cell even within code.
        kept = re.sub(r"(?<!\\)\|", r"\\|", kept)
    if not _is_inert(kept) or (in_a_table and "\\|" in line):
        kept = _escaped(line, f"`|{_MARKS}")
    return re.sub(r"^(?=[#>]|~~~|```[^`]*$)", r"\\", kept)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _with_tabbed_code_fenced(text: str) -> str:
    """Fences the blocks that a tab indents. After a quote's mark, a tab is too narrow for that."""
    parts, position = [], 0
    for block in spans_in(text, ["code_block"]):
        written = text[block.start : block.end]
        if written.startswith(("    ", "\t")) and re.search(r"(?m)^ {0,3}\t", written):
            parts += [text[position : block.start], fenced(block.code)]
            position = block.end
    return "".join([*parts, text[position:]])


def _prose(text: str) -> str:
    return re.sub(r"^ {0,3}#{1,6} +\**(.*[^*])\**$", r"**\1**", _outside_code(text))


def _outside_code(line: str, also: str | None = None) -> str:
    parts, position = [], 0
    for span in _CODE_SPAN.finditer(line):
        parts += [_escaped(line[position : span.start()], also), span[0]]
        position = span.end()
    return "".join([*parts, _escaped(line[position:], also)])


def _escaped(text: str, also: str | None) -> str:
    text = re.sub(also, r"\\\g<0>", text) if also else text
    return re.sub(r"\](?=[(:])", r"]\\", re.sub(r"<(?=[A-Za-z/!?])", "&lt;", text))


def _quoted(lines: list[str]) -> str:
    return "\n".join(f"> {line}" if line else ">" for line in lines)


def _is_inert(markdown: str) -> bool:
    """Whether a parser agrees that nothing active is left, however the backticks pair up."""
    if "<" not in markdown and "]" not in markdown:
        return True
    found: dict[str, object] = {}
    tokens = _PARSER.parse(markdown, found)
    kinds = {each.type for token in tokens for each in (token, *(token.children or ()))}
    return not (kinds & _ACTIVE or found.get("references"))
