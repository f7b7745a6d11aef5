"""Who holds each seat of a running debate, and who takes over when an agent cannot go on."""

from temporalio import workflow

from durable_debate.engine.faults import Fault
from durable_debate.engine.standbys import standby_for, takeover_notice, with_holder
from durable_debate.engine.transcript import Transcript
from durable_debate.models.plan import Seat, Speaker
from durable_debate.models.turn_request import TurnRequest


class Succession:
    """Hands seats over. The transcript's plan always has their present holders."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._failed: set[Speaker] = set()
        """Those that could not go on in some seat, and so are given no other."""
        self._failed_moderators: set[Speaker] = set()
        self._may_return: list[Seat] = []
        """The holders that a standby replaced for a fault that may pass, such as a rate limit."""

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

    def is_replaced(self, seat: Seat) -> bool:
        """Whether another agent holds this seat now, as may happen while a turn is in flight."""
        return self.holder_of(seat).speaker != seat.speaker

    def standby_is_available(self, seat: Seat) -> bool:
        """Whether a standby would be asked, if this agent failed now."""
        if self.is_replaced(seat):
            return seat.name not in self._transcript.retired
        return standby_for(self._transcript.plan, seat, self._failed) is not None

    def addressed(self, request: TurnRequest) -> TurnRequest:
        """Returns a request for whoever holds its seat now."""
        if self.is_replaced(request.seat):
            return request.for_holder(self.holder_of(request.seat))
        return request

    def hand_over(self, seat: Seat, fault: Fault, *, has_replied: bool) -> str | None:
        """Gives away the seat of an agent that cannot go on. Returns the notice, if it did."""
        self._failed.add(seat.speaker)
        return (
            self._to_standby(seat, fault)
            or self._to_another_seats_agent(seat, has_replied)
            or self._to_former_holder(seat, fault)
        )

    def _to_standby(self, seat: Seat, fault: Fault) -> str | None:
        if not (holder := standby_for(self._transcript.plan, seat, self._failed)):
            return None
        if seat.role == "moderator":
            self._failed_moderators.add(seat.speaker)
        if fault.may_pass:
            self._may_return.append(seat)
        self._transcript.plan = with_holder(self._transcript.plan, holder)
        return takeover_notice(seat, holder, fault.reason)

    def _to_another_seats_agent(self, seat: Seat, has_replied: bool) -> str | None:
        """Replaces a moderator that the user did not name."""
        if seat.role != "moderator" or self._transcript.plan.options.moderator:
            return None
        if has_replied and not seat.stands_in_for:  # Its reply stands as it is.
            return None
        others = [other for other in self._able_to_moderate if other.speaker != seat.speaker]
        if not (others and workflow.patched("another-agent-moderates")):
            return None
        self._failed_moderators.add(seat.speaker)
        return f"The moderator's call failed, so the agent of seat {others[0].name} took over."

    def _to_former_holder(self, seat: Seat, fault: Fault) -> str | None:
        former = next((each for each in self._may_return if each.name == seat.name), None)
        if not former:
            return None
        self._may_return.remove(former)
        self._transcript.plan = with_holder(self._transcript.plan, former)
        return f"No standby is left, so {former.speaker} got seat {seat.name} back: " + fault.reason
