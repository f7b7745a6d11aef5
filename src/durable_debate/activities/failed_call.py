"""Decides whether a failed call is tried again, and words its error.

We count the failures ourselves, so that a worker's death uses up none of a turn's tries.
"""

from dataclasses import dataclass
from datetime import timedelta
from math import inf
from typing import Self

from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from durable_debate.activities.reply_limit import can_try_again
from durable_debate.agents.errors import AgentError, OutOfTokensError, OverloadError
from durable_debate.models.attempts import MAX_FAILURES, AttemptStats
from durable_debate.models.messages import flag, join
from durable_debate.models.turn import Failure
from durable_debate.models.turn_request import TurnRequest

_OVERLOAD_SECONDS, _LONGEST_OVERLOAD_SECONDS = 8, 120


@dataclass(frozen=True)
class FailedCall:
    """A call that gave no reply, and what follows from that for its turn."""

    message: str
    details: Failure
    will_retry: bool

    @classmethod
    def of(
        cls, error: AgentError, request: TurnRequest, stats: AttemptStats, seconds_left: float = inf
    ) -> Self:
        """`stats`: those of the turn before this failure. `seconds_left`: until the deadline."""
        if isinstance(error, OutOfTokensError) and request.share.token_cap:
            error.kind = "budget"
            remedy = "Raise the budget, or lower "
            if request.share.is_capped:
                remedy = "The budget is at the worker's cap, so lower "
            error.remedy = remedy + flag("reasoning") + "."
        kind, retry_after = error.kind, error.retry_after
        if isinstance(error, OverloadError) and not retry_after:
            doubled = _OVERLOAD_SECONDS * 2 ** (stats.attempts - 1)
            retry_after = min(doubled, _LONGEST_OVERLOAD_SECONDS)
        stats = stats.copy_with(failures=stats.failures + (kind == "transient"))
        will_retry = kind == "transient" and stats.failures < MAX_FAILURES
        if request.standby_is_available and seconds_left < 2 * _seconds_for_a_try(stats):
            will_retry = False  # The standby needs as long.
        if will_retry and not can_try_again(request, stats):
            will_retry = False
            if not request.standby_is_available:  # A standby may cost less, and so still fit.
                kind = "budget"
            no_room = "The budget left no room for another try."
            error.remedy = join(" ", filter(None, [error.remedy, no_room]))
        stage = f"{request.stage} in {request.title}" if request.aside else request.title
        message = error.message(request.seat.agent, f"seat {request.seat.name}, {stage}")
        details = Failure(
            kind=kind,
            attempt_stats=stats.copy_with(error_message=message),
            retry_after=retry_after,
            # Cancelled between two of Temporal's retries, a turn would lose what it had cost.
            next_try_in=_pause_after(stats) if will_retry and request.may_lose_seat else None,
        )
        return cls(message, details, will_retry)

    def activity_error(self) -> ApplicationError:
        """Returns the error that ends the activity's attempt."""
        delay = timedelta(seconds=_pause_after(self.details.attempt_stats))
        temporal_retries = self.will_retry and self.details.next_try_in is None
        return ApplicationError(
            self.message,
            self.details.model_dump(mode="json"),
            type=self.details.kind,
            non_retryable=not temporal_retries,
            next_retry_delay=delay if temporal_retries else None,
            category=ApplicationErrorCategory.BENIGN,  # Else the SDK logs what the agent said.
        )


def _pause_after(stats: AttemptStats) -> float:
    return 4.0 ** (stats.failures - 1)


def _seconds_for_a_try(stats: AttemptStats) -> float:
    return _pause_after(stats) + stats.elapsed_ms / 1000 / max(stats.attempts, 1)
