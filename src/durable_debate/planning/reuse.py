"""What the fork of a debate and the fork of a review share, to take over earlier calls."""

from dataclasses import dataclass

from durable_debate.models.calls import calls_of
from durable_debate.models.config import DebateConfig
from durable_debate.models.fork import ForkOptions, ForkState
from durable_debate.models.protocol import Protocol
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.models.usage import Usage
from durable_debate.tools.run_log import log_of

_FREE = {"attempts": 0, "execution_time_ms": 0, "prompt_ref": None, "reused": True, **dict(Usage())}


@dataclass(frozen=True)
class ForkRequest:
    """A fork whose rounds and reused calls are still to be worked out."""

    origin: DebateRecord
    """The debate that has the turns."""
    protocol: Protocol
    options: ForkOptions
    config: DebateConfig
    """The parent's config, with the options applied."""
    state: ForkState
    """So far only the parent's id and people's notes."""
    intended_rounds: int | None
    """If the parent is a fork that has not begun: how many rounds in all it was to have."""


def as_reused(call: list[Turn]) -> list[Turn]:
    """Returns a turn and its repair as a fork records them: at no cost."""
    return [turn.copy_with(**_FREE) for turn in call]


def agents_calls(record: DebateRecord) -> list[list[Turn]]:
    """Returns each turn that an agent took, with its repair, but no failure that was handed over.

    A record has no whole `run_log`, so that is built again.
    """
    turns = (t for t in record.turns if t.role != "person" and (t.success or not t.handed_to))
    return calls_of(turn.copy_with(run_log=log_of(turn.reads)) for turn in turns)


def was_unreadable(call: list[Turn]) -> bool:
    """Whether a call gave no output, even after its repair."""
    turn, *repairs = call
    return bool(repairs) and not turn.has_output
