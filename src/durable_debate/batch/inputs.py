"""What running a batch needs to know of a file's questions. `job.py` provides it."""

from collections.abc import Sequence
from typing import Any, Protocol

from durable_debate.models.batch import Row
from durable_debate.models.config import DebateConfig


class BatchQuestion(Protocol):
    """A row to debate, unless it has a problem."""

    @property
    def number(self) -> int: ...
    @property
    def problem(self) -> str | None: ...
    @property
    def row(self) -> Row: ...


class BatchJob(Protocol):
    """A file's rows, and what their debates have in common."""

    @property
    def batch_id(self) -> str: ...
    @property
    def sample(self) -> DebateConfig: ...
    @property
    def questions(self) -> Sequence[BatchQuestion]: ...
    @property
    def options(self) -> dict[str, Any]: ...
    @property
    def options_key(self) -> str: ...
