"""One call to a chat-completions API, in the dialects that servers speak."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.api.endpoint import Endpoint, ServerError, at, count, objects_in
from durable_debate.agents.api.tool_loop import Conversation, Message, converse
from durable_debate.agents.errors import AgentError, OptionRefusedError, refusal
from durable_debate.agents.strict_schema import strict_schema
from durable_debate.engine.prose import without_reasoning

if TYPE_CHECKING:
    from httpx2 import Response

_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"
# Refusals that change how an option is sent, and do not unset it.
_OLD_LIMIT_KEY, _REASONING_OFF = "key max_tokens", "reasoning off"

_STOPS = {"stop", "eos", "eos_token", "end_turn", "stop_sequence", "complete", "completed"}
_LIMITS = {"length", "max_tokens", "max_output_tokens", "model_length"}
_FILTERS = {"content_filter", "refusal", "safety", "prohibited_content", "blocklist", "sensitive"}
_OPTIONS = {
    "stream_options": r"stream_options|include_usage",
    "temperature": r"temperature",
    "reasoning": r"reasoning[_. ]?effort|['\"`.(]reasoning\b|reasoning is mandatory|\bthinking\b",
    _OLD_LIMIT_KEY: r"max_(?:completion_)?tokens",
}
_BEYOND_THE_WINDOW = r"context (?:length|window|size|limit)|max_new_tokens"
_UNSUPPORTED = r"unsupported|not support|unknown|unrecogni|that support|requires --"
_LEAST_TOKENS = 256
_TAKES_SCHEMA_WITH_TOOLS = re.compile(r"(?:openai/|azure/)?(?:gpt-(?:4[o.]|[5-9])|o\d)")
"""OpenAI's hosted models, whichever gateway they are called through."""


class ChatCompletions:
    """Makes the calls to one endpoint, and remembers how many tokens its models can write."""

    def __init__(
        self, endpoint: Endpoint, extra_body: Mapping[str, Any], *, nests_reasoning: bool = False
    ) -> None:
        self._endpoint, self._extra_body = endpoint, extra_body
        self._nests_reasoning = nests_reasoning
        self._too_many: dict[str | None, int] = {}
        """By model: the least `max_tokens` that was above its own maximum."""

    async def speak(self, call: Call, reply: Reply) -> None:
        together = bool(_TAKES_SCHEMA_WITH_TOOLS.match(call.model or ""))
        await converse(call, reply, self._request, schema_with_tools=together)
        if call.reasoning == "off" and _REASONING_OFF in call.refused:
            reply.notices.append(f"{call.model} cannot turn its reasoning off, so it was low.")
        tell_if_prompt_was_cut(call, reply)

    async def _request(self, call: Call, conversation: Conversation, reply: Reply) -> Message:
        limit = call.max_tokens
        if limit and limit >= self._too_many.get(call.model, limit + 1):
            limit = None
        try:
            try:
                return await self._stream(self._body(call, conversation, limit), reply)
            except ServerError as error:
                if (
                    not limit
                    or reply.text
                    or (lower := self._next_token_limit(call, limit, error)) == limit
                ):
                    raise
                limit = lower
                return await self._stream(self._body(call, conversation, limit), reply)
        except ServerError as error:
            if option := _refused_option(call, limit, error):
                raise OptionRefusedError(option, self._endpoint.redact(error.said)) from None
            raise self._endpoint.classify(error, call.model) from None

    def _body(self, call: Call, conversation: Conversation, limit: int | None) -> dict[str, Any]:
        body = {**self._extra_body, "model": call.model, "messages": conversation.messages}
        body["stream"] = True
        if "stream_options" not in call.refused:
            body.setdefault("stream_options", {"include_usage": True})
        if call.temperature is not None:
            body["temperature"] = call.temperature
        if limit:
            body = {key: body[key] for key in body if key not in (_OLD_LIMIT, _NEW_LIMIT)}
            body[_NEW_LIMIT if _OLD_LIMIT_KEY in call.refused else _OLD_LIMIT] = limit
        if call.reasoning:
            least = "low" if _REASONING_OFF in call.refused else "none"
            effort = least if call.reasoning == "off" else call.reasoning
            if self._nests_reasoning:
                body["reasoning"] = {"effort": effort}
            else:
                body["reasoning_effort"] = effort
        if conversation.tools:
            body["tools"] = conversation.tools
            if conversation.is_closing:
                body["tool_choice"] = "none"
        if schema := strict_schema(call.prompt.reply_schema):
            reply_format = {"name": "reply", "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": reply_format}
        return body

    def _next_token_limit(self, call: Call, limit: int, error: ServerError) -> int | None:
        """Returns the limit to ask again with: the same one if it was not the cause.

        None where the model's own maximum, or its window, ends the reply sooner than the limit.
        """
        if quota := re.search(r"too large.*Limit:? (\d+), Requested:? (\d+)", error.said):
            left = limit - (int(quota[2]) - int(quota[1]))  # The limit counts as tokens asked for.
            return left if _LEAST_TOKENS <= left < limit else limit
        if error.status not in (400, 422):
            return limit
        if re.search(_BEYOND_THE_WINDOW, error.said, re.I):
            return None if re.search(rf"\b{limit}\b", error.said) else limit
        if _is_above_the_maximum(limit, error.said):
            self._too_many[call.model] = limit
            return None
        return limit

    async def _stream(self, body: dict[str, Any], reply: Reply) -> Message:
        reader = _Reader(reply)
        async with self._endpoint.post("/chat/completions", body) as response:
            await _read_response(response, reader)
        return reader.end(limited=_OLD_LIMIT in body or _NEW_LIMIT in body)


class _Reader:
    """Writes a stream's chunks into a reply."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._finish: str | None = None
        self._refusal = ""
        self._tool_calls: dict[tuple[object, object], Message] = {}
        self._reasoning: Message = {}
        """The fields of the reply that some servers need sent back with the tools' results."""

    def read(self, chunk: Any) -> None:
        reply = self._reply
        if isinstance(model := at(chunk, "model"), str) and model:
            reply.model = model
        choices = objects_in(at(chunk, "choices"))[:1]
        for holder in (chunk, at(chunk, "x_groq"), *choices):
            if usage := at(holder, "usage"):
                _read_usage(usage, reply)
            if error := at(holder, "error"):
                raise ServerError(None, error)
        for choice in choices:
            delta = choice.get("delta") or choice.get("message")
            self._read_content(at(delta, "content"))
            self._read_tool_calls(at(delta, "tool_calls"))
            for key in ("reasoning_content", "reasoning_details"):
                if more := at(delta, key):
                    self._reasoning[key] = self._reasoning.get(key, type(more)()) + more
            self._refusal += str(at(delta, "refusal") or "")
            reply.began |= bool(at(delta, "reasoning") or at(delta, "reasoning_content"))
            native = str(choice.get("native_finish_reason")).lower()
            finish = native if native in _FILTERS else choice.get("finish_reason")
            if finish and self._finish in (None, *_STOPS):
                self._finish = str(finish).lower()

    def _read_content(self, content: Any) -> None:
        if isinstance(content, str):
            self._reply.write(content)
        elif isinstance(content, list):
            for part in content:
                self._read_content(part)
        elif at(content, "type") == "refusal":
            self._refusal += str(content.get("refusal") or "")
        elif at(content, "type") in ("text", "output_text"):
            self._read_content(content.get("text"))
        elif content:
            self._reply.began = True

    def _read_tool_calls(self, pieces: Any) -> None:
        """Joins the pieces of each call. Some servers number none, or give all the same index."""
        calls = self._tool_calls
        for piece in objects_in(pieces):
            index, known = piece.pop("index", None), piece.get("id")
            same = [c for (i, id), c in calls.items() if (id == known if known else i == index)]
            if not same:
                function = {"name": "", "arguments": ""}
                new = {
                    "id": known or f"call_{len(calls)}",
                    "type": "function",
                    "function": function,
                }
                same = [calls.setdefault((index, known), piece | new)]
            function, arguments = same[-1]["function"], at(piece, "function", "arguments") or ""
            function["name"] = at(piece, "function", "name") or function["name"]
            function["arguments"] += (
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )

    def end(self, *, limited: bool) -> Message:
        if self._refusal:
            self._reply.began = True
            raise refusal(self._refusal)
        calls = list(self._tool_calls.values())
        if not (calls and self._finish == "tool_calls"):
            end_reply(self._reply, self._finish, limited=limited)
        message = {"role": "assistant", "content": self._reply.text, "tool_calls": calls}
        return message | self._reasoning


async def _read_response(response: "Response", reader: _Reader) -> None:
    """Gives the reader each chunk as it arrives, or the whole of a reply that is not streamed."""
    from httpx2 import EventSource

    if "application/json" in response.headers.get("content-type", ""):
        content = await response.aread()
        if content.lstrip().startswith(b"{"):
            reader.read(json.loads(content))
            return
    response.headers["content-type"] = "text/event-stream"  # Some servers mislabel their events.
    async for event in EventSource(response, max_event_size=None):
        if event.data.startswith("[DONE]"):
            return
        if event.data:
            reader.read(event.json())


def end_reply(reply: Reply, finish: str | None, *, limited: bool = True) -> None:
    """Marks a reply as cut, or raises, unless the model ended it by itself."""
    if finish in _STOPS:
        return
    if finish in _LIMITS and limited:
        reply.cut()
    elif finish in _LIMITS:
        reply.cut("The reply was cut at the model's own limit.")
    elif finish in (None, "error"):
        raise AgentError("transient", "broke off before the end of its reply")
    elif without_reasoning(reply.text).strip():
        reply.cut(f"The server cut the reply short ({finish:.40}).")
    elif finish in _FILTERS:
        reply.began = True
        raise refusal(str(finish))
    else:
        raise AgentError("transient", "was stopped before it replied", "", str(finish))


def tell_if_prompt_was_cut(call: Call, reply: Reply) -> None:
    """Adds a notice if the server read a window's worth of tokens, and the prompt had far more."""
    read = reply.input_tokens or 0
    fills_a_window = any(abs(read - 2**power) <= 8 for power in range(10, 18))
    if fills_a_window and len(call.prompt.text) > 6 * read:
        reply.notices.append(
            f"{call.model} read only {read:,} tokens, so its server seems to have cut the prompt. "
            "Give the server a larger window, or set context_tokens in the config."
        )


def _is_above_the_maximum(limit: int, said: str) -> bool:
    """Whether an error says that a token limit is above the model's maximum.

    Only then may the limit be dropped. An error that says it is too low does not count.
    """
    if not re.search(r"max\w*[ _]?tokens", said, re.I):
        return False
    numbers = map(int, re.findall(r"(?<![\w.-])\d{4,9}\b", said.replace(",", "")))
    states_less = any(number < limit for number in numbers)
    return states_less or bool(re.search(r"too (?:large|high|big)|exceeds", said, re.I))


def _refused_option(call: Call, limit: int | None, error: ServerError) -> str | None:
    """Returns the option of ours that an error names first."""
    unsupported = re.search(_UNSUPPORTED, error.said, re.I)
    if error.status not in (400, 422) and not (
        error.status in (None, 404, 500, 501) and unsupported
    ):
        return None
    sent = {
        "stream_options": True,
        "temperature": call.temperature is not None,
        "reasoning": call.reasoning,
        _OLD_LIMIT_KEY: limit,
    }
    for text in (str(error.parameter), error.said):
        named = {
            found.start(): option
            for option, pattern in _OPTIONS.items()
            if sent[option] and option not in call.refused
            if (found := re.search(pattern, text, re.I))
        }
        if named:
            option = named[min(named)]
            tries_low = call.reasoning == "off" and _REASONING_OFF not in call.refused
            return _REASONING_OFF if option == "reasoning" and tries_low else option
    return call.feature_named_in(f"{error.parameter} {error.said}")


def _read_usage(usage: Any, reply: Reply) -> None:
    read, written = count(at(usage, "prompt_tokens")), count(at(usage, "completion_tokens"))
    thought = count(at(usage, "completion_tokens_details", "reasoning_tokens"))
    thought = thought or count(at(usage, "reasoning_tokens"))
    if read:
        beyond_the_prompt = count(at(usage, "total_tokens")) - read
        if beyond_the_prompt > written:
            written = beyond_the_prompt
        elif thought > written:
            written += thought
        reply.input_tokens, reply.output_tokens = read, written
        reply.cached_tokens = count(
            at(usage, "prompt_tokens_details", "cached_tokens")
            or at(usage, "prompt_cache_hit_tokens")
            or at(usage, "cached_tokens")
        )
    if isinstance(cost := at(usage, "cost"), int | float):
        reply.cost_usd = cost
        if at(usage, "is_byok"):  # With the user's own key, OpenRouter's `cost` is only its fee.
            upstream = at(usage, "cost_details", "upstream_inference_cost")
            reply.cost_usd = cost + upstream if isinstance(upstream, int | float) else None
