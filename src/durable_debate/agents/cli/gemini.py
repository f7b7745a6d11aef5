"""Google's `gemini` CLI."""

import asyncio
import re
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from durable_debate.agents.agent import Call, Readiness, Reply
from durable_debate.agents.cli.gemini_models import model_configs
from durable_debate.agents.cli.gemini_responses import RECORDING, check_ending
from durable_debate.agents.cli.gemini_session import (
    TOOL,
    GeminiSession,
    ModeFailedError,
    check_tool,
    our_tools,
)
from durable_debate.agents.cli.installed_cli import Launch
from durable_debate.agents.cli.process_pool import ProcessPool
from durable_debate.agents.cli.safeguards import MAX_TOOL_CALLS
from durable_debate.agents.cli.scratch import borrowed_login
from durable_debate.agents.cli.settings_files import Json, read_json, write_file
from durable_debate.agents.cli.vendor_cli import CliConfig, EventReader, VendorCli
from durable_debate.agents.environment import is_on, matching
from durable_debate.agents.errors import AgentError, SignInEndedError
from durable_debate.models.values import DAY
from durable_debate.settings import Settings, read_dotenv
from durable_debate.system.processes import Exit
from durable_debate.tools.mcp_server import SERVER_NAME, McpEndpoint

_ONE_SHOT_SECONDS = 300
"""After the long-lived mode has failed, calls are one-shot for this long."""
_LEAN: Json = {
    "tools": {"core": [TOOL]},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False},
    "model": {"maxSessionTurns": 3},
    "advanced": {"ignoreLocalEnv": True},
    "skills": {"enabled": False},
    "hooksConfig": {"enabled": False},
    "experimental": {"enableAgents": False},
    "context": {"includeDirectoryTree": False, "fileName": "no-context-file"},
    "privacy": {"usageStatisticsEnabled": False},
}
_LOGIN_FILES = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json")
_SIGN_IN = "oauth-personal"
_AUTH_BY_VARIABLE = {
    "GOOGLE_GENAI_USE_GCA": _SIGN_IN,
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
}
_PROJECT = ("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID")
# Its exit code is the HTTP status modulo 256, or 41 for missing credentials.
_STATUS_BY_EXIT = {41: 401} | {status % 256: status for status in (400, 401, 402, 403, 404, 429)}


class _GeminiEvents(EventReader):
    _said = ""

    def read(self, event: Json) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self.reply.write(text)
            case {"type": "tool_result", "status": "success", "tool_id": str(tool)}:
                check_tool(self.call, tool)
            case {"type": "tool_use"} if self.call.toolbox:
                self.called_tool()
            case {"type": "error", "message": str(message)}:
                self._said = message
            case {"type": "result"}:
                self.finished = event.get("status") == "success"
                if not self.finished:
                    self.error = str((event.get("error") or {}).get("message") or self._said)
                self._read_stats(event["stats"])

    def _read_stats(self, stats: Json) -> None:
        # The model that answered is the last. One before it only routed the prompt.
        used = [(m, own) for m, own in (stats.get("models") or {}).items() if own["total_tokens"]]
        if used:
            self.reply.model, stats = used[-1]
        self.reply.input_tokens = int(stats["input_tokens"])
        # Thinking is billed as output, but is only in the total.
        thought_and_written = int(stats.get("total_tokens", 0)) - self.reply.input_tokens
        self.reply.output_tokens = max(int(stats["output_tokens"]), thought_and_written)
        self.reply.cached_tokens = int(stats.get("cached") or 0)

    def ended(self, exit: Exit) -> None:
        super().ended(exit)
        self.status = _STATUS_BY_EXIT.get(exit.code)
        if not self.finished and (ended := SignInEndedError.WORDS.search(exit.stderr)):
            self.error = ended[0]


class GeminiConfig(CliConfig):
    idle_seconds: Annotated[float, Field(ge=0, le=86_400)] = 300
    """How long a process waits for another call. 0 starts one for each call."""


class Gemini(VendorCli):
    """The `gemini` CLI. It takes seconds to start, so its processes are reused between calls."""

    config_type = GeminiConfig
    program, package, tested = "gemini", "@google/gemini-cli", "0.72.0"
    oldest, tools_since = "0.36.0", tested
    provider = "google"
    login = "Set GEMINI_API_KEY, or run `gemini` once to choose Vertex AI or Code Assist."
    reader = _GeminiEvents
    variables = (
        *("GEMINI_API_KEY*", "GEMINI_CLI_HOME", "GEMINI_FORCE_*_STORAGE", "GOOGLE_API_KEY"),
        *("GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_*_BASE_URL"),
        *("GOOGLE_APPLICATION_CREDENTIALS", "CODE_ASSIST_ENDPOINT", "GEMINI_MODEL"),
        *("GEMINI_CLI_CUSTOM_HEADERS", "GCLOUD_PROJECT", "CLOUDSDK_CONFIG"),
    )

    def __init__(self, name: str, config: GeminiConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self._pool = ProcessPool(config.idle_seconds)
        self._one_shot_until = 0 if config.idle_seconds else float("inf")
        self._refused_sign_in: object = None
        """The sign-in that Google has said it does not serve."""

    @property
    def env(self) -> dict[str, str]:
        # The CLI would read these two files itself, were it not given a private home.
        saved = read_dotenv(self._home / ".env") | read_dotenv(self._home / ".gemini" / ".env")
        env = matching(saved, self.variables) | super().env
        if self.config.base_url:
            env["GOOGLE_GEMINI_BASE_URL"] = self.config.base_url
        return env | {"GEMINI_CLI_NO_RELAUNCH": "true"}

    async def check(self) -> Readiness:
        readiness = await super().check()
        if readiness.logged_in is False and self._has_signed_in():
            ended = SignInEndedError("")
            return replace(readiness, problem=ended.problem, remedy=ended.remedy)
        return readiness

    async def check_login(self) -> tuple[bool, list[str]]:
        auth_type = self._auth_type()
        passed_over = self._chosen_auth_type() == _SIGN_IN and auth_type not in (None, _SIGN_IN)
        return auth_type is not None, [self._sign_in_passed_over] if passed_over else []

    async def resolve_model(self, model: str | None) -> str:
        saved = self._user_settings().get("model")
        saved = saved.get("name") if isinstance(saved, dict) else saved
        return str(model or self.env.get("GEMINI_MODEL") or saved or "auto")

    async def speak(self, call: Call, reply: Reply) -> None:
        call = replace(call, model=await self.resolve_model(call.model))
        try:
            await self._speak_in_either_mode(call, reply)
        except SignInEndedError:
            self._refused_sign_in = self._sign_in()
            if self._auth_type() is None:
                raise
            reply.notices.append(self._sign_in_passed_over)
            await self._speak_in_either_mode(call, reply)

    async def _speak_in_either_mode(self, call: Call, reply: Reply) -> None:
        call = replace(call, journal=None)  # Its output alone does not show that a reply is whole.
        if time.monotonic() >= self._one_shot_until:
            try:
                return await self._speak_in_a_session(call, reply)
            except ModeFailedError as error:
                self._fall_back_to_one_shot(type(error.__cause__).__name__)
                if error.answered:
                    return None
                if reply.text:  # That part is paid for, so it must count as a failed attempt.
                    raise AgentError("transient", "stopped in the middle of its reply") from error
        return await super().speak(call, reply)

    async def close(self) -> None:
        await self._pool.close()

    def launch(self, call: Call, scratch: Path, tools: McpEndpoint | None = None) -> Launch:
        private = scratch / ".gemini"
        settings = _LEAN | {
            "modelConfigs": model_configs(self._user_settings().get("modelConfigs"), call),
            "security": {"auth": {"selectedType": self._auth_type() or self._chosen_auth_type()}},
        }
        if tools:
            server = {"httpUrl": tools.url, "headers": tools.headers, "trust": True}
            # A command may take minutes. The call has a limit of its own.
            settings["mcpServers"] = {SERVER_NAME: server | {"timeout": DAY * 1_000}}
            settings["tools"] = {"core": our_tools(call)}
            settings["model"] = {"maxSessionTurns": MAX_TOOL_CALLS}
        write_file(private / "settings.json", settings)
        write_file(private / ".env", "")  # It reads the first that it finds on the way up.
        # While it records, gemini cannot ask Code Assist which models the account has.
        code_assist = self._auth_type() not in ("gemini-api-key", "vertex-ai")
        recording = [] if code_assist else ["--record-responses", str(scratch / RECORDING)]
        return Launch(
            arguments=[
                *("-m", str(call.model), "-e", "none"),
                *("--allowed-mcp-server-names", SERVER_NAME, "-o", "stream-json"),
                *recording,
            ],
            env={
                # It names a folder of its home ahead of the prompt, where a path that differs
                # from call to call would keep the prompt out of Google's cache.
                "GEMINI_CLI_HOME": "..",
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_SYSTEM_MD": write_file(scratch / "system.md", call.prompt.system),
                "NO_BROWSER": "true",
            },
            # Else "@name" reads a file. A backslash that is already there must not undo ours.
            stdin=re.sub(r"\\*@", r"\\@", call.prompt.user),
            borrowed=[(self._home / ".gemini" / name, private / name) for name in _LOGIN_FILES],
        )

    def _check_ending(self, call: Call, reply: Reply, scratch: Path) -> None:
        if failure := check_ending(scratch, call, reply):
            raise failure

    async def _speak_in_a_session(self, call: Call, reply: Reply) -> None:
        async with self._served_tools(call) as tools, self._pool.lend(self._identity()) as process:
            launch = self.launch(call, process.scratch, tools)
            session = GeminiSession(process, call, reply)
            command = self._command_line(launch)
            with borrowed_login(launch.borrowed):
                try:
                    await session.start(command, self._env_for(launch, process.scratch))
                except asyncio.CancelledError:
                    self._fall_back_to_one_shot(
                        "interrupted"
                    )  # Else a start that hangs would time out each retry.
                    raise
                failure = await session.prompt(self.login)
        if failure:
            raise failure

    def _fall_back_to_one_shot(self, cause: str) -> None:
        from durable_debate.system.logs import logger  # Slow to load, and clients load this file.

        logger(__name__).warning(
            "long-lived mode failed; using one-shot calls", agent=self.name, cause=cause
        )
        self._one_shot_until = time.monotonic() + _ONE_SHOT_SECONDS

    def _identity(self) -> object:
        """Returns what identifies the program and the login in use.

        The user may change either, and a running process would go on with the old one.
        """
        return self._version, self.env, self._auth_type(), self._saved_logins()

    def _saved_logins(self) -> list[bytes]:
        files = [self._home / ".gemini" / name for name in _LOGIN_FILES]
        return [file.read_bytes() for file in files if file.is_file()]

    @property
    def _home(self) -> Path:
        return Path(super().env.get("GEMINI_CLI_HOME") or self.user_home)

    def _user_settings(self) -> Json:
        return read_json(self._home / ".gemini" / "settings.json")

    def _auth_type(self) -> str | None:
        """Returns the first way to log in that can work: the user's choice, then any other."""
        env = self.env
        ways = [self._chosen_auth_type()]
        ways += [way for name, way in _AUTH_BY_VARIABLE.items() if is_on(env.get(name))]
        ways += [_SIGN_IN] if self._has_signed_in() else []
        # Google serves a sign-in only for Code Assist, which needs a project.
        served = any(map(env.get, _PROJECT)) and self._sign_in() != self._refused_sign_in
        return next((way for way in ways if way and (way != _SIGN_IN or served)), None)

    def _chosen_auth_type(self) -> str | None:
        match self._user_settings():
            case {"security": {"auth": {"selectedType": str(chosen)}}} if chosen:
                return chosen
        return _SIGN_IN if is_on(self.env.get("GOOGLE_GENAI_USE_GCA")) else None

    def _has_signed_in(self) -> bool:
        """Whether there is a trace of a sign-in. Antigravity CLI leaves the same file."""
        file = self._home / ".gemini" / "oauth_creds.json"
        return self._chosen_auth_type() == _SIGN_IN or file.exists()

    def _sign_in(self) -> object:
        return matching(self.env, _PROJECT), self._saved_logins()

    @property
    def _sign_in_passed_over(self) -> str:
        instead = "Vertex AI" if self._auth_type() == "vertex-ai" else "GEMINI_API_KEY"
        return f"Google no longer serves {self.name}'s personal sign-in, so {instead} is billed."
