"""The stages in which seats or the moderator speak: `speak` and `rounds`."""

from collections.abc import Sequence

from temporalio import workflow

from durable_debate.engine import context
from durable_debate.engine.calibration import next_to_ask
from durable_debate.engine.cost import NOTHING, opening_of
from durable_debate.engine.transcript import FIRST_ASKED
from durable_debate.models.calibration import Calibration
from durable_debate.models.cap import WHO_CAN_RAISE
from durable_debate.models.events import ConsensusChecked
from durable_debate.models.messages import join
from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Interjection, Stage
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.workflows.state import CannotGoOnError, DebateState


async def speak(debate: DebateState, stage: Stage) -> None:
    await debate.between_phases()
    if debate.ran_out:
        return
    if stage.speakers == "moderator":
        await _moderator_speaks(debate, stage)
    else:
        await _Phase(debate, stage).run()


async def rounds(debate: DebateState, stage: Stage) -> None:
    """Runs rounds until the seats agree. A new note or amendment, or a fork, asks for one more."""
    while debate.rounds_left and not debate.ran_out:
        await debate.between_phases()
        if debate.stop_reason == "consensus" and not _needs_another_round(debate):
            return
        is_alone = debate.plan.calibration and not debate.transcript.active[1:]
        if is_alone and not debate.steering.has_unseen_notes:  # It has nobody to rebut.
            return
        debate.rounds_left -= 1
        await _Phase(debate, stage).run()


def _needs_another_round(debate: DebateState) -> bool:
    """Whether seats that already agree have to speak again."""
    is_owed = debate.options.rounds - debate.rounds_left < debate.turn_cache.least_rounds
    if is_owed or debate.steering.has_unseen_notes:
        return True
    return debate.transcript.has_new_amendment and workflow.patched("new-amendment-uses-a-round")


async def wait_for_approval(debate: DebateState) -> None:
    """Waits for a person's `resume`, if due. The seats answer any note, if a round is left."""
    if debate.approval_is_due:
        debate.approval_is_due = False
        debate.steering.set_hold("review", debate.can_hear)
    await debate.between_phases()
    if debate.steering.has_unseen_notes and (last := debate.schedule.speaking[-1]).kind == "rounds":
        await rounds(debate, last)
        await debate.between_phases()


async def _moderator_speaks(debate: DebateState, stage: Stage) -> None:
    """Runs a moderator's turn that later turns are shown. The debate can do without it."""
    transcript, scheduler = debate.transcript, debate.scheduler
    quotes = context.for_moderator(transcript, stage.peers)
    # The seats must still be able to speak, each with this quoted.
    keep = opening_of(debate.plan) + scheduler.budget.cost_of_quoting(
        transcript.active, [debate.moderator]
    )
    request = debate.request(debate.moderator, stage, quotes=quotes)
    turn = await debate.moderate(request, begins=stage, keep=keep)
    if turn and turn.success:
        transcript.remarks.append(turn)
        return
    debate.notices.append(f"The debate went on without its {stage.name}.")


class _Phase:
    """One run of a stage: its speakers speak once, together or in turn."""

    def __init__(self, debate: DebateState, stage: Stage) -> None:
        self._debate, self._stage = debate, stage
        self._transcript, self._scheduler, plan = debate.transcript, debate.scheduler, debate.plan
        self._speakers = [
            seat
            for seat in debate.schedule.speakers(stage, plan.seats, plan.judges, plan.moderator)
            if isinstance(stage.speakers, list) or seat in self._transcript.active
        ]
        self._round = self._transcript.last_round
        if stage.stance:
            self._round = self._transcript.round_for(self._speakers)
        self._is_opening = self._round == 0 and stage.stance
        self._speakers = [
            seat
            for seat in self._speakers
            if debate.turn_cache.admits(seat, stage.name, self._round)
        ]

    async def run(self) -> None:
        debate, transcript = self._debate, self._transcript
        known = len(transcript.proposals.all)
        completed = await self._run_all_turns()
        turns, transcript.pending = transcript.pending, []
        if not (completed or (self._scheduler.has_called and (turns or transcript.rounds))):
            is_capped = debate.stop_reason == "budget" and debate.plan.is_at_cap
            raise CannotGoOnError(
                f"the {debate.stop_reason} left no room for any seat to speak. "
                + (WHO_CAN_RAISE if is_capped else "Raise it.")
            )
        # A round that was cut short would misstate who backs what, unless it is all there is.
        if not turns or not (completed or debate.plan.sides or not transcript.rounds):
            return
        transcript.close_round(self._round, turns)
        if debate.plan.sides:
            return
        if not transcript.has_quorum(turns):
            raise CannotGoOnError(self._no_quorum(turns))
        await debate.group(transcript.proposals.all[known:], self._stage)
        check = ConsensusChecked(standings=transcript.standings(), proposals=transcript.labelled)
        debate.event_log.add(check)
        if not debate.ran_out:
            debate.stop_reason = "consensus" if transcript.agreed() else "rounds"

    async def _run_all_turns(self) -> bool:
        """Runs the speakers' turns. Returns False if the time or the budget ran out first."""
        waiting, together = self._speakers, self._stage.order == "together"
        escalates = self._debate.options.escalate and self._is_opening
        if escalates and (calibration := self._debate.plan.calibration):
            return await self._ask_until_settled(calibration)
        # Built before any call, so that seats which speak together never see each other.
        requests = {seat.name: self._request(seat) for seat in waiting if together}
        while waiting:
            asked_first = escalates and waiting is self._speakers
            size = FIRST_ASKED if asked_first else len(waiting) if together else 1
            now = [requests.get(seat.name) or self._request(seat) for seat in waiting[:size]]
            if not (reserved := self._reserve(now, waiting[size:])):
                self._debate.run_out()
                return False
            if waiting is self._speakers:
                self._debate.begin(self._stage, self._round)
            turns, waiting = await self._scheduler.run_turns(reserved), waiting[size:]
            self._transcript.take(turns, as_positions=self._stage.stance)
            for request, turn in zip(now, turns, strict=True):
                if turn.success:
                    self._transcript.note_shown(turn.seat, request.quotes)
            if asked_first and waiting and self._transcript.spare_the_rest():
                names = ", ".join(seat.name for seat in waiting)
                self._debate.notices.append(f"The first two seats agreed. Not asked: {names}.")
                return True
            if failed := next((turn for turn in turns if not turn.success), None):
                if self._scheduler.seconds_left <= 0 or self._retry_was_denied(turns):
                    self._debate.run_out()
                    return False
                if self._debate.plan.sides:
                    raise CannotGoOnError(f"{self._needs_all_sides} " + str(failed.error_message))
            for turn in turns:
                await self._answer_interjections(turn)
            if self._debate.plan.sides and self._transcript.active != self._debate.plan.seats:
                causes = join(" ", self._transcript.retired.values())
                raise CannotGoOnError(f"{self._needs_all_sides} " + causes)
        return True

    async def _ask_until_settled(self, calibration: Calibration) -> bool:
        """Asks the heaviest seats first, until the rest cannot change the weighted vote."""
        transcript = self._transcript
        requests = {seat.name: self._request(seat) for seat in self._speakers}
        absent = {seat.name: None for seat in transcript.seats if seat.name not in requests}

        def still_needed() -> list[str]:
            if transcript.standby_voted:  # The vote will be a plain one, among all seats.
                return list(requests)
            return next_to_ask(calibration, absent | transcript.answers_of(transcript.pending))

        while names := still_needed():
            if not (reserved := self._reserve([requests.pop(name) for name in names], [])):
                self._debate.run_out()
                return False
            if not transcript.pending:
                self._debate.begin(self._stage, self._round)
            transcript.take(await self._scheduler.run_turns(reserved), as_positions=True)
        if unasked := [*requests, *absent]:
            transcript.spared = [seat for seat in transcript.seats if seat.name in unasked]
            self._debate.notices.append(f"The vote was settled. Not asked: {', '.join(unasked)}.")
        return True

    @property
    def _needs_all_sides(self) -> str:
        return f"a side did not reply, and `{self._debate.plan.protocol.name}` needs every side."

    def _retry_was_denied(self, turns: Sequence[Turn]) -> bool:
        """Whether the budget denied another try to seats that the round needs."""
        needed = self._debate.plan.sides or not self._transcript.has_quorum(
            self._transcript.pending
        )
        return needed and any(turn.error_kind == "budget" for turn in turns)

    def _reserve(self, now: list[TurnRequest], later: Sequence[Seat]) -> list[TurnRequest] | None:
        debate, scheduler, budget = self._debate, self._scheduler, self._scheduler.budget
        unpaid = [r for r in map(self._request, later) if not debate.turn_cache.has(r)]
        rest = budget.needs(unpaid)
        if self._stage.order == "in_turn":
            rest += budget.cost_of_quoting([request.seat for request in unpaid], [now[0].seat])
        if self._is_opening:  # With no conclusion there is still a verdict.
            keeps = (rest + budget.for_resolution(), rest, NOTHING)
            return next(filter(None, (scheduler.reserve(now, keep) for keep in keeps)), None)
        in_a_row = 1 + len(unpaid) + sum(map(debate.schedule.times, debate.schedule.deciding))
        return scheduler.reserve(now, rest + budget.for_resolution(), in_a_row)

    def _request(self, seat: Seat) -> TurnRequest:
        debate, transcript, stage = self._debate, self._transcript, self._stage
        votes = debate.schedule.expects(stage) != "speech"
        closed = debate.options.choices
        proposals = transcript.proposals.all if closed else context.current_proposals(transcript)
        peers = debate.plan.seats if stage.peers == "named" else []
        names = context.names_for(transcript, seat, stage.peers)
        return debate.request(
            seat,
            stage,
            round=self._round,
            proposals=proposals if votes else [],
            quotes=context.for_seat(transcript, seat, stage.peers),
            known_as=names[seat.name] if stage.peers != "anonymous" else None,
            opponents={peer.name: peer.viewpoint for peer in peers if peer.name != seat.name},
            interjections=[
                offer for offer in stage.interjections if self._may_interject(seat, offer)
            ],
        )

    def _may_interject(self, seat: Seat, offer: Interjection) -> bool:
        """Whether a seat is offered an interjection. A small model would take every offer."""
        made = [t for t in self._transcript.remarks if (t.seat, t.stage) == (seat.name, offer.key)]
        return len(made) < offer.limit and not seat.small

    async def _answer_interjections(self, turn: Turn) -> None:
        transcript, scheduler = self._transcript, self._scheduler
        offers = {offer.label: offer for offer in self._stage.interjections}
        for said in turn.interjections:
            offer = offers[said.label]
            if not (target := next((s for s in transcript.active if s.name == said.to), None)):
                continue
            transcript.remarks.append(scheduler.log_interjection(turn, offer.key, said))
            request = self._request(target).copy_with(
                stage=f"{offer.key}_answer",
                aside=True,
                to=turn.seat,
                instruction=offer.instruction,
                expects="speech",
                rebuts=False,
                words=offer.words,
                required_sections=[],
                proposals=[],
                interjections=[],
            )
            if reserved := scheduler.reserve([request], keep=scheduler.budget.for_resolution()):
                answer = await scheduler.run_turn(reserved[0], can_skip=lambda: True)
                transcript.take([answer], as_positions=False)

    def _no_quorum(self, turns: Sequence[Turn]) -> str:
        failed = {turn.seat: turn.error_message for turn in turns if not turn.success}
        spoke, seats = sum(turn.success for turn in turns), len(self._debate.plan.seats)
        needed = self._debate.options.quorum
        summary = f"no quorum: {spoke} of {seats} seats spoke, and {needed} must."
        return join("\n", [summary, *map(str, (self._transcript.retired | failed).values())])
