"""A turn's tools over MCP."""

import asyncio
import json
import signal
from urllib.parse import urlsplit

import httpx2
import psutil
import pytest
from mcp.client.streamable_http import streamable_http_client

from durable_debate.system.ports import is_listening
from durable_debate.tools.mcp_server import serve_tools
from durable_debate.tools.toolbox import Toolbox
from mcp import Client

READ = {"name": "read_file", "arguments": {"path": "a.py"}}


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params})


CALL = request("tools/call", **READ)


async def post(url, headers, content=CALL, method="POST"):
    headers = {"Accept": "application/json, text/event-stream", **headers}
    async with httpx2.AsyncClient(trust_env=False) as http:
        return await http.request(method, url, content=content, headers=headers)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_sdks_client_lists_and_calls_the_tools(snapshot_of, mode):
    toolbox = Toolbox(snapshot_of({"a.py": "x = 1\n"}))
    before = (psutil.Process().children(), signal.getsignal(signal.SIGTERM))

    async with (
        serve_tools(toolbox) as endpoint,
        httpx2.AsyncClient(headers=endpoint.headers, trust_env=False) as http,
        Client(streamable_http_client(endpoint.url, http_client=http), mode=mode) as client,
    ):
        tools = (await client.list_tools()).tools
        read = await client.call_tool(**READ)
        refused = await client.call_tool("read_file", {"path": "../a.py"})
        assert (psutil.Process().children(), signal.getsignal(signal.SIGTERM)) == before

    assert [tool.name for tool in tools] == ["list_files", "search_files", "read_file"]
    assert all(tool.annotations.read_only_hint for tool in tools)
    assert (read.content[0].text, read.is_error, refused.is_error) == ("1| x = 1", False, True)
    assert len(toolbox.calls) == 2


async def test_each_turn_has_its_own_token(snapshot_of):
    toolbox = Toolbox(snapshot := snapshot_of({"a.py": "x = 1\n"}))

    async with serve_tools(toolbox) as mine, serve_tools(Toolbox(snapshot)) as other:
        answers = [await post(mine.url, headers) for headers in ({}, other.headers, mine.headers)]

    assert [answer.status_code for answer in answers] == [403, 403, 200]
    assert len(toolbox.calls) == 1
    assert mine.token not in repr(mine)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        ({"method": "GET", "content": None}, 405),
        ({"content": "{"}, 400),
        ({"content": f"[{CALL}]"}, 400),
        ({"content": CALL + " " * 100_000}, 413),
        ({"headers": {"MCP-Protocol-Version": "2099-01-01"}}, 400),
        ({"content": json.dumps({"jsonrpc": "2.0", "method": "tools/call", "params": READ})}, 202),
    ],
    ids=["stream", "not JSON", "batch", "too long", "unknown version", "notification"],
)
async def test_only_a_valid_request_runs_a_tool(snapshot_of, sent, status):
    toolbox = Toolbox(snapshot_of({"a.py": "x = 1\n"}))

    async with serve_tools(toolbox) as endpoint:
        headers = endpoint.headers | sent.get("headers", {})
        answer = await post(endpoint.url, **sent | {"headers": headers})

    assert (answer.status_code, answer.content, toolbox.calls) == (status, b"", [])


async def test_a_client_is_told_what_the_server_lacks(snapshot_of):
    async with serve_tools(Toolbox(snapshot_of({"a.py": "x"}))) as endpoint:

        async def ask(method, **params):
            return (await post(endpoint.url, endpoint.headers, request(method, **params))).json()

        known = await ask("initialize", protocolVersion="2025-06-18")
        unknown = await ask("initialize", protocolVersion="2099-01-01")
        resources = await ask("resources/list")
        nameless = await ask("tools/call", arguments=[1])

    assert known["result"]["protocolVersion"] == "2025-06-18"
    assert unknown["result"]["protocolVersion"] == "2025-11-25"
    assert (resources["id"], resources["error"]["code"]) == (0, -32601)
    assert nameless["result"]["isError"]


@pytest.mark.parametrize("ending", [KeyError, asyncio.CancelledError])
async def test_the_server_ends_with_its_turn_even_during_a_call(snapshot_of, ending, caplog):
    called, tasks, seen = asyncio.Event(), asyncio.all_tasks(), {}

    class Stuck(Toolbox):
        async def call(self, name, arguments):
            called.set()
            await asyncio.Event().wait()

    async def turn():
        async with serve_tools(Stuck(snapshot_of({"a.py": "x"}))) as endpoint:
            seen["url"] = urlsplit(endpoint.url)
            seen["call"] = asyncio.create_task(post(endpoint.url, endpoint.headers))
            await called.wait()
            if ending is KeyError:
                raise KeyError
            asyncio.current_task().cancel()
            await asyncio.Event().wait()

    with pytest.raises(ending):
        await asyncio.create_task(turn())

    with pytest.raises(httpx2.TransportError):
        await seen["call"]
    assert seen["url"].hostname == "127.0.0.1"
    assert not is_listening("127.0.0.1", seen["url"].port)
    assert asyncio.all_tasks() == tasks
    assert not caplog.records


async def test_a_turn_may_end_before_its_server_has_started(snapshot_of):
    async with serve_tools(Toolbox(snapshot_of({"a.py": "x"}))) as endpoint:
        pass

    assert not is_listening("127.0.0.1", urlsplit(endpoint.url).port)
