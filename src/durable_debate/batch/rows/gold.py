"""Spells each gold as a seat would answer it, or says why that cannot be done."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from string import ascii_uppercase
from typing import Literal

from durable_debate.batch.rows.columns import Columns
from durable_debate.batch.rows.entries import JsonFloat, cell_text, structured
from durable_debate.batch.rows.options import Option
from durable_debate.batch.rows.questions import Question
from durable_debate.batch.rows.scorer import same_value, truth_of
from durable_debate.models.errors import BadInputError
from durable_debate.parsing.choices import pick

GoldForm = Literal["text", "label", "index0", "index1", "any"]
"""An option's text, its label, its place from 0 or from 1; or a list of which any item is right."""

_MEANINGS: dict[GoldForm, str] = {
    "text": "an option's text",
    "label": "an option's label",
    "index0": "a place counted from 0",
    "index1": "a place counted from 1",
}
_SAMPLE = 5_000
_UNCLEAR = re.compile(
    r"-?\d+,(?:\d\d?|\d{4,})"
    r"|-?\d{1,3}(?:(?:[.' ]\d{3})+,\d+|(?:[' ]\d{3})+(?:\.\d+)?|(?:\.\d{3}){2,})"
    r"|\([\d.]+\)|[\d.,]+-|NaN|#[A-Z/0]+[!?]|#N/A"
)
"""A decimal comma, other thousands separators, an accountant's minus, a spreadsheet's error."""


def with_golds(
    questions: Sequence[Question], choices: list[str] | None = None, form: GoldForm | None = None
) -> list[Question]:
    """Returns the questions with their golds spelled as answers, or spoiled for want of one.

    `choices` are for those that have none of their own. Without a `form`, it is the one that
    fits most rows. Raises `BadInputError` if two fit as well, and would grade differently.
    """
    usable = [question for question in questions if question.gold and not question.problem]
    lists = [golds for golds in map(_golds, usable) if len(golds) > 1]
    any_item = form == "any" or sum(map(_are_spellings, lists)) * 2 > len(lists)
    if form in (None, "any"):
        form = _form([q for q in usable if q.choices or choices], choices)
    return [_with_gold(question, choices, form, any_item) for question in questions]


def require_gradable(questions: Sequence[Question], columns: Columns) -> None:
    """Raises if the golds are sentences, which no reply will match, and choices can be made."""
    wrong = columns.unused_wrong_answers
    sentences = sum(isinstance(q.gold_cell, str) and len(q.gold.split()) > 3 for q in questions)
    if wrong and sentences * 4 >= len(questions):
        raise BadInputError(
            "the gold answers are sentences, and an answer in other words would count as wrong. "
            f"To have the seats choose, pass --choices-column {shlex.quote(wrong[0])}. "
            "To ask open questions all the same, pass --gold-form text."
        )


def _golds(question: Question) -> list[str]:
    """Returns the items of a gold that is a list. In a table, `[1, 2]` may be an interval."""
    cell = question.gold_cell
    if isinstance(cell, str) and re.match(r"\s*\[\s*['\"]", cell):
        cell = structured(cell)
    if isinstance(cell, dict):
        cell = cell.get("text", cell.get("value"))
        cell = cell if isinstance(cell, list) else [cell]
    if not isinstance(cell, list):
        return [question.gold] if question.gold else []
    return list(dict.fromkeys(filter(None, (cell_text(x) for x in cell if x is not None))))


def _are_spellings(golds: Sequence[str]) -> bool:
    return all(same_value(golds[0], other) for other in golds[1:])


def _options(question: Question, choices: list[str] | None) -> Sequence[tuple[Option, str]]:
    return question.options or [(Option(text), text) for text in question.choices or choices or ()]


def _chosen(gold: str, options: Sequence[tuple[Option, str]], form: GoldForm | None) -> str:
    """Returns the choice that a gold names in one form, or an empty text."""
    if form == "text":
        by_text = {option.text: choice for option, choice in options if option.text}
        same_truth = (text for text in by_text if truth_of(text) is truth_of(gold) is not None)
        text = gold if gold in by_text else pick(gold, list(by_text)) or next(same_truth, "")
        return by_text.get(text, "")
    key = re.sub(r"(?i)^(?:option|choice)[ _]?|\.0$", "", gold).strip("().").upper()
    labels = [option.label.upper() for option, _ in options]
    if form != "label":
        labels = [str(place + (form == "index1")) for place in range(len(options))]
    elif not any(labels) or (key.isalpha() and all(label.isdigit() for label in labels)):
        if any(len(option.text) == 1 and option.text.isalpha() for option, _ in options):
            return ""
        labels = list(ascii_uppercase)
    return dict(zip(labels, (choice for _, choice in options), strict=False)).get(key, "")


def _form(questions: Sequence[Question], choices: list[str] | None) -> GoldForm | None:
    """Returns the form that fits most rows, or None if none fits any."""
    rows = [(q, _options(q, choices)) for q in questions[:_SAMPLE] if len(_golds(q)) == 1]
    rows = [(q, options) for q, options in rows if not any(o.is_gold for o, _ in options)]
    readings = {
        form: [_chosen(_golds(q)[0], options, form) for q, options in rows] for form in _MEANINGS
    }
    most = max(sum(map(bool, found)) for found in readings.values())
    best = [form for form, found in readings.items() if sum(map(bool, found)) == most]
    # A JSON number beside options that are texts may well be a place. A text is a text.
    is_typed = any(isinstance(q.gold_cell, int | JsonFloat) and q.options for q, _ in rows)
    if "label" in best or ("text" in best and not is_typed):
        best = [form for form in best if not form.startswith("index")]
    if not any(option.label for _, options in rows for option, _ in options) and "label" in best:
        best = best[:1]
    if any(readings[form] != readings[best[0]] for form in best):
        raise BadInputError(
            f"a gold such as {rows[0][0].gold!r:.60} may be "
            f"{', or '.join(_MEANINGS[form] for form in best)}. Say which, with "
            f"{' or '.join(f'--gold-form {form}' for form in best)}."
        )
    # Beside yes and no, 1 may mean yes. And the file cannot know the order of --choices.
    if most and best[0].startswith("index"):
        question, options = rows[0]
        if not question.choices or all(truth_of(o.text) is not None for o, _ in options):
            raise BadInputError(
                f"a gold such as {question.gold!r:.60} is not a choice. If it is "
                f"{_MEANINGS[best[0]]} in {', '.join(o.text for o, _ in options):.60}, "
                f"pass --gold-form {best[0]}."
            )
    return best[0] if most else None


def _with_gold(
    question: Question, choices: list[str] | None, form: GoldForm | None, any_item: bool
) -> Question:
    options = _options(question, choices)
    marked = list(dict.fromkeys(choice for option, choice in options if option.is_gold))
    golds = marked or _golds(question)
    if not golds:
        return question.spoiled_by("it has no `gold` answer. --gold-column names its column.")
    if len(golds) > 1 and not (any_item or _are_spellings(golds)):
        return question.spoiled_by(
            f"its gold {golds!r:.60} is a list. If any one item is right, pass --gold-form any."
        )
    golds = [gold.rpartition("\n#### ")[2] for gold in golds]  # Some sets put the working first.
    if options and not marked:
        # A file may mix texts and letters. A number is read in the file's one form only.
        golds = [
            _chosen(gold, options, form)
            or (not gold.isdigit() and _by_text_or_label(gold, options))
            or ""
            for gold in golds
        ]
        if not all(golds):
            return question.spoiled_by(f"its gold {question.gold!r:.60} is not one of its choices.")
    if not options and _UNCLEAR.fullmatch(golds[0]) and "answer_type" not in question.entry.cells:
        return question.spoiled_by(
            f"its gold {golds[0]!r} is unclear. Write a number as -1250.5, and a list as 1, 2."
        )
    return replace(question, gold=golds[0], also_right=golds[1:])


def _by_text_or_label(gold: str, options: Sequence[tuple[Option, str]]) -> str:
    return _chosen(gold, options, "text") or _chosen(gold, options, "label")
