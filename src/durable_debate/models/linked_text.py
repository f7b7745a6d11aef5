"""A text that knows which of its words name a place in a source."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from durable_debate.models.evidence import Citation
from durable_debate.models.review import Excerpt


class Link(NamedTuple):
    """The words of a text that name where a quote is."""

    start: int
    end: int
    quote: Citation | Excerpt
    label: str
    """The same words without any Markdown."""


class LinkedText(str):
    """A string with links, which a format may show. Whatever changes the string drops them."""

    links: tuple[Link, ...] = ()

    @classmethod
    def to(cls, quote: Citation | Excerpt, text: str, label: str) -> Self:
        """Returns a text that is one link."""
        linked = cls(text)
        linked.links = (Link(0, len(text), quote, label),)
        return linked


def links_of(text: str) -> tuple[Link, ...]:
    return text.links if isinstance(text, LinkedText) else ()


def joined(parts: Iterable[str], separator: str = "") -> LinkedText:
    """Like `separator.join(parts)`, but keeps their links."""
    texts, links, offset = list(parts), list[Link](), 0
    for part in texts:
        links += [k._replace(start=k.start + offset, end=k.end + offset) for k in links_of(part)]
        offset += len(part) + len(separator)
    whole = LinkedText(separator.join(texts))
    whole.links = tuple(links)
    return whole
