"""One call to a long-lived `gemini`, in a session of its own."""

import re
from contextlib import suppress

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.gemini_responses import check_ending
from durable_debate.agents.cli.process_pool import PooledProcess, RequestFailedError
from durable_debate.agents.cli.vendor_cli import Json, safeguard_error
from durable_debate.agents.errors import AgentError, SignInEndedError, classify
from durable_debate.system.clock import running_timeout
from durable_debate.tools.mcp_server import SERVER_NAME

TOOL = "list_directory"
"""Google's API rejects an empty list of tools, so one stays. It sees only the empty folder."""

OPENING_SECONDS = 30


def our_tools(call: Call) -> tuple[str, ...]:
    """Returns the call's tools, as gemini names them."""
    return tuple(f"mcp_{SERVER_NAME}_{name}" for name in call.tool_names)


def check_tool(call: Call, tool_id: str) -> None:
    """Stops a call in which gemini ran a tool that it was not given."""
    if not tool_id.startswith(our_tools(call) or TOOL):
        raise safeguard_error(f"ran a tool although told not to: {tool_id[:60]}")


class ModeFailedError(Exception):
    """The long-lived mode failed, and not the model."""

    def __init__(self, *, answered: bool = False) -> None:
        self.answered = answered
        """The whole reply had arrived."""


class Session:
    def __init__(self, process: PooledProcess, call: Call, reply: Reply) -> None:
        self._process, self._call, self._reply = process, call, reply
        self._id = ""
        self._counted = False
        """A token count came after the last text, which happens only for a whole reply."""

    async def open(self, command: list[str], env: dict[str, str]) -> None:
        """Opens the session, which calls no model. The process rereads its settings and prompt."""
        process = self._process
        folder = process.scratch / f"call-{process.calls}" / "work"  # It caches settings by path.
        folder.mkdir(parents=True)
        try:
            async with running_timeout(OPENING_SECONDS):
                if not process.running:
                    await process.start([*command, "--acp"], env)
                opened = await process.ask("session/new", cwd=str(folder), mcpServers=[])
                self._id = opened["sessionId"]
                model = self._call.model
                await process.ask("session/set_model", sessionId=self._id, modelId=model)
        except (OSError, RequestFailedError, KeyError) as error:
            if SignInEndedError.WORDS.search(str(error)):
                raise SignInEndedError(str(error)) from None
            raise ModeFailedError from error

    async def prompt(self, login: str) -> AgentError | None:
        """Sends the prompt. Returns the model's error, if any; the process can then be reused."""
        try:
            result = await self._process.prompt(self._id, self._call.prompt.user, self._read)
        except (OSError, RequestFailedError) as error:
            # The API's errors have their HTTP status, or 500 if gemini has lost that.
            if isinstance(error, RequestFailedError) and error.code >= 400:
                status = None if error.code == 500 else error.code
                return classify(str(error), status=status, model=self._call.model, login=login)
            raise ModeFailedError(answered=self._counted) from error
        with suppress(KeyError, TypeError, ValueError):
            self._read_usage(result)
        with suppress(LookupError, TypeError):
            used = [str(usage["model"]) for usage in result["_meta"]["quota"]["model_usage"]]
            # The requests that follow a tool call are filed under the name that was asked for.
            self._reply.model = ([name for name in used if name != self._call.model] or used)[-1]
        if failure := check_ending(self._process.scratch, self._call, self._reply):
            return failure
        match result.get("stopReason"):
            case "end_turn" if self._counted or self._saved_a_reply():
                return None
            case "max_turn_requests" if self._reply.text:
                self._reply.cut("gemini cut the reply short, because it was repeating itself.")
                return None
            case "end_turn":
                said = "The stream ended before the reply did."
            case "max_tokens":
                said = "The prompt does not fit the context window."
            case reason:
                said = f"It stopped with {reason}."
        return classify(said, model=self._call.model, login=login)

    def _read(self, update: Json) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                if (update.get("_meta") or {}).get("reset"):
                    self._reply.text = ""
                self._counted = False
                self._reply.write(text)
            case {"sessionUpdate": "usage_update"}:
                self._counted = True
            case {"toolCallId": str(tool), "status": status}:
                self._counted = False
                if status in ("in_progress", "completed"):
                    check_tool(self._call, tool)
                if self._call.toolbox:
                    self._reply.restart_after_tool_call()

    def _read_usage(self, result: Json) -> None:
        if not (usage := result.get("usage")):  # Older releases have only these two counts.
            counts = result["_meta"]["quota"]["token_count"]
            usage = {"inputTokens": counts["input_tokens"], "outputTokens": counts["output_tokens"]}
        self._reply.input_tokens = int(usage["inputTokens"])
        self._reply.cached_tokens = int(usage.get("cachedReadTokens") or 0)
        # Thinking is billed as output.
        self._reply.output_tokens = int(usage["outputTokens"]) + int(usage.get("thoughtTokens", 0))

    def _saved_a_reply(self) -> bool:
        """A stream that was cut looks like one from a gateway that counts no tokens.

        Only the saved chat tells them apart: gemini takes back a turn that did not finish.
        """
        chats = self._process.scratch.glob(".gemini/tmp/*/chats/*")
        saved = b"".join(chat.read_bytes() for chat in chats)
        return bool(re.search(rb'"type": ?"gemini"', saved)) and b'{"$rewindTo"' not in saved
