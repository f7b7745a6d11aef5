"""Checks quotes against the files that they name."""

import html
import re
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache

from durable_debate.citations.matching import Match, SearchableText
from durable_debate.citations.readings import Reading, readings
from durable_debate.engine.quotes import find_quotes
from durable_debate.models.evidence import Citation
from durable_debate.models.text import storable, trimmed
from durable_debate.review.change.diff_names import unquoted

_LINE_SUFFIX = re.compile(r"(?::|#L)(\d{1,9})(?:-L?\d{1,9})?$")
_PREFIX = re.compile("^[abciow12]/")
"""Those that git puts before a path in a diff."""


class QuoteChecker:
    """Checks quotes against a `Snapshot`, attachments, or both. Call it in a thread."""

    def __init__(self, *sources: Mapping[str, str]) -> None:
        self._sources = sources
        self._searchable = lru_cache(4)(lambda index, name: SearchableText(sources[index][name]))

    def check_reply(self, reply: str) -> list[Citation]:
        """Returns one citation for each quote in a reply, in order."""
        return [self.check(quote.path, quote.text, quote.line) for quote in find_quotes(reply)]

    def check(self, path: str, quote: str, line: int | None = None) -> Citation:
        """Returns where a quote is in a file, if it is. `line` only tells equal quotes apart."""
        line = line or line_in(path)

        def rank(found: tuple[str, Reading, Match]) -> tuple[int, bool]:
            _, reading, match = found
            meant = line or reading.line
            return distance(meant, match.start_line, match.end_line), not match.is_whole_lines

        if not (found := min(self.matches(path, quote), key=rank, default=None)):
            name = name_meant(path, *self._sources) or storable(path)
            return Citation(path=name, quote=trimmed(storable(quote)))
        name, reading, match = found
        return Citation(path=name, quote=reading.text, verified=True, **match._asdict())

    def matches(self, path: str, quote: str) -> Iterator[tuple[str, Reading, Match]]:
        """Tries each interpretation of a quote, and yields the places of the first one found."""
        if not (name := name_meant(path, *self._sources)):
            return
        for index in (index for index, source in enumerate(self._sources) if name in source):
            searchable = self._searchable(index, name)
            for reading in readings(storable(quote), name):
                found = list(searchable.find(reading.sought, starts_a_line=reading.starts_a_line))
                if found:
                    yield from ((name, reading, match) for match in found)
                    return


def distance(line: int | None, first: int, last: int) -> int:
    """Returns how far some lines are from the one that a model named. 0 if it named none."""
    return max(first - line, line - last, 0) if line else 0


def line_in(path: str) -> int | None:
    """Returns the line of a path such as `a.py:12`."""
    return int(suffix[1]) if (suffix := _LINE_SUFFIX.search(path)) else None


def name_meant(path: str, *sources: Collection[str]) -> str | None:
    """Returns the file that a model means by a path. An empty path means the only file, if any."""
    if not path and sum(map(len, sources)) == 1:
        return next(name for source in sources for name in source)
    for name in spellings(path):
        if any(name in source for source in sources):
            return name
    # A folder may be missing from its start, or be added to it, as `DEBATE_REPO` is.
    bare, names = spellings(path)[1], {name for source in sources for name in source}
    if bare.startswith("/") and (inside := [name for name in names if bare.endswith(f"/{name}")]):
        return max(inside, key=len)
    longer = [name for name in names if name.endswith(f"/{bare}")]
    return longer[0] if len(longer) == 1 else None


def spellings(path: str) -> list[str]:
    """Returns the names that a model may mean by a path, the likeliest first."""
    bare = _LINE_SUFFIX.sub("", html.unescape(path).strip()).removeprefix("./")
    plain = unquoted(f'"{bare.strip(chr(34))}"')  # As a diff's header may escape it.
    return [path, bare, f"./{bare}", plain, *(_PREFIX.sub("", name) for name in (bare, plain))]
