"""Reads the events that `claude` prints during one call."""

import json
import re
import time

from durable_debate.agents.agent import Call
from durable_debate.agents.cli.safeguards import safeguard_error
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.cli.vendor_cli import EventReader
from durable_debate.agents.errors import AgentError, OptionRefusedError, OutOfTokensError, refusal
from durable_debate.tools.mcp_server import SERVER_NAME

_SCHEMA_TOOL = "StructuredOutput"
_INPUT_TOKENS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


def our_tools(call: Call) -> list[str]:
    """Returns the call's tools, as claude names them."""
    return [f"mcp__{SERVER_NAME}__{name}" for name in call.tool_names]


class ClaudeEvents(EventReader):
    _earlier = ""
    """The text of the messages before the one that is streaming."""
    _continued = False
    _stop_reason = ""
    """Why the last message ended."""
    _object = ""
    """What the model gave for a schema. An invalid one is for the debate to repair."""
    _asked = ""
    """The model that claude set out to call."""

    def read(self, event: Json) -> None:
        match event:
            case {"type": "system", "subtype": "init"}:
                self._check_tools(event.get("tools") or [], event.get("mcp_servers") or [])
                self._asked = str(event.get("model") or "").partition("[")[0]
            case {"type": "stream_event", "event": {"type": "message_start"} as start}:
                if self._stop_reason == "end_turn":  # It was prose, and claude asks for an object.
                    self._earlier = ""
                    self.reply.restart_after_tool_call()
                self.reply.text, self._stop_reason = self._earlier, ""
                self._read_start(start["message"])
            case {"type": "stream_event", "event": {"delta": {"text": str(text)}}}:
                self.reply.write(text)
            case {"type": "stream_event", "event": {"delta": {"stop_reason": str(why)}} as end}:
                self._read_end(why, end.get("usage") or {})
            case {"type": "stream_event", "event": {"content_block": {"type": "tool_use"}}}:
                self._earlier = ""
                self.called_tool()
            case {
                "type": "assistant",
                "message": {"content": [*_, {"name": "StructuredOutput"} as use]},
            }:
                self._object = json.dumps(use["input"], ensure_ascii=False)
            case {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"} as limit}:
                self.retry_after = max(limit["resetsAt"] - time.time(), 1)
            case {"type": "assistant", "error": "max_output_tokens"} if self._earlier:
                self.reply.cut()
            case {"type": "result"}:
                self._read_result(event)

    def _check_tools(self, tools: list[str], servers: list[Json]) -> None:
        ours = [*our_tools(self.call), SERVER_NAME] if self.call.toolbox else []
        allowed = [*ours, _SCHEMA_TOOL] if self.call.prompt.reply_schema else ours
        offered = [*tools, *(s.get("name") if isinstance(s, dict) else s for s in servers)]
        if others := [name for name in offered if name not in allowed]:
            raise safeguard_error(f"announces tools although told not to: {str(others)[:100]}")
        if any(name not in offered for name in ours):
            if any(server.get("status") in ("pending", "failed") for server in servers):
                raise AgentError("transient", "could not reach the repository's tools")
            raise OptionRefusedError("tools", "A policy forbids this MCP server.")

    def _read_start(self, message: Json) -> None:
        """Counts as it goes, for a call that is stopped before its result."""
        reply, usage, model = self.reply, message.get("usage") or {}, str(message["model"])
        if (before := reply.model or self._asked) and not _same_model(before, model):
            reply.notices.append(f"claude switched from {before} to {model} by itself.")
        reply.model, reply.began = model, True
        reply.input_tokens = (reply.input_tokens or 0) + _input_tokens(usage)
        reply.cached_tokens += int(usage.get("cache_read_input_tokens") or 0)

    def _read_end(self, reason: str, usage: Json) -> None:
        reply = self.reply
        reply.output_tokens = (reply.output_tokens or 0) + int(usage.get("output_tokens") or 0)
        self._stop_reason = reason
        if reason == "max_tokens":
            # It asks the model to go on, three times, and its result holds only the last piece.
            if not reply.text.strip():
                raise OutOfTokensError
            self._earlier, self._continued = reply.text, True

    def _read_result(self, result: Json) -> None:
        reply, usage = self.reply, result.get("usage") or {}
        reply.input_tokens = max(_input_tokens(usage), reply.input_tokens or 0)
        reply.output_tokens = max(int(usage.get("output_tokens") or 0), reply.output_tokens or 0)
        cached = int(usage.get("cache_read_input_tokens") or 0)
        reply.cached_tokens = max(cached, reply.cached_tokens)
        models = (result.get("modelUsage") or {}).values()
        if result.get("total_cost_usd") and all(m.get("costBasis") != "unknown" for m in models):
            reply.cost_usd = float(result["total_cost_usd"])
        if self._stop_reason == "refusal":
            raise refusal(str(result.get("result") or ""))
        if self._continued:
            reply.notices.append("claude reached max_tokens and had the model go on past it.")
        if reply.truncated:
            self.finished = True
        elif self._object or (result.get("subtype") == "error_max_turns" and reply.text):
            # Older releases let the model speak once more after it has given its object.
            reply.write(f"\n{self._object}" if reply.text and self._object else self._object)
            self.finished = True
        elif result.get("is_error"):
            self.error = str(result.get("result") or result.get("errors") or "")
            self.status = int(result.get("api_error_status") or 0) or None
        else:
            reply.text = self._earlier
            reply.write(result.get("result") or "")
            self.finished = True


def _same_model(one: str, other: str) -> bool:
    """Compares two ids without their dates and a cloud's additions. An unknown format matches."""
    names = [re.search(r"claude-[a-z]+(?:-\d\d?\b)+", id) for id in (one, other)]
    return len({name[0] for name in names if name}) < 2


def _input_tokens(usage: Json) -> int:
    return sum(int(usage.get(kind) or 0) for kind in _INPUT_TOKENS)
