"""Divides a batch's rows into those to pay for and those that need no debate."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from durable_debate.batch.inputs import BatchQuestion
from durable_debate.batch.paid_rows import PaidRows


@dataclass(frozen=True)
class RowCounts:
    """The usable rows that need a debate, and the number of those that need none."""

    to_pay: list[BatchQuestion]
    debated_before: int
    repeated: int
    """Those that equal an earlier one of `to_pay`, and get its result."""

    @classmethod
    def of(cls, usable: Sequence[BatchQuestion], paid: PaidRows, kept: Collection[int]) -> Self:
        left = [question for question in usable if question.number not in kept]
        first: dict[str, BatchQuestion] = {}
        for question in left:
            first.setdefault(paid.keys[question.number], question)
        return cls(list(first.values()), len(usable) - len(left), len(left) - len(first))

    @property
    def notices(self) -> list[str]:
        lines = {
            "Rows debated before: {:,}. --fresh starts anew.": self.debated_before,
            "Rows that repeat another, and share its debate: {:,}.": self.repeated,
        }
        return [line.format(count) for line, count in lines.items() if count]
