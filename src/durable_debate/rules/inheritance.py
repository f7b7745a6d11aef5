"""Hands a fork the turns that it took over, each when the debate comes to ask for it."""

from math import inf

from durable_debate.models.fork import Heritage
from durable_debate.models.plan import Seat
from durable_debate.models.turn import Turn, TurnRequest


class Inheritance:
    """A fork runs its protocol from the start, so every protocol can be forked at any point."""

    def __init__(self, heritage: Heritage | None) -> None:
        heritage = heritage or Heritage(debate_id="")
        self._speeches, self._closing = list(heritage.speeches), list(heritage.closing)
        self._notes, self._settled = list(heritage.notes), heritage.settled
        self.least_rounds = heritage.least_rounds

    def admits(self, seat: Seat, stage: str, round: int) -> bool:
        """Later turns rest on a round as it was, so one that is over gets no new speaker."""
        spoke = {(call[0].seat, call[0].stage, call[0].round) for call in self._speeches}
        return (stage, round) not in self._settled or (seat.name, stage, round) in spoke

    def has(self, request: TurnRequest) -> bool:
        return any(_answers(call[0], request) for call in (*self._speeches, *self._closing))

    def take(self, request: TurnRequest) -> list[Turn]:
        """The turn and its repair, or nothing if the call has to be made."""
        for calls in (self._speeches, self._closing):
            for index, call in enumerate(calls):
                if _answers(call[0], request):
                    return calls.pop(index)
        return []

    def depart(self) -> None:
        """A seat speaks anew, so the old ballots and conclusion are not of this debate."""
        self._closing.clear()

    def notes_due(self) -> list[Turn]:
        """What people had said by this point."""
        ahead = min((call[0].number for call in self._speeches if not call[0].aside), default=inf)
        due = [note for note in self._notes if note.number < ahead]
        self._notes = self._notes[len(due) :]
        return due


def _answers(turn: Turn, request: TurnRequest) -> bool:
    asked = (request.seat.name, request.stage, request.round, request.title)
    return (turn.seat, turn.stage, turn.round, turn.title) == asked
