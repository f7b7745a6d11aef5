"""A running CLI, and the connection to it over the Agent Client Protocol."""

import asyncio
import secrets
import subprocess
from asyncio.subprocess import SubprocessStreamProtocol
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from importlib import import_module
from typing import IO, TYPE_CHECKING, Any, Protocol

from durable_debate.agents.cli.scratch import scratch_folder
from durable_debate.agents.cli.settings_files import Json
from durable_debate.system import processes

if TYPE_CHECKING:
    from acp.connection import Connection

LOGIN_REQUIRED = -32000
"""The protocol's error code for that."""
_BUFFER_BYTES = 2**16


class RequestFailedError(Exception):
    """The process answered a request with an error."""

    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data


class Listener(Protocol):
    """Takes what a CLI sends while it answers a prompt. An exception from it stops the prompt."""

    def read(self, notification: Json) -> None: ...

    def permit(self, request: Json) -> str | None:
        """Returns the id of the option to choose, or None to refuse a request for permission."""


class AcpProcess:
    """One process, and the folder that it works in."""

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self.scratch = self._stack.enter_context(scratch_folder())
        self._process: asyncio.SubprocessTransport | None = None
        self._connection: Connection
        self._listener: Listener | None = None
        self._error: Exception | None = None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.get_returncode() is None

    async def start(
        self,
        command: Sequence[str],
        env: Mapping[str, str],
        capabilities: Json | None = None,
        stderr: IO[bytes] | None = None,
    ) -> Json:
        """Starts the CLI, and returns what it says it can do. It is lent no files or terminal."""
        loop, mark = asyncio.get_running_loop(), secrets.token_hex(8)
        # A CLI that writes a log as it is stopped would make its folder again.
        tether = processes.tethered_group(mark, self.scratch, always_cleans_up=True)
        group = await self._stack.enter_async_context(tether)
        self._process, pipes = await loop.subprocess_exec(
            lambda: SubprocessStreamProtocol(_BUFFER_BYTES, loop),
            *command,
            stderr=stderr or subprocess.DEVNULL,
            env={**env, processes.MARK: mark},
            cwd=self.scratch / "empty",
            process_group=group,
        )
        self._stack.enter_context(processes.killing(self._process))
        assert pipes.stdin is not None
        # The import would hold up heartbeats. Here it overlaps with the process's own start.
        await asyncio.to_thread(import_module, "acp")
        from acp import PROTOCOL_VERSION
        from acp.connection import Connection

        self._connection = Connection(self._handle, pipes.stdin, pipes.stdout)
        self._stack.push_async_callback(self._connection.close)
        greeting = await self.request(
            "initialize", protocolVersion=PROTOCOL_VERSION, clientCapabilities=capabilities or {}
        )
        return greeting.get("agentCapabilities") or {}

    async def end(self) -> None:
        await self._stack.aclose()

    async def request(self, method: str, **parameters: object) -> Json:
        """Raises `RequestFailedError`, or an `OSError` if the process is gone."""
        from acp import RequestError

        try:
            return await self._connection.send_request(method, parameters) or {}
        except RequestError as error:
            raise RequestFailedError(error.code, str(error), error.data) from None

    async def prompt(self, session: str, text: str, listener: Listener) -> Json:
        """Sends a prompt, and returns its result. Raises what the listener raises."""
        self._listener = listener
        try:
            blocks = [{"type": "text", "text": text}]
            return await self.request("session/prompt", sessionId=session, prompt=blocks)
        finally:
            self._listener = None
            if self._error:
                raise self._error

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> Json | None:
        from acp import RequestError

        if not is_notification and method != "session/request_permission":
            raise RequestError.method_not_found(method)
        chosen = None
        if self._listener and not self._error and isinstance(parameters, dict):
            try:
                if is_notification:
                    self._listener.read(parameters)
                else:
                    chosen = self._listener.permit(parameters)
            except Exception as error:
                self._error = error
                await self._connection.close()
        if is_notification:
            return None
        selected = {"outcome": "selected", "optionId": chosen}
        return {"outcome": selected if chosen else {"outcome": "cancelled"}}
