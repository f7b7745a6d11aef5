"""Decides whether two answers differ only in spelling. Turns store the result, so it may change."""

import re
from collections.abc import Sequence

from durable_debate.engine.answers import normalize_answer
from durable_debate.engine.math_normalization import is_formula, spelled_out, value_of
from durable_debate.parsing.numbers import CURRENCY, respelled
from durable_debate.parsing.wording import unwrapped, with_plain_marks

_SHORT_WORDS = {"no", "ok", "go", "ja", "si"}
_SYMBOL = re.compile(r"[A-Za-z]{2}|(?i:([a-z])\1){2,}")
"""An element or a genotype: Co is not CO, and AaBb is not aabb."""
_UNIT = re.compile(r"(?<=\d) ?([mM])(?:[WVAJgmsLl]|Wh|Hz|Pa)\b|\d ?[kKmMgGtT]i?([bB])(?:ps|/s)?\b")
"""The letters whose case changes a unit: mW and MW, Mb and MB."""


def comparison_key(answer: str) -> str:
    """Returns a key that is equal only for answers that differ in spelling alone.

    `$20`, `£20` and `20` are three answers. `$12.50` is `$12.5`, but a bare `3.10` may be a
    version, and is not `3.1`. Case counts only in symbols and units.
    """
    if re.fullmatch(r"_+[a-z]\w*", name := answer.strip(" `.")):
        return name
    text = unwrapped(with_plain_marks(answer))
    if _SYMBOL.fullmatch(text) and text.lower() not in _SHORT_WORDS:
        return text
    figures = spelled_out(respelled(text)) if len(text) < 100 else ""
    signs = re.findall(CURRENCY, figures)
    amount = re.sub(rf" ?{CURRENCY} ?", "", figures)
    if (value := value_of(amount)) is not None and len(signs) < 2:
        return f"{signs[0]}{value}" if signs else normalize_answer(amount)
    if is_formula(figures):
        text = respelled(text)
    cases = "".join(prefix or bits for prefix, bits in _UNIT.findall(text))
    return normalize_answer(text) + (f" [{cases}]" if cases else "")


def repeated_choice(choices: Sequence[str]) -> str | None:
    """Returns the first choice that only respells an earlier one, as "Yes " does "yes"."""
    keys = [comparison_key(choice) for choice in choices]
    return next((c for index, c in enumerate(choices) if keys[index] in keys[:index]), None)
