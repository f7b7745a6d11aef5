"""A CLI that is started for one call, in an empty folder, and prints JSON events."""

import json
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from durable_debate.agents.agent import MAX_REPLY_CHARS, Call, Reply
from durable_debate.agents.cli.installed_cli import InstalledCli, InstalledConfig, Launch
from durable_debate.agents.cli.safeguards import check_tool_count
from durable_debate.agents.cli.scratch import borrowed_login, scratch_folder
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.errors import AgentError, OptionRefusedError, classify
from durable_debate.models.values import Reasoning
from durable_debate.system import processes
from durable_debate.tools.mcp_server import McpEndpoint

_LEAST_THINKING_BELOW, _LOW_THINKING_BELOW = 4_000, 16_000
_LONGEST_LINE = 8 * MAX_REPLY_CHARS
_BAD_FLAG = re.compile(
    r"unknown (?:option|argument|feature|field|config)|unexpected argument|unrecognized"
    r"|error loading config|invalid values?\b",
    re.I,
)


class CliConfig(InstalledConfig):
    base_url: str | None = None


class EventReader(ABC):
    """Follows the events of one call."""

    def __init__(self, call: Call, reply: Reply) -> None:
        self.call, self.reply = call, reply
        self.finished = False
        """The CLI said that the reply is complete."""
        self.error: str | None = None
        self.status: int | None = None
        self.retry_after: float | None = None
        self._line = bytearray()
        self._tool_calls = 0

    @abstractmethod
    def read(self, event: Json) -> None: ...

    def called_tool(self) -> None:
        self.reply.restart_after_tool_call()
        self._tool_calls += 1
        check_tool_count(self._tool_calls)

    def ended(self, exit: processes.Exit) -> None:
        """Reads the last line of output. Override it for a CLI whose exit code tells more."""
        self.feed(b"\n")

    def feed(self, data: bytes) -> None:
        """Reads more output. It skips lines that are not events, and events of unknown shapes."""
        self._line += data
        if b"\n" not in data and len(self._line) < _LONGEST_LINE:
            return
        *lines, rest = self._line.split(b"\n")
        self._line = rest if len(rest) < _LONGEST_LINE else bytearray()
        for line in lines:
            try:
                event = json.loads(line[line.index(b"{") :].decode(errors="replace"))
                self.read(event)
            except (ValueError, TypeError, AttributeError, KeyError, RecursionError):
                continue


def reasoning_for(call: Call) -> Reasoning | None:
    """Returns the reasoning to ask for: the call's, else one that leaves room for a reply."""
    if call.reasoning or call.max_tokens is None or "reasoning" in call.refused:
        return call.reasoning
    if call.max_tokens < _LEAST_THINKING_BELOW:
        return "off"
    return "low" if call.max_tokens < _LOW_THINKING_BELOW else None


class VendorCli(InstalledCli[CliConfig]):
    """A vendor's CLI with a protocol of its own. One that speaks ACP needs only a profile."""

    config_type = CliConfig

    reader: ClassVar[type[EventReader]]

    @abstractmethod
    def launch(self, call: Call, scratch: Path, tools: McpEndpoint | None = None) -> Launch:
        """Writes what the call needs into `scratch`. It runs in an empty folder below that."""

    @property
    def takes_schema(self) -> bool:
        return True

    async def speak(self, call: Call, reply: Reply) -> None:
        async with self._served_tools(call) as tools:
            await self._run(call, reply, tools)

    async def _run(self, call: Call, reply: Reply, tools: McpEndpoint | None) -> None:
        events = self.reader(call, reply)
        with scratch_folder() as scratch:
            launch = self.launch(call, scratch, tools)
            with borrowed_login(launch.borrowed):
                try:
                    exit = await processes.run(
                        self._command_line(launch),
                        env=self._env_for(launch, scratch),
                        cwd=scratch / "empty",
                        stdin=launch.stdin,
                        on_output=events.feed,
                        cleanup_dir=scratch,
                        journal=call.journal,
                    )
                except OSError as error:
                    raise self._launch_failure(error) from error
            events.ended(exit)
            self._check_ending(call, reply, scratch)
        if events.error is not None or not events.finished:
            raise self._failure(call, events, exit)

    def _check_ending(self, call: Call, reply: Reply, scratch: Path) -> None:
        """Raises the failure that the CLI's files show, for a CLI whose events do not."""

    def _failure(self, call: Call, events: EventReader, exit: processes.Exit) -> AgentError:
        if events.error is None and call.feature_named_in(exit.stderr) == "schema":
            return OptionRefusedError("schema", exit.stderr[-500:])
        if events.error is None and (flag := _BAD_FLAG.search(exit.stderr)):
            version = self._version[1] if self._version else "?"
            return AgentError(
                "permanent",
                f"{version} rejects an option that works in {self.tested}, the version tested",
                f"Update durable-debate, or run `{self.install_command(self.tested)}`.",
                exit.stderr[flag.start() :].partition("\n")[0],
            )
        return classify(
            events.error or exit.stderr[-500:] or f"nothing, and exited with {exit.code}",
            status=events.status,
            model=call.model,
            login=self.login,
            retry_after=events.retry_after,
        )
