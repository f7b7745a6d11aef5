"""A key's place in a text, and the mark that stands there once it is masked."""

import re
from collections.abc import Iterable
from typing import NamedTuple

MARK = re.compile(r"\[masked:([a-z0-9-]{1,60})\]")
_PART_OF_A_LINE = re.compile(r"\S(?:[^\n\r\f]*\S)?")


class Key(NamedTuple):
    """Where a key stands. It does not hold the value."""

    start: int
    end: int
    kind: str
    is_certain: bool = False
    """Its shape leaves little doubt, so a change that adds it gets a finding."""


def mark(kind: str) -> str:
    return f"[masked:{kind}]"


def without_overlaps(keys: Iterable[Key]) -> list[Key]:
    """Returns keys in order. Those that overlap become one, named after a certain one if any is."""
    merged: list[Key] = []
    for key in sorted(keys, key=lambda key: key.start):
        if merged and key.start < merged[-1].end:
            last = merged.pop()
            named = key if key.is_certain and not last.is_certain else last
            key = named._replace(start=last.start, end=max(last.end, key.end))
        merged.append(key)
    return merged


def line_by_line(key: Key, text: str) -> list[Key]:
    """Cuts a key at its line breaks, which masking must keep."""
    parts = _PART_OF_A_LINE.finditer(text, key.start, key.end)
    return [key._replace(start=part.start(), end=part.end()) for part in parts]


def with_marks(text: str, keys: Iterable[Key]) -> str:
    """Returns a text with a mark in place of each key. They must be in order, and not overlap."""
    pieces, position = [], 0
    for key in keys:
        pieces += [text[position : key.start], mark(key.kind)]
        position = key.end
    return "".join([*pieces, text[position:]])


def marked_places(name: str, text: str) -> list[str]:
    """Returns where a text has marks, as in `settings.py:3 (jwt)` or `a.py:2-9 (private-key)`."""
    runs: list[tuple[int, int, str]] = []
    line, position = 1, 0
    for found in MARK.finditer(text):
        line, position = line + text.count("\n", position, found.start()), found.start()
        is_same_run = runs and runs[-1][2] == found[1] and line <= runs[-1][1] + 1
        runs.append((runs.pop()[0] if is_same_run else line, line, found[1]))
    return [
        f"{name}:{first} ({kind})" if first == last else f"{name}:{first}-{last} ({kind})"
        for first, last, kind in runs
    ]
