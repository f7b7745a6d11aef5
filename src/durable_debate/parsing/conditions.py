"""Reads what a reply's support depends on: its amendment, and the information that it lacks."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile

from durable_debate.engine.prose import TRAILER, closing_start, labelled
from durable_debate.models.text import shorten
from durable_debate.parsing.reply import (
    labelled_lines,
    written_lines,
)
from durable_debate.parsing.wording import (
    is_qualified,
)

MAX_NOTE_CHARS = 1000
NOTHING = re.compile(
    r"\W*(?:(?:none|nothing|no|n/?a|nil|null|not applicable|keine?|aucune?|ningun[oa]|nada|нет|无"
    r"|なし|없음)"
    r"(?: (?:is |was )?(?:adopted|accepted|needed|required"
    r"|necessary|missing|amendments?|changes?|conditions?))*"
    r"|<?(?:the change or condition that your|information that you would)\b.*)?\W*",
    re.I,
)
STATES_A_FACT = re.compile(
    r"(?:the|it|all|this|they|there)\b(?!.*\b(?:must|should|needs?|to|first|before|after|when)\b).*",
    re.I,
)
_NONE_BECAUSE = re.compile(r"(?:none|nothing|n/a)(?: needed)?\s*[-–—,.;:(]\s*(.+)", re.I)


def amendment_in(argument: str) -> str | None:
    """Returns the condition that comes with a typed result."""
    return closing_note(written_lines(argument, concluded=True), "amendment")


def closing_note(lines: Sequence[str], label: str) -> str | None:
    """Returns the value of a closing line. Further up, the label counts only in capitals."""
    trailer, start = labelled(TRAILER), closing_start(lines)
    notes: list[str] = []
    for line in labelled_lines(lines, label):
        if line.start >= start:
            listed = takewhile(lambda each: not trailer.match(each), islice(lines, line.end, None))
            notes.append(" ".join([line.value, *listed]))
        elif label.upper() in lines[line.start][:30]:
            notes.append(line.value)
        if len(notes) > 20:
            break
    return read_note([*dict.fromkeys(notes)])


def read_note(said: object) -> str | None:
    """Returns one note or several as one text. None if they say nothing, as "n/a" does."""
    notes = said if isinstance(said, list) else [said]
    texts = [note.strip()[: 2 * MAX_NOTE_CHARS] for note in notes if isinstance(note, str)]
    kept = [text for text in texts if re.search(r"\w", text) and not _says_nothing(text)]
    return shorten("; ".join(kept), MAX_NOTE_CHARS) or None


def _says_nothing(note: str) -> bool:
    if (reason := _NONE_BECAUSE.fullmatch(note)) and STATES_A_FACT.fullmatch(reason[1]):
        return not is_qualified(reason[1])
    return bool(NOTHING.fullmatch(note))
