"""The stages in which seats or the moderator speak: `speak` and `rounds`."""

from collections.abc import Sequence

from durable_debate.models.events import ConsensusChecked
from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Interjection, Stage
from durable_debate.models.turn import Expects, Turn, TurnRequest
from durable_debate.rules import sight
from durable_debate.rules.spend import NOTHING, opening_of
from durable_debate.rules.transcript import FIRST_ASKED
from durable_debate.workflows.sitting import CannotGoOnError, Sitting


async def speak(sitting: Sitting, stage: Stage) -> None:
    await sitting.between_phases()
    if sitting.ran_out:
        return
    if stage.speakers == "moderator":
        await _brief(sitting, stage)
    else:
        await _Phase(sitting, stage).run()


async def rounds(sitting: Sitting, stage: Stage) -> None:
    """Agreement ends them, unless a person has since said something, or a fork asks for more."""
    while sitting.rounds_left and not sitting.ran_out:
        await sitting.between_phases()
        owed = sitting.options.rounds - sitting.rounds_left < sitting.inheritance.least_rounds
        if sitting.stop_reason == "consensus" and not (owed or sitting.steering.has_news):
            return
        sitting.rounds_left -= 1
        await _Phase(sitting, stage).run()


async def review(sitting: Sitting) -> None:
    """A person's last word before the resolution. The seats answer it, if a round is left."""
    if sitting.review_is_due:
        sitting.review_is_due = False
        sitting.steering.set_hold("review")
    await sitting.between_phases()
    if sitting.steering.has_news and (last := sitting.speaking_stages[-1]).kind == "rounds":
        await rounds(sitting, last)
        await sitting.between_phases()


async def _brief(sitting: Sitting, stage: Stage) -> None:
    """The moderator speaks, for every later turn to hear. The debate can do without it."""
    transcript, floor = sitting.transcript, sitting.floor
    quotes = sight.for_moderator(transcript, stage.peers)
    request = sitting.request(sitting.moderator, stage, "speech", quotes=quotes)
    # The seats must still be able to speak, each with this quoted.
    keep = opening_of(sitting.plan) + floor.budget.hearing(transcript.active, [request.seat])
    if granted := floor.grant([request], keep):
        sitting.begin(stage, request.round)
        if (turn := await floor.hear(granted[0], dispensable=lambda: True)).success:
            transcript.remarks.append(turn)
            return
    sitting.notices.append(f"The debate went on without its {stage.name}.")


class _Phase:
    """Each of a stage's speakers speaks once: all together, or in turn, hearing those before."""

    def __init__(self, sitting: Sitting, stage: Stage) -> None:
        self._sitting, self._stage = sitting, stage
        self._transcript, self._floor, plan = sitting.transcript, sitting.floor, sitting.plan
        self._speakers = self._transcript.active
        if isinstance(stage.speakers, list):
            self._speakers = [plan.seats[number - 1] for number in dict.fromkeys(stage.speakers)]
        self._round = self._transcript.last_round
        if stage.stance:
            self._round = self._transcript.round_for(self._speakers)
        self._is_opening = self._round == 0 and stage.stance
        self._speakers = [
            seat
            for seat in self._speakers
            if sitting.inheritance.admits(seat, stage.name, self._round)
        ]

    async def run(self) -> None:
        sitting, transcript = self._sitting, self._transcript
        known = len(transcript.proposals.all)
        whole = await self._hear_everyone()
        turns, transcript.pending = transcript.pending, []
        if not (whole or (self._floor.has_called and (turns or transcript.rounds))):
            raise CannotGoOnError(
                f"the {sitting.stop_reason} left no room for any seat to speak. Give it more."
            )
        # A round that was cut short would misstate who backs what, unless it is all there is.
        if not turns or not (whole or sitting.plan.sides or not transcript.rounds):
            return
        transcript.close_round(self._round, turns)
        if sitting.plan.sides:
            return
        if not transcript.has_quorum(turns):
            raise CannotGoOnError(self._no_quorum(turns))
        await sitting.group(transcript.proposals.all[known:], self._stage)
        check = ConsensusChecked(standings=transcript.standings(), proposals=transcript.labelled)
        sitting.journal.add(check)
        if not sitting.ran_out:
            sitting.stop_reason = "consensus" if transcript.agreed() else "rounds"

    async def _hear_everyone(self) -> bool:
        """False if the time or the budget ran out first."""
        waiting, together = self._speakers, self._stage.order == "together"
        escalates = self._sitting.options.escalate and self._is_opening
        # Written before any is made, so that seats which speak together never hear each other.
        requests = {seat.name: self._request(seat) for seat in waiting if together}
        while waiting:
            asked_first = escalates and waiting is self._speakers
            size = FIRST_ASKED if asked_first else len(waiting) if together else 1
            now = [requests.get(seat.name) or self._request(seat) for seat in waiting[:size]]
            if not (granted := self._grant(now, waiting[size:])):
                self._sitting.run_out()
                return False
            if waiting is self._speakers:
                self._sitting.begin(self._stage, self._round)
            turns, waiting = await self._floor.hear_all(granted), waiting[size:]
            self._transcript.take(turns, as_positions=self._stage.stance)
            if asked_first and waiting and self._transcript.spare_the_rest():
                names = ", ".join(seat.name for seat in waiting)
                self._sitting.notices.append(f"The first two seats agreed. Not asked: {names}.")
                return True
            if failed := next((turn for turn in turns if not turn.success), None):
                if self._floor.seconds_left <= 0 or self._is_starved(turns):
                    self._sitting.run_out()
                    return False
                if self._sitting.plan.sides:
                    raise CannotGoOnError(f"a side cannot be spared: {failed.error_message}")
            for turn in turns:
                await self._answer_interjections(turn)
            if self._sitting.plan.sides and self._transcript.active != self._sitting.plan.seats:
                causes = " ".join(self._transcript.retired.values())
                raise CannotGoOnError(f"a side cannot be spared: {causes}")
        return True

    def _is_starved(self, turns: Sequence[Turn]) -> bool:
        """Whether seats that cannot be done without were denied another try by the budget."""
        needed = self._sitting.plan.sides or not self._transcript.has_quorum(
            self._transcript.pending
        )
        return needed and any(turn.error_kind == "budget" for turn in turns)

    def _grant(self, now: list[TurnRequest], later: Sequence[Seat]) -> list[TurnRequest] | None:
        sitting, floor, budget = self._sitting, self._floor, self._floor.budget
        unpaid = [r for r in map(self._request, later) if not sitting.inheritance.has(r)]
        rest = budget.needs(unpaid)
        if self._stage.order == "in_turn":
            rest += budget.hearing([request.seat for request in unpaid], [now[0].seat])
        if self._is_opening:  # With no conclusion there is still a verdict.
            keeps = (rest + budget.for_resolution(), rest, NOTHING)
            return next(filter(None, (floor.grant(now, keep) for keep in keeps)), None)
        in_a_row = 1 + len(unpaid) + sum(map(sitting.calls_someone, sitting.deciding_stages))
        return floor.grant(now, rest + budget.for_resolution(), in_a_row)

    def _request(self, seat: Seat) -> TurnRequest:
        sitting, transcript, stage = self._sitting, self._transcript, self._stage
        expects: Expects = "stance" if stage.stance and not sitting.plan.sides else "speech"
        closed = sitting.options.choices
        proposals = transcript.proposals.all if closed else sight.on_the_table(transcript)
        others = [peer for peer in sitting.plan.seats if peer != seat and stage.peers == "named"]
        names = sight.names_for(transcript, seat, stage.peers)
        return sitting.request(
            seat,
            stage,
            expects,
            round=self._round,
            proposals=proposals if expects == "stance" else [],
            quotes=sight.for_seat(transcript, seat, stage.peers),
            known_as=names[seat.name] if stage.peers != "anonymous" else None,
            opponents={peer.name: peer.viewpoint for peer in others},
            interjections=[offer for offer in stage.interjections if self._may_make(seat, offer)],
        )

    def _may_make(self, seat: Seat, offer: Interjection) -> bool:
        """A small model would take every offer, whether or not it had something to ask."""
        made = [t for t in self._transcript.remarks if (t.seat, t.stage) == (seat.name, offer.key)]
        return len(made) < offer.limit and not seat.small

    async def _answer_interjections(self, turn: Turn) -> None:
        transcript, floor = self._transcript, self._floor
        offers = {offer.label: offer for offer in self._stage.interjections}
        for said in turn.interjections:
            offer = offers[said.label]
            if not (target := next((s for s in transcript.active if s.name == said.to), None)):
                continue
            transcript.remarks.append(floor.note(turn, offer.key, said))
            request = self._request(target).but(
                stage=f"{offer.key}_answer",
                aside=True,
                to=turn.seat,
                instruction=offer.instruction,
                expects="speech",
                words=offer.words,
                parts=[],
                proposals=[],
                interjections=[],
            )
            if granted := floor.grant([request], keep=floor.budget.for_resolution()):
                answer = await floor.hear(granted[0], dispensable=lambda: True)
                transcript.take([answer], as_positions=False)

    def _no_quorum(self, turns: Sequence[Turn]) -> str:
        failed = {turn.seat: turn.error_message for turn in turns if not turn.success}
        spoke, seats = sum(turn.success for turn in turns), len(self._sitting.plan.seats)
        needed = self._sitting.options.quorum
        summary = f"no quorum: {spoke} of {seats} seats spoke, and {needed} must."
        return "\n".join([summary, *map(str, (self._transcript.retired | failed).values())])
