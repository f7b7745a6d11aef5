"""The bytes of a chat completion, as servers that bend the standard send them."""

import asyncio
import json

import pytest

from durable_debate.agents.errors import AgentError
from support.api_calls import ask, roster_of

TEXT = "Ça va.\u2028Bien."
WHOLE = json.dumps({"choices": [{"message": {"content": TEXT}, "finish_reason": "stop"}]})
CHUNK = json.dumps(
    {"choices": [{"delta": {"content": TEXT}, "finish_reason": "stop"}]}, ensure_ascii=False
)
EVENTS = f"data: {CHUNK}\n\ndata: [DONE]\n\n"


async def reply_to(home, content_type, body, missing_bytes=0):
    async def answer(reader, writer):
        head = (await reader.readuntil(b"\r\n\r\n")).decode().lower()
        await reader.readexactly(int(head.partition("content-length:")[2].split()[0]))
        length = len(body.encode()) + missing_bytes
        headers = f"Content-Type: {content_type}\r\nContent-Length: {length}"
        writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{body}".encode())
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        agent = roster_of(home, f'[agents.api]\nkind = "openai"\nbase_url = "{url}"\n')["api"]
        return await ask(agent)


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", WHOLE),
        ("application/json", EVENTS),
        ("text/plain; charset=iso-8859-1", EVENTS),
        ("text/event-stream", f": busy\n\nevent: ping\n\n{EVENTS}".replace("\n", "\r\n")),
        ("text/event-stream", f"data: {CHUNK}\n\n"),
        ("text/event-stream", f"{EVENTS}data: more\n\n"),
        ("text/event-stream", f'data: {{"padding": "{"x" * 2_000_000}"}}\n\n{EVENTS}'),
    ],
    ids=["whole", "called JSON", "called text", "pings", "no end", "after the end", "long event"],
)
async def test_the_reply_is_read_as_written(home, content_type, body):
    reply = await reply_to(home, content_type, body)

    assert (reply.text, reply.truncated) == (TEXT, False)


async def test_a_connection_that_breaks_is_worth_another_try(home):
    with pytest.raises(AgentError) as caught:
        await reply_to(home, "text/event-stream", ": busy\n\n", missing_bytes=1)

    assert caught.value.kind == "transient"
