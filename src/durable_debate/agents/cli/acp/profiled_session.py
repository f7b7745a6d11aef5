"""A session whose CLI is read through its profile's reports."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.acp.choices import Choice, model_choice, reasoning_choice
from durable_debate.agents.cli.acp.launch import EMPTY_TOOL_LIST
from durable_debate.agents.cli.acp.log import LogReader
from durable_debate.agents.cli.acp.process import LOGIN_REQUIRED, AcpProcess, RequestFailedError
from durable_debate.agents.cli.acp.profile import Profile, ShippedProfile
from durable_debate.agents.cli.acp.session import Session
from durable_debate.agents.cli.acp.templates import evaluate
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.errors import (
    AgentError,
    OptionRefusedError,
    UnknownModelError,
    classify,
    refusal,
)
from durable_debate.tools.mcp_server import McpEndpoint

_POLL_SECONDS = 0.25
_PIECES = ("agent_message_chunk", "agent_thought_chunk")
_LEVELS = {"off": ("off", "none", "minimal", "low")}
"""What CLIs call a level of ours, or the next that they may offer."""


class ProfiledSession(Session):
    def __init__(
        self,
        process: AcpProcess,
        call: Call,
        reply: Reply,
        profile: Profile,
        tools: McpEndpoint | None,
    ) -> None:
        super().__init__(process, call, reply)
        self._profile, self._reports = profile, profile.reports
        self._tools = tools
        self._notices: list[str] = []
        """Those that were announced, and have yet to come as pieces."""
        self._log = LogReader(profile.log, process.scratch)
        self._notifications: list[Json] = []
        self._result: Json | None = None
        self.options: Json = {}
        """What the CLI last said of the session's settings."""

    @property
    def models(self) -> Choice | None:
        return model_choice(self.options, self._profile.model_id)

    async def choose_model(self) -> None:
        """Makes sure of the call's model. A CLI that lacks it may use another without an error."""
        wanted, models = self.call.model, self.models
        self.reply.model = wanted or (models.current if models else None)
        if wanted and models and wanted not in models.offered:
            raise UnknownModelError(wanted, "")
        if wanted and models and wanted != models.current:
            await self._set(models, wanted)

    async def choose_reasoning(self, asked: str | None, users_own: str | None) -> None:
        """Sets the reasoning that was asked for, else the level that the user's settings choose."""
        choice = reasoning_choice(self.options) or Choice("", {})
        names = _LEVELS.get(asked, (asked,)) if asked else ()
        level = next((name for name in (*names, users_own) if name in choice.offered), None)
        if level and level != choice.current:
            await self._set(choice, level)
        notice = f"{self.reply.model or 'The model'} has no reasoning {asked!r}, and used its own."
        if asked and level not in names and notice not in self.reply.notices:
            self.reply.notices.append(notice)

    async def _set(self, choice: Choice, name: str) -> None:
        value = choice.offered[name]
        if choice.option_id:
            option = {"sessionId": self.id, "configId": choice.option_id, "value": value}
            self.options |= await self.process.request("session/set_config_option", **option)
        else:
            await self.set_model(value)

    async def converse(self, text: str) -> None:
        """Sends the prompt, and raises an `AgentError` unless a reply comes and is known to end."""
        sending = asyncio.create_task(self.send(text))
        try:
            # A CLI that logs an error may go on to retry it for minutes, or without end.
            while not (await asyncio.wait([sending], timeout=_POLL_SECONDS))[0]:
                self._check_for_error(await asyncio.to_thread(self._log.entries))
        finally:
            sending.cancel()
            await asyncio.wait([sending])
            failure = None if sending.cancelled() else sending.exception()
            self._result = None if sending.cancelled() or failure else sending.result()
            log = await asyncio.to_thread(self._log.entries)
            self._read_usage_and_cost(log)
        if isinstance(failure, RequestFailedError | None):
            self._check_for_error(log)  # It may know the status, which the protocol's error lacks.
        if failure:
            raise failure
        self._read_ending(log)

    def read(self, notification: Json) -> None:
        update = notification.get("update") or {}
        if update.get("sessionUpdate") not in _PIECES or "_meta" in update:
            self._notifications.append(notification)
        if notice := evaluate(self._reports.notice, notification):
            self._notices.append(notice)
        if self.reply.text and evaluate(self._reports.retry, notification):
            raise AgentError("transient", "stopped in the middle of its reply")
        if tool_call := evaluate(self._reports.tool, notification):
            self.read_tool_call(tool_call)
        if update.get("sessionUpdate") == "agent_thought_chunk":
            self._check_that_it_has_our_tools()
        super().read(notification)

    def read_text(self, text: str) -> None:
        if text in self._notices:
            self._notices.remove(text)
        elif text:
            self._check_that_it_has_our_tools()
            super().read_text(text)

    def _check_that_it_has_our_tools(self) -> None:
        """A CLI whose MCP servers are forbidden, as by a plan's policy, would answer without."""
        if self._tools and not self._tools.listed.is_set():
            raise OptionRefusedError("tools", "It did not ask our server for its tools.")

    def was_given(self, name: str, call_id: str) -> bool:
        is_spare = name == self._profile.spare_tool and EMPTY_TOOL_LIST in self.call.refused
        return is_spare or super().was_given(name, call_id)

    def is_bound_to_fail(self, name: str, tool_call: Json) -> bool:
        """Prompts name our tools without a CLI's prefix. A shipped CLI has none of those names."""
        is_misspelt = isinstance(self._profile, ShippedProfile) and name in self.call.tool_names
        return is_misspelt and tool_call.get("status") != "completed"

    def tool_error(self, name: str) -> AgentError:
        error = super().tool_error(name)
        if not isinstance(self._profile, ShippedProfile):
            error.remedy = (
                "It was stopped. Turn its own tools off. If it was ours, set `tools = false` "
                "for the agent, or say how it names tools in its profile's `reports.tool`."
            )
        return error

    def error_for(self, failure: RequestFailedError) -> AgentError:
        """Returns what an error of the protocol stands for."""
        if failure.code == LOGIN_REQUIRED:
            return self._classify(str(failure), 401)
        details = json.dumps(failure.data, ensure_ascii=False) if failure.data else ""
        return self._classify(f"{failure} {details}".strip())

    def _classify(self, said: str, status: int | None = None) -> AgentError:
        return classify(said, status=status, model=self.call.model, login=self._profile.login)

    def _report(self, expression: str | None, log: list[Any]) -> Any:
        seen = {"notifications": self._notifications, "result": self._result, "log": log}
        return evaluate(expression, seen)

    def _check_for_error(self, log: list[Any]) -> None:
        match self._report(self._reports.error, log):
            case {"message": message, "status": int(status)}:
                raise self._classify(str(message), status)
            case {"message": message} | (str() as message) if message:
                raise self._classify(str(message))

    def _read_usage_and_cost(self, log: list[Any]) -> None:
        with suppress(AgentError, KeyError, TypeError, ValueError):  # It is then estimated.
            self.read_usage(self._report(self._reports.usage, log))
            self.reply.began |= bool(self.reply.input_tokens)
        with suppress(AgentError, TypeError, ValueError):
            # A CLI also says 0 for a model whose price it does not know.
            self.reply.cost_usd = float(self._report(self._reports.cost_usd, log)) or None

    def _read_ending(self, log: list[Any]) -> None:
        self.reply.model = self._report(self._reports.model, log) or self.reply.model
        stop = (self._result or {}).get("stopReason")
        if stop == "end_turn" and self._reports.finish:
            stop = self._report(self._reports.finish, log)
        if self._reports.reply:
            whole = str(self._report(self._reports.reply, log) or "")
            if self.reply.text.strip() and not whole:
                raise _unreadable_reports()
            self.reply.text = ""
            self.reply.write(whole)
        match stop:
            case "end_turn" | "stop":
                pass
            case "max_tokens" | "length":
                self.reply.cut("The reply was cut at the model's limit on tokens.")
            case "refusal" | "content_filter" | "content-filter":
                raise refusal(f"The reply ended with {stop}.")
            case None:
                raise _unreadable_reports()
            case _:
                raise AgentError("transient", "stopped before the end of its reply", "", str(stop))


def _unreadable_reports() -> AgentError:
    remedy = "Its reports may have changed. Try the version that is tested."
    return AgentError("permanent", "did not say whether its reply is whole", remedy)
