"""A report for a terminal, or as plain text."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.segment import Segment, Segments
from rich.table import Table as RichTable
from rich.text import Text

from durable_debate.reports.blocks import Block, Diff, Heading, Items, Line, Speech, Table, Verbatim
from durable_debate.reports.words import escape_controls


def say(console: Console, text: str, style: str = "", *, lead: str = "", hang: str = "") -> None:
    """Prints text as text. A pipe or a file gets it as written, with its tabs and long lines."""
    hang, written = hang or lead, escape_controls(text).removesuffix("\n").split("\n")
    if not console.is_terminal:
        margins = [lead, *[hang] * (len(written) - 1)]
        rows = (m + line if line else m.rstrip() for m, line in zip(margins, written, strict=True))
        console.print(Segments([Segment("\n".join(rows) + "\n")]), soft_wrap=True)
        return
    width = max(console.width - len(hang), 20)
    # A link that is broken over lines cannot be clicked.
    lines = [
        part
        for line in (Text(each.expandtabs(4), style) for each in written)
        for part in line.wrap(console, width, overflow="ignore" if _is_link(line) else "fold")
    ]
    _print_lines(console, lines, lead, hang)


def say_reply(console: Console, text: str, *, lead: str = "") -> None:
    """Prints a model's text: in a terminal as Markdown, and elsewhere as it was written."""
    if console.is_terminal:
        from durable_debate.reports.terminal_markdown import rendered

        if lines := rendered(text, max(console.width - len(lead), 20)):
            _print_lines(console, lines, lead, lead)
            return
    say(console, text, lead=lead)


def _print_lines(console: Console, lines: list[Text], lead: str, hang: str) -> None:
    for number, line in enumerate(lines):
        line.rstrip()
        margin = hang if number else lead
        console.print(
            Text.assemble((margin if line else margin.rstrip(), "dim"), line), soft_wrap=True
        )


def _is_link(line: Text) -> bool:
    return line.plain.rpartition(" ")[2].startswith("http") and line.plain.count(" ") <= 2


def table(header: list[str], rows: Iterable[list[str]]) -> RichTable:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for title in header:
        grid.add_column(Text(escape_controls(title)), overflow="fold")
    for row in rows:
        grid.add_row(*(Text(escape_controls(cell)) for cell in row))
    return grid


def print_blocks(console: Console, blocks: Iterable[Block]) -> None:
    for number, block in enumerate(blocks):
        match block:
            case Heading(text, level):
                if number:
                    console.print()
                say(console, text.upper() if level == 2 else text, _HEADING_STYLES[level])
            case Line(text, strong):
                say(console, text, "bold" if strong else "")
            case Speech(text, as_typed):
                (say if as_typed else say_reply)(console, text, lead="  ")
            case Diff(text):
                for line in text.split("\n"):
                    say(console, line, _DIFF_STYLES.get(line[:1], ""), lead="  | ")
            case Verbatim(text):
                say(console, text, lead="  | ")
            case Items(items):
                for item in items:
                    say(console, item, lead="- ", hang="  ")
            case Table(header, rows):
                console.print(table(header, rows))


_HEADING_STYLES = {1: "bold underline", 2: "bold cyan", 3: "cyan"}
_DIFF_STYLES = {"+": "green", "-": "red"}


def as_text(blocks: Iterable[Block]) -> str:
    console = Console(force_terminal=False, color_system=None, width=100)
    with console.capture() as capture:
        print_blocks(console, blocks)
    return capture.get()
