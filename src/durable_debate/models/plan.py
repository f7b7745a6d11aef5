"""A config worked out against a worker's agents: all that the workflow needs to run."""

from typing import Literal

from durable_debate.models.config import DebateOptions
from durable_debate.models.frozen import Frozen, Strict
from durable_debate.models.passage import Passage

Role = Literal["debater", "moderator"]


class Seat(Frozen):
    """An agent with a perspective, in one debate."""

    name: str
    role: Role = "debater"
    agent: str
    model: str | None = None
    perspective: str | None = None
    outlook: str = ""
    """The perspective, as the seat is told it."""
    temperature: float
    max_tokens: int
    timeout_seconds: float
    small: bool = False
    """A small model: it gets short prompts, and is not trusted to say which answers are alike."""


class Stage(Strict):
    """One step of a protocol."""

    kind: Literal["speak", "rounds", "ballot", "conclude"]
    name: str
    instruction: str
    """A Jinja template: what the seat is asked to do."""


def stage_title(stage: str, round: int) -> str:
    return f"round {round}" if stage == "rebuttal" else stage


class Plan(Frozen):
    debate_id: str
    options: DebateOptions
    """The config's options, with every default filled in."""
    question: Passage
    seats: list[Seat]
    moderator: Seat
    stages: list[Stage]
    label_letter: str = "P"
    """What the proposals' labels start with."""
    search_attributes: list[str] = []
    """Those of ours that the server knows."""
    notices: list[str] = []
    """What the user should know, such as a setting that an agent cannot honour."""
