"""Calls to Ollama's own API. Its chat completions silently cut a prompt that does not fit."""

import re
from collections.abc import Mapping
from typing import Any

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.api.chat import end_reply, tell_if_prompt_was_cut
from durable_debate.agents.api.endpoint import (
    Endpoint,
    ServerError,
    at,
    count,
    json_or_text,
    objects_in,
)
from durable_debate.agents.api.tool_loop import Conversation, Message, converse
from durable_debate.agents.errors import AgentError, OptionRefusedError
from durable_debate.engine.window import BYTES_IN_A_TOKEN

_SMALLEST_WINDOW = 4096
_REPLY_TOKENS, _THINKING_TOKENS = 2048, 8192
"""The tokens of the context window that are kept free for the reply."""
_TOP_LEVEL = ("think", "keep_alive", "format")
"""Any other key of `extra_body` is one of the model's options."""


class OllamaChat:
    """Gives each call a window that holds its prompt and reply, or refuses it."""

    def __init__(
        self,
        endpoint: Endpoint,
        extra_body: Mapping[str, Any],
        context_tokens: int | None,
        *,
        first_window: int | None = None,
    ) -> None:
        """`context_tokens` is the most to ask for. `first_window` defaults to the server's own."""
        self.endpoint = endpoint
        self._extra = {key: extra_body[key] for key in _TOP_LEVEL if key in extra_body}
        self._options = {k: v for k, v in extra_body.items() if k not in (*_TOP_LEVEL, "options")}
        self._options |= extra_body.get("options") or {}
        fixed = count(self._options.get("num_ctx"))
        self._most, self._first = fixed or context_tokens, fixed or first_window
        self._trained: dict[str | None, int] = {}
        """By model: the largest window that it can have."""
        self._capabilities: dict[str | None, list[str]] = {}
        """By model: what the server says that it can do. Older servers do not say."""
        self._windows: dict[str | None, int] = {}
        """By model: the window in use. It only grows, as each change loads the model again."""

    def largest_window(self, model: str | None) -> int | None:
        return min(filter(None, [self._most, self._trained.get(model)]), default=None)

    def lacks_tools(self, model: str | None) -> bool:
        """Whether the server has described the model as one that cannot call tools."""
        capabilities = self._capabilities.get(model)
        return "tools" not in capabilities if capabilities else False

    async def describe(self, model: str | None) -> dict[str, Any]:
        """Returns what the server says of a model. Raises `ServerError` if it has no such model."""
        shown = await self.endpoint.fetch("/api/show", {"model": model})
        architecture = at(shown, "model_info", "general.architecture")
        self._trained[model] = count(at(shown, "model_info", f"{architecture}.context_length"))
        self._capabilities[model] = shown.get("capabilities") or []
        return shown

    async def speak(self, call: Call, reply: Reply) -> None:
        await converse(call, reply, self._request)
        tell_if_prompt_was_cut(call, reply)

    async def _request(self, call: Call, conversation: Conversation, reply: Reply) -> Message:
        try:
            window = await self._window_for(call)
            while not (message := await self._chat(call, conversation, reply, window)):
                if (larger := self._grown_window(call.model, window + 1)) <= window:
                    raise _too_long(window)
                window = larger
        except ServerError as error:
            said = self.endpoint.redact(error.said)
            if call.reasoning and error.status == 400 and "think" in said:
                raise OptionRefusedError("reasoning", said) from None
            if feature := call.feature_named_in(said):
                raise OptionRefusedError(feature, said) from None
            if "memory" in said:
                remedy = "Choose a smaller model, or lower context_tokens in the config."
                raise AgentError("permanent", "has too little memory", remedy, said) from None
            raise self.endpoint.classify(error, call.model) from None
        return message

    async def _window_for(self, call: Call) -> int:
        if call.model not in self._windows:
            usual = await self._usual_window(call.model)
            self._windows.setdefault(call.model, usual)
        prompt = len(call.prompt.text.encode()) // BYTES_IN_A_TOKEN
        thinks = "thinking" in self._capabilities[call.model] and call.reasoning != "off"
        room = _REPLY_TOKENS + thinks * _THINKING_TOKENS
        return self._grown_window(call.model, prompt + min(call.max_tokens or room, room))

    async def _usual_window(self, model: str | None) -> int:
        """Returns the window that the server gives a model unasked, which a seat must not lose."""
        shown = await self.describe(model)
        if self._first or shown.get("remote_host"):
            return self._first or self._trained[model] or _SMALLEST_WINDOW
        await self.endpoint.fetch("/api/chat", {"model": model, "stream": False}, seconds=None)
        names = {str(model).lower(), f"{model}:latest".lower()}
        for loaded in objects_in((await self.endpoint.look_up("/api/ps")).get("models")):
            if str(loaded.get("name")).lower() in names and loaded.get("context_length"):
                return count(loaded["context_length"])
        saved = re.search(r"^num_ctx\s+(\d+)", str(shown.get("parameters")), re.M)
        return int(saved[1]) if saved else _SMALLEST_WINDOW

    def _grown_window(self, model: str | None, tokens: int) -> int:
        window = self._windows[model]
        while window < tokens:
            window *= 2
        self._windows[model] = min(window, self.largest_window(model) or window)
        return self._windows[model]

    def _body(self, call: Call, conversation: Conversation, window: int) -> dict[str, Any]:
        options = {"temperature": call.temperature, "num_predict": call.max_tokens}
        think = False if call.reasoning == "off" else call.reasoning
        body: dict[str, Any] = {"think": think, "format": call.prompt.reply_schema}
        if conversation.tools and not conversation.is_closing:
            body["tools"] = conversation.tools
        return {
            **self._extra,
            **_without_unset(body),
            "model": call.model,
            "messages": conversation.messages,
            "options": self._options | _without_unset(options) | {"num_ctx": window},
            "truncate": False,
            "shift": False,
        }

    async def _chat(
        self, call: Call, conversation: Conversation, reply: Reply, window: int
    ) -> Message | None:
        """Returns the model's message, or None if the prompt does not fit the window."""
        try:
            *_, last = lines = await self._stream(self._body(call, conversation, window), reply)
        except ServerError as error:
            if reply.text or not re.search(r"context (?:length|size|window)", error.said):
                raise
            if not self.largest_window(call.model):
                raise _too_long(window) from None
            return None
        reply.input_tokens = count(last.get("prompt_eval_count")) or None
        reply.output_tokens = count(last.get("eval_count"))
        if (reply.input_tokens or 0) >= window:  # An Ollama too old for `truncate` has cut it.
            raise _too_long(window)
        finish = last.get("done_reason", "stop") if last.get("done") else None
        if finish == "length" and reply.output_tokens < (call.max_tokens or window):
            reply.cut(f"The reply was cut at the end of its window of {window:,} tokens.")
            self._grown_window(call.model, window + 1)
        else:
            end_reply(reply, finish)
        calls = [one for line in lines for one in objects_in(at(line, "message", "tool_calls"))]
        thinking = "".join(str(at(line, "message", "thinking") or "") for line in lines)
        return {
            "role": "assistant",
            "content": reply.text,
            "thinking": thinking,
            "tool_calls": calls,
        }

    async def _stream(self, body: dict[str, Any], reply: Reply) -> list[dict[str, Any]]:
        """Writes the text as it arrives, and returns the lines. The last has the counts."""
        pending = b""
        events: list[dict[str, Any]] = [{}]
        async with self.endpoint.post("/api/chat", body) as response:
            async for data in response.aiter_bytes():
                *lines, pending = (pending + data).split(b"\n")
                events += [_read_line(line, reply) for line in lines if line]
        return [*events, _read_line(pending, reply)] if pending.strip() else events


def _read_line(line: bytes, reply: Reply) -> dict[str, Any]:
    event = json_or_text(line)
    if not isinstance(event, dict) or event.get("error"):
        raise ServerError(None, event)
    reply.began = True
    reply.write(str(at(event, "message", "content") or ""))
    return event


def _without_unset(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _too_long(window: int) -> AgentError:
    return AgentError(
        "permanent",
        f"cannot take a prompt this long in its window of {window:,} tokens",
        "Shorten the question, raise context_tokens in the config, or choose another model.",
    )
