"""What has been said in a debate, and how far the seats agree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TypeVar

from durable_debate.engine.answers import folded
from durable_debate.engine.fields import FieldTally
from durable_debate.engine.proposals import Proposals
from durable_debate.engine.voting import outcome_of
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.record import Judging, Position, Standings
from durable_debate.models.turn import Turn, standby_spoke_in
from durable_debate.models.turn_request import PriorTurn, Proposal

T = TypeVar("T")

FIRST_ASKED = 2
"""The seats that `escalate` asks before the rest."""


def rotated(items: Sequence[T], by: int) -> list[T]:
    by %= len(items) or 1
    return [*items[by:], *items[:by]]


@dataclass
class Transcript:
    plan: Plan
    """With each standby in the seat that it has taken."""
    proposals: Proposals
    rounds: list[list[Turn]] = field(default_factory=list)
    """The turns of the opening and of each round after it, in the order of the seats."""
    pending: list[Turn] = field(default_factory=list)
    """Those of the round under way, which seats that speak in turn are already shown."""
    remarks: list[Turn] = field(default_factory=list)
    """What was said without taking a position: a framing, critiques, interjections."""
    judging: Judging | None = None
    ballots: list[list[Turn]] | None = None
    """For each voter whose vote counts, its one or two ballots. None if none were asked for."""
    conclusion: Turn | None = None
    retired: dict[str, str] = field(default_factory=dict)
    """The seats that met a permanent error, and its message."""
    spared: list[Seat] = field(default_factory=list)
    """Those that `escalate` did not need. They count for nothing."""
    amendments_shown: set[tuple[str, str]] = field(default_factory=set)
    """Pairs of a seat and an amendment that it has been shown and has replied to."""

    @classmethod
    def of(cls, plan: Plan) -> "Transcript":
        return cls(
            plan,
            Proposals(plan.options.choices or (), plan.label_letter),
        )

    @property
    def seats(self) -> list[Seat]:
        return [seat for seat in self.plan.seats if seat not in self.spared]

    @property
    def active(self) -> list[Seat]:
        return [seat for seat in self.seats if seat.name not in self.retired]

    @property
    def last_round(self) -> int:
        return max(len(self.rounds) - 1, 0)

    @property
    def labelled(self) -> list[Proposal]:
        """Returns the proposals that seats know by label. They know choices by name."""
        return [] if self.plan.options.choices or self.plan.output else self.proposals.all

    def spoken_by(self, seat: str) -> list[Turn]:
        return [turn for turn in self._turns if turn.seat == seat and turn.success]

    def round_for(self, speakers: Sequence[Seat]) -> int:
        """Returns the round that these speak in: the last one, unless one has spoken in it."""
        spoke = {turn.seat for turns in self.rounds[-1:] for turn in turns}
        return len(self.rounds) if spoke & {seat.name for seat in speakers} else self.last_round

    def take(self, turns: Sequence[Turn], *, as_positions: bool) -> None:
        if as_positions:
            self.pending += turns
            self.proposals.add(turns)
        else:
            self.remarks += [turn for turn in turns if turn.success]

    def note_shown(self, seat: str, quotes: Sequence[PriorTurn]) -> None:
        """Records the amendments in the turns that a seat has just replied to."""
        self.amendments_shown |= {(seat, folded(q.amendment)) for q in quotes if q.amendment}

    @property
    def has_new_amendment(self) -> bool:
        """Whether the last round has an amendment that another of its speakers was not shown."""
        spoken = [turn for turn in chain(*self.rounds[-1:]) if turn.success]
        return any(
            (other.seat, folded(turn.amendment)) not in self.amendments_shown
            for turn in spoken
            if turn.answer and turn.amendment
            for other in spoken
            if other.seat != turn.seat
        )

    def spare_the_rest(self) -> bool:
        """Skips the other seats if those that `escalate` asked first agree. True if it did."""
        first = {turn.answer and self.proposals.of(turn.answer) for turn in self.pending}
        if len(first) == 1 and all(first) and self.has_quorum(self.pending):
            self.spared = self.plan.seats[FIRST_ASKED:]
        return bool(self.spared)

    def answers_of(self, turns: Sequence[Turn]) -> dict[str, str | None]:
        """Returns what each turn's seat backed, as that is worded in the votes."""
        return {turn.seat: turn.answer and self.proposals.of(turn.answer).text for turn in turns}

    def close_round(self, round: int, turns: list[Turn]) -> None:
        self.rounds[round:] = [[*chain(*self.rounds[round:]), *turns]]

    def last_answers(self) -> dict[str, str]:
        """Returns each seat's last answer, in the order of the seats."""
        last = {turn.seat: turn.answer for turn in self._turns if turn.answer}
        return {seat.name: last[seat.name] for seat in self.plan.seats if seat.name in last}

    @property
    def _turns(self) -> list[Turn]:
        return [*chain(*self.rounds), *self.pending]

    def has_quorum(self, turns: Sequence[Turn]) -> bool:
        is_settled = self.spared and self.plan.calibration  # One seat may outweigh all others.
        return sum(turn.success for turn in turns) >= (
            1 if is_settled else self.plan.options.quorum
        )

    def standings(self, round: int = -1) -> Standings:
        turns, seats = self.rounds[round], self.seats
        backers: dict[str, list[str]] = {}
        for turn in turns:
            if turn.answer is not None:
                backers.setdefault(self.proposals.of(turn.answer).text, []).append(turn.seat)
        backers = dict(sorted(backers.items(), key=lambda item: -len(item[1])))
        answered = {name for names in backers.values() for name in names}
        counts = [len(names) for names in backers.values()]
        return Standings(
            round=turns[0].round,
            title=turns[0].title,
            last_turn=max(turn.number for turn in turns),
            outcome=outcome_of(counts, len(seats)) if self.has_quorum(turns) else "no_quorum",
            backers=backers,
            wordings={t.seat: t.answer for t in turns if t.answer and self._counted_as(t.answer)},
            silent=[seat.name for seat in seats if seat.name not in answered],
        )

    def agreed(self) -> bool:
        """Whether the seats that spoke in the last round agree enough to end the rounds."""
        if self.plan.options.consensus == "off":
            return False
        if self.spared and self.plan.calibration:
            return True
        lead = max(map(len, self.standings().backers.values()), default=0)
        if (tally := self.field_tally) and tally.spec.voted:
            return not tally.disputed(self.votes_needed)
        return lead >= self.votes_needed

    @property
    def standby_voted(self) -> bool:
        """Whether a standby voted in the last round. A calibration has no weight for it."""
        return standby_spoke_in(self.pending or chain(*self.rounds[-1:]))

    @property
    def votes_needed(self) -> int:
        """How many of the seats that spoke in the last round make an agreement."""
        options, still_in = self.plan.options, sum(turn.success for turn in self.rounds[-1])
        return max(
            still_in // 2 + 1 if options.consensus == "majority" else still_in, options.quorum
        )

    @property
    def field_tally(self) -> FieldTally | None:
        """The last round's vote on a typed result."""
        if not (self.plan.output and self.rounds):
            return None
        return FieldTally(self.plan.output, self.rounds[-1], len(self.seats))

    def last_stances(self) -> list[Turn]:
        """Returns each seat's last turn that stated an answer, in the order of the seats."""
        last = {turn.seat: turn for turns in self.rounds for turn in turns if turn.answer}
        return [last[seat.name] for seat in self.plan.seats if seat.name in last]

    def positions(self) -> list[Position]:
        return [self._position(turn, str(turn.answer)) for turn in self.last_stances()]

    def _position(self, turn: Turn, answer: str) -> Position:
        counted_as = self._counted_as(answer)
        wording = answer if counted_as else self.proposals.of(answer).text
        return Position(**turn.model_dump() | {"answer": wording, "counted_as": counted_as})

    def _counted_as(self, answer: str) -> str | None:
        return self.proposals.of(answer).text if self.proposals.is_reworded(answer) else None
