"""The HTTP server behind `serve_tools`: MCP's streamable HTTP, with one JSON reply to each POST.

It is apart from `serve_tools` because uvicorn is slow to import.
"""

import asyncio
import json
import secrets
import socket
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from http import HTTPStatus
from typing import Any

import uvicorn
from pydantic import ValidationError

from durable_debate.tools.mcp_methods import PROTOCOL_VERSIONS, Message, respond
from durable_debate.tools.toolbox import Toolbox

_MAX_REQUEST_BYTES = 100_000
_SILENT_SECONDS = 30

_Receive = Callable[[], Awaitable[dict[str, Any]]]
_Send = Callable[[dict[str, Any]], Awaitable[None]]


async def serve(
    toolbox: Toolbox,
    listener: socket.socket,
    token: str,
    listed: asyncio.Event,
    stop: asyncio.Event,
) -> None:
    """Answers requests until `stop` is set, and then drops every connection.

    It sets `listed` when it is asked which tools there are.
    """

    async def app(scope: dict[str, Any], receive: _Receive, send: _Send) -> None:
        given = dict(scope["headers"]).get(b"authorization", b"")
        if stop.is_set() or not secrets.compare_digest(given, f"Bearer {token}".encode()):
            await _reply(send, HTTPStatus.FORBIDDEN)  # A 401 would start OAuth.
            return
        # A call is cancelled when its turn ends, which uvicorn would log as an error.
        with suppress(asyncio.CancelledError):
            message = await _read(scope, receive)
            if isinstance(message, Message):
                if message.method == "tools/list":
                    listed.set()
                await _answer(send, respond(toolbox, message))
            else:
                await _reply(send, message)

    # `Server.serve` would take over the worker's signals, and the default config its logging.
    config = uvicorn.Config(app, lifespan="off", ws="none", log_config=None, proxy_headers=False)
    config.access_log = False
    config.load()
    http = uvicorn.Server(config)
    http.lifespan = config.lifespan_class(config)
    await http.startup([listener])
    try:
        await stop.wait()
    finally:
        for server in http.servers:
            server.close()
        for connection in list(http.server_state.connections):
            connection.transport.abort()
        if requests := set(http.server_state.tasks):
            for request in requests:
                request.cancel()
            await asyncio.wait(requests)


async def _read(scope: dict[str, Any], receive: _Receive) -> Message | HTTPStatus:
    """Returns a JSON-RPC request, or else the status that is all the answer."""
    if scope["method"] != "POST":  # There is no stream to GET, and no session to DELETE.
        return HTTPStatus.METHOD_NOT_ALLOWED
    version = dict(scope["headers"]).get(b"mcp-protocol-version")
    if version and version.decode("latin-1") not in PROTOCOL_VERSIONS:
        return HTTPStatus.BAD_REQUEST  # A newer client then falls back to `initialize`.
    body, has_more = b"", True
    while has_more:
        part = await receive()
        body, has_more = body + part.get("body", b""), part.get("more_body", False)
        if len(body) > _MAX_REQUEST_BYTES:
            return HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    try:
        message = Message.model_validate_json(body)
    except ValidationError:
        return HTTPStatus.BAD_REQUEST
    if message.id is None:  # A notification.
        return HTTPStatus.ACCEPTED
    return message


async def _reply(send: _Send, status: HTTPStatus) -> None:
    headers = [(b"content-length", b"0"), (b"allow", b"POST")]
    await send({"type": "http.response.start", "status": status.value, "headers": headers})
    await send({"type": "http.response.body"})


async def _answer(send: _Send, response: Coroutine[Any, Any, dict[str, Any]]) -> None:
    """Sends JSON, and spaces until it is ready. Node drops a reply after five silent minutes."""
    responding = asyncio.create_task(response)
    try:
        headers = [(b"content-type", b"application/json")]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        while not (await asyncio.wait([responding], timeout=_SILENT_SECONDS))[0]:
            await send({"type": "http.response.body", "body": b" ", "more_body": True})
        await send({"type": "http.response.body", "body": json.dumps(responding.result()).encode()})
    finally:
        responding.cancel()
        await asyncio.wait([responding])
