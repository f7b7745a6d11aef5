"""The request and response bodies that only the HTTP API has. The rest are in `models`."""

from typing import Literal

from durable_debate.models.config import Attachment
from durable_debate.models.frozen import Frozen
from durable_debate.models.record import DebateSummary


class Accepted(Frozen):
    debate_id: str
    status: Literal["queued"] = "queued"
    """A repeated request gets the first answer again. The record has the current status."""


class Listing(Frozen):
    debates: list[DebateSummary]
    next_offset: int | None
    """Null on the last page."""


class Heard(Frozen):
    message: str
    """What came of it, such as who will hear a text, and when."""


class TypedChoices(Frozen):
    text: str


class AgentState(Frozen):
    name: str
    ready: bool
    problem: str | None
    remedy: str | None


class Uploaded(Frozen):
    file: Attachment
    """To be sent among a debate's `files`. The server has not kept it."""
    notices: list[str]


class Source(Frozen):
    path: str
    lines: dict[int, str]
    """By number. A file that is known only from a diff has only the lines of its hunks."""
