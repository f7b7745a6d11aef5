"""Reads the answer that a reply states, how sure it is, and what its support depends on.

A wrong stance is a fault, and an unread one only costs a repair call. So what is not plainly one
answer is not read.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from durable_debate.engine.prose import ANSWER
from durable_debate.models.text import shorten
from durable_debate.parsing.answer_reader import MAX_ANSWER_CHARS, AnswerReader, remarks_in
from durable_debate.parsing.choices import split_choice
from durable_debate.parsing.conditions import (
    MAX_NOTE_CHARS,
    STATES_A_FACT,
    closing_note,
    read_note,
)
from durable_debate.parsing.confidence import read_confidence, stated_confidence, without_confidence
from durable_debate.parsing.reply import (
    labelled_lines,
    object_and_rest,
    written_lines,
)
from durable_debate.parsing.wording import (
    CONDITION,
    is_qualified,
)


@dataclass(frozen=True)
class Stance:
    """What a reply states."""

    answer: str | None
    """None when the text states no answer that can be read."""
    confidence: float | None
    """From 0 to 1. None when the text states none."""
    amendment: str | None = None
    """The change or condition that the support for the answer depends on."""
    missing: str | None = None
    """Information that the speaker would need."""


def read_stance(
    text: str,
    *,
    choices: Sequence[str] | None = None,
    numeric: bool = False,
    scale: Literal[1, 100] = 1,
) -> Stance:
    """Reads the answer and the confidence that a model's reply states.

    With `choices`, the answer is one of them, spelled as given. With `numeric`, it is a number
    in one spelling, without its unit: `$1,000` is `1000`, and `1/2` is `0.5`. The last statement
    counts; reasoning tags and quoted lines do not. A hedged or conditional choice is no answer.

    `scale` is the top of the confidence that was asked for. It decides only a bare `1`, which is
    1 % of 100. On either scale `80` and `0.8` are 0.8, and `1.0` is certainty.
    """
    reader, lines = AnswerReader(choices or (), numeric), written_lines(text)
    if not labelled_lines(lines, ANSWER):
        fields, rest = object_and_rest(text)
        if fields and ("answer" in fields or "missing" in fields):
            said = fields.get("answer")
            answer = reader.value(str(said)) if isinstance(said, str | int | float) else None
            return Stance(
                reader.upheld(answer, written_lines(rest, concluded=True)),
                read_confidence(str(fields.get("confidence")), scale),
                read_note(fields.get("amendment")),
                read_note(fields.get("missing")),
            )
    amendment, missing = closing_note(lines, "amendment"), closing_note(lines, "missing")
    if labelled_lines(lines, ANSWER):
        answer = reader.answer_line(lines)
        amendment = amendment or reader.condition_before(lines, answer)
    else:
        answer = None if missing else reader.prose(lines)
    return Stance(answer, stated_confidence(lines, scale), amendment, missing)


def read_qualified(text: str, choices: Sequence[str]) -> tuple[str, str] | None:
    """Returns the choice that an unread answer starts with, and the words that qualify it.

    That is not a stance. If a repair then states the same choice, the words are its amendment, so
    that "yes, but only after the fix" never ends as a plain yes. Words that are not known to be
    harmless count too, as they may be a condition in another wording.
    """
    if read_stance(text, choices=choices).answer is not None:
        return None
    lines = written_lines(text)
    if stated := labelled_lines(lines, ANSWER):
        said, later = without_confidence(stated[-1].value), lines[stated[-1].end :]
    else:
        said, later = str((object_and_rest(text)[0] or {}).get("answer") or ""), []
    said = said[:MAX_ANSWER_CHARS]
    # "Yes if it is fixed" has no mark after its choice.
    spaced = (
        f"{said[: space.start()]},{said[space.start() :]}" for space in re.finditer(" ", said)
    )
    splits = (split_choice(each, choices) for each in (said, *islice(spaced, 8)))
    if not (found := next(filter(None, splits), None)):
        return None
    conditions = [line for line in remarks_in(later) if CONDITION.search(line)]
    words = " ".join([found[1], *conditions]).strip(" ,.;:!–—-").removeprefix(")").strip()
    is_a_remark = STATES_A_FACT.fullmatch(words) and not is_qualified(words)
    if not words or is_a_remark or split_choice(re.sub(r"^\W*(?:or|and)\b", "", words), choices):
        return None
    return found[0], shorten(words, MAX_NOTE_CHARS)
