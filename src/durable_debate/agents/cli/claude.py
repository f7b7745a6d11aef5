"""Anthropic's `claude` CLI: its login, its settings and the command line of a call."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Literal, cast

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.claude_events import ClaudeEvents, our_tools
from durable_debate.agents.cli.claude_providers import (
    OTHER_SWITCHES,
    SWITCHES,
    needed_variables,
    unknown_switches,
    uses_a_provider,
)
from durable_debate.agents.cli.installed_cli import Launch
from durable_debate.agents.cli.settings_files import Json, read_json, write_file
from durable_debate.agents.cli.vendor_cli import CliConfig, VendorCli, reasoning_for
from durable_debate.agents.environment import matching
from durable_debate.models.plan import Seat
from durable_debate.models.prompt import Prompt
from durable_debate.models.values import DAY
from durable_debate.tools.mcp_server import SERVER_NAME, McpEndpoint

_LEAN = (
    *("-p", "--tools", "", "--strict-mcp-config", "--setting-sources", ""),
    *("--disable-slash-commands", "--no-session-persistence"),
    *("--output-format", "stream-json", "--verbose", "--include-partial-messages"),
)
# `--safe-mode` would drop our own MCP server too, so with tools these do its work.
_UNCUSTOMISED = ("CLAUDE_CODE_DISABLE_CLAUDE_MDS", "CLAUDE_CODE_DISABLE_AUTO_MEMORY")
_LEAST_CACHED_CHARS = 4_096
"""Anthropic caches no fewer than 1,024 tokens, and ignores a mark on less."""
_OWN_MARKS = {
    "5m": "FORCE_PROMPT_CACHING_5M",
    "1h": "ENABLE_PROMPT_CACHING_1H",
    "off": "DISABLE_PROMPT_CACHING",
}
"""The variable that sets how long claude's own cache marks last.

They get the lifetime of ours, because no mark may outlast an earlier one in the prompt.
"""
_LOGIN_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_MODEL_SETTINGS = (
    *("model", "modelSettings", "modelOverrides", "availableModels", "fallbackModel"),
    *("alwaysThinkingEnabled", "maxEffortLevel", "switchModelsOnFlag"),
)
_MODEL_VARIABLES = (
    *("ANTHROPIC_*MODEL*", "CLAUDE_CODE_EFFORT_LEVEL", "MAX_THINKING_TOKENS"),
    *("CLAUDE_CODE_DISABLE_*THINKING", "CLAUDE_CODE_MAX_OUTPUT_TOKENS"),
    *("CLAUDE_CODE_DISABLE_1M_CONTEXT", "CLAUDE_CODE_NO_MODEL_FALLBACK"),
)
# From this release on, the `effortLevel` of the user's own file holds only for these models. In
# a file that we pass it would hold for all, so it is written out model by model.
_EFFORT_BY_MODEL_SINCE = "2.1.280"
_SHARE_ONE_EFFORT = (
    *("opus-4-5", "opus-4-6", "opus-4-7", "opus-4-8", "opus-5"),
    *("sonnet-4-6", "sonnet-5", "fable-5", "fable-5-1"),
)
_TAKES_TEMPERATURE = re.compile(r"claude-(?:3|[a-z]+-4(?!-[7-9]\b))")
"""The models that accept a temperature. They do so only with thinking off."""
_TAKES_BUDGET = re.compile(r"claude-(?:3|[a-z]+-4(?!-[6-9]\b))")
"""The models whose thinking is set in tokens, and not as an effort."""
_BUDGETS = {"low": 2_048, "medium": 8_192, "high": 31_999}


def _with_cache_mark(prompt: Prompt, lifetime: str) -> str:
    """Returns the prompt as a message of two blocks, with a cache mark on the shared one."""
    shared, own = prompt.user[: prompt.shared_chars], prompt.user[prompt.shared_chars :]
    mark = {"type": "ephemeral"} | ({"ttl": "1h"} if lifetime == "1h" else {})
    blocks = [
        {"type": "text", "text": shared, "cache_control": mark},
        {"type": "text", "text": own},
    ]
    message = {"type": "user", "message": {"role": "user", "content": blocks}}
    return json.dumps(message | {"client_composed": True}) + "\n"  # Else "/" starts a command.


class ClaudeConfig(CliConfig):
    cache: Literal["turn", "5m", "1h", "off"] = "turn"
    """How long Anthropic keeps what a debate's prompts share. `turn`: within a turn alone."""


class Claude(VendorCli):
    config_type = ClaudeConfig
    program, package, tested = "claude", "@anthropic-ai/claude-code", "2.1.358"
    needs_install_script = True
    oldest = "2.1.169"
    provider = "anthropic"
    login = "Run `claude auth login`, or set ANTHROPIC_API_KEY."
    reader = ClaudeEvents
    variables = (
        *("ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"),
        *("CLAUDE_CODE_CLIENT_*", "CLAUDE_CODE_SKIP_*_AUTH", SWITCHES, *_MODEL_VARIABLES),
    )

    @property
    def env(self) -> dict[str, str]:
        # Of the user's settings file, only their login and their choice of model are passed on.
        saved = self._user_settings().get("env")
        saved = {k: str(v) for k, v in saved.items()} if isinstance(saved, dict) else {}
        env = matching(saved, self.variables) | super().env
        # In claude, the settings file overrides the environment.
        env |= matching(saved, [*_MODEL_VARIABLES, SWITCHES])
        env = {name: value for name, value in env.items() if name not in OTHER_SWITCHES}
        env |= self.config.env
        env = matching(saved | self.settings.env, needed_variables(env)) | env
        if self.config.base_url:
            env["ANTHROPIC_BASE_URL"] = self.config.base_url
        return env | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}

    async def resolve_model(self, model: str | None) -> str:
        return model or self._own_model()

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        if seat.own_temperature:
            return seat, []
        limit = None if seat.own_max_tokens else seat.max_tokens
        call = Call("", "", "", 0, Prompt(system="", user=""), seat.model, None, limit)
        if not self._takes_temperature(replace(call, reasoning=seat.reasoning)):
            return seat.model_copy(update={"own_temperature": True}), [self._no_temperature]
        if seat.temperature <= 1:
            return seat, []
        notice = f"{self.name} takes no temperature above 1, so {seat.temperature} became 1."
        return seat.model_copy(update={"temperature": 1.0}), [notice]

    async def check_login(self) -> tuple[bool, list[str]]:
        notices = [
            f"{switch} is passed on to {self.name}, but durable-debate does not know it. If it "
            f"chooses a provider, list that provider's variables in agents.{self.name}.pass_env."
            for switch in unknown_switches(self.env)
        ]
        if self.env.get("ANTHROPIC_API_KEY") and not uses_a_provider(self.env):
            subscribed = (
                self.env.get("CLAUDE_CODE_OAUTH_TOKEN")
                or (self._folder / ".credentials.json").exists()
                or "oauthAccount" in read_json(self.user_home / ".claude.json")
            )
            notice = (
                f"ANTHROPIC_API_KEY overrides {self.name}'s subscription login, so the key is "
                "billed. Unset it to use the subscription."
            )
            return True, [*notices, notice] if subscribed else notices
        _, exit = await self.ask("auth", "status")
        return exit.code == 0, notices

    async def speak(self, call: Call, reply: Reply) -> None:
        if call.temperature is not None and not self._takes_temperature(call):
            call = replace(call, temperature=None)
            reply.notices.append(self._no_temperature)
        await super().speak(call, reply)

    def launch(self, call: Call, scratch: Path, tools: McpEndpoint | None = None) -> Launch:
        arguments = [*_LEAN, "--system-prompt-file"]
        arguments.append(write_file(scratch / "system.md", call.prompt.system))
        if call.model and call.model != self._own_model():
            arguments += ["--model", call.model]
        settings = self._passed_settings()
        if call.reasoning:
            settings.pop("alwaysThinkingEnabled", None)
        if tools:
            settings["disableAllHooks"] = True
        if settings:
            arguments += ["--settings", write_file(scratch / "settings.json", settings)]
        env = {
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Else "@/some/file" sends that file.
            "CLAUDE_CODE_MAX_RETRIES": "0",
            **self._thinking_variables(call),
        }
        if call.max_tokens is not None:  # claude lowers it to the model's maximum.
            env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(call.max_tokens)
        if call.temperature is not None:
            env["CLAUDE_CODE_EXTRA_BODY"] = json.dumps({"temperature": call.temperature})
        if schema := call.prompt.reply_schema:
            arguments += ["--json-schema", json.dumps(schema)]
            env["MAX_STRUCTURED_OUTPUT_RETRIES"] = "1"
            # After a reply in prose, which we can read as it is, claude would use a further turn to
            # ask again.
            if not tools:
                arguments += ["--max-turns", "1"]
        if tools:
            server = {
                "type": "http",
                "url": tools.url,
                "headers": tools.headers,
                "alwaysLoad": True,
                "timeout": DAY * 1_000,  # A command may take minutes. The call has its own limit.
            }
            servers = write_file(scratch / "mcp.json", {"mcpServers": {SERVER_NAME: server}})
            arguments += ["--mcp-config", servers, "--allowedTools", ",".join(our_tools(call))]
            env |= dict.fromkeys(_UNCUSTOMISED, "1") | {"ENABLE_TOOL_SEARCH": "false"}
        else:
            arguments.append("--safe-mode")
        return self._cached(Launch(arguments, env, call.prompt.user), call)

    def _cached(self, launch: Launch, call: Call) -> Launch:
        """Returns the launch with cache marks only where a later request can read them."""
        setting = cast(ClaudeConfig, self.config).cache
        # A mark that lapses, or that no round follows, costs more than none.
        is_long = call.prompt.shared_chars >= _LEAST_CACHED_CHARS
        is_marked = is_long and setting in ("5m", "1h") and "cache" not in call.refused
        lifetime = "5m" if setting == "turn" else setting
        # claude marks the end of the conversation, which recurs only in a loop of tool calls.
        own_marks = _OWN_MARKS[lifetime] if call.toolbox else _OWN_MARKS["off"]
        launch = replace(launch, env=launch.env | {own_marks: "1"})
        if not is_marked:
            return launch
        return Launch(
            [*launch.arguments, "--input-format", "stream-json"],
            # For some models it names its folder ahead of the prompt, and no two calls share one.
            launch.env | {"CLAUDE_CODE_DISABLE_ENVIRONMENT_INFO": "1"},
            _with_cache_mark(call.prompt, lifetime),
        )

    def _thinking_variables(self, call: Call) -> dict[str, str]:
        """Returns the environment variables that set claude's thinking.

        Even when told not to think, claude leaves thinking on for a model that requires it.
        """
        if not (reasoning := reasoning_for(call)):
            return {}
        if not self._thinks(call):
            return {"CLAUDE_CODE_EFFORT_LEVEL": "low", "MAX_THINKING_TOKENS": "0"}
        budget = ""
        if _TAKES_BUDGET.search(call.model or ""):
            room = call.max_tokens // 2 if call.max_tokens else _BUDGETS[reasoning]
            budget = str(max(min(_BUDGETS[reasoning], room), 1_024))
        return {
            "CLAUDE_CODE_EFFORT_LEVEL": reasoning,
            "MAX_THINKING_TOKENS": budget,
            "CLAUDE_CODE_DISABLE_THINKING": "",
        }

    def _thinks(self, call: Call) -> bool:
        """Whether thinking is asked for, by the call or else by the user's own settings."""
        if call.reasoning:
            return call.reasoning != "off"
        return not (
            reasoning_for(call) == "off"
            or self.env.get("MAX_THINKING_TOKENS") == "0"
            or self._user_settings().get("alwaysThinkingEnabled") is False
        )

    def _takes_temperature(self, call: Call) -> bool:
        return bool(_TAKES_TEMPERATURE.search(call.model or "")) and not self._thinks(call)

    @property
    def _no_temperature(self) -> str:
        return f"{self.name} takes no temperature with a model that thinks, so none was sent."

    def _own_model(self) -> str:
        chosen = self.env.get("ANTHROPIC_MODEL") or self._user_settings().get("model")
        return str(chosen or "default")

    def _passed_settings(self) -> Json:
        """Returns the user's login helpers and choice of model: nothing that adds to a prompt."""
        saved = self._user_settings()
        settings = {key: saved[key] for key in (*_LOGIN_HELPERS, *_MODEL_SETTINGS) if key in saved}
        if not (effort := saved.get("effortLevel")):
            return settings
        if self._older_than(_EFFORT_BY_MODEL_SINCE):
            return settings | {"effortLevel": effort}
        shared = {f"claude-{model}": {"effortLevel": effort} for model in _SHARE_ONE_EFFORT}
        own = settings.get("modelSettings")
        return settings | {"modelSettings": shared | (own if isinstance(own, dict) else {})}

    @property
    def _folder(self) -> Path:
        return Path(super().env.get("CLAUDE_CONFIG_DIR") or self.user_home / ".claude")

    def _user_settings(self) -> Json:
        return read_json(self._folder / "settings.json")
