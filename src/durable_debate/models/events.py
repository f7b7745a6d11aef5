"""What happens in a debate, as a watcher learns of it."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from durable_debate.models.attempts import AttemptStats
from durable_debate.models.frozen import Frozen, stored_as
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.plan import Seat
from durable_debate.models.record import DebateRecord, Standings
from durable_debate.models.steering import Hold
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import Proposal


class Planned(HasMessages):
    type: Literal["debate.planned"] = "debate.planned"
    seats: list[Seat]
    standbys: list[Seat] = []
    rounds: int
    notices: list[str]


class StageStarted(Frozen):
    type: Literal["stage.started"] = "stage.started"
    stage: str
    round: int
    title: str
    is_numbered: bool = False
    """It is one of several rounds. False in the replay of a closed debate, which has no limit."""


class TurnFinished(Frozen):
    type: Literal["turn.finished"] = "turn.finished"
    turn: Turn


class RateLimited(Frozen):
    type: Literal["turn.waiting"] = "turn.waiting"
    seat: str
    message: str
    until: str
    """ISO 8601, in UTC."""


class Held(Frozen):
    """The debate has begun, or ceased, to wait for a person."""

    type: Literal["debate.waiting"] = "debate.waiting"
    waiting: Hold | None
    can_hear: bool = True
    """Some agent has yet to speak, and would be shown a `say`."""


class ConsensusChecked(Frozen):
    type: Literal["consensus.checked"] = "consensus.checked"
    standings: Standings
    proposals: list[Proposal]
    """What the labels in later turns stand for."""


LoggedEvent = Annotated[
    Planned | StageStarted | TurnFinished | RateLimited | Held | ConsensusChecked,
    Field(discriminator="type"),
]
"""The events that the workflow keeps. Every watcher gets each of them once, in order."""


class EventPage(Frozen):
    events: list[LoggedEvent]
    more: bool
    has_ended: bool = False
    """The debate has its verdict, and will log nothing further."""


class Speaking(Frozen):
    """A turn in flight. It travels in heartbeats, and so never enters the history."""

    type: Literal["turn.speaking"] = "turn.speaking"
    number: int
    seat: str
    stage: str
    aside: bool = False
    state: Literal["queued", "writing", "retrying"] = "queued"
    text: str = ""
    """The end of what this attempt has written so far."""
    attempt_stats: Annotated[AttemptStats, stored_as("effort")]
    obstacle: str | None = None
    """Why it cannot go on for now, such as a full disk."""
    since: float | None = None
    """When the turn began, in Unix time. The client adds it, from what Temporal says."""


class Preparing(Frozen):
    """Something that is fetched or set up before the first turn. It travels in heartbeats."""

    type: Literal["debate.preparing"] = "debate.preparing"
    task: str
    done_bytes: int = 0
    total_bytes: int | None = None
    stalled: bool = False
    """Nothing is being done: the debate waits for Temporal or a worker."""


class InFlight(Frozen):
    """All that is under way right now. It replaces the one before."""

    type: Literal["debate.in_flight"] = "debate.in_flight"
    work: list[Speaking | Preparing]


class Finished(Frozen):
    type: Literal["debate.finished"] = "debate.finished"
    record: DebateRecord


Event = LoggedEvent | InFlight | Finished


def replay(record: DebateRecord) -> Iterator[LoggedEvent]:
    """Yields the events of a closed debate, as far as its record tells them."""
    checks = [ConsensusChecked(standings=s, proposals=record.proposals) for s in record.standings]
    current = None
    for turn in record.turns:
        if not turn.aside and (turn.title, turn.round) != current:
            while checks and checks[0].standings.last_turn < turn.number:
                yield checks.pop(0)
            current = (turn.title, turn.round)
            yield StageStarted(stage=turn.stage, round=turn.round, title=turn.title)
        yield TurnFinished(turn=turn)
    yield from checks
