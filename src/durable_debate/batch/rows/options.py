"""A row's options, in whatever shape the file gives them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any

from durable_debate.batch.rows.entries import cell_text, column_name, structured
from durable_debate.engine.answers import normalize_answer
from durable_debate.models.stored_text import ref_of

_LONGEST_CHOICE = 200
_TEXT_KEYS = ("text", "choices", "options", "content", "value", "option", "choice", "answer")
_LABEL_KEYS = ("label", "labels", "key", "letter", "id")
_MARK_KEYS = ("correct", "is_correct", "iscorrect")
_NAMES_OTHERS = re.compile(r"\b[A-E](?:, ?| and | or | & )[A-E]\b")


@dataclass(frozen=True)
class Option:
    text: str
    label: str = ""
    """What the file calls it, such as B or 2."""
    is_gold: bool = False
    """The file marks it as right, and needs no column for the gold."""


def options_in(cell: Any) -> list[Option]:
    """Returns the options in a list, an object, or a text with separators."""
    cell = structured(cell)
    if isinstance(cell, dict):
        return _of_object(cell)
    if not isinstance(cell, list):
        text = cell_text(cell)
        parts = text.split(next((mark for mark in "\n|;" if mark in text), ","))
        return [Option(part) for part in map(cell_text, parts) if part]
    return [_option(item) for item in cell]


def shuffled(options: Iterable[Option], question: str) -> list[Option]:
    """Returns the options in an order that is always the same, and does not betray the gold."""
    return sorted(options, key=lambda option: ref_of(f"{question}\n{option.text}"))


def as_asked(question: str, options: Sequence[Option]) -> tuple[str, list[str] | None, list[str]]:
    """Returns the question's text, its choices, and the choice that stands for each option.

    Options that cannot be choices as they are get letters, and their texts join the question.
    """
    texts = list(dict.fromkeys(option.text for option in options if option.text))
    if not texts:
        return question, lettered_in(question), []
    refer_to_letters = any(o.label.isalpha() and _NAMES_OTHERS.search(o.text) for o in options)
    fit = max(map(len, texts)) <= _LONGEST_CHOICE and not refer_to_letters
    if (fit and len(set(map(normalize_answer, texts))) == len(texts)) or len(options) > 26:
        return question, texts, [option.text for option in options]
    letters = [
        letter if option.text else ""
        for letter, option in zip(ascii_uppercase, options, strict=False)
    ]
    lines = [
        f"({letter}) " + re.sub(rf"^(?:\(?{letter}\)|{letter}[.:] )\s*", "", option.text)
        for letter, option in zip(letters, options, strict=True)
        if letter
    ]
    return "\n".join([question, "", *lines]), list(filter(None, letters)), letters


def lettered_in(text: str) -> list[str] | None:
    """Returns the letters of options that are listed as lines: `(A) ...`, `A) ...`, `A. ...`."""
    for option in (r"^\(?([A-Z])\) ", r"^([A-Z])\. "):
        letters = "".join(re.findall(option, text, re.M))
        if len(letters) > 1 and ascii_uppercase.startswith(letters):
            return list(letters)
    return None


def _first(item: dict[str, Any], keys: Sequence[str]) -> Any:
    by_name = {column_name(key): value for key, value in item.items()}
    return next((by_name[key] for key in keys if key in by_name), None)


def _option(item: Any) -> Option:
    if not isinstance(item, dict):
        return Option(cell_text(item))
    if (text := _first(item, _TEXT_KEYS)) is None:
        if len(item) != 1:
            raise ValueError("its options are objects without a `text`")
        return _of_object(item)[0]
    label = _first(item, _LABEL_KEYS)
    is_gold = _first(item, _MARK_KEYS) == 1
    return Option(cell_text(text), "" if label is None else cell_text(label), is_gold)


def _of_object(cell: dict[str, Any]) -> list[Option]:
    """Reads lists of texts and labels, texts with marks of 0 and 1, or texts by label."""
    texts, labels = _first(cell, _TEXT_KEYS), _first(cell, _LABEL_KEYS)
    if not isinstance(texts, list):
        texts, labels = list(cell), list(cell.values())
        if not _are_marks(labels) or ascii_uppercase.startswith("".join(cell).upper()):
            texts, labels = labels, texts
    if not isinstance(labels, list) or len(labels) != len(texts):
        labels = [""] * len(texts)
    pairs = zip(("" if text is None else cell_text(text) for text in texts), labels, strict=True)
    if _are_marks(labels):
        return [Option(text, is_gold=float(mark) == 1) for text, mark in pairs]
    return [Option(text, cell_text(label)) for text, label in pairs]


def _are_marks(values: Sequence[Any]) -> bool:
    return all(value in (0, 1, "0.0", "1.0") for value in values)
