"""A call to an API as a series of requests, with the tools that the model asks for in between."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.errors import BadRequestError, OptionRefusedError
from durable_debate.models.usage import tokens_in

Message = dict[str, Any]


@dataclass
class Conversation:
    """The messages of one call, in the form that chat completions and Ollama share."""

    messages: list[Message]
    tools: list[dict[str, Any]] = field(default_factory=list)
    is_closing: bool = False
    """The model must answer now, and call no more tools."""


Request = Callable[[Call, Conversation, Reply], Awaitable[Message]]
"""Makes one request, and returns the model's message, with its `tool_calls` if it has any."""


async def converse(
    call: Call, reply: Reply, request: Request, *, schema_with_tools: bool = False
) -> None:
    """Asks until the model answers, or has used up its reading or `call.max_tokens`.

    Most servers apply a schema to all that a model writes, so that it cannot call a tool. Unless
    `schema_with_tools` is set, the schema is therefore sent only once no tool may be called.
    """
    system = {"role": "system", "content": call.prompt.system}
    conversation = Conversation([system, {"role": "user", "content": call.prompt.user}])
    if not (toolbox := call.toolbox):
        await request(call, conversation, reply)
        return
    conversation.tools = [{"type": "function", "function": t._asdict()} for t in toolbox.specs]
    left = call.max_tokens
    while left is None or left > 0:
        conversation.is_closing = toolbox.is_used_up
        step = replace(call, max_tokens=left)
        with _adding_usage(reply):
            if conversation.is_closing:
                message = await _closing_request(step, conversation, reply, request)
            else:
                step = step if schema_with_tools else _without_schema(step)
                message = await request(step, conversation, reply)
            written = reply.output_tokens or tokens_in(len(str(message)))
        if not message.get("tool_calls") or conversation.is_closing or reply.truncated:
            return
        reply.restart_after_tool_call()
        conversation.messages.append(message)
        for asked in message["tool_calls"]:
            function = asked.get("function") or {}
            result = await toolbox.call(str(function.get("name")), function.get("arguments"))
            answer = {"role": "tool", "tool_call_id": asked.get("id", ""), "content": result.text}
            conversation.messages.append(answer)
        left = left and left - written
    reply.cut()


async def _closing_request(
    call: Call, conversation: Conversation, reply: Reply, request: Request
) -> Message:
    """Asks for the answer. If its schema is refused, what the model has read is not lost."""
    try:
        return await request(call, conversation, reply)
    except (OptionRefusedError, BadRequestError):
        if not call.prompt.reply_schema or reply.text:
            raise
    return await request(_without_schema(call), conversation, reply)


def _without_schema(call: Call) -> Call:
    return call.without(call.refused | {"schema"})


@contextmanager
def _adding_usage(reply: Reply) -> Iterator[None]:
    """Lets one request count from nothing, and then adds what the earlier ones used."""
    before = replace(reply)
    reply.input_tokens = reply.output_tokens = reply.cost_usd = None
    reply.cached_tokens = 0
    try:
        yield
    finally:
        for name in ("input_tokens", "cached_tokens", "output_tokens", "cost_usd"):
            if (earlier := getattr(before, name)) is not None:
                setattr(reply, name, earlier + (getattr(reply, name) or 0))
