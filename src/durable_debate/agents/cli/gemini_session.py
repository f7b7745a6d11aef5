"""One call to a long-lived `gemini`, in a session of its own."""

import re
from contextlib import suppress

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.acp.process import RequestFailedError
from durable_debate.agents.cli.acp.session import Session
from durable_debate.agents.cli.gemini_responses import check_ending
from durable_debate.agents.cli.process_pool import PooledProcess
from durable_debate.agents.cli.safeguards import safeguard_error
from durable_debate.agents.cli.settings_files import Json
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


class GeminiSession(Session):
    """Knows how gemini names its tools, and how it shows that a reply is whole."""

    process: PooledProcess

    def __init__(self, process: PooledProcess, call: Call, reply: Reply) -> None:
        super().__init__(process, call, reply)
        self._counted = False
        """A token count came after the last text, which happens only for a whole reply."""

    async def start(self, command: list[str], env: dict[str, str]) -> None:
        """Opens the session, which calls no model. The process rereads its settings and prompt."""
        process = self.process
        folder = process.scratch / f"call-{process.calls}" / "work"  # It caches settings by path.
        folder.mkdir(parents=True)
        try:
            async with running_timeout(OPENING_SECONDS):
                if not process.running:
                    await process.start([*command, "--acp"], env)
                await self.open(folder)
                await self.set_model(self.call.model)
        except (OSError, RequestFailedError, KeyError) as error:
            if SignInEndedError.WORDS.search(str(error)):
                raise SignInEndedError(str(error)) from None
            raise ModeFailedError from error

    async def prompt(self, login: str) -> AgentError | None:
        """Sends the prompt. Returns the model's error, if any; the process can then be reused."""
        try:
            result = await self.send(self.call.prompt.user)
        except (OSError, RequestFailedError) as error:
            # The API's errors have their HTTP status, or 500 if gemini has lost that.
            if isinstance(error, RequestFailedError) and error.code >= 400:
                status = None if error.code == 500 else error.code
                return classify(str(error), status=status, model=self.call.model, login=login)
            raise ModeFailedError(answered=self._counted) from error
        with suppress(KeyError, TypeError, ValueError):
            self.read_usage(result.get("usage") or _older_usage(result))
        with suppress(LookupError, TypeError):
            used = [str(usage["model"]) for usage in result["_meta"]["quota"]["model_usage"]]
            # The requests that follow a tool call are filed under the name that was asked for.
            self.reply.model = ([name for name in used if name != self.call.model] or used)[-1]
        if failure := check_ending(self.process.scratch, self.call, self.reply):
            return failure
        match result.get("stopReason"):
            case "end_turn" if self._counted or self._saved_a_reply():
                return None
            case "max_turn_requests" if self.reply.text:
                self.reply.cut("gemini cut the reply short, because it was repeating itself.")
                return None
            case "end_turn":
                said = "The stream ended before the reply did."
            case "max_tokens":
                said = "The prompt does not fit the context window."
            case reason:
                said = f"It stopped with {reason}."
        return classify(said, model=self.call.model, login=login)

    def read(self, notification: Json) -> None:
        match notification.get("update"):
            case {"sessionUpdate": "agent_message_chunk", "_meta": {"reset": True}}:
                self.reply.text = ""
            case {"sessionUpdate": "usage_update"}:
                self._counted = True
        super().read(notification)

    def read_text(self, text: str) -> None:
        self._counted = False
        super().read_text(text)

    def read_tool_call(self, tool_call: Json) -> None:
        """Checks a tool by its call's id, since the title does not name it."""
        self._counted = False
        if tool_call.get("status") in ("in_progress", "completed"):
            check_tool(self.call, str(tool_call.get("toolCallId")))
        if self.call.toolbox:
            self.reply.restart_after_tool_call()

    def permit(self, request: Json) -> None:
        """Refuses, since its settings let it use our tools without asking."""

    def _saved_a_reply(self) -> bool:
        """A stream that was cut looks like one from a gateway that counts no tokens.

        Only the saved chat tells them apart: gemini takes back a turn that did not finish.
        """
        chats = self.process.scratch.glob(".gemini/tmp/*/chats/*")
        saved = b"".join(chat.read_bytes() for chat in chats)
        return bool(re.search(rb'"type": ?"gemini"', saved)) and b'{"$rewindTo"' not in saved


def _older_usage(result: Json) -> Json:
    """Returns the only two counts that older releases have."""
    counts = result["_meta"]["quota"]["token_count"]
    return {"inputTokens": counts["input_tokens"], "outputTokens": counts["output_tokens"]}
