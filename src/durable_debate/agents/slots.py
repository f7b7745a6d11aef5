"""An agent's limit on calls at a time."""

import asyncio
import heapq
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count


class Slots:
    """A semaphore that serves the lowest priority number first, as Temporal's queues do."""

    def __init__(self, size: int) -> None:
        self._free, self._tickets = size, count()
        self._queue: list[tuple[int, int, asyncio.Future[None]]] = []

    @asynccontextmanager
    async def taken(self, priority: int) -> AsyncIterator[None]:
        given = asyncio.get_running_loop().create_future()
        heapq.heappush(self._queue, (priority, next(self._tickets), given))
        self._hand_out()
        try:
            await given
            yield
        finally:
            if not given.cancelled():
                self._free += 1
                self._hand_out()

    def _hand_out(self) -> None:
        while self._free and self._queue:
            *_, given = heapq.heappop(self._queue)
            if not given.cancelled():
                self._free -= 1
                given.set_result(None)
