"""When two spellings are one answer, and which of some options an answer names."""

import re
import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache

from durable_debate.rules.maths import formula_key, is_formula, spelled_out, value_of

_LONGEST_FORMULA = 200
_WRAPPERS = ("**", "__", "*", "_", "`", '""', "''", "“”", "‘’", "$$", "$")
_LATEX_WRAPPER = re.compile(
    r"\\(?:boxed|text|textbf|mathrm|mathbf)\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}|\\\(((?:(?!\\\)).)*)\\\)"
)
_OPTION_WORD = re.compile(r"^(?:answer )?(?:option|choice|proposal|letter)\b[\s:]*", re.I)
_ENDS_THE_ANSWER = re.compile(
    r"$|[)\]]|\s*[.,;:!](?!\d)|\s*[(–—]|\s+(?:-|because|since|as(?! well)|which)\s|\\ "
)
_JOINS_ANOTHER = re.compile(
    r"[)\]]?\s*(?:,\s*(?:or|and)\s|[,/|&+]|or\s|and\s)\s*(?:maybe |perhaps |possibly )?[(\[]?"
)


def plain(answer: str) -> str:
    """An answer without the emphasis, quotes and full stop around it."""
    answer = " ".join(answer.split())
    before = None
    while answer != before:
        before = answer
        answer = answer.removesuffix(".").rstrip(",; ").strip()
        if latex := _LATEX_WRAPPER.fullmatch(answer):
            answer = latex[1] or latex[2] or ""
        for wrapper in _WRAPPERS:
            left, right = (wrapper, wrapper) if wrapper[0] in "*_`$" else (wrapper[0], wrapper[1])
            inner = answer[len(left) : -len(right)]
            if inner and answer == left + inner + right and left not in inner.replace("\\$", ""):
                answer = inner
    return answer


def number_of(answer: str) -> Fraction | None:
    """The value of an answer that is nothing but a number: 1/2, 0.5, $1,000."""
    return value_of(spelled_out(plain(answer)))


@lru_cache(maxsize=1024)
def key_of(answer: str) -> str:
    """Equal for answers that differ only in spelling. It never drops a word."""
    text = _folded(answer)
    if len(text) > _LONGEST_FORMULA or not is_formula(formula := spelled_out(text)):
        return re.sub(r"(?<=[^\W\d])!+$", "", text)
    number = value_of(formula)
    # As numbers, version 3.10 would be 3.1, and a 50/50 share would be 1.
    unreduced = re.fullmatch(r"\d+ ?/ ?\d+", text) and formula != str(number)
    if number is None or unreduced or re.fullmatch(r"[1-9]\d*\.\d*[1-9]0", text):
        return formula_key(formula)
    return str(number)


def _folded(text: str) -> str:
    return plain(unicodedata.normalize("NFC", text)).casefold().replace("’", "'")


def pick(answer: str, options: Sequence[str]) -> str | None:
    """The one option that an answer names: "yes, because...", "(B) 12 in.", "Option P2".

    None when it names several ("yes or no"), or only begins alike ("no doubt").
    """
    key = key_of(answer)
    if same := [option for option in options if key_of(option) == key]:
        return same[0]
    text = _OPTION_WORD.sub("", re.sub(r"\*\*|[`\"“”]", "", _folded(answer)))
    first = _leading(text.lstrip("(["), options)
    if first is None:
        return None
    option, rest = first
    joined = _JOINS_ANOTHER.match(rest)
    second = _leading(rest[joined.end() :], options) if joined else None
    if second and second[0] != option and _ENDS_THE_ANSWER.match(second[1]):
        return None
    return option if _ENDS_THE_ANSWER.match(rest) else None


def _leading(text: str, options: Sequence[str]) -> tuple[str, str] | None:
    """The longest option that a text starts with, and the rest of the text."""
    for option in sorted(options, key=len, reverse=True):
        if (folded := _folded(option)) and text.startswith(folded):
            return option, text[len(folded) :]
    return None
