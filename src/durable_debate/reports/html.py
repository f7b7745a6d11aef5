"""A report as one self-contained page."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from durable_debate.reports.outline import Block
from durable_debate.reports.words import inert

_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False, "breaks": True})
    .enable("table")
    .disable(["image", "link", "autolink", "reference"])
)
_TEMPLATES = Environment(
    loader=PackageLoader("durable_debate.reports", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["markdown"] = lambda text: Markup(_MARKDOWN.render(text))


def as_html(blocks: Sequence[Block]) -> str:
    """The first block is the title."""
    named = [(type(block).__name__, block) for block in blocks]
    return inert(_TEMPLATES.get_template("page.html.jinja").render(blocks=named)) + "\n"
