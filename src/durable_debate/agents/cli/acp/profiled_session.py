"""A session whose CLI is read through its profile's reports."""

import asyncio
import json
from contextlib import suppress
from typing import Any

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.acp.choices import Choice, model_choice, reasoning_choice
from durable_debate.agents.cli.acp.log import LogReader
from durable_debate.agents.cli.acp.process import LOGIN_REQUIRED, AcpProcess, RequestFailedError
from durable_debate.agents.cli.acp.profile import Profile
from durable_debate.agents.cli.acp.session import Session
from durable_debate.agents.cli.acp.templates import evaluate
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.errors import AgentError, UnknownModelError, classify, refusal

NO_TOOLS = "empty list of tools"
"""The option that a provider refuses when it wants a profile's `spare_tool`."""
_POLL_SECONDS = 0.25
_PIECES = ("agent_message_chunk", "agent_thought_chunk")
_LEVELS = {"off": ("off", "none", "minimal", "low")}
"""What CLIs call a level of ours, or the next that they may offer."""


class ProfiledSession(Session):
    def __init__(self, process: AcpProcess, call: Call, reply: Reply, profile: Profile) -> None:
        super().__init__(process, call, reply)
        self._profile, self._reports = profile, profile.reports
        self._log = LogReader(profile.log, process.scratch)
        self._notifications: list[Json] = []
        self._result: Json | None = None
        self.options: Json = {}
        """What the CLI last said of the session's settings."""

    @property
    def models(self) -> Choice | None:
        return model_choice(self.options) if self._profile.lists_models else None

    async def choose_model(self) -> None:
        """Makes sure of the call's model. A CLI that lacks it may use another without an error."""
        wanted, models = self.call.model, self.models
        self.reply.model = wanted or (models.current if models else None)
        if wanted and models and wanted not in models.offered:
            raise UnknownModelError(wanted, "")
        if wanted and models and wanted != models.current:
            await self._set(models, wanted)

    async def choose_reasoning(self, users_own: str | None) -> None:
        """Sets the call's reasoning, else the level that the user's settings choose."""
        asked = None if self._profile.passes_on("reasoning") else self.call.reasoning
        choice = reasoning_choice(self.options) or Choice("", [])
        names = _LEVELS.get(asked, (asked,)) if asked else ()
        level = next((name for name in (*names, users_own) if name in choice.offered), None)
        if level and level != choice.current:
            await self._set(choice, level)
        if asked and level not in names:
            model = self.reply.model or "The model"
            self.reply.notices.append(f"{model} has no reasoning {asked!r}, and used its own.")

    async def _set(self, choice: Choice, value: str) -> None:
        if choice.option_id:
            option = {"sessionId": self.id, "configId": choice.option_id, "value": value}
            self.options |= await self.process.ask("session/set_config_option", **option)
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
            self._read_cost(log)
        if isinstance(failure, RequestFailedError | None):
            self._check_for_error(log)  # It may know the status, which the protocol's error lacks.
        if failure:
            raise failure
        self._read_ending(log)

    def read(self, notification: Json) -> None:
        update = notification.get("update") or {}
        if text := evaluate(self._reports.text, notification):
            self.reply.write(str(text))
        elif update.get("sessionUpdate") not in _PIECES or "_meta" in update:
            self._notifications.append(notification)
        if tool_call := evaluate(self._reports.tool, notification):
            self.read_tool_call(tool_call)
        super().read(notification)

    def read_text(self, text: str) -> None:
        if not self._reports.text:
            super().read_text(text)

    def was_given(self, tool: str) -> bool:
        is_spare = tool == self._profile.spare_tool and NO_TOOLS in self.call.refused
        return is_spare or super().was_given(tool)

    def error_for(self, failure: RequestFailedError) -> AgentError:
        """Returns what an error of the protocol stands for."""
        details = json.dumps(failure.data, ensure_ascii=False) if failure.data else ""
        status = 401 if failure.code == LOGIN_REQUIRED else None
        return self._classify(f"{failure} {details}".strip(), status)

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

    def _read_cost(self, log: list[Any]) -> None:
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
            self.reply.text = ""
            self.reply.write(str(self._report(self._reports.reply, log) or ""))
        match stop:
            case "end_turn" | "stop":
                pass
            case "max_tokens" | "length":
                self.reply.cut("The reply was cut at the model's limit on tokens.")
            case "refusal" | "content_filter" | "content-filter":
                raise refusal(f"The reply ended with {stop}.")
            case None:
                remedy = "Its reports may have changed. Try the version that is tested."
                raise AgentError("permanent", "did not say whether its reply is whole", remedy)
            case _:
                raise AgentError("transient", "stopped before the end of its reply", "", str(stop))
