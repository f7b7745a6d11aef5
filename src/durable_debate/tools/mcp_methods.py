"""The four MCP methods that a CLI needs to call a toolbox.

The MCP SDK is not used. Its versions 1 and 2 have no server API in common, so depending on either
would keep this package out of every program that uses the other.
"""

from typing import Any, Literal

from pydantic import BaseModel

from durable_debate.tools.toolbox import Toolbox

PROTOCOL_VERSIONS = ("2025-03-26", "2025-06-18", "2025-11-25")
"""Those that have streamable HTTP and begin with `initialize`, oldest first."""

_METHOD_NOT_FOUND = -32601
_READ_ONLY = {
    "readOnlyHint": True,
    "destructiveHint": False,
    "openWorldHint": False,
}
"""That holds for `run_command` too, which can change nothing but its own scratch copy."""


class Message(BaseModel):
    """A JSON-RPC request or, without an id, a notification."""

    jsonrpc: Literal["2.0"]
    id: int | str | None = None
    method: str
    params: dict[str, Any] | None = None


async def respond(toolbox: Toolbox, request: Message) -> dict[str, Any]:
    """Returns the JSON-RPC response to a request."""
    response, params = {"jsonrpc": "2.0", "id": request.id}, request.params or {}
    match request.method:
        case "initialize":
            result = _initialize(params)
        case "ping":
            result = {}
        case "tools/list":
            result = _list_tools(toolbox)
        case "tools/call":
            result = await _call_tool(toolbox, params)
        case _:
            return {**response, "error": {"code": _METHOD_NOT_FOUND, "message": "Method not found"}}
    return {**response, "result": result}


def _initialize(params: dict[str, Any]) -> dict[str, Any]:
    wanted = params.get("protocolVersion")
    return {
        "protocolVersion": wanted if wanted in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[-1],
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "durable-debate", "version": "1"},
    }


def _list_tools(toolbox: Toolbox) -> dict[str, Any]:
    tools = [
        {"name": name, "description": text, "inputSchema": schema, "annotations": _READ_ONLY}
        for name, text, schema in toolbox.specs
    ]
    return {"tools": tools}


async def _call_tool(toolbox: Toolbox, params: dict[str, Any]) -> dict[str, Any]:
    text, is_error = await toolbox.call(str(params.get("name")), params.get("arguments"))
    return {"content": [{"type": "text", "text": text}], "isError": is_error}
