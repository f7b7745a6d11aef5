"""Finds the lines of private keys.

The scanner's rule needs both of a key's markers, which a hunk may lack, and takes any code between
them for the key.
"""

import re
from collections.abc import Iterator

from durable_debate.masking.marks import Key, mark

KIND = "private-key"

_MARKER = re.compile(r"-----(BEGIN|END) [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,40}-----")
_WORD = re.compile(r"(?<!\\)(?:[\w+/-]|\\/|\\u002[Bb]|%2[BF])++={0,2}", re.ASCII)
"""Base64, however it is escaped. The `n` of an escaped line break before it is not part of it."""
_CODE_GOES_ON = re.compile(r"""[.(]| ["']| [+.]?=""")
"""What follows a name in the code around a key's lines, as in `key.append("` or `echo "`."""
_BEFORE_A_LINE = re.compile(r"""(?:^|[\s"'`-]|\\n)\Z""")
_AFTER_A_LINE = re.compile(r"""\Z|[\r\n"'`\\]| ?--""")
_MOST_BETWEEN_LINES, _MOST_PGP_HEADERS = 300, 1_000
_LEAST_CHARS, _LONGER_THAN_A_NAME = 20, 48
_ALONE_ON_ITS_LINE = re.compile(r"""[\s"'`#*]*+([A-Za-z0-9+/]{64,76}+)(?:\\[rn]|[\s"'`,;+\\])*+""")


def private_keys(text: str) -> Iterator[Key]:
    """Yields each line of each key, without the code around it."""
    for start, end in _bodies(text):
        for word in _WORD.finditer(body := text[start:end]):
            is_code = _CODE_GOES_ON.match(body, word.end()) or not word[0].strip("+/-=")
            if not is_code or _is_base64(word[0]):
                yield Key(start + word.start(), start + word.end(), KIND, is_certain=True)


def is_only_private_keys(masked: str) -> bool:
    """Whether nothing is left of a text once its private keys are masked."""
    return mark(KIND) in masked and not _MARKER.sub("", masked).replace(mark(KIND), "").strip()


def mask_base64(line: str) -> str:
    """Masks a line of a key that is seen without its markers."""

    def masked(word: re.Match[str]) -> str:
        is_a_name = "_" in word[0] and not _has_many_capitals(word[0])
        return mark(KIND) if _is_base64(word[0]) and not is_a_name else word[0]

    return _WORD.sub(masked, line)


def possible_key_lines(text: str) -> Iterator[Key]:
    """Yields the lines that have the usual width of a key's, and are no hash, path or name."""
    for line in re.finditer(".{64,}", text):
        alone = _ALONE_ON_ITS_LINE.fullmatch(text, *line.span())
        if alone and _has_many_capitals(alone[1]) and re.search("[G-Zg-z]", alone[1]):
            yield Key(*alone.span(1), KIND)


def _bodies(text: str) -> Iterator[tuple[int, int]]:
    """Yields where each key's text starts and ends. A hunk may show only one of its markers."""
    markers = list(_MARKER.finditer(text)) if "PRIVATE KEY" in text else []
    for before, marker, after in zip([None, *markers], markers, [*markers[1:], None], strict=False):
        if marker[1] == "BEGIN":
            end = after.start() if after else len(text)
            reach = _MOST_PGP_HEADERS if "PGP" in marker[0] else _MOST_BETWEEN_LINES
            words = _chained(_base64_spans(text, marker.end(), end), marker.end(), reach)
            if _are_a_key(text, words):
                is_closed = after and after[1] == "END" and end - words[-1][1] <= reach
                yield words[0][0], end if is_closed else words[-1][1]
        elif not (before and before[1] == "BEGIN"):
            spans = _base64_spans(text, before.end() if before else 0, marker.start())
            if _are_a_key(
                text, words := _chained(spans[::-1], marker.start(), _MOST_BETWEEN_LINES)
            ):
                yield words[-1][0], marker.start()


def _are_a_key(text: str, words: list[tuple[int, int]]) -> bool:
    """Tells a key's lines from long names in the code that handles one."""
    for start, end in words:
        before, after = text[max(start - 2, 0) : start], text[end : end + 3]
        is_apart = _BEFORE_A_LINE.search(before) and _AFTER_A_LINE.match(after)
        if end - start >= _LONGER_THAN_A_NAME or is_apart:
            return True
    return False


def _base64_spans(text: str, start: int, end: int) -> list[tuple[int, int]]:
    return [word.span() for word in _WORD.finditer(text, start, end) if _is_base64(word[0])]


def _chained(spans: list[tuple[int, int]], marker: int, reach: int) -> list[tuple[int, int]]:
    """Returns the first spans, for as long as each is near the one before it, or the marker."""
    last = (marker, marker)
    for count, span in enumerate(spans):
        if max(span[0] - last[1], last[0] - span[1]) > reach:
            return spans[:count]
        last = span
    return spans


def _is_base64(word: str) -> bool:
    """Tells a key's line from the names, addresses and rules in code that only names a marker."""
    letters = sum(map(str.isalnum, word)) if len(word) >= _LEAST_CHARS else 0
    if letters < max(_LEAST_CHARS, len(word) * 0.7):
        return False
    is_a_constant = "_" in word and word.isupper()
    return letters >= _LONGER_THAN_A_NAME or (_has_many_capitals(word) and not is_a_constant)


def _has_many_capitals(word: str) -> bool:
    return sum(map(str.isupper, word)) * 5 > len(word)
