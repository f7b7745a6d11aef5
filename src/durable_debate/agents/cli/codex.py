"""OpenAI's `codex` CLI."""

import asyncio
import json
import time
import tomllib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from durable_debate.agents.agent import Call, Readiness, Reply
from durable_debate.agents.cli.codex_catalog import Catalog
from durable_debate.agents.cli.installed_cli import Launch
from durable_debate.agents.cli.safeguards import safeguard_error
from durable_debate.agents.cli.scratch import scratch_folder
from durable_debate.agents.cli.settings_files import Json, read_json, write_file
from durable_debate.agents.cli.vendor_cli import CliConfig, EventReader, VendorCli, reasoning_for
from durable_debate.agents.errors import AgentError, OutOfTokensError
from durable_debate.agents.strict_schema import strict_schema
from durable_debate.models.plan import Seat
from durable_debate.models.values import DAY
from durable_debate.settings import Settings
from durable_debate.system.ports import is_loopback
from durable_debate.tools.mcp_server import SERVER_NAME, McpEndpoint

_LEAN = (
    *("exec", "--json", "--skip-git-repo-check", "--ephemeral"),
    *("--ignore-user-config", "--ignore-rules", "-s", "read-only"),
)
_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "apps", "plugins", "hooks"),
    *("goals", "image_generation", "sleep_tool", "tool_suggest", "shell_snapshot"),
    *("browser_use", "computer_use", "unbounded_connection_retries"),
)
_CONFIG: Json = {
    "approval_policy": "never",
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "features.incremental_tools": False,  # With no tools, it sends the system prompt twice.
    "analytics.enabled": False,
    "agents.enabled": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
}
# The built-in provider's retries cannot be turned off, so the same API gets another name.
_PROVIDER: Json = {"name": "debate", "request_max_retries": 0, "stream_max_retries": 0}
_TOKEN_VARIABLE = "DEBATE_TOOLS_TOKEN"
_SERVER: Json = {
    "required": True,
    "startup_timeout_sec": 60,
    "bearer_token_env_var": _TOKEN_VARIABLE,
    "tool_timeout_sec": DAY,  # A command may take minutes. The call has a limit of its own.
}
_RESOURCE_TOOLS = ("list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource")
"""codex adds these beside any MCP server. Ours is the only one, and has no resources."""
_SAVED_SETTINGS = ("model_verbosity", "model_reasoning_summary", "model_context_window")
_CATALOG_SECONDS, _UNREAD_CATALOG_SECONDS = 600, 30
_TOOL_ITEMS = ("command_execution", "file_change", "mcp_tool_call", "web_search")


class _CodexEvents(EventReader):
    def read(self, event: Json) -> None:
        match event:
            case {"item": {"type": "mcp_tool_call"} as item} if self._is_ours(item):
                if event["type"] == "item.started":
                    self.called_tool()
            case {"item": {"type": tool}} if tool in _TOOL_ITEMS:
                raise safeguard_error(f"ran a tool although told not to: {tool}")
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.reply.write(f"\n\n{text}" if self.reply.text else text)
            case {"type": "turn.completed"}:
                self.finished = True
                self.reply.input_tokens = int(event["usage"]["input_tokens"])
                self.reply.output_tokens = int(event["usage"]["output_tokens"])
                self.reply.cached_tokens = int(event["usage"].get("cached_input_tokens") or 0)
            case {"type": "turn.failed", "error": {"message": str(message)}}:
                if "max_output_tokens" not in message:
                    self.error = message
                elif self.reply.text:
                    self.reply.cut("The reply was cut at the model's own limit.")
                    self.finished = True
                else:
                    self.reply.began = True
                    raise OutOfTokensError(message)

    def _is_ours(self, item: Json) -> bool:
        return bool(self.call.toolbox) and item.get("tool") in (
            *self.call.tool_names,
            *_RESOURCE_TOOLS,
        )


class Codex(VendorCli):
    program, package, tested = "codex", "@openai/codex", "0.177.3"
    oldest = "0.152.0"
    provider = "openai"
    login = "Run `codex login`, or set CODEX_API_KEY."
    reader = _CodexEvents
    variables = (
        *("CODEX_HOME", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_CA_CERTIFICATE"),
        *("OPENAI_API_KEY", "OPENAI_BASE_URL"),
    )

    def __init__(self, name: str, config: CliConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self._catalog = Catalog()
        self._catalog_for: object = None
        self._catalog_until = 0.0
        self._reading_catalog = asyncio.Lock()

    async def resolve_model(self, model: str | None) -> str:
        model = model or self._user_config().get("model")
        if model is None or str(model).isalpha():
            await self._read_catalog()
        return self._catalog.resolve(str(model) if model else None)

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        own = {"temperature": seat.own_temperature, "max_tokens": seat.own_max_tokens}
        if unmet := " or ".join(setting for setting, unset in own.items() if not unset):
            return seat, [f"{self.name} cannot set {unmet}, and uses its own."]
        return seat, []

    async def check(self) -> Readiness:
        readiness = await super().check()
        if readiness.version and (refusal := self._provider_refusal()):
            return Readiness(True, readiness.version, None, refusal.problem, refusal.remedy)
        return readiness

    async def check_login(self) -> tuple[bool, list[str]]:
        if (own := self._own_provider()) and not own.get("requires_openai_auth"):
            return True, []
        if key := self._key_variable():
            notice = (
                f"{key} overrides {self.name}'s subscription login, so the key is billed. "
                "Unset it to use the subscription."
            )
            return True, [notice] if read_json(self._home / "auth.json").get("tokens") else []
        _, exit = await self.ask("login", "status")
        notices = []
        if self._keyring() and (self._home / "AGENTS.md").exists():
            notices = [f"{self.name} keeps its login in a keyring, so it reads your AGENTS.md."]
        return exit.code == 0, notices

    async def prepare(self, model: str | None, report: object) -> None:
        await super().prepare(model, report)
        await self._read_catalog()

    async def speak(self, call: Call, reply: Reply) -> None:
        if refusal := self._provider_refusal():
            raise refusal
        await self._read_catalog()
        reply.model = await self.resolve_model(call.model)
        await super().speak(replace(call, model=reply.model), reply)

    def launch(self, call: Call, scratch: Path, tools: McpEndpoint | None = None) -> Launch:
        model, saved = str(call.model), self._user_config()
        catalog = self._catalog.without_tools(model, call.prompt.system)
        config = _CONFIG | {key: saved[key] for key in _SAVED_SETTINGS if key in saved}
        config["model_catalog_json"] = write_file(scratch / "catalog.json", catalog)
        reasoning = reasoning_for(call)
        effort = "none" if reasoning == "off" else reasoning or saved.get("model_reasoning_effort")
        if effort:
            config["model_reasoning_effort"] = self._catalog.nearest_effort(model, str(effort))
        arguments = [*_LEAN, "-m", model]
        for feature in _FEATURES_OFF:
            arguments += ["--disable", feature]
        if schema := strict_schema(call.prompt.reply_schema):
            arguments += ["--output-schema", write_file(scratch / "schema.json", schema)]
        if not tools:
            return self._logged_in(arguments, config, scratch, call.prompt.user)
        server = _SERVER | {"url": tools.url, "enabled_tools": call.tool_names}
        config |= {f"mcp_servers.{SERVER_NAME}.{key}": value for key, value in server.items()}
        launch = self._logged_in(arguments, config, scratch, call.prompt.user)
        return replace(launch, env=launch.env | {_TOKEN_VARIABLE: tools.token})

    def _logged_in(self, arguments: list[str], config: Json, scratch: Path, stdin: str) -> Launch:
        """Returns a launch in a private home, with the user's login and the address it is for."""
        (home := scratch / "home").mkdir()
        provider, env = self._provider()
        config = config | {"model_provider": "debate"}
        config |= {f"model_providers.debate.{key}": value for key, value in provider.items()}
        login = ["auth.json", "auth.lock"] if provider.get("requires_openai_auth") else []
        if login and (store := self._keyring()):
            # A keyring files the login under the home's path, so the home has to stay.
            config["cli_auth_credentials_store"], home, login = store, self._home, []
        for name, value in config.items():
            arguments = [*arguments, "-c", f"{name}={json.dumps(value, ensure_ascii=False)}"]
        borrowed = [(self._home / name, home / name) for name in login]
        return Launch(arguments, env | {"CODEX_HOME": str(home)}, stdin, borrowed)

    def _provider(self) -> tuple[Json, dict[str, str]]:
        """Returns the keys of our provider's table, and the variables that they name."""
        own, env = self._own_provider(), {}
        provider = dict(_PROVIDER)
        if base_url := own.get("base_url") or self._base_url():
            provider["base_url"] = base_url
        if not own or own.get("requires_openai_auth"):
            key = self._key_variable()
            provider |= {"env_key": key} if key else {"requires_openai_auth": True}
        elif secret := self._variable(own.get("env_key")) or own.get("experimental_bearer_token"):
            provider["env_key"], env["DEBATE_PROVIDER_KEY"] = "DEBATE_PROVIDER_KEY", str(secret)
        provider |= {f"query_params.{k}": v for k, v in own.get("query_params", {}).items()}
        from_env = {k: self._variable(v) for k, v in own.get("env_http_headers", {}).items()}
        # A header may be a secret, which must not stand on a command line.
        for number, (header, value) in enumerate((own.get("http_headers", {}) | from_env).items()):
            provider[f"env_http_headers.{header}"] = variable = f"DEBATE_HEADER_{number}"
            env[variable] = str(value)
        return provider, env

    def _own_provider(self) -> Json:
        """Returns the provider that the user chose in codex, if we can call it. Else empty."""
        saved = self._user_config()
        match saved.get("model_providers", {}).get(saved.get("model_provider")):
            case {"base_url": str()} as own if not self.config.base_url and "auth" not in own:
                if "env_key" not in own or self._variable(own["env_key"]):
                    return dict(own)
        return {}

    def _provider_refusal(self) -> AgentError | None:
        """Returns an error if the user chose a provider that we cannot call.

        The call would otherwise go to OpenAI, which they did not choose.
        """
        saved = self._user_config()
        name = saved.get("model_provider", "openai")
        if name == "openai" or self.config.base_url or self._own_provider():
            return None
        match saved.get("model_providers", {}).get(name):
            case {"requires_openai_auth": True} as table if "base_url" not in table:
                return None  # It is OpenAI under another name.
            case {"env_key": str(key)} if not self._variable(key):
                problem = f"needs {key} for its model_provider {name!r}"
                return AgentError("permanent", problem, f"Set {key}.")
        return AgentError(
            "permanent",
            f"is set to the model_provider {name!r}, which durable-debate cannot call",
            "In codex's config.toml, choose a provider that has a `base_url` and no `auth` "
            f"command. Or set agents.{self.name}.base_url, or choose another agent.",
        )

    def _variable(self, name: str | None) -> str:
        return {**self.settings.env, **self.config.env}.get(name or "", "")

    async def _read_catalog(self) -> None:
        """Asks codex which models this login has. The answer is kept for the calls that follow."""
        async with self._reading_catalog:
            login = read_json(self._home / "auth.json")
            wanted_for = (self._version, self._provider(), login)
            if wanted_for == self._catalog_for and time.monotonic() < self._catalog_until:
                return
            config = {}
            if path := self._user_config().get("model_catalog_json"):
                config["model_catalog_json"] = str(self._home / Path(path).expanduser())
            seconds = _UNREAD_CATALOG_SECONDS
            with scratch_folder() as scratch, suppress(AgentError):
                launch = self._logged_in(["debug", "models"], config, scratch, "")
                output, _ = await self._output_of(launch, scratch)
                with_key = bool(self._key_variable() or login.get("OPENAI_API_KEY"))
                if (catalog := Catalog.parse(output, with_key=with_key)).models:
                    self._catalog, seconds = catalog, _CATALOG_SECONDS
            self._catalog_for, self._catalog_until = wanted_for, time.monotonic() + seconds

    @property
    def _home(self) -> Path:
        return Path(self.env.get("CODEX_HOME") or self.user_home / ".codex")

    def _key_variable(self) -> str | None:
        """OPENAI_API_KEY is often set for other programs, so it does not displace a login."""
        if self.env.get("CODEX_API_KEY"):
            return "CODEX_API_KEY"
        has_login = (self._home / "auth.json").exists() or self._keyring()
        return "OPENAI_API_KEY" if self.env.get("OPENAI_API_KEY") and not has_login else None

    def _base_url(self) -> str | None:
        """OPENAI_BASE_URL may be meant for other programs, so a subscription does not go there."""
        url = self.env.get("OPENAI_BASE_URL", "")
        has_key = self._key_variable() or read_json(self._home / "auth.json").get("OPENAI_API_KEY")
        chosen: str | None = self.config.base_url or self._user_config().get("openai_base_url")
        return chosen or (url if has_key or is_loopback(urlsplit(url).hostname) else None)

    def _keyring(self) -> str | None:
        store = self._user_config().get("cli_auth_credentials_store")
        return str(store) if store in ("keyring", "auto") else None

    def _user_config(self) -> Json:
        """Returns the user's config.toml, with the profile that it names on top."""
        config = _read_toml(self._home / "config.toml")
        if profile := config.get("profile"):
            config |= config.get("profiles", {}).get(profile, {})
            config |= _read_toml(self._home / f"{profile}.config.toml")
        return config


def _read_toml(path: Path) -> Json:
    try:
        return tomllib.loads(path.read_text("utf-8"))
    except (OSError, ValueError, RecursionError):
        return {}
