"""Tells the blocks of code in which a model has set its own answer from those that are samples."""

import re
from typing import NamedTuple

from durable_debate.engine.prose import ANSWER, TRAILER, closing_start, labelled
from durable_debate.engine.spans import Span, masked, spans_in
from durable_debate.parsing.wording import is_qualified

_PLAIN_LANGUAGES = ("", "text", "txt", "plain", "plaintext", "markdown", "md", "latex", "math")
_TRAILER, _CONCLUSION = labelled(TRAILER), labelled(f"{ANSWER}|ranking|same|score")
_ASSIGNMENT = re.compile(r"\W*[a-z][\w ]*=")
_AMENDS = re.compile(r"\W*(?:amendment|(?:final|revised|corrected) answer)\W*:", re.IGNORECASE)
_SENTENCE = re.compile(r"[A-Z][a-z]*+[ ,][^=(){};]*[.!]")
_OUR_FORM = re.compile(r"^[ \t]*ANSWER: \S.*\n[ \t]*CONFIDENCE: \d", re.MULTILINE)
_ANNOUNCES = re.compile(r"\banswer\b.{0,40}(?::|\bis)\W*$", re.IGNORECASE)


class _Prose(NamedTuple):
    """What the prose around the blocks states."""

    is_empty: bool
    concludes: bool
    """It has an answer, a ranking, a group or a score."""
    concludes_in_capitals: bool
    labels: set[str]


def with_answers_unfenced(text: str, *, concluded: bool = False) -> str:
    """Returns a reply in which a block that holds the model's own answer has become prose.

    `concluded`: the answer has been found elsewhere, as a typed result's is.
    """
    if not (blocks := spans_in(text, ["code_block"])):
        return text
    stated = [line for line in masked(text).split("\n") if _has_a_value(line)]
    conclusions = [_label(line) for line in stated if _CONCLUSION.match(line)]
    prose = _Prose(
        is_empty=len(blocks) == 1 and not re.search(r"\w", masked(text, blocks)),
        concludes=concluded or bool(conclusions),
        concludes_in_capitals=any(map(str.isupper, conclusions)),
        labels={_label(line).upper() for line in stated},
    )
    parts, position, follows_the_answer = [], 0, False
    for block in blocks:
        before = text[position : block.start]
        lead_in = before.rstrip().rpartition("\n")[2]
        follows_the_answer = follows_the_answer or _concludes(masked(before))
        is_own = _is_own(block, lead_in, prose) or (follows_the_answer and _qualifies(block))
        parts += [before, _flush_left(block.code) if is_own else text[block.start : block.end]]
        position = block.end
    return "".join([*parts, text[position:]])


def _concludes(prose: str) -> bool:
    return any(_CONCLUSION.match(line) and _has_a_value(line) for line in prose.split("\n"))


def _qualifies(block: Span) -> bool:
    """Whether a block after the answer amends it, sets a condition on it, or takes it back."""
    lines = [line.strip() for line in block.code.split("\n")]
    return block.language in _PLAIN_LANGUAGES and any(
        _AMENDS.match(line) or (_SENTENCE.fullmatch(line) and is_qualified(line)) for line in lines
    )


def _is_own(block: Span, lead_in: str, prose: _Prose) -> bool:
    """Capitals are the form that we ask for, so a label in them outranks one that is not."""
    lines = [line.strip() for line in block.code.split("\n") if line.strip()]
    closing = [line for line in lines[closing_start(lines) :] if _TRAILER.match(line)]
    states = any(map(_has_a_value, closing)) and not any(map(_ASSIGNMENT.match, closing))
    in_capitals = states and all(_label(line).isupper() for line in closing)
    is_only_labels, is_plain = closing_start(lines) == 0, block.language in _PLAIN_LANGUAGES
    if _TRAILER.match(lead_in) and not _has_a_value(lead_in):  # The block is that label's value.
        return not prose.concludes or _label(lead_in).isupper()
    if prose.concludes_in_capitals:  # The closing lines may go on in a block, with other labels.
        is_new = not any(_CONCLUSION.match(x) or _label(x) in prose.labels for x in closing)
        return _has_a_value(lead_in) and is_only_labels and in_capitals and is_new
    if prose.concludes:
        return is_only_labels and in_capitals
    if states:
        is_our_form = is_only_labels and (in_capitals or len(closing) > 1)
        return is_our_form or is_plain or prose.is_empty
    if is_plain and _OUR_FORM.search(block.code):
        return True
    is_announced = len(lines) == 1 and bool(_ANNOUNCES.search(lead_in[-100:]))
    is_boxed = "\\boxed" in "".join(lines[-2:])
    return is_announced or (is_plain and (prose.is_empty or is_boxed))


def _has_a_value(line: str) -> bool:
    return bool((match := _TRAILER.match(line)) and (match[1] or "").strip())


def _label(line: str) -> str:
    return re.split("[:：=】]", line)[0].strip("#*_`-【 \t\r")


def _flush_left(code: str) -> str:
    return "\n".join(line.strip() for line in code.split("\n"))
