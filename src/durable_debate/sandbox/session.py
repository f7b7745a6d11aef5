"""Commands that follow each other in one scratch copy, each within the limits."""

import asyncio
import signal
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from durable_debate.models.errors import BadInputError
from durable_debate.models.sandbox import COMMAND_CHARS, Limit, RunResult
from durable_debate.sandbox.output import MOST_PRINTED
from durable_debate.sandbox.shell import Shell
from durable_debate.sandbox.usage import Meter
from durable_debate.system.clock import Stopwatch

Start = Callable[[], AbstractAsyncContextManager[tuple[Shell, Meter]]]

_MEASURE_SECONDS = 0.04
_STOP_SECONDS = 3
"""How long a command has to die, before the whole sandbox is killed."""
_FILE_TOO_LARGE = 128 + signal.SIGXFSZ
_ENDED = "\n[The sandbox was ended. The files that commands wrote are gone.]\n"
_FRESH = "[This is a fresh sandbox. The files that earlier commands wrote are gone.]\n"


class Session:
    """What a command writes lasts for the session. None of its processes outlives it."""

    def __init__(self, start: Start, places: asyncio.Semaphore, timeout: float) -> None:
        self._start, self._places, self._timeout = start, places, timeout
        self._one_at_a_time = asyncio.Lock()
        self._stack = AsyncExitStack()
        self._running: tuple[Shell, Meter] | None = None
        self._has_run = self._is_closed = False

    async def run(self, command: str) -> RunResult:
        """Runs a shell command at the top of the copy. The first one starts the sandbox.

        Raises:
            BadInputError: The command, the files or the mounts are not usable.
            DebateError: The sandbox did not start.
        """
        if "\0" in command or len(command) > COMMAND_CHARS:
            raise BadInputError(
                f"a command can have at most {COMMAND_CHARS:,} characters, and no NUL. Shorten it."
            )
        async with self._one_at_a_time, self._places:
            if self._is_closed:
                return RunResult(output=_ENDED.lstrip())
            try:
                return await self._run(command)
            except BaseException:
                await self._end_sandbox()
                raise

    async def close(self) -> None:
        """Ends the sandbox, and with it any command that still runs."""
        self._is_closed = True
        async with self._one_at_a_time:
            await self._end_sandbox()

    async def _run(self, command: str) -> RunResult:
        before = after = ""
        if not (self._running and self._running[0].is_alive):
            await self._end_sandbox()
            self._running = await self._stack.enter_async_context(self._start())
            before = _FRESH if self._has_run else ""
        self._has_run = True
        shell, meter = self._running
        began = time.monotonic()
        code, limit = await self._supervise(command, shell, meter)
        elapsed_ms = round((time.monotonic() - began) * 1_000)
        is_full = meter.is_disk_full()
        if is_full or code == _FILE_TOO_LARGE:
            limit = limit or "disk"
        if is_full or code is None:
            await self._end_sandbox()
            after = _ENDED
        return RunResult(
            exit_code=None if limit or self._is_closed else code,
            output=await asyncio.to_thread(shell.output.text, before, after),
            stopped_by=limit,
            elapsed_ms=elapsed_ms,
        )

    async def _supervise(
        self, command: str, shell: Shell, meter: Meter
    ) -> tuple[int | None, Limit | None]:
        """Returns the exit code, unless the shell gave none, and the limit that was passed."""
        running, clock = asyncio.create_task(shell.run(command)), Stopwatch()
        limit: Limit | None = None
        try:
            while not (limit or running.done() or self._is_closed):
                await asyncio.wait([running], timeout=_MEASURE_SECONDS)
                if shell.output.size > MOST_PRINTED:
                    limit = "output"
                elif not running.done():
                    limit = "time" if clock.read() > self._timeout else await meter.exceeded()
            give_up_at = clock.read() + _STOP_SECONDS
            while not running.done() and clock.read() < give_up_at:
                shell.interrupt()  # It is lost if the command has yet to start.
                await asyncio.wait([running], timeout=_MEASURE_SECONDS)
            return running.result() if running.done() else None, limit
        finally:
            running.cancel()

    async def _end_sandbox(self) -> None:
        self._running = None
        await self._stack.aclose()
