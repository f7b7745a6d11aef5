"""An agent that speaks the Agent Client Protocol, and is described by a profile."""

import json
import re
import secrets
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, TypeVar

from durable_debate.agents.agent import Call, Readiness, Reply
from durable_debate.agents.cli.acp.choices import Choice
from durable_debate.agents.cli.acp.process import AcpProcess, RequestFailedError
from durable_debate.agents.cli.acp.profile import Profile, ShippedProfile, shipped_profile
from durable_debate.agents.cli.acp.profiled_session import NO_TOOLS, ProfiledSession
from durable_debate.agents.cli.acp.templates import evaluate, fill
from durable_debate.agents.cli.acp.user_settings import user_settings, variables_named_in
from durable_debate.agents.cli.command import Command
from durable_debate.agents.cli.installed_cli import InstalledCli, InstalledConfig, Launch
from durable_debate.agents.cli.scratch import borrowed_login
from durable_debate.agents.cli.settings_files import Json, write_file
from durable_debate.agents.environment import matching, without_secrets
from durable_debate.agents.errors import (
    AgentError,
    BadRequestError,
    NotLoggedInError,
    OptionRefusedError,
)
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.plan import Seat
from durable_debate.models.prompt import Prompt
from durable_debate.settings import Settings
from durable_debate.system.clock import running_timeout
from durable_debate.tools.mcp_server import SERVER_NAME, McpEndpoint

OPENING_SECONDS = 120
_TRIAL_SECONDS = 60
"""How long a trial session is believed, unless the user's settings change."""
_STDERR_BYTES = 500
_NO_CALL = Call("", "", "", 0, Prompt(system="No prompt follows.", user=""), None, None, None)

C = TypeVar("C", bound=InstalledConfig)


class AcpAgent(InstalledCli[C]):
    """Starts its CLI anew for each call, so that nothing of one call reaches the next."""

    profile: Profile
    _trial: tuple[object, float, Choice | None] | None = None

    @property
    def env(self) -> dict[str, str]:
        return self.own_variables() | super().env

    def own_variables(self) -> dict[str, str]:
        """Returns those of the profile, and those that the user's settings name."""
        if not self.command:
            return {}
        listed = matching(self.settings.env, self.profile.variables)
        named = variables_named_in(user_settings(self.profile, listed | super().env))
        return listed | matching(self.settings.env, named)

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        own = {"temperature": seat.own_temperature, "max_tokens": seat.own_max_tokens}
        unmet = [name for name in own if not (own[name] or self.profile.passes_on(name))]
        notice = f"{self.name} cannot set {' or '.join(unmet)}, and uses its own."
        return seat, [notice] if unmet else []

    async def check_login(self) -> tuple[bool, list[str]]:
        try:
            await self._offered_models()
        except NotLoggedInError:
            return False, []
        return True, []

    async def resolve_model(self, model: str | None) -> str | None:
        try:
            models = await self._offered_models()
        except AgentError as error:
            raise BadInputError(error.message(self.name, "in a trial session")) from None
        model = model or self._users_model()
        if model and not models and not self.profile.passes_on("model"):
            raise BadInputError(f"{self.name} offers no choice of model. Name it without one.")
        if model and models and model not in models.offered:
            hint = " It offers only the models of the providers that you are logged in to."
            raise BadInputError(unknown(f"{self.name} model", model, models.offered) + hint)
        return model or (models.current if models else None)

    async def speak(self, call: Call, reply: Reply) -> None:
        call = replace(call, model=call.model or self._users_model())
        prompt = call.prompt.user if self.profile.passes_on("system") else call.prompt.text
        try:
            async with self._served_tools(call) as tools, self._open(call, reply, tools) as session:
                await session.choose_model()
                values = self._users_values(reply.model)
                await session.choose_reasoning(evaluate(self.profile.reasoning, values))
                await session.converse(prompt)
        except BadRequestError as error:
            if self.profile.spare_tool and not call.toolbox and re.search(r"\btools\b", error.said):
                raise OptionRefusedError(NO_TOOLS, error.said) from None
            raise

    async def _offered_models(self) -> Choice | None:
        """Opens a trial session, which calls no model. Only the CLI can say that it has a login."""
        identity = (self._version, self._users_values())
        if not self._trial or self._trial[0] != identity or self._trial[1] < time.monotonic():
            call = replace(_NO_CALL, model=self._users_model())
            async with self._open(call, Reply(), None) as session:
                self._trial = (identity, time.monotonic() + _TRIAL_SECONDS, session.models)
        return self._trial[2]

    @asynccontextmanager
    async def _open(
        self, call: Call, reply: Reply, tools: McpEndpoint | None
    ) -> AsyncIterator[ProfiledSession]:
        """Yields a session in a process that ends with the block. Its errors become ours."""
        if evaluate(self.profile.logged_out, self._users_values(call.model)):
            raise NotLoggedInError(self.login, "")
        process = AcpProcess()
        session = ProfiledSession(process, call, reply, self.profile)
        try:
            launch = self._launch(call, process.scratch, tools)
            with tempfile.TemporaryFile() as stderr, borrowed_login(launch.borrowed):
                try:
                    await self._start(session, launch, tools, stderr)
                    yield session
                except RequestFailedError as error:
                    raise session.error_for(error) from None
                except ConnectionError:
                    raise self._ended_early(stderr) from None
        finally:
            await process.end()

    async def _start(
        self, session: ProfiledSession, launch: Launch, tools: McpEndpoint | None, stderr: IO[bytes]
    ) -> None:
        process, command = session.process, [*(self.command or [self.program]), *launch.arguments]
        env = self._env_for(launch, process.scratch)
        try:
            async with running_timeout(OPENING_SECONDS):
                able = await process.start(command, env, self.profile.capabilities, stderr)
                servers = self._servers(tools, able)
                session.options = await session.open(process.scratch / "empty", servers)
                models = session.models
        except TimeoutError:
            raise AgentError("transient", f"opened no session in {OPENING_SECONDS} s") from None
        except ConnectionError:
            raise
        except OSError as error:
            raise self._launch_failure(error) from error
        except (AttributeError, KeyError, TypeError) as error:
            raise AgentError("permanent", "does not speak ACP", "", repr(error)) from error
        if models and not models.offered:
            raise NotLoggedInError(self.login, "It offers no model.")

    def _servers(self, tools: McpEndpoint | None, capabilities: Json) -> list[Json]:
        """Returns our tools' server for a session, unless the profile's settings name it."""
        if not tools or self.profile.passes_on("server"):
            return []
        if not (capabilities.get("mcpCapabilities") or {}).get("http"):
            raise OptionRefusedError("tools", "It takes no MCP server over HTTP.")
        headers = [{"name": name, "value": value} for name, value in tools.headers.items()]
        return [{"type": "http", "name": SERVER_NAME, "url": tools.url, "headers": headers}]

    def _users_model(self) -> str | None:
        """Returns the model that our config chooses, else the one that the CLI's settings do."""
        return self.model_id(None, None) or evaluate(self.profile.model, self._users_values())

    def _users_values(self, model: str | None = None) -> Json:
        """Returns what an expression can know before the CLI is started."""
        env = self.env
        return {"env": env, "user": user_settings(self.profile, env), "call": {"model": model}}

    def _launch(self, call: Call, scratch: Path, tools: McpEndpoint | None) -> Launch:
        """Writes the profile's files for a call, and returns how to start the CLI on them."""
        of_the_call = {
            "system": call.prompt.system,
            "model": call.model,
            "temperature": call.temperature,
            "max_tokens": call.max_tokens,
            "reasoning": call.reasoning,
            "server": tools and {"name": SERVER_NAME, "url": tools.url, "headers": tools.headers},
            "needs_spare_tool": NO_TOOLS in call.refused and not tools,
            "password": secrets.token_urlsafe(32),
        }
        values = self._users_values() | {"call": of_the_call, "private": str(scratch)}
        profile = self.profile
        for name, content in (fill(profile.files, values) or {}).items():
            write_file(scratch / name, content if isinstance(content, str) else json.dumps(content))
        env, borrowed = fill(profile.env, values) or {}, fill(profile.borrowed, values) or {}
        return Launch(
            arguments=[str(argument) for argument in fill(profile.arguments, values)],
            env={name: str(value) for name, value in env.items()},
            stdin="",
            borrowed=[(Path(original), scratch / name) for name, original in borrowed.items()],
        )

    def _ended_early(self, stderr: IO[bytes]) -> AgentError:
        stderr.seek(max(stderr.seek(0, 2) - _STDERR_BYTES, 0))
        said = stderr.read().decode(errors="replace")
        return AgentError("transient", "ended before it had answered", "", said)


class ShippedCli(AcpAgent[InstalledConfig]):
    """A CLI that has a profile in this package."""

    config_type = InstalledConfig
    profile: ShippedProfile

    def __init__(self, name: str, config: InstalledConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self.profile = profile = shipped_profile(config.kind)
        self.program, self.package, self.login = profile.program, profile.package, profile.login
        self.tested, self.oldest = profile.tested, profile.oldest
        self.version_arguments = profile.version_arguments
        self.needs_install_script = profile.needs_install_script

    def _launch(self, call: Call, scratch: Path, tools: McpEndpoint | None) -> Launch:
        launch = super()._launch(call, scratch, tools)
        for version, arguments in self.profile.arguments_since.items():
            launch.arguments.extend([] if self._older_than(version) else arguments)
        return launch

    @property
    def _install(self) -> str:
        node = self.profile.oldest_node
        return super()._install + (f" It needs Node {node} or later." if node else "")


class UsersAcpConfig(InstalledConfig):
    command: Command
    """The program and the arguments that make it speak ACP."""
    profile: Profile = Profile()


class UsersAcpAgent(AcpAgent[UsersAcpConfig]):
    """Any other CLI that speaks ACP, with the profile that the user's config gives it."""

    config_type = UsersAcpConfig

    def __init__(self, name: str, config: UsersAcpConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self.profile, self.program = config.profile, config.command[0]
        self.login = config.profile.login

    @property
    def env(self) -> dict[str, str]:
        # We cannot know what an unknown program needs, only what it should not see.
        return without_secrets(self.settings.env) | super().env

    async def check(self) -> Readiness:
        readiness = await super().check()
        notice = (
            f"{self.name}'s own tools are not known to be off. A call stops when it reports one, "
            "but by then the tool may have run."
        )
        # Many agents open a session without a login, so that is no proof of one.
        logged_in = None if readiness.logged_in else readiness.logged_in
        return replace(readiness, logged_in=logged_in, notices=(notice,))

    async def _safe_version(self) -> None:
        if not self.command:
            problem = f"needs the program {self.program!r}, which was not found"
            raise AgentError("permanent", problem, self._install)

    @property
    def _install(self) -> str:
        return f"Check its command in {self.settings.config_path}."
