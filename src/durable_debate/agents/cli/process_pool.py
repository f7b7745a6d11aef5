"""CLI processes that take one call after another, over the Agent Client Protocol.

Each takes one call at a time, so a call is stopped for certain by killing its process.
"""

import asyncio
import secrets
import subprocess
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any

from durable_debate.agents.cli.scratch import clear, scratch_folder
from durable_debate.agents.cli.vendor_cli import Json
from durable_debate.system import processes

if TYPE_CHECKING:
    from acp.connection import Connection

MAX_CALLS = 100
"""The most calls that one process takes, because it never frees a session's memory."""
_BUFFER_BYTES = 2**16


class RequestFailedError(Exception):
    """The process answered a request with an error."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


class PooledProcess:
    """One process, and the folder that it works in."""

    def __init__(self, identity: object) -> None:
        self._stack = AsyncExitStack()
        self.scratch, self.calls = self._stack.enter_context(scratch_folder()), 0
        self.identity = identity
        """The program and login that it was started with. It serves only calls with the same."""
        self._process: asyncio.SubprocessTransport | None = None
        self._connection: Connection
        self._on_update: Callable[[Json], None] = lambda update: None
        self._error: Exception | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.get_returncode() is None

    async def start(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        loop, mark = asyncio.get_running_loop(), secrets.token_hex(8)
        group = await self._stack.enter_async_context(processes.tethered_group(mark, self.scratch))
        self._process, pipes = await loop.subprocess_exec(
            lambda: SubprocessStreamProtocol(_BUFFER_BYTES, loop),
            *command,
            stderr=subprocess.DEVNULL,
            env={**env, processes.MARK: mark},
            cwd=self.scratch / "empty",
            process_group=group,
        )
        self._stack.callback(self._process.close)
        assert pipes.stdin is not None
        # The import would hold up heartbeats. Here it overlaps with the process's own start.
        await asyncio.to_thread(import_module, "acp")
        from acp import PROTOCOL_VERSION
        from acp.connection import Connection

        self._connection = Connection(self._handle, pipes.stdin, pipes.stdout)
        self._stack.push_async_callback(self._connection.close)
        await self.ask("initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities={})

    async def end(self) -> None:
        await self._stack.aclose()

    async def ask(self, method: str, **parameters: object) -> Json:
        """Raises `RequestFailedError`, or an `OSError` if the process is gone."""
        from acp import RequestError

        try:
            return await self._connection.send_request(method, parameters) or {}
        except RequestError as error:
            raise RequestFailedError(error.code, str(error)) from None

    async def prompt(self, session: str, text: str, on_update: Callable[[Json], None]) -> Json:
        """Sends a prompt. An exception from `on_update` stops the process, and is raised here."""
        self._on_update = on_update
        try:
            blocks = [{"type": "text", "text": text}]
            return await self.ask("session/prompt", sessionId=session, prompt=blocks)
        finally:
            self._on_update = lambda update: None
            if self._error:
                raise self._error

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Json | None:
        from acp import RequestError

        if method == "session/request_permission":
            return {"outcome": {"outcome": "cancelled"}}
        if not is_notification:
            raise RequestError.method_not_found(method)
        if method == "session/update" and not self._error:
            try:
                self._on_update(parameters["update"])
            except Exception as error:
                self._error = error
                await self._connection.close()
        return None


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
