"""One debate in session: what its stages share."""

from collections.abc import Sequence
from typing import Any

from durable_debate.models.events import StageStarted
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.record import StopReason
from durable_debate.models.turn import Expects, Proposal, TurnRequest
from durable_debate.rules.transcript import Transcript
from durable_debate.workflows.floor import Floor
from durable_debate.workflows.journal import Journal

_ALIKE = (
    "Some of these proposals may be one answer in different words. Group only those that would "
    "have the asker do or believe the same thing. Proposals that differ in a number, a condition "
    "or a negation are different. When in doubt, keep them apart."
)


class CannotGoOnError(Exception):
    """Too few seats are left, or one that cannot be spared is lost."""


class Sitting:
    def __init__(self, plan: Plan, journal: Journal) -> None:
        self.plan, self.options, self.journal = plan, plan.options, journal
        self.transcript = Transcript.of(plan)
        self.floor = Floor(self.transcript, journal)
        self.stop_reason: StopReason = "rounds"
        self.shortfall: str | None = None
        """Why the resolution could not be had."""
        self.notices: list[str] = []

    @property
    def moderator(self) -> Seat:
        """The one that was named, else the agent of the first seat that is still in."""
        moderator, active = self.plan.moderator, self.transcript.active
        if self.options.moderator or not active:
            return moderator
        return active[0].but(name=moderator.name, role="moderator", perspective=None, outlook=None)

    @property
    def ran_out(self) -> bool:
        return self.stop_reason in ("deadline", "budget")

    def run_out(self) -> StopReason:
        """Ends the speaking for want of time or of budget, and says which."""
        self.stop_reason = "deadline" if self.floor.seconds_left <= 0 else "budget"
        return self.stop_reason

    def begin(self, stage: Stage, round: int) -> None:
        self.journal.add(StageStarted(stage=stage.name, round=round, title=stage.heading(round)))

    def request(self, seat: Seat, stage: Stage, expects: Expects, **fields: Any) -> TurnRequest:
        """What a stage asks of a seat. `fields` say what it is shown, and may override the rest."""
        round = fields.get("round", self.transcript.last_round)
        if stage.temperature is not None:
            seat = seat.but(temperature=stage.temperature)
        request = TurnRequest(
            debate_id=self.plan.debate_id,
            stage=stage.name,
            round=round,
            title=stage.heading(round),
            seat=seat,
            instruction=stage.instruction,
            expects=expects,
            words=stage.words,
            parts=stage.parts,
            question=self.plan.question,
            closed=bool(self.options.choices),
            charter=self.plan.protocol.charter,
            sides=self.plan.sides,
            tone=self.options.tone,
            rounds=self.options.rounds,
            resolution=str(self.options.resolution),
        )
        return request.but(**fields)

    async def group(self, new: Sequence[Proposal], stage: Stage, instruction: str = _ALIKE) -> None:
        """One call finds the new wordings of old answers. If it fails, they stay apart."""
        proposals, moderator = self.transcript.proposals, self.moderator
        if moderator.small or not proposals.may_repeat(new):
            return
        request = self.request(moderator, stage, "groups", proposals=proposals.distinct).but(
            stage="grouping",
            aside=True,
            seat=moderator.but(temperature=0.0),
            instruction=instruction,
            words=None,
            parts=[],
        )
        groups = None
        if moderator.name not in self.transcript.retired and (
            granted := self.floor.grant([request])
        ):
            groups = (await self.floor.hear(granted[0], dispensable=lambda: True)).groups
        if groups is None:
            self.notices.append("Some answers could not be compared, and may mean the same.")
        proposals.merge(groups or [], new)
