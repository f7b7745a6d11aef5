"""Serves one turn's toolbox over MCP, from the worker's own process."""

import asyncio
import secrets
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from durable_debate.system.ports import LOOPBACK
from durable_debate.tools.toolbox import Toolbox

SERVER_NAME = "repo"
"""What to call the server in a CLI's configuration. CLIs put it before the tools' names."""


@dataclass(frozen=True)
class McpEndpoint:
    """Where a turn's tools are, by streamable HTTP."""

    url: str
    token: str = field(repr=False)
    """Give it to a CLI by a variable or a private file: anyone can read a command line."""
    listed: asyncio.Event = field(default_factory=asyncio.Event, compare=False)
    """Set once a client has asked which tools there are."""

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"}


@asynccontextmanager
async def serve_tools(toolbox: Toolbox) -> AsyncIterator[McpEndpoint]:
    """Listens on a free loopback port until the block ends, for callers that have the token."""
    # The worker's other turns should not wait for the first import.
    app: Any = await asyncio.to_thread(import_module, "durable_debate.tools.mcp_app")
    with socket.create_server((LOOPBACK, 0)) as listener:
        url = f"http://{LOOPBACK}:{listener.getsockname()[1]}/mcp"
        endpoint, stop = McpEndpoint(url, secrets.token_urlsafe(32)), asyncio.Event()
        # In a task of its own, or its task group would wrap the turn's errors in a group.
        serving = asyncio.create_task(
            app.serve(toolbox, listener, endpoint.token, endpoint.listed, stop)
        )
        try:
            yield endpoint
        finally:
            stop.set()
            await serving
