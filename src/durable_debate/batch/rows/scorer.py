"""Decides whether an answer is the gold one."""

import re
from fractions import Fraction

from durable_debate.engine.answers import normalize_answer, number_of, plain
from durable_debate.engine.math_normalization import NUMBER, spelled_out
from durable_debate.parsing.choices import pick
from durable_debate.parsing.stance import read_stance

_TRUTHS = {"yes": True, "true": True, "no": False, "false": False}
_REASON = re.compile(r"\b(?:because|since)\b| \(")
_QUANTITY = re.compile(
    rf"({NUMBER})(%|°[CF]?|[cmk]?m|[mk]?g|m?[lL]| [^\W\d_π]+(?:[ /][^\W\d_]+)?(?:\^?[23²³])?)"
)
_NOT_A_UNIT = re.compile(r"\b(?:[a-fijnp-rt-z]|or|and|not|than|hundred|thousand|[mb]illion)\b")
_UNITS = {
    alias: names.split()[0]
    for names in (
        *("% percent", "° degree deg °c °f", "m meter metre", "cm centimeter centimetre"),
        *("mm millimeter millimetre", "km kilometer kilometre", "g gram", "kg kilogram"),
        *("l liter litre", "ml milliliter millilitre", "s second sec", "min minute"),
        *("h hour hr", "ft foot feet", "in inch inche", "lb pound", "mi mile"),
    )
    for alias in names.split()
}
_CHANGES_THE_NUMBER = re.compile(
    r"[±∓<>≤≥≠]|\+/?-|\d[⁰¹²³⁴-⁹⁻]|\\(?:mp|neq?|lt|gt)\b"
    r"|(?<![a-z])(?:ln|log|exp|(?:arc)?(?:sin|cos|tan))(?![a-z])"
    r"|\d\D{0,20}(?:\b(?:and|or)\b|&) ?[-$€£]*\d|\d ?[–—;] ?\d"
)
"""Marks that make an answer something other than the one number in it."""


def is_right(answer: str | None, *golds: str) -> bool:
    """Whether an answer says any of the golds. No answer, as on a tie, is wrong.

    A number may have a unit, and any answer a reason.
    """
    return answer is not None and any(_says(_respelled(answer), _respelled(g)) for g in golds)


def truth_of(answer: str) -> bool | None:
    """Returns what yes, no, true or false means, and None for any other answer."""
    return _TRUTHS.get(normalize_answer(answer))


def quantity_of(answer: str) -> tuple[Fraction, str] | None:
    """Returns the value and the unit of an answer that is only a number, with or without one."""
    if (number := number_of(answer)) is not None:
        return number, ""
    found = _QUANTITY.fullmatch(spelled_out(plain(answer)))
    if not found or (number := number_of(found[1])) is None:
        return None
    unit = found[2].strip().casefold()
    if "/" not in unit and _NOT_A_UNIT.search(unit):
        return None
    return number, _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s"), unit)


def same_value(one: str, other: str) -> bool:
    """Whether two golds spell one value, allowing for rounding: 9.09%, 0.0909 and 1/11."""
    a, b = quantity_of(one), quantity_of(other)
    if not a or not b:
        return normalize_answer(one) == normalize_answer(other)
    x, y = (value / 100 if unit == "%" else value for value, unit in (a, b))
    is_rounded = x.denominator > 1 and y.denominator > 1 and abs(x - y) <= abs(x) / 100
    return x == y or a[0] == b[0] or is_rounded


def _respelled(text: str) -> str:
    """Returns a text with a plain minus, no spaces in its thousands, and no CJK full stop."""
    text = re.sub(r"(?<![\w)])(?<!\w )[\u2010-\u2014](?=\d)|(?<=[a-z=] )–(?=\d)", "-", text.strip())
    spaced = r"(?<![\d.,/])\d{1,3}(?:[ \xa0\u2009\u202f]\d{3})+(?![\d/])"
    return re.sub(spaced, lambda match: re.sub(r"\D", "", match[0]), text).rstrip("\u3002\uff0e")


def _says(answer: str, gold: str) -> bool:
    if normalize_answer(answer) == normalize_answer(gold):
        return True
    if quantity := quantity_of(gold):
        return _says_quantity(answer, *quantity)
    if (truth := truth_of(gold)) is not None:
        return _TRUTHS.get(pick(answer, list(_TRUTHS)) or "") is truth
    # "Paris, because..." is "Paris", but "red, green" is another list than "red".
    return bool(_REASON.search(answer) and pick(answer, [gold]))


def _says_quantity(answer: str, value: Fraction, unit: str) -> bool:
    if said := quantity_of(answer):
        if unit == "%" and said == (value / 100, ""):
            return True
        both_known = {unit, said[1]} <= set(_UNITS.values())
        return said[0] == value and (said[1] == unit or not both_known)
    claim = _REASON.split(answer)[0]
    claim = claim if re.search(r"\d", claim) else answer
    if _CHANGES_THE_NUMBER.search(spelled_out(claim).rpartition("=")[2]):
        return False
    number = read_stance(f"ANSWER: {' '.join(answer.split())}", numeric=True).answer
    return number is not None and (quantity_of(number) or (None,))[0] == value
