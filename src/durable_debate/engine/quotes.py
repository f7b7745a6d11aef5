"""Finds the `<quote path="...">` tags in a reply."""

import re
from typing import NamedTuple

_TAG = re.compile(r"</quote\s{0,9}>|<quote(\s[^<>]{0,1500})?>", re.IGNORECASE)
_ATTRIBUTE = re.compile(
    r"""\b(path|file|lines?)\s*=\s*(?:\\?"([^"]*?)\\?"|'([^']*)'|“([^”]*)”|([^\s"']+))""",
    re.IGNORECASE,
)


class Quote(NamedTuple):
    """A quote as a model wrote it."""

    path: str
    text: str
    line: int | None
    """Where the model says that it is."""
    start: int
    """Where its tags start and end in the reply."""
    end: int


def find_quotes(reply: str) -> list[Quote]:
    """Returns the quotes in a reply, in order.

    A tag that is never closed is not one, nor is one in code that names no file.
    """
    quotes, opening, fences, position = [], None, 0, 0
    for tag in _TAG.finditer(reply):
        fences, position = fences + reply.count("```", position, tag.start()), tag.start()
        if not tag[0].startswith("</"):
            is_in_code = fences % 2 or reply.endswith("`", 0, position)
            opening = None if is_in_code and not _ATTRIBUTE.search(tag[1] or "") else tag
        elif opening:
            given = {
                name.lower(): "".join(values)
                for name, *values in _ATTRIBUTE.findall(opening[1] or "")
            }
            line = re.search(r"\d{1,9}", given.get("line") or given.get("lines") or "")
            path = (given.get("path") or given.get("file") or "").strip()
            text = reply[opening.end() : tag.start()]
            quotes.append(
                Quote(path, text, int(line[0]) if line else None, opening.start(), tag.end())
            )
            opening = None
    return quotes
