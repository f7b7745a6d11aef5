"""Google's `gemini` CLI."""

import re
from pathlib import Path

from durable_debate.agents.agent import Call
from durable_debate.agents.environment import matching
from durable_debate.agents.vendor_cli import (
    EventReader,
    Json,
    Launch,
    VendorCli,
    read_json,
    unsafe,
    written,
)
from durable_debate.settings import read_dotenv
from durable_debate.system.processes import Exit

# Google's API rejects an empty list of tools, so one stays. It sees only the empty folder.
_TOOL = "list_directory"
_LEAN: Json = {
    "tools": {"core": [_TOOL]},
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
_AUTH_BY_VARIABLE = {
    "GOOGLE_GENAI_USE_GCA": "oauth-personal",
    "GOOGLE_GENAI_USE_VERTEXAI": "vertex-ai",
    "GEMINI_API_KEY": "gemini-api-key",
}
# Its exit code is the HTTP status modulo 256, or 41 for missing credentials.
_STATUS_BY_EXIT = {41: 401} | {status % 256: status for status in (400, 401, 402, 403, 404, 429)}


class _Events(EventReader):
    _said = ""

    def read(self, event: Json) -> None:
        match event:
            case {"type": "message", "role": "assistant", "content": str(text)}:
                self.reply.write(text)
            case {"type": "tool_result", "status": "success", "tool_id": str(tool)}:
                if not tool.startswith(_TOOL):
                    raise unsafe(f"ran a tool although told not to: {tool[:60]}")
            case {"type": "error", "message": str(message)}:
                self._said = message
            case {"type": "result"}:
                self.finished = event.get("status") == "success"
                if not self.finished:
                    self.error = str((event.get("error") or {}).get("message") or self._said)
                self._read_stats(event["stats"])

    def _read_stats(self, stats: Json) -> None:
        self.reply.input_tokens = int(stats["input_tokens"])
        # Thinking is billed as output, but is only in the total.
        thought_and_written = int(stats.get("total_tokens", 0)) - self.reply.input_tokens
        self.reply.output_tokens = max(int(stats["output_tokens"]), thought_and_written)
        if self.finished and self.reply.output_tokens >= self.call.max_tokens:
            self.reply.cut()

    def ended(self, exit: Exit) -> None:
        super().ended(exit)
        self.status = _STATUS_BY_EXIT.get(exit.code)


class Gemini(VendorCli):
    program, package, tested = "gemini", "@google/gemini-cli", "0.72.0"
    provider = "google"
    login = "Run `gemini` once to log in, or set GEMINI_API_KEY."
    reader = _Events
    variables = (
        *("GEMINI_API_KEY*", "GEMINI_CLI_HOME", "GEMINI_FORCE_*_STORAGE", "GOOGLE_API_KEY"),
        *("GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_*_BASE_URL"),
        "GOOGLE_APPLICATION_CREDENTIALS",
    )

    @property
    def env(self) -> dict[str, str]:
        # The CLI would read these two files itself, were it not given a private home.
        saved = read_dotenv(self._home / ".env") | read_dotenv(self._home / ".gemini" / ".env")
        env = matching(saved, self.variables) | super().env
        if self.config.base_url:
            env["GOOGLE_GEMINI_BASE_URL"] = self.config.base_url
        return env | {"GEMINI_CLI_NO_RELAUNCH": "true"}

    async def check_login(self) -> tuple[bool, list[str]]:
        return self._auth_type() is not None, []

    def launch(self, call: Call, scratch: Path) -> Launch:
        generation: Json = {"maxOutputTokens": call.max_tokens}
        if call.temperature is not None:
            generation["temperature"] = call.temperature
        if family := re.match(r"gemini-2\.5-(flash|pro)", str(call.model)):
            # Thinking counts towards the token limit, and could use all of it. Pro needs some.
            budget = 128 if family[1] == "pro" else 0
            generation["thinkingConfig"] = {"thinkingBudget": budget, "includeThoughts": False}
        override = {
            "match": {"model": call.model},
            "modelConfig": {"generateContentConfig": generation},
        }
        private = scratch / ".gemini"
        settings = _LEAN | {
            "modelConfigs": {"customOverrides": [override]},
            "security": {"auth": {"selectedType": self._auth_type()}},
        }
        written(private / "settings.json", settings)
        written(private / ".env", "")  # It reads the first that it finds on the way up.
        return Launch(
            arguments=[
                *("-m", str(call.model), "-e", "none"),
                *("--allowed-mcp-server-names", "none", "-o", "stream-json"),
            ],
            env={
                "GEMINI_CLI_HOME": str(scratch),
                "GEMINI_CLI_TRUST_WORKSPACE": "true",
                "GEMINI_SYSTEM_MD": written(scratch / "system.md", call.prompt.system),
                "NO_BROWSER": "true",
            },
            # Else "@name" reads a file. A backslash that is already there must not undo ours.
            stdin=re.sub(r"\\*@", r"\\@", call.prompt.user),
            borrowed=[(self._home / ".gemini" / name, private / name) for name in _LOGIN_FILES],
        )

    @property
    def _home(self) -> Path:
        return Path(super().env.get("GEMINI_CLI_HOME") or self.user_home)

    def _auth_type(self) -> str | None:
        """The way to log in that the user chose, else the one that they have credentials for."""
        folder, env = self._home / ".gemini", self.env
        match read_json(folder / "settings.json"):
            case {"security": {"auth": {"selectedType": str(chosen)}}} if chosen:
                return chosen
        for variable, auth_type in _AUTH_BY_VARIABLE.items():
            if env.get(variable, "false") not in ("", "false"):
                return auth_type
        return "oauth-personal" if (folder / "oauth_creds.json").exists() else None
