"""Finds which of some options an answer names, and whether it names it plainly."""

import re
from collections.abc import Sequence

from durable_debate.engine.answers import normalize_answer
from durable_debate.parsing.comparison import comparison_key
from durable_debate.parsing.wording import (
    CONDITION,
    is_english,
    is_qualified,
    is_reason,
    retracts,
    unwrapped,
    with_plain_marks,
)

_OPTION_WORD = re.compile(r"^(?:answer )?(?:option|choice|proposal|letter)\b[\s:]*", re.I)
_DRESSING = re.compile(r"\*\*|[`\"✅✔✓☑👍👉\ufe0f]")
_LETTERED = re.compile(r"\(?([A-Za-z])(?:\)|[.:](?= ))\s*(\S.*)")
_ENDS_THE_ANSWER = re.compile(r"\s*$|\s*[)\](–—;:!]|\s*[.,](?!\d)|\s+-\s|\\ ")
_MARKS = " ,.;:!()[]–—-\\"
_NAMES_A_THING = re.compile(r"(?:the|der|die|das|l[ea]s?|el|il) \w+(?: \w+)?$|[$-]?\d[^%]*$")
_EXPLAINS = re.compile(r"(?:, )?(?:as(?! well)|because|since|which) ")
_QUALIFIES_THE_WORDING = re.compile(
    r"^[,;]|^\(?(?:or|and|but|(?:al)?though|if|unless|provided|assuming|only if|probably|maybe)\b"
    r"|[,(;–—] ?(?:(?:but )?only (?:if|after|when)|if|unless|provided|assuming|or maybe)\b"
)


def pick(answer: str, options: Sequence[str]) -> str | None:
    """Returns the one option that an answer names: "no, it is late", "(B) 12 in.", "Option P2".

    None when it names several ("yes or no"), only begins alike ("no doubt"), or is known to hedge.
    """
    if not (found := split_choice(answer, options)):
        return None
    option, rest = found
    is_clear = not is_qualified(rest) and not names_another(rest, option, options)
    return option if is_clear or _is_plain(rest, option, options) else None


def plain_choice(answer: str, options: Sequence[str], *, in_prose: bool = False) -> str | None:
    """Returns the option that an answer is, with at most a reason or the wording of its letter.

    A reply `in_prose` often copies an option's whole wording, whatever words that has.
    """
    if not (found := split_choice(answer, options)):
        return None
    option, rest = found
    if in_prose and is_letter(option):
        wording = rest.lstrip(" ).:]")
        rivals = [other for other in options if other != option and is_letter(other)]
        joined = r"(?:^[(\[]?|(?:\bor|\band|/) (?:maybe |perhaps |possibly |option )?\(?)"
        has_two = rivals and re.search(
            rf"{joined}[{''.join(rivals)}](?:\)|\W*$)", wording.lstrip(",;& ")
        )
        if _EXPLAINS.match(wording) and not (CONDITION.search(wording) or retracts(wording)):
            return None if has_two else option
        is_wording = rest[:1] in ").:]" and not (has_two or retracts(wording))
        if (is_wording and not _QUALIFIES_THE_WORDING.search(wording)) or (
            is_english(rest) and not is_qualified(rest) and pick(answer, options)
        ):
            return option
    return option if _is_plain(rest, option, options) else None


def split_choice(answer: str, options: Sequence[str]) -> tuple[str, str] | None:
    """Returns the option that an answer starts with, and the rest of the answer."""
    if same := _same(answer, options):
        return same, ""
    text = _OPTION_WORD.sub("", _undressed(answer)).lstrip("([¡ ")
    spellings = [(name, option) for option in options for name in _names(option)]
    for fold in (str, str.lower):
        found = [(n, o) for n, o in spellings if n and fold(text[: len(n)]) == fold(n)]
        longest = max((len(name) for name, _ in found), default=0)
        named, rest = {o for name, o in found if len(name) == longest}, text[longest:]
        if len(named) == 1 and (_ENDS_THE_ANSWER.match(rest) or _goes_on(rest)):
            return named.pop(), rest
    return None


def names_another(words: str, option: str, options: Sequence[str]) -> bool:
    """Returns whether some words name any other option. "A" and "I" before a word are words."""
    names = {name for other in options if other != option for name in _names(other)}
    for name in filter(None, names):
        spelled = re.escape(name) if is_letter(name) else f"(?i:{re.escape(name)})"
        is_a_word = r"(?! (?!is\b|and\b|or\b)[a-z]|')" if name in ("A", "I") else ""
        if re.search(rf"(?<![A-Za-z\d°]){spelled}(?![A-Za-z\d]){is_a_word}", words):
            return True
    return False


def is_letter(option: str) -> bool:
    """Returns whether an option is a bare letter, whose wording stands in the question."""
    return bool(re.fullmatch("[A-Za-z]", option))


def _same(answer: str, options: Sequence[str]) -> str | None:
    """Returns the option that is the whole answer, by the strictest rule that finds any."""
    for key in (_verbatim, _undressed, comparison_key, _without_currency):
        said = key(answer)
        if same := {option for option in options if key(option) == said}:
            is_other_money = key is _without_currency and len(_money(answer + min(same))) > 1
            return same.pop() if len(same) == 1 and not is_other_money else None
    return None


def _verbatim(text: str) -> str:
    return re.sub(r"(?<![\w(])\*\*|\*\*(?![\w(])", "", text).strip(" `.")


def _without_currency(text: str) -> str:
    return normalize_answer(_undressed(text))


def _money(text: str) -> set[str]:
    return set(text) & set("$£€")


def _undressed(text: str) -> str:
    text = _DRESSING.sub("", unwrapped(with_plain_marks(text)))
    return unwrapped(re.sub(r"^\$([A-Za-z])\$", r"\1", text))


def _names(option: str) -> list[str]:
    """Returns the ways to name an option: "B) 24" is also "B" and "24"."""
    name = _undressed(option)
    lettered = _LETTERED.fullmatch(name)
    return [name.lstrip("(["), *(lettered.groups() if lettered else ())]


def _goes_on(rest: str) -> bool:
    return rest.startswith(" ") and is_reason(rest)


def _is_plain(rest: str, option: str, options: Sequence[str]) -> bool:
    """Returns whether the words after an option leave it as it is."""
    words = rest.strip(_MARKS)
    if not words or words.lower() in (name.lower().strip(_MARKS) for name in _names(option)):
        return True
    if words.startswith("not ") and _same(words[4:].strip(_MARKS), options) not in (None, option):
        return True
    if is_qualified(words) or names_another(words, option, options):
        return False
    most_words = 6 if is_english(words) or re.search(r"\d", words) else 2
    is_short = len(words.split()) <= most_words and not re.search(r"[,;] |[^\0-\u2e7f]{5}", words)
    is_wording = is_letter(option) and is_short
    follows_a_label = bool(re.match(r"[).:] ?(?!I\b)[\w$\\-]", rest) or _NAMES_A_THING.match(words))
    return is_reason(words) or (is_wording and follows_a_label and not rest.startswith((",", ";")))


def option_named(answer: str | None, question: str, letters: Sequence[str]) -> str | None:
    """Returns the letter of the one line `(B) text` of a question whose whole text an answer is."""
    options = re.findall(r"^\(?([A-Z])[).] +(.+)$", question, re.M) if answer else []
    key = comparison_key(answer or "")
    found = [letter for letter, text in options if comparison_key(text) == key]
    return found[0] if len(found) == 1 and found[0] in letters else None
