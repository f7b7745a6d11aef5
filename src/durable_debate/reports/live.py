"""Where a running debate stands. The terminal, the page and MCP all fold its events with this."""

from dataclasses import dataclass, field

from durable_debate.models.events import (
    ConsensusChecked,
    Held,
    InFlight,
    Planned,
    Preparing,
    RateLimited,
    Speaking,
    StageStarted,
    TurnFinished,
)
from durable_debate.models.record import Standings
from durable_debate.models.steering import Hold
from durable_debate.models.turn_request import Proposal


@dataclass
class LiveState:
    seats: list[str] = field(default_factory=list)
    most_rounds: int = 0
    stages: list[StageStarted] = field(default_factory=list)
    standings: list[Standings] = field(default_factory=list)
    proposals: list[Proposal] = field(default_factory=list)
    finished: set[int] = field(default_factory=set)
    """The numbers of the turns that have ended."""
    work: list[Speaking | Preparing] = field(default_factory=list)
    """What is under way, as of the last `InFlight`."""
    rate_limits: dict[str, RateLimited] = field(default_factory=dict)
    """By seat."""
    hold: Hold | None = None

    def apply(self, event: object) -> None:
        match event:
            case Planned():
                self.seats, self.most_rounds = [seat.name for seat in event.seats], event.rounds
                self.work = []
            case StageStarted():
                self.stages.append(event)
            case Speaking():
                self.rate_limits.pop(event.seat, None)
            case InFlight():
                self.work = event.work
                for item in event.work:
                    self.apply(item)
            case TurnFinished(turn=turn):
                self.finished.add(turn.number)
                self.rate_limits.pop(turn.seat, None)
            case ConsensusChecked():
                self.standings.append(event.standings)
                self.proposals = event.proposals
            case RateLimited():
                self.rate_limits[event.seat] = event
            case Held():
                self.hold = event.waiting
        self.work = [
            w for w in self.work if isinstance(w, Preparing) or w.number not in self.finished
        ]

    @property
    def title(self) -> str:
        return self.stages[-1].title if self.stages else ""
