"""CLI processes that take one call after another, over the Agent Client Protocol.

Each takes one call at a time, so a call is stopped for certain by killing its process.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from durable_debate.agents.cli.acp.process import AcpProcess
from durable_debate.agents.cli.scratch import clear

MAX_CALLS = 100
"""The most calls that one process takes, because it never frees a session's memory."""


class PooledProcess(AcpProcess):
    def __init__(self, identity: object) -> None:
        super().__init__()
        self.calls = 0
        self.identity = identity
        """The program and login that it was started with. It serves only calls with the same."""


class ProcessPool:
    """The processes of one agent. There are never more than it has had calls at one time."""

    def __init__(self, idle_seconds: float) -> None:
        self._idle_seconds = idle_seconds
        self._idle: dict[PooledProcess, asyncio.TimerHandle] = {}
        self._ending: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def lend(self, identity: object) -> AsyncIterator[PooledProcess]:
        """Yields an idle process, or one yet to be started. An exception in the block ends it."""
        pooled = self._take(identity) or PooledProcess(identity)
        try:
            yield pooled
        except BaseException:
            await pooled.end()
            raise
        pooled.calls += 1
        if pooled.calls >= MAX_CALLS or not pooled.running:
            await pooled.end()
            return
        clear(pooled.scratch)
        self._idle[pooled] = asyncio.get_running_loop().call_later(
            self._idle_seconds, self._retire, pooled
        )

    async def close(self) -> None:
        for pooled in list(self._idle):
            self._retire(pooled)
        await asyncio.gather(*self._ending)

    def _take(self, identity: object) -> PooledProcess | None:
        """Returns the idle process that was used last, so that surplus ones stay idle and end."""
        for pooled in reversed(list(self._idle)):
            if pooled.running and pooled.identity == identity:
                self._idle.pop(pooled).cancel()
                return pooled
            self._retire(pooled)
        return None

    def _retire(self, pooled: PooledProcess) -> None:
        self._idle.pop(pooled).cancel()
        task = asyncio.create_task(pooled.end())
        self._ending.add(task)
        task.add_done_callback(self._ending.discard)
