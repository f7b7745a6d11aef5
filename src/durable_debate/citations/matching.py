"""Finds a quote in a text, whatever its spacing and typography, but not in part of a word."""

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, islice
from typing import NamedTuple

from durable_debate.files.lines import PAGE_BREAK, has_pages

# Thai, Lao, Burmese, Khmer, Japanese and Chinese do not mark where a word ends.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_MARKS = "\u0300-\u036f\u0900-\u0963"
_TOKEN = re.compile(rf"(?:[^\W{_UNSPACED}]++|[{_MARKS}]++)++|\S")
_LETTER = rf"[^\W\d_{_UNSPACED}]"
_JOINER = re.compile(
    rf"[.,'’-](?:(?<=\d[.,])(?=\d)|(?<={_LETTER}['’-])(?={_LETTER})|(?<![\w)\]]-)(?<=-)(?=\d))"
)
"""Punctuation that is part of a word or number: 3.14, 1,000, can't, non-zero, -1."""
_JOINED, _SIGN = "\ud800", "\ud801"
"""Stand for such punctuation. No stored text has them."""
_MAX_CANDIDATES = 10_000
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("‘’\u201a\u201b", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u2010\u2011\u2012–—−", "-")
    | {char: unicodedata.normalize("NFKC", char) for char in "…ﬀﬁﬂﬃﬄﬅﬆ"}
)
"""Typography that a model does not copy."""


class Match(NamedTuple):
    start_line: int
    end_line: int
    page: int | None
    is_whole_lines: bool


class SearchableText:
    """A text as its tokens, with one space around each, so that `str.find` compares tokens."""

    def __init__(self, text: str) -> None:
        pages = text.split(PAGE_BREAK) if has_pages(text) else []
        self._page_ends = list(accumulate(len(_spaced(page)) for page in pages))
        self._tokens = " " + "".join(lines := [_spaced(line) for line in text.split("\n")])
        self._starts = array("q", accumulate(map(len, lines), initial=0))
        # The same length as `_tokens`, since each mark is a token of one character.
        marked = _JOINER.sub(_mark, text)
        self._marked = " " + "".join(map(_spaced, marked.split("\n")))

    def find(self, quote: str, *, starts_a_line: bool = False) -> Iterator[Match]:
        """Yields every match, in order."""
        if not (wanted := _spaced(quote)):
            return
        for start in islice(self._positions(f" {wanted}"), _MAX_CANDIDATES):
            end = start + len(wanted)
            first, last = self._line(start), self._line(end - 1)
            is_at_start = self._starts[first - 1] == start
            if self._is_whole(start, end) and (is_at_start or not starts_a_line):
                is_whole_lines = is_at_start and self._starts[last] == end
                yield Match(first, last, self._page(start), is_whole_lines)

    def _positions(self, wanted: str) -> Iterator[int]:
        position = -1
        while (position := self._tokens.find(wanted, position + 1)) >= 0:
            yield position

    def _is_whole(self, start: int, end: int) -> bool:
        """Returns whether neither end is inside a word or number. Both are at spaces."""
        before, first = self._marked[max(start - 1, 0)], self._marked[start + 1]
        last, after = self._marked[end - 1], self._marked[end + 1 : end + 2]
        return _JOINED not in (before, first, last, after) and _SIGN not in (before, last)

    def _line(self, position: int) -> int:
        return bisect_right(self._starts, position)

    def _page(self, position: int) -> int | None:
        return bisect_right(self._page_ends, position) + 1 if self._page_ends else None


def _spaced(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_FORMS)
    return " ".join([*_TOKEN.findall(text), ""])


def _mark(joiner: re.Match[str]) -> str:
    is_sign = joiner[0] == "-" and joiner.string[joiner.end()].isdecimal()
    return _SIGN if is_sign else _JOINED
