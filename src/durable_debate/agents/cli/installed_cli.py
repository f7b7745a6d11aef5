"""What every agent CLI needs: to be found, to be new enough, and to be logged in."""

import errno
import re
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from durable_debate.agents.agent import Agent, AgentConfig, Call, Readiness
from durable_debate.agents.cli.command import Command, find_program
from durable_debate.agents.cli.scratch import borrowed_login, scratch_folder
from durable_debate.agents.environment import matching
from durable_debate.agents.errors import AgentError, OptionRefusedError
from durable_debate.system import processes
from durable_debate.system.clock import running_timeout
from durable_debate.system.ports import LOOPBACK
from durable_debate.tools.mcp_server import McpEndpoint, serve_tools

_CHECK_SECONDS = 60
_STUB_BYTES = 4_096


class InstalledConfig(AgentConfig):
    command: Command | None = None
    """The program, if it is not the one on PATH."""


@dataclass(frozen=True)
class Launch:
    """How to start a CLI for one call."""

    arguments: list[str]
    env: dict[str, str]
    stdin: str
    borrowed: list[tuple[Path, Path]] = field(default_factory=list)
    """The user's login files, and where the CLI will look for them."""


C = TypeVar("C", bound=InstalledConfig)


class InstalledCli(Agent[C]):
    """An agent CLI that the user has installed and logged in to."""

    default_tier = None
    takes_tools = True

    program: str
    package: str
    needs_install_script: bool = False
    """Whether the program is only a stub until npm has run the package's install script."""
    version_arguments: Sequence[str] = ("--version",)
    tested: str
    oldest: str
    """The oldest version that may be used. Earlier ones are known to lack one of our safeguards."""
    tools_since: str = "0"
    """The first version known to work with our tools. Earlier ones get only the list of files."""
    login: str
    """How to log in."""

    _version: tuple[object, str] | None = None

    @abstractmethod
    async def check_login(self) -> tuple[bool, list[str]]:
        """Whether there are credentials, and what the user should know about them."""

    def install_command(self, version: str | None = None) -> str:
        """Returns the command that installs the CLI: its latest version, unless one is given."""
        package = f"{self.package}@{version}" if version else self.package
        # npm 12 runs an install script only if it is allowed by name.
        allow = f" --allow-scripts={self.package}" if self.needs_install_script else ""
        return f"npm install -g {package}{allow}"

    @property
    def user_home(self) -> Path:
        return Path(super().env.get("HOME") or Path.home())

    @property
    def command(self) -> list[str] | None:
        name, *arguments = self.config.command or [self.program]
        found = find_program(name, super().env, self.settings.config_path.parent)
        return [found, *arguments] if found else None

    def provisions(self) -> set[str]:
        return super().provisions() | ({f"{self.program} on PATH"} if self.command else set())

    async def check(self) -> Readiness:
        try:
            version = await self._safe_version()
            logged_in, notices = await self.check_login()
        except AgentError as error:
            problem = ": ".join(filter(None, [error.problem, error.said.strip()[-200:]]))
            if error.kind == "rate_limit":
                return Readiness(True, problem=problem, remedy="Try again later.", is_outage=True)
            remedy = error.remedy or self._install
            return Readiness(bool(self.command), problem=problem, remedy=remedy)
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

    def _served_tools(self, call: Call) -> AbstractAsyncContextManager[McpEndpoint | None]:
        """Serves the call's toolbox, if it has one, for as long as the block lasts."""
        if call.toolbox and self._older_than(self.tools_since):
            raise OptionRefusedError("tools", f"They need {self.program} {self.tools_since}.")
        return serve_tools(call.toolbox) if call.toolbox else nullcontext()

    def _command_line(self, launch: Launch) -> list[str]:
        """Returns the command that makes a call."""
        return [*(self.command or [self.program]), *launch.arguments]

    def _env_for(self, launch: Launch, scratch: Path) -> dict[str, str]:
        env = self.env | {"TMPDIR": str(scratch)} | launch.env
        if matching(env, ["*_PROXY", "*_proxy"]):
            direct = env.get("no_proxy") or env.get("NO_PROXY")
            if direct != "*":  # Our tools are on this machine, where a proxy cannot reach them.
                env["no_proxy"] = env["NO_PROXY"] = f"{direct},{LOOPBACK}" if direct else LOOPBACK
        return env

    @property
    def _install(self) -> str:
        return f"Run `{self.install_command()}`."

    async def _safe_version(self) -> str | None:
        """Returns the installed version, and refuses one that is too old to be safe.

        Each installed copy is asked only once, because gemini takes seconds to answer.
        """
        if not (command := self.command):
            raise AgentError("permanent", "is not installed", self._install)
        program = Path(command[0]).resolve()
        copy = (program, program.stat().st_ctime_ns)
        if not self._version or self._version[0] != copy:
            output, exit = await self.ask(*self.version_arguments)
            if not (version := re.search(r"^\D{0,20}(\d+\.\d+\.\d+)", output, re.M)):
                raise AgentError("permanent", "does not run", self._install, exit.stderr or output)
            self._version = (copy, version[1])
        found = self._version[1]
        if self._older_than(self.oldest):
            problem = f"{found} is too old for our safeguards ({self.oldest} is the oldest)"
            raise AgentError("permanent", problem, self._install)
        return found

    def _older_than(self, version: str) -> bool:
        """Whether the installed version is older. False before `check` or `prepare` has run."""
        return self._version is not None and _version_numbers(self._version[1]) < _version_numbers(
            version
        )


def _version_numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
