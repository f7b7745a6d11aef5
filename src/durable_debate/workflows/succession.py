"""Who holds each seat of a running debate, and who takes over when an agent cannot go on."""

from temporalio import workflow

from durable_debate.engine.standbys import standby_for, takeover_notice, with_holder
from durable_debate.engine.transcript import Transcript
from durable_debate.models.plan import Seat, Speaker
from durable_debate.models.turn import Turn, TurnRequest


class Succession:
    """Hands seats over. The transcript's plan always has their present holders."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._failed: set[Speaker] = set()
        """Those that could not go on in some seat, and so are given no other."""
        self._failed_moderators: set[Speaker] = set()

    @property
    def moderator(self) -> Seat:
        """The one that was named or is a standby, else the first seat's agent that can moderate."""
        plan, active = self._transcript.plan, self._transcript.active
        moderator, able = plan.moderator, self._able_to_moderate
        stays = moderator.stands_in_for and (moderator.speaker not in self._failed or not able)
        if plan.options.moderator or stays or not active:
            return moderator
        return (able or active)[0].copy_with(
            name=moderator.name, role="moderator", perspective=None, perspective_definition=None
        )

    @property
    def _able_to_moderate(self) -> list[Seat]:
        failed = self._failed_moderators
        return [seat for seat in self._transcript.active if seat.speaker not in failed]

    def holder_of(self, seat: Seat) -> Seat:
        if seat.role == "moderator":
            return self.moderator
        return next(each for each in self._transcript.plan.everyone if each.name == seat.name)

    def has_lost(self, seat: Seat) -> bool:
        """Whether this agent's seat has gone to another, as it may while a turn is in flight."""
        return self.holder_of(seat).speaker != seat.speaker

    def has_standby(self, seat: Seat) -> bool:
        """Whether a standby would be asked, if this agent failed now."""
        if self.has_lost(seat):
            return seat.name not in self._transcript.retired
        return standby_for(self._transcript.plan, seat, self._failed) is not None

    def addressed(self, request: TurnRequest) -> TurnRequest:
        """Returns a request for whoever holds its seat now."""
        if self.has_lost(request.seat):
            return request.for_holder(self.holder_of(request.seat))
        return request

    def hand_over(self, request: TurnRequest, failed: Turn) -> str | None:
        """Gives away the seat of an agent that failed for good. Returns the notice, if it did.

        A standby comes first. Without one, an unnamed moderator goes to another seat's agent.
        """
        seat, plan = request.seat, self._transcript.plan
        if self.has_lost(seat):
            return None
        self._failed.add(seat.speaker)
        if holder := standby_for(plan, seat, self._failed):
            if seat.role == "moderator":
                self._failed_moderators.add(seat.speaker)
            self._transcript.plan = with_holder(plan, holder)
            return takeover_notice(seat, holder, str(failed.error_message))
        if seat.role != "moderator" or plan.options.moderator:
            return None
        if request.repair_of and not seat.stands_in_for:  # Its reply stands without the repair.
            return None
        others = [other for other in self._able_to_moderate if other.speaker != seat.speaker]
        if not (others and workflow.patched("another-agent-moderates")):
            return None
        self._failed_moderators.add(seat.speaker)
        return f"The moderator's call failed, so the agent of seat {others[0].name} took over."
