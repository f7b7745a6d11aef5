"""An agent that speaks the Agent Client Protocol, and is described by a profile."""

import re
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import IO, NamedTuple, TypeVar

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.acp.choices import Choice
from durable_debate.agents.cli.acp.launch import EMPTY_TOOL_LIST, prepare_launch
from durable_debate.agents.cli.acp.process import AcpProcess, RequestFailedError
from durable_debate.agents.cli.acp.profile import Profile
from durable_debate.agents.cli.acp.profiled_session import ProfiledSession
from durable_debate.agents.cli.acp.templates import evaluate, fill
from durable_debate.agents.cli.acp.user_settings import users_values, variables_named_in
from durable_debate.agents.cli.installed_cli import InstalledCli, InstalledConfig, Launch
from durable_debate.agents.cli.scratch import borrowed_login
from durable_debate.agents.cli.settings_files import Json
from durable_debate.agents.environment import matching
from durable_debate.agents.errors import (
    AgentError,
    BadRequestError,
    NotLoggedInError,
    OptionRefusedError,
)
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.plan import Seat
from durable_debate.models.prompt import Prompt
from durable_debate.system.clock import running_timeout
from durable_debate.tools.mcp_server import SERVER_NAME, McpEndpoint

OPENING_SECONDS = 120
_TRIAL_SECONDS = 60
"""How long a trial session is believed, unless the user's settings change."""
_STDERR_BYTES = 500
_TRIAL_CALL = Call("", "", "", 0, Prompt(system="No prompt follows.", user=""), None, None, None)

C = TypeVar("C", bound=InstalledConfig)


class _Trial(NamedTuple):
    """What a trial session showed."""

    set_up: object
    expires: float
    models: Choice | None


class AcpAgent(InstalledCli[C]):
    """Starts its CLI anew for each call, so that nothing of one call reaches the next."""

    profile: Profile
    _trial: _Trial | None = None

    @property
    def env(self) -> dict[str, str]:
        return self.own_variables() | super().env

    def own_variables(self) -> dict[str, str]:
        """Returns those of the profile, and those that the user's settings name."""
        if not self.command:
            return {}
        listed = matching(self.settings.env, self.profile.variables)
        named = variables_named_in(users_values(self.profile, listed | super().env)["user"])
        return listed | matching(self.settings.env, named)

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        own = {"temperature": seat.own_temperature, "max_tokens": seat.own_max_tokens}
        unmet = [name for name in own if not own[name] and not self._passes(name)]
        notice = f"{self.name} cannot set {' or '.join(unmet)}, and uses its own."
        return seat, [notice] if unmet else []

    async def check_login(self) -> tuple[bool, list[str]]:
        try:
            await self._offered_models(self._users_model())
        except NotLoggedInError:
            return False, []
        return True, []

    async def resolve_model(self, model: str | None) -> str | None:
        users_model = self._users_model()
        model = model or users_model
        try:
            models = await self._offered_models(users_model)
            if models and model and model not in models.offered:
                models = await self._offered_models(model)  # Some offer one only once it is set.
        except AgentError as error:
            raise BadInputError(error.message(self.name, "in a trial session")) from None
        if model and not models and not self._passes("model"):
            raise BadInputError(f"{self.name} offers no choice of model. Name it without one.")
        if model and models and model not in models.offered:
            hint = " It offers only the models of the providers that you are logged in to."
            raise BadInputError(unknown(f"{self.name} model", model, models.offered) + hint)
        return model or (models.current if models else None)

    async def speak(self, call: Call, reply: Reply) -> None:
        call = replace(call, model=call.model or self._users_model())
        prompt = call.prompt.user if self._passes("system") else call.prompt.text
        try:
            async with self._served_tools(call) as tools, self._open(call, reply, tools) as session:
                await session.choose_model()
                values = self._users_values(reply.model)
                asked = None if self._passes("reasoning") else call.reasoning
                await session.choose_reasoning(asked, evaluate(self.profile.reasoning, values))
                await session.converse(prompt)
        except BadRequestError as error:
            if self.profile.spare_tool and not call.toolbox and re.search(r"\btools\b", error.said):
                raise OptionRefusedError(EMPTY_TOOL_LIST, error.said) from None
            raise

    async def _offered_models(self, model: str | None) -> Choice | None:
        """Opens a trial session, which calls no model. Only the CLI can say that it has a login."""
        set_up, trial = (self._version, self._users_values(model)), self._trial
        if not trial or trial.set_up != set_up or trial.expires < time.monotonic():
            async with self._open(replace(_TRIAL_CALL, model=model), Reply(), None) as session:
                trial = _Trial(set_up, time.monotonic() + _TRIAL_SECONDS, session.models)
            self._trial = trial
        return trial.models

    @asynccontextmanager
    async def _open(
        self, call: Call, reply: Reply, tools: McpEndpoint | None
    ) -> AsyncIterator[ProfiledSession]:
        """Yields a session in a process that ends with the block. Its errors become ours."""
        values = self._users_values(call.model)
        if evaluate(self.profile.logged_out, values):
            raise NotLoggedInError(self.login, "")
        process = AcpProcess()
        session = ProfiledSession(process, call, reply, self.profile, tools)
        try:
            launch = prepare_launch(self.profile, values, call, process.scratch, tools)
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
        process, command = session.process, self._command_line(launch)
        env = self._env_for(launch, process.scratch)
        try:
            async with running_timeout(OPENING_SECONDS):
                capabilities = await process.start(command, env, self.profile.capabilities, stderr)
                servers = self._servers(tools, capabilities)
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
        if not tools or self._passes("server"):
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
        return users_values(self.profile, self.env) | {"call": {"model": model}}

    def _passes(self, value: str) -> bool:
        """Whether the profile's templates hand this value of a call to the CLI."""
        return value in fill(self.profile.passes, self._users_values())

    def _ended_early(self, stderr: IO[bytes]) -> AgentError:
        stderr.seek(max(stderr.seek(0, 2) - _STDERR_BYTES, 0))
        said = stderr.read().decode(errors="replace")
        return AgentError("transient", "ended before it had answered", "", said)
