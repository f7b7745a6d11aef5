"""Masks the private keys in a text. Every line keeps its number."""

import re
from collections.abc import Iterable, Iterator

MASK = "[masked]"

_MARKER = re.compile(r"-----(BEGIN|END) [A-Z ]{0,40}PRIVATE KEY[A-Z ]{0,40}-----")
_LETTER = r"(?:[A-Za-z0-9+/]|\\/)"
_WORD = re.compile(rf"(?<!\\){_LETTER}++={{0,2}}")
_RUN = re.compile(rf"(?<!\\){_LETTER}{{32,}}+={{0,2}}|^{_LETTER}++={{0,2}}$", re.MULTILINE)
"""A line of a key. The `n` of an escaped line break before it is not part of it."""
_LEAST_CHARS = 32
_PUNCTUATION = r"(?:\\[rn]|[^A-Za-z0-9/])*+"
_LAST_RUN = re.compile(rf"{_PUNCTUATION}({_LETTER}++={{0,2}}){_PUNCTUATION}(?:\w{{4}}\s*)?")
"""What is left before the end marker. The last four letters are the checksum of a PGP key."""
_MOST_BETWEEN_RUNS = 300
"""Characters, such as quotation marks, indentation, or the headers of an encrypted key."""
_AROUND = r"""(?:\\[rn]|[\s"'`,;#*\\]|\+\s|\+$)*+"""
_ONLY_A_KEYS_LINE = re.compile(rf"{_AROUND}(?![0-9a-fA-F]{{64}})([A-Za-z0-9+/]{{64,76}}+){_AROUND}")


def keys_in(text: str) -> Iterator[tuple[int, int]]:
    """Yields the start and end of each line of a private key, in order."""
    markers = list(_MARKER.finditer(text)) if "PRIVATE KEY" in text else []
    done = 0
    for marker, following in zip(markers, [*markers[1:], None], strict=False):
        if marker[1] == "BEGIN":
            spans = _after(text, marker.end(), following.start() if following else len(text))
        else:  # A hunk may show only the end of a key.
            spans = _before(text, done, marker.start())
        yield from spans
        done = spans[-1][1] if spans and marker[1] == "BEGIN" else marker.end()


def mask_keys(text: str) -> str:
    pieces, position = [], 0
    for start, end in keys_in(text):
        pieces += [text[position:start], MASK]
        position = end
    return "".join([*pieces, text[position:]])


def is_only_keys(masked: str) -> bool:
    """Whether nothing is left of a text once its keys are masked."""
    return MASK in masked and not _MARKER.sub("", masked).replace(MASK, "").strip()


class KnownKeys:
    """Masks keys in the lines of a diff, where a hunk may show the middle of one alone."""

    def __init__(self, texts: Iterable[str]) -> None:
        """`texts`: all that is known of the file, before and after the change."""
        self._pieces = {text[a:b].lstrip("+") for text in texts for a, b in keys_in(text)}

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def pieces_in(self, line: str) -> list[str]:
        return [word for word in _WORD.findall(line) if word.lstrip("+") in self._pieces]

    def mask(self, line: str) -> str:
        """Masks the known keys, and a line that looks like the middle of any."""
        if alone := _ONLY_A_KEYS_LINE.fullmatch(line):
            return line.replace(alone[1], MASK)
        if not self._pieces:
            return line
        return _WORD.sub(lambda word: MASK if self.pieces_in(word[0]) else word[0], line)


def _after(text: str, start: int, end: int) -> list[tuple[int, int]]:
    spans = []
    for run in _RUN.finditer(text, start, end):
        if run.start() - start > _MOST_BETWEEN_RUNS:
            break
        spans.append(run.span())
        start = run.end()
    return [*spans, *_short_line(text, start, end)] if _is_a_key(spans) else []


def _before(text: str, start: int, end: int) -> list[tuple[int, int]]:
    spans, limit = list[tuple[int, int]](), end
    for run in reversed(list(_RUN.finditer(text, start, end))):
        if limit - run.end() > _MOST_BETWEEN_RUNS:
            break
        spans.append(run.span())
        limit = run.start()
    return [*spans[::-1], *_short_line(text, spans[0][1], end)] if _is_a_key(spans) else []


def _is_a_key(spans: list[tuple[int, int]]) -> bool:
    """Code that only names the markers has no such text beside them."""
    return sum(end - start for start, end in spans) >= _LEAST_CHARS


def _short_line(text: str, start: int, end: int) -> list[tuple[int, int]]:
    """Returns the key's last line, if only punctuation stands between it and the end."""
    last = _LAST_RUN.fullmatch(text, start, end)
    return [last.span(1)] if last else []
