"""Keeps an activity's heartbeat going, whatever its work is doing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from durable_debate.models import wire
from durable_debate.models.errors import DebateError
from durable_debate.models.frozen import Frozen
from durable_debate.models.messages import failure_details

_LOOK_SECONDS = 0.15
_BEATS_IN_A_TIMEOUT = 4
_CAN_WAIT: dict[str, Any] = {"text": True, "attempt_stats": {"reads"}}
_beating: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def heartbeating(details: Callable[[], Frozen] = Frozen) -> AsyncIterator[None]:
    """Sends the details when they change, and once more after an error, for the next attempt.

    Under a cluster's longer time-out, where each beat is billed, live text waits for the next.
    """
    timeout = activity.info().heartbeat_timeout or wire.HEARTBEAT_TIMEOUT
    is_sparing = timeout > wire.HEARTBEAT_TIMEOUT

    async def beat() -> None:
        sent, sent_at = None, 0.0
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            current = details()
            news = current.model_dump(exclude=_CAN_WAIT) if is_sparing else current
            # Only beats bring a cancellation, but they cost.
            longest_gap = timeout.total_seconds() / _BEATS_IN_A_TIMEOUT
            if not is_sparing and len(_beating) <= 16:
                longest_gap = 0.4
            if news != sent or time.monotonic() - sent_at > longest_gap:
                activity.heartbeat(current.model_dump(mode="json"))
                sent, sent_at = news, time.monotonic()

    _beating.add(beating := asyncio.create_task(beat()))
    try:
        yield
    except BaseException:
        activity.heartbeat(details().model_dump(mode="json"))
        raise
    finally:
        beating.cancel()
        _beating.remove(beating)


@asynccontextmanager
async def reporting_errors(details: Callable[[], Frozen] = Frozen) -> AsyncIterator[None]:
    """Heartbeats, and fails the activity without a retry on an error meant for the user."""
    async with heartbeating(details):
        try:
            yield
        except (DebateError, OSError) as error:
            raise ApplicationError(
                str(error),
                *failure_details(str(error)),
                type=type(error).__name__,
                non_retryable=True,
                category=ApplicationErrorCategory.BENIGN,
            ) from None
