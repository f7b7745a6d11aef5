"""The kinds of stage that protocols are built from."""

from collections import Counter
from collections.abc import Sequence

from durable_debate.models.events import ConsensusChecked, StageStarted
from durable_debate.models.plan import Seat, Stage
from durable_debate.models.record import StopReason
from durable_debate.models.turn import Proposal, Turn
from durable_debate.rules import sight
from durable_debate.rules.transcript import Transcript, rotated
from durable_debate.workflows.floor import Floor
from durable_debate.workflows.journal import Journal

_GROUPING = Stage(
    kind="speak",
    name="grouping",
    instruction=(
        "Some of these proposals may be one answer in different words. Group only those that "
        "would have the asker do or believe the same thing. Proposals that differ in a number, a "
        "condition or a negation are different. When in doubt, keep them apart."
    ),
)
_GROUPING_A_SYNTHESIS = _GROUPING.but(
    instruction=(
        "The last of these proposals was written to conclude a debate among the others. If it "
        "upholds one of them, though with more detail or with conditions, group it with that one."
    )
)


class NoQuorumError(Exception):
    pass


class Stages:
    def __init__(self, transcript: Transcript, journal: Journal) -> None:
        self._transcript, self._journal = transcript, journal
        self._options = transcript.plan.options
        self.floor = Floor(transcript, journal)
        self.stop_reason: StopReason = "rounds"
        self.shortfall: str | None = None
        """Why the resolution could not be had."""
        self.notices: list[str] = []

    async def run(self, stage: Stage) -> None:
        runners = {
            "speak": self._speak,
            "rounds": self._rounds,
            "ballot": self._ballot,
            "conclude": self._conclude,
        }
        await runners[stage.kind](stage)

    async def _speak(self, stage: Stage) -> None:
        """All seats at once, each seeing only what was said before this round."""
        transcript, floor, round = self._transcript, self.floor, len(self._transcript.rounds)
        closed = self._options.choices
        shown = transcript.proposals.all if closed else sight.on_the_table(transcript)
        requests = [
            floor.request(
                seat,
                stage,
                "stance",
                round=round,
                proposals=shown,
                quotes=sight.for_seat(transcript, seat),
            )
            for seat in transcript.active
        ]
        granted = floor.grant(requests, keep=floor.budget.resolution_tokens())
        if not granted and round == 0:  # An opening with no conclusion still gives a verdict.
            granted = floor.grant(requests) or requests
        if not granted:
            self._stop()
            return
        self._begin(stage, round)
        turns = await floor.hear_all(granted)
        if floor.seconds_left <= 0 and not all(turn.success for turn in turns):
            self._stop()
            if round:
                return  # A round that the deadline cut short would misstate who backs what.
        new = transcript.proposals.add(turn.answer for turn in turns if turn.answer)
        transcript.rounds.append(turns)
        if not transcript.has_quorum(turns):
            raise NoQuorumError(self._no_quorum(turns))
        await self._group(new)
        self._journal.add(
            ConsensusChecked(standings=transcript.standings(), proposals=transcript.labelled)
        )
        if transcript.agreed():
            self.stop_reason = "consensus"

    async def _rounds(self, stage: Stage) -> None:
        for _ in range(self._options.rounds):
            if self.stop_reason == "rounds":
                await self._speak(stage)

    async def _ballot(self, stage: Stage) -> None:
        """Each voter gets the proposals in another order, so that the order favours none."""
        table, voters = sight.on_the_table(self._transcript), self._transcript.active
        if not self._options.has_ballots or len(table) < 2:
            return
        self._begin(stage, self._transcript.last_round)
        orders = {seat.name: rotated(table, place) for place, seat in enumerate(voters)}
        cast = [[turn] for turn in await self._cast(stage, orders)]
        firsts = Counter(orders[ballots[0].seat][0].label for ballots in cast)
        if len({firsts[proposal.label] for proposal in table}) > 1:
            first = {ballots[0].seat: ballots for ballots in cast}
            again = await self._cast(stage, {name: orders[name][::-1] for name in first})
            cast = [[*first[turn.seat], turn] for turn in again]
        self._transcript.ballots = cast
        if len(cast) < self._options.quorum and not self.shortfall:
            self.shortfall = f"Too few seats cast a readable ballot: {len(cast)} of {len(voters)}."

    async def _cast(self, stage: Stage, orders: dict[str, list[Proposal]]) -> list[Turn]:
        requests = [
            self.floor.request(
                seat,
                stage,
                "ranking",
                proposals=order,
                quotes=sight.for_ballot(self._transcript, order),
            )
            for seat in self._transcript.active
            if (order := orders.get(seat.name))
        ]
        if (granted := self.floor.grant(requests)) is None:
            self.shortfall = f"The {self._stop()} left no room for the {stage.name}."
        return [turn for turn in await self.floor.hear_all(granted or []) if turn.ranking]

    async def _conclude(self, stage: Stage) -> None:
        if self._options.resolution == "voting":
            return
        transcript, moderator = self._transcript, self._moderator
        table, ruling = sight.on_the_table(transcript), self._options.resolution == "moderator"
        request = self.floor.request(
            moderator,
            stage,
            "ruling" if ruling else "stance",
            proposals=table,
            quotes=sight.for_moderator(transcript),
        )
        if moderator.name in transcript.retired:
            self.shortfall = transcript.retired[moderator.name]
        elif ruling and not table:
            self.shortfall = "No seat stated an answer to rule on."
        elif not (granted := self.floor.grant([request])):
            self.shortfall = f"The {self._stop()} left no room for the {stage.name}."
        else:
            self._begin(stage, transcript.last_round)
            closing = await self.floor.hear(granted[0], dispensable=lambda: False)
            if closing.answer:
                await self._group(transcript.proposals.add([closing.answer]), _GROUPING_A_SYNTHESIS)
            else:
                self.shortfall = closing.error_message or "The moderator stated no answer."
                if self.floor.seconds_left <= 0:
                    self._stop()
            transcript.conclusion = closing

    async def _group(self, new: Sequence[Proposal], stage: Stage = _GROUPING) -> None:
        """One call finds the new wordings of old answers. If it fails, they stay apart."""
        proposals, moderator = self._transcript.proposals, self._moderator
        if moderator.small or not proposals.may_repeat(new):
            return
        request = self.floor.request(
            moderator.but(temperature=0.0), stage, "groups", proposals=proposals.distinct
        )
        groups = None
        if moderator.name not in self._transcript.retired and (
            granted := self.floor.grant([request])
        ):
            groups = (await self.floor.hear(granted[0], dispensable=lambda: True)).groups
        if groups is None:
            self.notices.append("Some answers could not be compared, and may mean the same.")
        proposals.merge(groups or [], new)

    @property
    def _moderator(self) -> Seat:
        """The one that was named, else the agent of the first seat that is still in."""
        plan, active = self._transcript.plan, self._transcript.active
        if self._options.moderator or not active:
            return plan.moderator
        return active[0].but(
            name=plan.moderator.name, role="moderator", perspective=None, outlook=""
        )

    def _begin(self, stage: Stage, round: int) -> None:
        self._journal.add(StageStarted(stage=stage.name, round=round))

    def _stop(self) -> StopReason:
        """Ends the rounds for want of time or of budget, and says which."""
        self.stop_reason = "deadline" if self.floor.seconds_left <= 0 else "budget"
        return self.stop_reason

    def _no_quorum(self, turns: Sequence[Turn]) -> str:
        causes = self._transcript.retired | {
            t.seat: t.error_message for t in turns if not t.success
        }
        spoke, seats = sum(turn.success for turn in turns), len(self._transcript.plan.seats)
        summary = f"no quorum: {spoke} of {seats} seats spoke, and {self._options.quorum} must."
        return "\n".join([summary, *map(str, causes.values())])
