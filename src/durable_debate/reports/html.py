"""A record in HTML. The self-contained export and the served page are made of the same parts."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from durable_debate.engine.prose import expand_labels
from durable_debate.models.errors import BadInputError
from durable_debate.models.events import StageStarted, TurnFinished, replay
from durable_debate.models.protocol import Protocol
from durable_debate.models.record import DebateRecord, Standings
from durable_debate.models.text import shorten
from durable_debate.models.turn import Turn
from durable_debate.protocols import catalog
from durable_debate.reports import outline, words
from durable_debate.reports.blocks import Block, Heading
from durable_debate.reports.html_places import with_links
from durable_debate.reports.kind import report_for
from durable_debate.reports.runs import seat_runs
from durable_debate.reports.summary import protocol_name


@dataclass(frozen=True)
class Section:
    title: str
    level: int
    key: str
    """That of its heading, or else its title."""
    blocks: list[Block] = field(default_factory=list)


@dataclass(frozen=True)
class StageView:
    title: str
    turns: list[Turn] = field(default_factory=list)


@dataclass(frozen=True)
class Backing:
    """Who backed what in each round, as a chart with a lane for each seat."""

    answers: list[str]
    """In the order in which they were first backed, so that each keeps its colour."""
    lanes: dict[str, list[tuple[str | None, int]]]
    """What a seat backed, if anything, and for how many rounds on end."""

    @classmethod
    def of(cls, rounds: Sequence[Standings], seats: Sequence[str]) -> "Backing":
        """Builds the chart. `seats` gives the lanes their order."""
        stances: list[dict[str, str | None]] = [
            dict.fromkeys(held.silent) | {s: a for a, group in held.backers.items() for s in group}
            for held in rounds
        ]
        voters = dict.fromkeys(seat for held in stances for seat in held)
        return cls(
            answers=list(dict.fromkeys(answer for held in rounds for answer in held.backers)),
            lanes={
                seat: [(a, len([*run])) for a, run in groupby(held.get(seat) for held in stances)]
                for seat in dict.fromkeys([*seats, *voters])
                if seat in voters
            },
        )


def sections(blocks: Iterable[Block]) -> list[Section]:
    found: list[Section] = []
    for block in blocks:
        if isinstance(block, Heading):
            found.append(Section(block.text, block.level, block.key or block.text))
        else:
            found[-1].blocks.append(block)
    return found


def report(record: DebateRecord) -> dict[str, Section]:
    """Returns the report's top-level sections that have any text, by key."""
    blocks = outline.brief(record, clock=utc_time)
    found = sections([*blocks, *outline.attached(record.config.files)])
    return {section.key: section for section in found if section.level == 2 and section.blocks}


def stages(record: DebateRecord) -> list[StageView]:
    found: list[StageView] = []
    for event in replay(record):
        if isinstance(event, StageStarted):
            found.append(StageView(event.title))
        elif isinstance(event, TurnFinished):
            found = found or [StageView("beforehand")]
            found[-1].turns.append(event.turn)
    return found


def utc_time(iso: str) -> str:
    return f"{datetime.fromisoformat(iso).astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def _with_times(text: str) -> Markup:
    """Marks what `utc_time` wrote, which the page's script puts into the reader's time zone."""
    tag = r'<time datetime="\1T\2Z">\g<0></time>'
    return Markup(re.sub(r"(\d{4}-\d\d-\d\d) (\d\d:\d\d) UTC", tag, str(escape(text))))


def with_code(message: str) -> Markup:
    """Shows as code what one of our messages has in backticks. Takes plain text, or `Markup`."""
    return Markup(re.sub(r"(?<!`)`([^`<\n]+)`(?!`)", r"<code>\1</code>", str(escape(message))))


def protocol_of(record: DebateRecord) -> Protocol | None:
    with suppress(BadInputError):  # A later version may have written the record.
        return catalog.resolve(record.config.protocol)
    return None


_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "link", "autolink", "reference"])
)


def _markdown(text: str) -> Markup:
    """Renders Markdown, or plain text where it would drop deep nesting or a row's spare cells."""
    tokens = _MARKDOWN.parse(text)
    # `info` is the number of a list's item, or starts with the language of a block of code.
    kept = "".join(token.content + token.info.strip().partition(" ")[0] for token in tokens)
    if sum(map(str.isalnum, kept)) < sum(map(str.isalnum, text)):
        return Markup('<p class="plain">{}</p>').format(text)
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


TEMPLATES = Environment(
    loader=PackageLoader("durable_debate.reports"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_FILTERS: dict[str, Any] = {
    "markdown": lambda text, sources="": with_links(text, sources, _markdown),
    "with_links": with_links,
    "with_times": _with_times,
    "with_code": with_code,
    "kind": lambda block: type(block).__name__,
    **{
        f.__name__: f
        for f in (report, report_for, stages, shorten, expand_labels, utc_time, protocol_of)
    },
}
TEMPLATES.filters.update(_FILTERS)
TEMPLATES.globals.update(
    words=words,
    outline=outline,
    protocol_name=protocol_name,
    backing_of=Backing.of,
    seat_runs=seat_runs,
)


def as_html(record: DebateRecord) -> str:
    """Returns one file, with no script, that loads nothing."""
    html = TEMPLATES.get_template("export.html.jinja").render(record=record)
    return words.escape_controls(html) + "\n"
