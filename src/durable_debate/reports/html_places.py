"""Shows the links that a text carries to the places of its quotes."""

import re
import secrets
from collections.abc import Callable
from urllib.parse import urlencode

from markupsafe import Markup, escape

from durable_debate.models.evidence import Citation
from durable_debate.models.linked_text import Link, links_of
from durable_debate.models.review import Excerpt
from durable_debate.tools.run_log import names_a_run


def with_links(text: str, sources: str, render: Callable[[str], Markup] = escape) -> Markup:
    """Renders a text. `sources` is the address of the page that shows a file; an export has none.

    A word that no text can hold stands for each link while the rest is rendered.
    """
    if not (links := links_of(text)):
        return render(text)
    word, parts, position = secrets.token_hex(16), [], 0
    for number, link in enumerate(links):
        parts += [text[position : link.start], f"{word}n{number}n"]
        position = link.end
    html = render("".join([*parts, text[position:]]))

    def put_back(found: re.Match[str]) -> str:
        return _html(links[int(found[1])], sources) if found[1] else found[0]

    return Markup(re.sub(rf"<[^>]*>|{word}n(\d+)n", put_back, html))  # Never within a tag.


def _html(link: Link, sources: str) -> Markup:
    quote, name = link.quote, escape(link.label)
    is_output = names_a_run(quote.path)
    is_removed = isinstance(quote, Excerpt) and quote.removed
    if sources and quote.verified and not (is_output or is_removed):
        query = {"path": quote.path, "line": quote.start_line, "to": quote.end_line}
        name = Markup('<a href="{}?{}#quoted">{}</a>').format(sources, urlencode(query), name)
    if not isinstance(quote, Citation):
        return name
    if quote.verified:
        title = f"The quote is in {'the output of this command' if is_output else 'this file'}"
        return Markup('<span class="cited" title="{}">{}</span>').format(title, name)
    return Markup('<span class="cited lost">{}</span>').format(name)
