"""Reads the answer and the confidence that a reply states."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from durable_debate.rules.answers import NUMBER, key_of, number_of, pick, plain
from durable_debate.rules.reply import labelled_values, object_in, own_lines

MAX_ANSWER_CHARS = 600
"""A longer answer is unreadable. Cutting it could make two different answers equal."""

_READ_CHARS = 20_000
_ANSWER_LABEL = r"(?:my )?(?:(?:final|updated|revised) )?answer"
_INLINE_CONFIDENCE = re.compile(r"[*_(]{0,3}\bconfidence[*_]{0,2}\s?[:=]([^\n]{0,40})$", re.I)
_NO_ANSWER = {"abstain", "i abstain", "n/a"}
_BOXED = r"\\boxed\{(?P<boxed>(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_PHRASE = re.compile(
    rf"{_BOXED}"
    r"|\b(?:answer|correct option|correct choice)(?: to (?:the|this) question)?"
    r"(?: (?:is|remains|would be|should be)(?: still| indeed)?\b:?|[*_]{0,2}:[*_]{0,2})"
    r"\s*(?=(?P<said>.+))"
    r"|(?P<named>\(\w\)|(?<=option )\w) is (?:the )?(?:correct|right|best)\b",
    re.I,
)
_NUMBER_LABEL = re.compile(r"^(?:A:|####)\s*(?P<said>.+)", re.M)
_NOT_ITS_OWN = re.compile(
    r"\b(?:not|never|doubt|wrong|unlikely|if|whether|suppose|assum\w+|might|may|their|your)\b|n['’]t"
    r"|\b(?:peer|agent|seat|debater|opponent|some|other|they|many|people)s?\b",
    re.I,
)
_SECOND_THOUGHTS = re.compile(r"(?:^|[.!?]\s)\s*(?:however|but|actually|wait)\b", re.I | re.M)
_WORDS_OF_CONFIDENCE = {"very high": 0.95, "high": 0.85, "medium": 0.6, "moderate": 0.6, "low": 0.3}


@dataclass(frozen=True)
class Stance:
    answer: str | None
    """None when the text states no answer that can be read."""
    confidence: float | None
    """From 0 to 1. None when the text states none."""


def read_stance(
    text: str, *, choices: Sequence[str] | None = None, numeric: bool = False
) -> Stance:
    """Reads the answer and the confidence that a model's reply states.

    With `choices`, the answer is one of them, spelled as given. With `numeric`, it is a number
    without its unit or thousands separators. The last statement counts; reasoning tags and
    quoted lines do not.
    """
    if stated := labelled_values(text, _ANSWER_LABEL):
        said = _INLINE_CONFIDENCE.sub("", stated[-1]).rstrip(" ,;|")
        # The line may hold a whole sentence: "Answer: the answer is (B)".
        candidates = [*(_said_in_passing(said, True, numeric) if choices else ()), said]
        confidence = _stated_confidence(text)
    elif (reply := object_in(text)) and "answer" in reply:
        answer = reply["answer"]
        candidates = [str(answer)] if isinstance(answer, str | int | float) else []
        confidence = _confidence(str(reply.get("confidence")))
    else:
        candidates = list(_said_in_passing(text, bool(choices), numeric))
        candidates += [c for c in choices or () if len(text) < 300 and key_of(c) == key_of(text)]
        confidence = _stated_confidence(text)
    answers = (_answer(candidate, choices, numeric) for candidate in reversed(candidates))
    return Stance(next(filter(None, answers), None), confidence)


def _said_in_passing(text: str, closed: bool, numeric: bool) -> Iterator[str]:
    """What a reply without an answer line seems to answer, the likeliest last."""
    lines = [line for line in own_lines(text) if line.strip()]
    if not lines:
        return
    last = lines[-1].strip()
    if closed and (bracketed := re.search(r"(?:^|[.:] )(\(\w\))[^()]*$", last)):
        yield bracketed[1]
    is_bare = number_of(last) is not None if numeric else closed and len(last.split()) == 1
    if len(lines) == 1 and is_bare:
        yield last
    # Any words pass for an open answer, so there only a closing statement is taken for one.
    lines = lines if closed or numeric else [*filter(_is_not_confidence, lines)][-1:]
    body = "\n".join(lines)[-_READ_CHARS:]
    for match in _PHRASE.finditer(body):
        clause = re.split(r"[.!?,;]\s|\n", body[max(0, match.start() - 120) : match.start()])[-1]
        said = match["boxed"] or match["named"] or _INLINE_CONFIDENCE.sub("", match["said"] or "")
        if not _NOT_ITS_OWN.search(clause) and not _SECOND_THOUGHTS.search(body[match.end() :]):
            yield re.split(r"(?<=[.!?])\s", said, maxsplit=1)[0]
    if numeric:
        yield from (match["said"] for match in _NUMBER_LABEL.finditer(body))


def _is_not_confidence(line: str) -> bool:
    return not _INLINE_CONFIDENCE.match(line)


def _answer(said: str, choices: Sequence[str] | None, numeric: bool) -> str | None:
    if choices:
        return pick(said[:MAX_ANSWER_CHARS], choices)
    if len(said) > MAX_ANSWER_CHARS:
        return None
    answer = plain(said)
    if numeric:
        return _number(answer)
    has_words = any(character.isalnum() for character in answer)
    return answer if has_words and answer.casefold() not in _NO_ANSWER else None


def _number(answer: str) -> str | None:
    if "frac" in answer and (value := number_of(answer)) is not None:
        return str(value)
    found = re.search(NUMBER, answer.rpartition("=")[2].replace("{,}", ","))
    return re.sub(r"[$,\s]", "", found[0]).replace("−", "-") if found else None


def _stated_confidence(text: str) -> float | None:
    if values := labelled_values(text, "confidence(?: level| score)?"):
        return _confidence(values[-1])
    inline = (_INLINE_CONFIDENCE.search(line[-200:]) for line in reversed(own_lines(text)))
    return next((_confidence(match[1]) for match in inline if match), None)


def _confidence(said: str) -> float | None:
    """Reads 0.8, 80, 80%, 8/10 and "high"."""
    match = re.search(r"(-?\d*[.,]?\d+)\s*(%|(?:/|out of)\s*(\d+))?", said[:100])
    if not match:
        return _WORDS_OF_CONFIDENCE.get(plain(said[:100]).lower())
    value = float(match[1].replace(",", "."))
    scale = float(match[3]) if match[3] else 100 if match[2] or value > 1 else 1
    return round(value / scale, 4) if scale and 0 <= value <= scale else None
