"""Reads a file of questions: its rows, the part that each column plays, and its golds."""

from durable_debate.batch.rows.columns import ColumnFlags
from durable_debate.batch.rows.gold import GoldForm, with_golds
from durable_debate.batch.rows.questions import Question, require_one
from durable_debate.batch.rows.reader import Dataset, read_dataset, read_questions

__all__ = [
    "ColumnFlags",
    "Dataset",
    "GoldForm",
    "Question",
    "read_dataset",
    "read_questions",
    "require_one",
    "with_golds",
]
