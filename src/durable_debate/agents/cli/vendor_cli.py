"""What the vendors' CLIs share: a version check, an empty folder, and JSON events on stdout."""

import errno
import json
import re
from abc import ABC, abstractmethod
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from durable_debate.agents.agent import MAX_REPLY_CHARS, Agent, AgentConfig, Call, Readiness, Reply
from durable_debate.agents.cli.command import Command, find_program
from durable_debate.agents.cli.scratch import borrowed_login, scratch_folder
from durable_debate.agents.environment import matching
from durable_debate.agents.errors import AgentError, OptionRefusedError, classify
from durable_debate.models.values import Reasoning
from durable_debate.system import processes
from durable_debate.system.clock import running_timeout
from durable_debate.system.files import decode
from durable_debate.system.ports import LOOPBACK
from durable_debate.tools.mcp_server import McpEndpoint, serve_tools
from durable_debate.tools.toolbox import MAX_CALLS

Json = dict[str, Any]

MAX_TOOL_CALLS = 2 * MAX_CALLS
"""A model that goes on calling tools this long after its reading is used up is stopped."""

_CHECK_SECONDS = 60
_STUB_BYTES = 4_096
_LEAST_THINKING_BELOW, _LOW_THINKING_BELOW = 4_000, 16_000
_LONGEST_LINE = 8 * MAX_REPLY_CHARS
_BAD_FLAG = re.compile(
    r"unknown (?:option|argument|feature|field|config)|unexpected argument|unrecognized"
    r"|error loading config|invalid values?\b",
    re.I,
)


class CliConfig(AgentConfig):
    command: Command | None = None
    """The program, if it is not the one on PATH."""
    base_url: str | None = None


@dataclass(frozen=True)
class Launch:
    """How to start a CLI for one call."""

    arguments: list[str]
    env: dict[str, str]
    stdin: str
    borrowed: list[tuple[Path, Path]] = field(default_factory=list)
    """The user's login files, and where the CLI will look for them."""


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
        if self._tool_calls > MAX_TOOL_CALLS:
            raise AgentError("permanent", "kept calling tools instead of answering")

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


def safeguard_error(what: str) -> AgentError:
    """Returns the error for a CLI that did, or could do, more than talk."""
    remedy = "It was stopped, because agents may only talk. Update it, or choose another agent."
    return AgentError("permanent", what, remedy)


class VendorCli(Agent[CliConfig]):
    """A vendor's CLI. To add one, subclass this and list it in `_KINDS` in `agents/registry.py`."""

    config_type = CliConfig
    default_tier = None
    takes_tools = True

    program: ClassVar[str]
    package: ClassVar[str]
    needs_install_script: ClassVar[bool] = False
    """Whether the program is only a stub until npm has run the package's install script."""
    tested: ClassVar[str]
    oldest: ClassVar[str]
    """The oldest version that may be used. Earlier ones are known to lack one of our safeguards."""
    tools_since: ClassVar[str] = "0"
    """The first version known to work with our tools. Earlier ones get only the list of files."""
    login: ClassVar[str]
    """How to log in."""
    reader: ClassVar[type[EventReader]]

    _version: tuple[object, str] | None = None

    @abstractmethod
    async def check_login(self) -> tuple[bool, list[str]]:
        """Whether there are credentials, and what the user should know about them."""

    @abstractmethod
    def launch(self, call: Call, scratch: Path, tools: McpEndpoint | None = None) -> Launch:
        """Writes what the call needs into `scratch`. It runs in an empty folder below that."""

    @classmethod
    def install_command(cls, version: str | None = None) -> str:
        """Returns the command that installs the CLI: its latest version, unless one is given."""
        package = f"{cls.package}@{version}" if version else cls.package
        # npm 12 runs an install script only if it is allowed by name.
        allow = f" --allow-scripts={cls.package}" if cls.needs_install_script else ""
        return f"npm install -g {package}{allow}"

    @property
    def takes_schema(self) -> bool:
        return True

    @property
    def user_home(self) -> Path:
        return Path(super().env.get("HOME") or Path.home())

    @property
    def command(self) -> list[str] | None:
        name, *arguments = self.config.command or [self.program]
        found = find_program(name, self.env, self.settings.config_path.parent)
        return [found, *arguments] if found else None

    def provisions(self) -> set[str]:
        return super().provisions() | ({f"{self.program} on PATH"} if self.command else set())

    async def check(self) -> Readiness:
        try:
            version = await self._safe_version()
            logged_in, notices = await self.check_login()
        except AgentError as error:
            problem = ": ".join(filter(None, [error.problem, error.said.strip()[-200:]]))
            return Readiness(bool(self.command), problem=problem, remedy=self._install)
        if not logged_in:
            return Readiness(True, version, False, "is not logged in", self.login)
        return Readiness(True, version, True, notices=tuple(notices))

    async def ask(self, *arguments: str) -> tuple[str, processes.Exit]:
        """Runs one of the CLI's commands that calls no model."""
        with scratch_folder() as scratch:
            return await self._output_of(Launch(list(arguments), {}, ""), scratch)

    async def _output_of(self, launch: Launch, scratch: Path) -> tuple[str, processes.Exit]:
        command = [*(self.command or [self.program]), *launch.arguments]
        env = self.env | launch.env
        try:
            with borrowed_login(launch.borrowed):
                async with running_timeout(_CHECK_SECONDS):
                    return await processes.output_of(command, env=env, cwd=scratch / "empty")
        except TimeoutError:
            said = " ".join(launch.arguments[:2])
            raise AgentError("transient", "does not answer", said=said) from None
        except OSError as error:
            raise self._launch_failure(error) from error

    def _launch_failure(self, error: OSError) -> AgentError:
        if error.errno == errno.ENOEXEC and self._is_stub():
            problem = "is only a stub, because npm did not run its install script"
            return AgentError("permanent", problem, self._install)
        return AgentError.from_launch(error, self._install)

    def _is_stub(self) -> bool:
        """Returns whether the program is the text that the install script should have replaced."""
        if not (self.needs_install_script and (command := self.command)):
            return False
        try:
            with Path(command[0]).open("rb") as program:
                start = program.read(_STUB_BYTES)
        except OSError:
            return False
        return b"install" in start and b"\0" not in start

    async def prepare(self, model: str | None, report: object) -> None:
        """Checks the CLI's version again, since another worker may have planned the debate."""
        await self._safe_version()

    async def speak(self, call: Call, reply: Reply) -> None:
        async with self._served_tools(call) as tools:
            await self._run(call, reply, tools)

    def _served_tools(self, call: Call) -> AbstractAsyncContextManager[McpEndpoint | None]:
        """Serves the call's toolbox, if it has one, for as long as the block lasts."""
        if call.toolbox and self._older_than(self.tools_since):
            raise OptionRefusedError("tools", f"They need {self.program} {self.tools_since}.")
        return serve_tools(call.toolbox) if call.toolbox else nullcontext()

    async def _run(self, call: Call, reply: Reply, tools: McpEndpoint | None) -> None:
        events = self.reader(call, reply)
        with scratch_folder() as scratch:
            launch = self.launch(call, scratch, tools)
            with borrowed_login(launch.borrowed):
                try:
                    exit = await processes.run(
                        [*(self.command or [self.program]), *launch.arguments],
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

    def _env_for(self, launch: Launch, scratch: Path) -> dict[str, str]:
        env = self.env | {"TMPDIR": str(scratch)} | launch.env
        if matching(env, ["*_PROXY", "*_proxy"]):
            direct = env.get("no_proxy") or env.get("NO_PROXY")
            if direct != "*":  # Our tools are on this machine, where a proxy cannot reach them.
                env["no_proxy"] = env["NO_PROXY"] = f"{direct},{LOOPBACK}" if direct else LOOPBACK
        return env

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

    @property
    def _install(self) -> str:
        return f"Run `{self.install_command()}`."

    async def _safe_version(self) -> str:
        """Returns the installed version, and refuses one that is too old to be safe.

        Each installed copy is asked only once, because gemini takes seconds to answer.
        """
        if not (command := self.command):
            raise AgentError("permanent", "is not installed", self._install)
        program = Path(command[0]).resolve()
        copy = (program, program.stat().st_ctime_ns)
        if not self._version or self._version[0] != copy:
            output, exit = await self.ask("--version")
            if not (version := re.search(r"^\D{0,12}(\d+\.\d+\.\d+)", output, re.M)):
                raise AgentError("permanent", "does not run", self._install, exit.stderr or output)
            self._version = (copy, version[1])
        found = self._version[1]
        if self._older_than(self.oldest):
            problem = (
                f"{found} is too old to be kept from using tools ({self.oldest} is the oldest)"
            )
            raise AgentError("permanent", problem, self._install)
        return found

    def _older_than(self, version: str) -> bool:
        """Whether the installed version is older. False before `check` or `prepare` has run."""
        return self._version is not None and _version_numbers(self._version[1]) < _version_numbers(
            version
        )


def read_json(path: Path) -> Json:
    """One of the user's settings files, which may hold comments. Empty if it cannot be read."""
    import json_repair

    try:
        value = json_repair.loads(decode(path.read_bytes()))
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def write_file(path: Path, content: str | Json) -> str:
    """Writes a text or JSON file, and returns its path for a command line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return str(path)


def _version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
