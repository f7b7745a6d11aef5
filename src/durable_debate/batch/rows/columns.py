"""Gives each column its part: the question, its context, its options, the gold, or none."""

import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from string import ascii_lowercase
from typing import Any

from durable_debate.batch.rows.entries import Entry, column_name, is_blank, structured
from durable_debate.batch.rows.header import Vocabulary
from durable_debate.models.errors import BadInputError, unknown

_QUESTION = ("question", "questions", "topic", "prompt", "motion", "problem", "query", "title")
_QUESTION_FALLBACK = (
    *("stem", "question_stem", "question_text", "q_text", "instruction", "input", "claim"),
    *("summary", "text", "subject"),
)
_ID = ("id", "question_id", "qid")
_CONTEXT = (
    *("description", "context", "background", "passage", "body", "article", "story"),
    *("paragraph", "premise", "scenario", "details", "input"),
)
_CHOICES = ("choices", "options", "answer_choices", "answer_options", "candidates", "endings")
_GOLD = ("gold", "gold_answer", "correct_answer", "expected", "expected_answer", "answer")
_GOLD_FALLBACK = (
    *("answerkey", "answer_key", "best_answer", "final_answer", "ground_truth", "correct"),
    *("correct_option", "correct_choice", "answer_index", "answer_idx", "gold_label", "target"),
    *("label", "answers", "ans", "q_ans"),
)
_LABELS = {"source", "url", "category", "type", "tags", "labels", "canary", "license", "rounds"}
"""Bookkeeping, however long its cells are. `rounds` are a recording's replies."""
_TELLS_THE_GOLD = re.compile(
    r"(?:^|_)(?:answer|answerkey|ans|gold|correct|incorrect|wrong|distractor|expected|target|"
    r"explanation|rationale|solution|reasoning|justification|decomposition|cot)s?\d*(?:_|$)"
)
_QUALIFIER = re.compile(
    r"best|final|short|long|full|model|reference|true|right|text|key|index|type|option|choice|"
    r"output|label|scores?|mc\d|q|[a-z]|\d+"
)
"""Words that leave a gold's name one. "Expected behaviour" may be a ticket's own words."""
_WORKING = ("facts", "evidence", "steps", "supporting_facts")
"""As lists beside a gold, these are how it was found."""
_WRONG = re.compile(r"(?:^|_)(?:incorrect|wrong|distractor)")
_SCORED = re.compile(r"targets$|target_scores$")
_SERIES = re.compile(r"(.*?)_?(\d+|[a-z])")
_OPTION_STEM = re.compile(r"(?:.*_)?(?:option|choice|opt?|ending|sol|alternative|candidate)|")
_SAMPLE = 1_000


@dataclass(frozen=True)
class ColumnFlags:
    """The headings that a person named. Each overrides what the header suggests."""

    question: str | None = None
    id: str | None = None
    gold: str | None = None
    context: Sequence[str] = ()
    choices: Sequence[str] = ()
    hide: Sequence[str] = ()

    @property
    def named(self) -> list[str]:
        single = (self.question, self.id, self.gold)
        return [*filter(None, single), *self.context, *self.choices, *self.hide]

    @property
    def vocabulary(self) -> Vocabulary:
        known = {*_QUESTION, *_QUESTION_FALLBACK, *_ID, *_CONTEXT, *_CHOICES, *_GOLD}
        known |= {*_GOLD_FALLBACK, *map(column_name, self.named)}
        if self.question:
            return Vocabulary([column_name(self.question)], (), known)
        return Vocabulary(_QUESTION, _QUESTION_FALLBACK, known)


@dataclass(frozen=True)
class Columns:
    """The names of the columns that play each part."""

    headings: Mapping[str, str]
    """Every column, by name, as the file spells it."""
    question: list[str]
    """Of these, and of `id`, `gold` and `choices`, a row's first cell with a value counts."""
    id: list[str]
    gold: list[str]
    choices: list[str]
    """Each holds all of a row's options."""
    options: dict[str, str]
    """Each holds one option. The values are their labels."""
    distractors: list[str]
    """Wrong answers, among which the gold is mixed."""
    context: list[str]
    other_prose: list[str]
    """Shown after the context, each under its heading."""
    unclear: list[str]
    """Prose or options that may be needed for the question, or may give the gold away."""

    @property
    def unseen(self) -> list[str]:
        """Returns the headings of the columns that the seats are not shown."""
        seen = {*self.question[:1], *self.choices, *self.options, *self.distractors}
        seen |= {*self.context, *self.other_prose}
        return [heading for name, heading in self.headings.items() if name not in seen]

    @property
    def unused_wrong_answers(self) -> list[str]:
        if self.choices or self.options or self.distractors:
            return []
        wrong = (name for name in self.headings if _WRONG.search(name))
        return [self.headings[name] for name in wrong if "explanation" not in name]

    def require_clear(self) -> None:
        """Raises `BadInputError`, with the flags that settle it, if a column's part is unclear."""
        if headings := [self.headings[name] for name in self.unclear]:
            hide, show = (
                " ".join(f"--{flag}-column {shlex.quote(heading)}" for heading in headings)
                for flag in ("hide", "context")
            )
            raise BadInputError(
                f"it is unclear whether the seats should see {', '.join(map(repr, headings))}. "
                f"If that gives the answer away or is not needed, pass {hide}. If the question "
                f"needs it, pass {show}, or --choices-column for options."
            )


def columns_of(entries: Sequence[Entry], flags: ColumnFlags) -> Columns:
    """Returns each column's part, from the flags, else from its name, else from its cells."""
    headings: dict[str, str] = {}
    for entry in entries:
        headings.update(entry.headings)
    present = dict.fromkeys([*headings, *(name for entry in entries for name in entry.cells)])
    for heading in flags.named:
        if entries and column_name(heading) not in present:
            raise BadInputError(unknown("column", heading, headings.values()))
    samples = {name: _sample(entries, name) for name in present}
    taken = set(map(column_name, flags.named))
    free = [name for name in present if name not in taken and samples[name]]

    def take(names: Iterable[str]) -> list[str]:
        found = [name for name in names if name in free]
        free[:] = [name for name in free if name not in found]
        return found

    def part(flag: str | None, names: Iterable[str]) -> list[str]:
        return [column_name(flag)] if flag else take(names)

    question = part(flags.question, _QUESTION)
    if not question:
        question = take([name for name in _QUESTION_FALLBACK if name in free][:1])
    # A second one stands in where the first is empty. Beside it, it is a column like any other.
    free += [
        name
        for name in question[1:]
        if any(not is_blank(e.cells.get(question[0])) and e.cells.get(name) for e in entries)
    ]
    ids, gold = part(flags.id, _ID), part(flags.gold, _GOLD)
    fallback = take(_GOLD_FALLBACK)
    gold = gold or fallback[:1]
    context = [*take(_CONTEXT), *map(column_name, flags.context)]

    choices: list[str] = []
    options: dict[str, str] = {}
    distractors: list[str] = []
    if picked := [name for name in map(column_name, flags.choices) if name not in gold]:
        if len(picked) < len(flags.choices) or all(map(_WRONG.search, picked)):
            distractors = picked
        elif len(picked) == 1:
            choices = picked
        else:
            options = next(iter(_series(picked).values()), {})
            options = options if list(options) == picked else dict.fromkeys(picked, "")
    else:
        choices = take(_CHOICES)
        if not choices and not gold:
            choices = take([name for name in free if _SCORED.search(name)][:1])
        # An empty column still has its place in a run.
        for stem, series in _series(n for n in present if n in free or not samples[n]).items():
            is_option = _OPTION_STEM.fullmatch(stem) or (gold and stem in ("answer", "ans"))
            if choices or options or distractors:
                break
            if gold and _WRONG.search(stem):
                distractors = take(series)
            elif is_option and take(series):
                options = series
        if gold and not (choices or options or distractors or _are_lists(samples[gold[0]], 1)):
            wrong = [name for name in free if _WRONG.search(name) and _are_lists(samples[name], 2)]
            distractors = take(wrong[:1])

    in_series = {name for stem, some in _series(free).items() if stem != "column" for name in some}
    prose = [
        name
        for name in free
        if not (name in _LABELS or _names_a_gold(name))
        and not (gold and name in _WORKING and _are_lists(samples[name], 1))
        and (
            _is_prose(samples[name])
            or _are_lists(samples[name], 2)
            or (name in in_series and any(map(_words, samples[name])))
        )
    ]
    # Under a header that needed a flag, a gold may go by a name that is not known either.
    may_tell = bool(gold or flags.question) or any(map(_names_a_gold, free))
    may_tell = may_tell or any(map(_TELLS_THE_GOLD.search, prose))
    return Columns(
        headings=headings,
        question=question,
        id=ids,
        gold=gold,
        choices=choices,
        options=options,
        distractors=distractors,
        context=context,
        other_prose=[] if may_tell else prose,
        unclear=prose if may_tell else [],
    )


def without_golds(cell: Any) -> Any:
    """Returns a cell without the keys, at any depth, whose names tell of a gold."""
    if isinstance(cell, dict):
        kept = (key for key in cell if not _TELLS_THE_GOLD.search(column_name(key)))
        return {key: without_golds(cell[key]) for key in kept}
    return [without_golds(item) for item in cell] if isinstance(cell, list) else cell


def _names_a_gold(name: str) -> bool:
    """Whether a name says nothing but that it holds an answer, right or wrong, or its working."""
    others = [word for word in name.split("_") if not _TELLS_THE_GOLD.search(word)]
    return bool(_TELLS_THE_GOLD.search(name)) and all(map(_QUALIFIER.fullmatch, others))


def _sample(entries: Sequence[Entry], name: str) -> list[Any]:
    cells = (entry.cells.get(name) for entry in entries)
    return list(islice((cell for cell in cells if not is_blank(cell)), _SAMPLE))


def _series(names: Iterable[str]) -> dict[str, dict[str, str]]:
    """Returns the runs such as A, B, C or choice0, choice1, by stem, with each name's label."""
    found: dict[str, dict[str, str]] = {}
    for name in names:
        if match := _SERIES.fullmatch(name):
            found.setdefault(match[1], {})[match[2]] = name
    runs = {}
    for stem, by_label in found.items():
        for labels in (ascii_lowercase, *(list(map(str, range(n, 99))) for n in (0, 1))):
            length = next((n for n, x in enumerate(labels) if x not in by_label), len(labels))
            if length > 1 and stem not in runs:
                runs[stem] = {by_label[label]: label.upper() for label in labels[:length]}
    return runs


def _are_lists(cells: Sequence[Any], shortest: int) -> bool:
    values = map(structured, cells)
    return any(isinstance(value, list) and len(value) >= shortest for value in values)


def _words(cell: Any) -> float:
    """Returns the number of words. In scripts without spaces, two characters make one."""
    if isinstance(cell, dict | list):
        parts = without_golds(cell).values() if isinstance(cell, dict) else cell
        return sum(map(_words, parts))
    if not isinstance(cell, str):
        return 0
    text = re.sub(r"\S+(?:://|@)\S+", "", cell[:2_000])
    unspaced = len(re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]", text))
    return sum(bool(re.search(r"[^\W\d_]", word)) for word in text.split()) + unspaced / 2


def _is_prose(cells: Sequence[Any]) -> bool:
    """Whether a column holds sentences, and not labels such as a name or a ticket's number."""
    counts = [_words(cell) for cell in cells]
    sentences = sum(
        count >= 6 or (count >= 3 and bool(re.search(r"\w{4}[.?!]$|[\n\u3002]", str(cell).strip())))
        for cell, count in zip(cells, counts, strict=True)
    )
    return sentences * 5 >= len(cells) or max(counts) >= 15
