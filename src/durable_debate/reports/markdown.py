"""A report in Markdown, in which no one's text can become HTML, a link or an image."""

from collections.abc import Iterable

from durable_debate.reports.blocks import Block, Diff, Heading, Items, Line, Speech, Table, Verbatim
from durable_debate.reports.markdown_text import block_quote, fenced, inline, typed_quote


def as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_block, blocks)) + "\n"


def _block(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {inline(text)}"
        case Line(text, strong):
            return f"**{inline(text)}**" if strong else inline(text)
        case Speech(text, as_typed):
            return typed_quote(text) if as_typed else block_quote(text)
        case Diff(text):
            return fenced(text, "diff")
        case Verbatim(text):
            return fenced(text)
        case Items(items):
            return "\n".join(f"- {inline(item)}" for item in items)
        case Table(header, rows):
            lines = [header, ["---"] * len(header), *rows]
            cells = [[inline(cell, in_a_table=True) for cell in line] for line in lines]
            return "\n".join(f"| {' | '.join(line)} |" for line in cells)
