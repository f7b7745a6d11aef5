"""The MCP SDK and uvicorn behind `serve_tools`. They are slow to import, so they are kept here."""

import asyncio
import secrets
import socket
from typing import Any

import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from durable_debate.tools.toolbox import Toolbox
from mcp import types

_MAX_REQUEST_BYTES = 100_000


async def serve(toolbox: Toolbox, listener: socket.socket, token: str, stop: asyncio.Event) -> None:
    """Answers requests until `stop` is set, and then drops every connection."""
    sessions = StreamableHTTPSessionManager(
        _server(toolbox),
        json_response=True,
        stateless=True,
        max_request_body_size=_MAX_REQUEST_BYTES,
    )

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(b"authorization", b"")
        if stop.is_set() or not secrets.compare_digest(given, f"Bearer {token}".encode()):
            await Response(status_code=403)(scope, receive, send)  # A 401 would start OAuth.
        else:
            await sessions.handle_request(scope, receive, send)

    # `Server.serve` would take over the worker's signals, and the default config its logging.
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, proxy_headers=False)
    config.access_log = False
    config.load()
    http = uvicorn.Server(config)
    http.lifespan = config.lifespan_class(config)
    async with sessions.run():
        await http.startup([listener])
        try:
            await stop.wait()
        finally:
            for server in http.servers:
                server.close()
            for connection in list(http.server_state.connections):
                connection.transport.abort()
            if requests := set(http.server_state.tasks):
                await asyncio.wait(requests, timeout=1)
            for request in requests:
                request.cancel()


def _server(toolbox: Toolbox) -> Server[Any]:
    read_only = types.ToolAnnotations(
        read_only_hint=True, destructive_hint=False, idempotent_hint=True, open_world_hint=False
    )

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=name, description=text, input_schema=schema, annotations=read_only)
            for name, text, schema in toolbox.specs
        ]
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        text, is_error = await toolbox.call(call.name, call.arguments)
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)

    return Server("durable-debate", version="1", on_list_tools=list_tools, on_call_tool=call_tool)
