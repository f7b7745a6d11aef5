"""Reads how sure a reply says that it is."""

import re
from collections.abc import Sequence

from durable_debate.engine.answers import plain
from durable_debate.engine.prose import CONFIDENCE
from durable_debate.engine.spans import MASK, masked
from durable_debate.parsing.reply import (
    labelled_lines,
)
from durable_debate.parsing.wording import (
    with_plain_marks,
)

_INLINE_CONFIDENCE = re.compile(r"[*_(]{0,3}\bconfidence[*_]{0,2}\s?[:=]([^\n]{0,40})$", re.I)
_WORDS_OF_CONFIDENCE = {"very high": 0.95, "high": 0.85, "medium": 0.6, "moderate": 0.6, "low": 0.3}


def stated_confidence(lines: Sequence[str], scale: int) -> float | None:
    """Returns the last confidence that the lines state, on its own line or at the end of one."""
    if stated := labelled_lines(lines, CONFIDENCE):
        return read_confidence(stated[-1].value, scale)
    for line in reversed(lines):
        match = _INLINE_CONFIDENCE.search(line, max(len(line) - 200, 0))
        if match and masked(line)[match.start()] != MASK:
            return read_confidence(match[1], scale)
    return None


def read_confidence(said: str, scale: int) -> float | None:
    """Reads 0.8, 80, 80%, 8/10 and "high"."""
    said = with_plain_marks(said[:100])
    match = re.search(r"(-?\d*[.,]?\d+)\s*(%|(?:/|out of)\s*(\d+))?", said)
    if not match:
        return _WORDS_OF_CONFIDENCE.get(plain(said).lower())
    value = float(match[1].replace(",", "."))
    is_percent = match[2] or value > 1 or (scale == 100 and match[1].isdigit())
    top = float(match[3]) if match[3] else 100 if is_percent else 1
    return round(value / top, 4) if top and 0 <= value <= top else None


def without_confidence(line: str) -> str:
    """Returns a line without the confidence that it may end with."""
    head, tail = line[:-200], line[-200:]
    return (head + _INLINE_CONFIDENCE.sub("", tail)).rstrip(" ,;|").strip()
