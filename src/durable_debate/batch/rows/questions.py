"""A row as a question: what the seats are shown, and what they are not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import ValidationError

from durable_debate.batch.rows.columns import Columns, without_golds
from durable_debate.batch.rows.entries import Entry, cell_text, is_blank, structured
from durable_debate.batch.rows.options import Option, as_asked, options_in, shuffled
from durable_debate.models.batch import Row
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError, explain


@dataclass(frozen=True)
class Question:
    number: int
    entry: Entry
    id: str = ""
    text: str = ""
    description: str = ""
    choices: list[str] | None = None
    gold: str = ""
    problem: str | None = None
    """Why it cannot be debated, with its line."""
    options: Sequence[tuple[Option, str]] = ()
    """The options as the file gives them, each with the choice that stands for it."""
    gold_cell: Any = None
    """The gold as the file gives it, which may be a number, a boolean or a list."""
    also_right: Sequence[str] = ()
    """Other answers that count as the gold."""

    @property
    def length(self) -> int:
        return len(self.text) + len(self.description)

    @property
    def row(self) -> Row:
        config: dict[str, Any] = {"topic": {"title": self.text, "description": self.description}}
        choices = {"choices": self.choices} if self.choices else {}
        return Row(number=self.number, config=config | choices)

    def spoiled_by(self, problem: str) -> "Question":
        return replace(self, problem=self.problem or f"line {self.entry.line}: {problem}")


def require_one(questions: Sequence[Question], where: str = "the file") -> None:
    """Raises `BadInputError` unless some question can be used."""
    if all(question.problem for question in questions):
        first = f" See {questions[0].problem}" if questions else ""
        raise BadInputError(f"{where} has no question that can be used.{first}")


def question_of(number: int, entry: Entry, columns: Columns) -> Question:
    """Returns a row's question, with a `problem` if it cannot be debated.

    Batch ids are digests of its text, description and choices, so their spelling must not change.
    """

    def first(names: Sequence[str]) -> Any:
        cells = (entry.cells.get(name) for name in names)
        return next((value for value in cells if value not in (None, "")), "")

    asked, gold, problem = first(columns.question), first(columns.gold), entry.problem
    try:
        options = _options(entry, columns, first(columns.choices), gold)
    except ValueError as error:
        options, problem = [], str(error)
    if any(option.is_gold for option in options):
        options = shuffled(options, cell_text(asked))
    text, choices, stand_ins = as_asked(cell_text(asked), options)
    question = Question(
        number,
        entry,
        id=cell_text(first(columns.id)),
        text=text,
        description=_description(entry, columns, asked),
        choices=choices,
        gold=cell_text(gold),
        options=list(zip(options, stand_ins, strict=False)),
        gold_cell=gold,
    )
    if problem:
        return question.spoiled_by(f"{problem}.")
    if not isinstance(asked, str) or not cell_text(asked):
        advice = "" if columns.question else " Name its column with --question-column."
        return question.spoiled_by(f"it has no `question`.{advice}")
    try:
        DebateConfig.model_validate(question.row.config)
    except ValidationError as error:
        return question.spoiled_by(explain(error))
    return question


def _options(entry: Entry, columns: Columns, listed: Any, gold: Any) -> list[Option]:
    cells = {name: cell for name, cell in entry.cells.items() if not is_blank(cell)}
    if not columns.distractors:
        spread = columns.options.items()
        return options_in(listed) or [Option(cell_text(cells.get(n, "")), x) for n, x in spread]
    if is_blank(gold):
        raise ValueError("it has wrong answers, and no right one to put among them")
    options = [Option(cell_text(gold), is_gold=True)]
    for name in filter(cells.__contains__, columns.distractors):
        wrong = structured(cells[name])
        if not isinstance(wrong, list):
            wrong = cell_text(wrong).split(";") if name.endswith("s") else [wrong]
        options += [Option(cell_text(text)) for text in wrong]
    return options


def _description(entry: Entry, columns: Columns, asked: Any) -> str:
    """Returns the first context as it is, and any more under their headings."""
    parts: list[str] = []
    for name in (*columns.context, *columns.other_prose):
        cell = entry.cells.get(name)
        is_context = name in columns.context
        if cell is None or not (text := cell_text(cell if is_context else without_golds(cell))):
            continue
        if is_context and not parts:
            parts.append(text)
        elif cell != asked and text not in parts:
            parts.append(f"{columns.headings[name]}: {text}")
    return "\n\n".join(parts)
