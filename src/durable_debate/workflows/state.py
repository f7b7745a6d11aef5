"""The state of one running debate, which its stages share."""

import asyncio
from collections.abc import Sequence
from typing import Any

from durable_debate.engine.cost import NOTHING, CostEstimate
from durable_debate.engine.repair import RepairRule
from durable_debate.engine.schedule import Schedule
from durable_debate.engine.transcript import Transcript
from durable_debate.engine.turn_cache import TurnCache
from durable_debate.models.events import StageStarted
from durable_debate.models.fork import ForkState
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.protocol import Stage
from durable_debate.models.record import StopReason, Waiting
from durable_debate.models.schema import ObjectRequest
from durable_debate.models.steering import Note
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import DebateFormat, Proposal, TurnRequest
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.steering import Steering, meant_for
from durable_debate.workflows.turns import TurnScheduler

_ALIKE = (
    "Some of these proposals may be one answer in different words. Group only those that would "
    "have the asker do or believe the same thing. Proposals that differ in a number, a condition "
    "or a negation are different. When in doubt, keep them apart."
)


class CannotGoOnError(Exception):
    """Too few seats are left, or one that the protocol needs has failed."""


class DebateState:
    """What the stages share: the plan, what has been said, and the means to run turns."""

    def __init__(
        self, plan: Plan, event_log: EventLog, fork: ForkState | None, repair_rule: RepairRule
    ) -> None:
        self.options, self.event_log = plan.options, event_log
        self.transcript, self.turn_cache = Transcript.of(plan), TurnCache(fork)
        self.scheduler = TurnScheduler(self.transcript, event_log, self.turn_cache, repair_rule)
        self.steering = Steering(event_log)
        self.steering_lock = asyncio.Lock()
        """Held while a remark is being masked, so that what was sent after it stays after it."""
        self.schedule = Schedule(plan.protocol, plan.options)
        self.rounds_left = self.options.rounds if plan.protocol.has("rounds") else 0
        self.approval_is_due = self.options.review
        self._stages_begun: list[Stage] = []
        self._notes: list[Note] = []
        """The notes that the current phase is shown."""
        self.stop_reason: StopReason = "rounds"
        self.shortfall: str | None = None
        """Why the debate could not be resolved in the way that was asked for."""
        self.notices: list[str] = []

    @property
    def plan(self) -> Plan:
        return self.transcript.plan

    @property
    def moderator(self) -> Seat:
        return self.scheduler.succession.moderator

    async def moderate(
        self,
        request: TurnRequest,
        *,
        begins: Stage | None = None,
        keep: CostEstimate = NOTHING,
        can_skip: bool = True,
    ) -> Turn | None:
        """Runs a moderator's turn. Returns None if there was no room for it."""
        if not (reserved := self.scheduler.reserve([request], keep)):
            return None
        if begins:
            self.begin(begins, request.round)
        return await self.scheduler.run_turn(reserved[0], lambda: can_skip, keep)

    @property
    def ran_out(self) -> bool:
        return self.stop_reason in ("deadline", "budget")

    @property
    def waiting(self) -> Waiting | None:
        return self.steering.hold or ("rate_limit" if self.scheduler.caller.waiting else None)

    def run_out(self) -> StopReason:
        """Stops the rounds because the time or the budget ran out, and returns which."""
        self.stop_reason = (
            "deadline" if self.scheduler.seconds_left <= 0 else self.scheduler.short_of
        )
        return self.stop_reason

    async def wait_for_steering(self) -> None:
        """Waits until the remarks and pauses that have arrived so far have taken effect."""
        async with self.steering_lock:
            pass

    async def between_phases(self) -> None:
        """Waits out a pause, and collects the notes that the next phase is shown."""
        await self.wait_for_steering()
        for said in self.turn_cache.notes_due():
            self.steering.notes.append(Note(text=said.text, to=said.to))
            self.scheduler.log_turn(said)
        if self.steering.hold:
            await self.scheduler.caller.extend_deadline_during(self.steering.released())
        self._notes = list(self.steering.notes)

    def begin(self, stage: Stage, round: int) -> None:
        self._stages_begun.append(stage)
        self.steering.notes_shown = len(self._notes)
        title, is_numbered = stage.heading(round), stage.is_numbered(round)
        self.event_log.add(
            StageStarted(stage=stage.name, round=round, title=title, is_numbered=is_numbered)
        )

    def add_note(self, note: Note) -> str:
        """Records a person's note, and returns a message that says who will be shown it."""
        self.steering.add(note, [*self.transcript.active, *self.plan.judges], self.plan)
        now = self.event_log.stage or StageStarted(stage="", round=0, title="")
        person = {"seat": "user", "role": "person", "agent": ""}
        where = {"stage": "say", "aside": True, "round": now.round, "title": now.title}
        self.scheduler.log_turn(Turn.model_validate({"number": 0, **person, **where, **dict(note)}))
        if self._speaks_again:
            return f"{note.to or 'Every seat'} will be shown it in the next round."
        if self.can_hear:
            return "The rounds are over, so only those who decide will be shown it."
        return "It is in the record, but only a fork's agents would still hear it."

    def pause(self) -> str:
        if self.steering.hold == "review":
            return "It is waiting for a review already."
        if any(stage in self._stages_begun for stage in self.schedule.deciding[-1:]):
            return "It is too late to pause: the last phase has begun."
        self.steering.set_hold("paused", self.can_hear)
        return "Paused. The calls in flight finish, and no phase begins."

    def resume(self) -> str:
        was = self.steering.hold
        self.steering.set_hold(None)
        review = " It will wait for its review later." if self.approval_is_due else ""
        return ("It goes on." if was else "It was not waiting.") + review

    @property
    def can_hear(self) -> bool:
        """Whether any agent has yet to speak, and so would be shown a note."""
        deciding = [stage for stage in self.schedule.deciding if stage in self._ahead]
        return self._speaks_again or any(map(self.schedule.times, deciding))

    @property
    def _ahead(self) -> list[Stage]:
        return [stage for stage in self.plan.protocol.stages if stage not in self._stages_begun]

    @property
    def _speaks_again(self) -> bool:
        deciding = any(stage in self._stages_begun for stage in self.schedule.deciding)
        speeches = self.rounds_left or any(stage.kind == "speak" for stage in self._ahead)
        return bool(speeches) and not (self.ran_out or deciding)

    def request(self, seat: Seat, stage: Stage, **fields: Any) -> TurnRequest:
        """Returns what a stage asks of a seat. `fields` say what it is shown, and override."""
        round = fields.get("round", self.transcript.last_round)
        request = TurnRequest(
            debate_id=self.plan.debate_id,
            stage=stage.name,
            round=round,
            title=stage.heading(round),
            seat=seat,
            instruction=stage.instruction,
            expects=self.schedule.expects(stage),
            rebuts=stage.is_rebuttal,
            words=stage.words,
            required_sections=stage.parts,
            question=self.plan.question,
            material=self.plan.material,
            snapshot=self.plan.snapshot.hash if self.plan.snapshot else None,
            may_read=bool(self.plan.snapshot) and stage.kind != "ballot",
            workspace=self.plan.workspace,
            notes=meant_for(seat, self._notes),
            object=self._object_request(),
            closed=bool(self.options.choices),
            format=DebateFormat(
                charter=self.plan.protocol.charter,
                sides=self.plan.sides,
                tone=self.options.tone,
                rounds=self.options.rounds,
                resolution=str(self.options.resolution),
            ),
        )
        if (temperature := stage.temperature) is not None:
            request = request.with_stage_settings(temperature=temperature, own_temperature=False)
        return request.copy_with(**fields)

    def _object_request(self) -> ObjectRequest | None:
        if tally := self.transcript.field_tally:
            return tally.for_next_round(self.transcript.votes_needed)
        return ObjectRequest(spec=self.plan.output) if self.plan.output else None

    async def group(self, new: Sequence[Proposal], stage: Stage, instruction: str = _ALIKE) -> None:
        """Merges new wordings of old answers, by one call. If it fails, they stay apart."""
        proposals = self.transcript.proposals
        if self.moderator.small or self.plan.output or not proposals.may_repeat(new):
            return
        groups = await self.ask_for_groups(
            stage, expects="groups", proposals=proposals.distinct, instruction=instruction
        )
        if groups is None:
            self.notices.append("Some answers could not be compared, and may mean the same.")
        proposals.merge(groups or [], new)

    async def ask_for_groups(self, stage: Stage, /, **fields: Any) -> list[list[str]] | None:
        """Makes a grouping call, which needs no material. Returns None if the call fails."""
        moderator = self.moderator
        if moderator.small or moderator.name in self.transcript.retired:
            return None
        request = self.request(moderator, stage, **fields).copy_with(
            stage="grouping",
            aside=True,
            words=None,
            required_sections=[],
            material=StoredText(),
            snapshot=None,
            may_read=False,
            notes=[],
        )
        turn = await self.moderate(request.with_stage_settings(temperature=0.0))
        return turn.groups if turn else None
