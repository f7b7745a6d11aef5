"""One call to a CLI, in a session of its own, as far as the protocol says how that goes."""

import re
from collections.abc import Sequence
from pathlib import Path

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.acp.process import AcpProcess
from durable_debate.agents.cli.safeguards import check_tool_count, safeguard_error
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.errors import AgentError
from durable_debate.tools.mcp_server import SERVER_NAME

_OUR_TOOL = re.compile(rf"(?:mcp[\W_]+)?{SERVER_NAME}[\W_]+([a-z]+(?:_[a-z]+)*)")
"""CLIs name a server's tool repo_read_file, repo-read_file, mcp__repo__read_file, and so on."""


class Session:
    """Writes the reply as it arrives, and stops at a tool that the call was not given."""

    def __init__(self, process: AcpProcess, call: Call, reply: Reply) -> None:
        self.process, self.call, self.reply = process, call, reply
        self.id = ""
        self._tool_calls: dict[str, str] = {}
        """The tool of each call, by the call's id."""

    async def open(self, folder: Path, servers: Sequence[Json] = ()) -> Json:
        """Opens the session, which calls no model. Returns what the CLI says about it."""
        opened = await self.process.request("session/new", cwd=str(folder), mcpServers=servers)
        self.id = opened["sessionId"]
        return opened

    async def set_model(self, model: str | None) -> None:
        await self.process.request("session/set_model", sessionId=self.id, modelId=model)

    async def send(self, text: str) -> Json:
        return await self.process.prompt(self.id, text, self)

    def read(self, notification: Json) -> None:
        match update := notification.get("update") or {}:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.read_text(text)
            case {"sessionUpdate": "agent_thought_chunk"}:
                self.reply.began = True
            case {"sessionUpdate": "tool_call" | "tool_call_update"}:
                self.read_tool_call(update)

    def read_text(self, text: str) -> None:
        self.reply.write(text)

    def read_tool_call(self, tool_call: Json) -> None:
        """Checks a tool at its first report, since later ones may leave its name out."""
        call_id = str(tool_call.get("toolCallId"))
        if call_id not in self._tool_calls:
            self.reply.restart_after_tool_call()
            named = (tool_call.get("_meta") or {}).get("toolName") or tool_call.get("name")
            self._tool_calls[call_id] = str(named or tool_call.get("title") or "")
            check_tool_count(len(self._tool_calls))
        name = self._tool_calls[call_id]
        if not self.was_given(name, call_id) and not self.is_bound_to_fail(name, tool_call):
            raise self.tool_error(name)

    def was_given(self, name: str, call_id: str) -> bool:
        """A title can be free text. An agent with such titles may start the id with the name."""
        ours = _OUR_TOOL.fullmatch(name) or _OUR_TOOL.match(call_id)
        return ours is not None and ours[1] in self.call.tool_names

    def is_bound_to_fail(self, name: str, tool_call: Json) -> bool:
        """Whether the model only misspelt one of our tools, which its CLI will tell it."""
        return False

    def tool_error(self, name: str) -> AgentError:
        return safeguard_error(f"reported a tool that it was not given: {name[:60]!r}")

    def permit(self, request: Json) -> str | None:
        """Allows one use of a tool that the call was given. Any other stops the call."""
        self.read_tool_call(tool_call := request.get("toolCall") or {})
        call_id = str(tool_call.get("toolCallId"))
        if not self.was_given(name := self._tool_calls[call_id], call_id):
            raise self.tool_error(name)
        once = [option for option in request.get("options", []) if option["kind"] == "allow_once"]
        return once[0]["optionId"] if once else None

    def read_usage(self, usage: Json) -> None:
        """Takes token counts under the protocol's names."""
        self.reply.input_tokens = int(usage["inputTokens"])
        self.reply.cached_tokens = int(usage.get("cachedReadTokens") or 0)
        # Thinking is billed as output.
        self.reply.output_tokens = int(usage["outputTokens"]) + int(usage.get("thoughtTokens") or 0)
