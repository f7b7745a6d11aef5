"""Keeps an activity's heartbeat going, whatever its work is doing."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity

from durable_debate.models.frozen import Frozen

HEARTBEAT_TIMEOUT = timedelta(seconds=4)
"""How long a worker's death goes unnoticed. Less would take a busy machine for a dead one."""

_LOOK_SECONDS, _QUIET_SECONDS = 0.15, 1


@asynccontextmanager
async def heartbeating(details: Callable[[], Frozen] = Frozen) -> AsyncIterator[None]:
    """Sends the details when they change, and once more after an error, for the next attempt."""

    async def beat() -> None:
        sent, sent_at = None, 0.0
        while True:
            await asyncio.sleep(_LOOK_SECONDS)
            current = details()
            if current != sent or time.monotonic() - sent_at > _QUIET_SECONDS:
                activity.heartbeat(current.model_dump(mode="json"))
                sent, sent_at = current, time.monotonic()

    beating = asyncio.create_task(beat())
    try:
        yield
    except BaseException:
        activity.heartbeat(details().model_dump(mode="json"))
        raise
    finally:
        beating.cancel()
