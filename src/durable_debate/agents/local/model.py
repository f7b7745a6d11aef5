"""A small model on this machine, which needs no account."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from durable_debate.agents.agent import Agent, AgentConfig, Call, Readiness, Reply
from durable_debate.agents.api.endpoint import Endpoint, load_http_client
from durable_debate.agents.api.ollama_chat import OllamaChat
from durable_debate.agents.local.server import Ollama, name_of
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.plan import Seat
from durable_debate.models.values import Tier
from durable_debate.settings import Settings
from durable_debate.system.programs import Report

_THREADS = "OMP_NUM_THREADS"
"""The usual way to limit a numerical program's threads. Ollama does not read it."""


class LocalConfig(AgentConfig):
    small: bool = True
    """False for a model that can take full prompts and tell which answers are alike."""
    context_tokens: Annotated[int, Field(ge=1_000)] = 4096


class Local(Agent[LocalConfig]):
    config_type = LocalConfig
    has_own_settings = False
    takes_tools = True
    variables = ("HF_*", "PYTHON*", "CUDA_*", _THREADS)

    def __init__(self, name: str, config: LocalConfig, settings: Settings) -> None:
        super().__init__(name, config, settings)
        self._server = Ollama(settings, self.env, config.concurrency, config.context_tokens)

    @property
    def structured(self) -> bool:
        return True

    def repo_access(self, model: str | None) -> Literal["tools", "folder"] | None:
        return None if self.config.small else super().repo_access(model)

    def model_id(self, model: str | None, tier: Tier | None) -> str:
        """A Hugging Face repository, or a path, which only the config file can name."""
        found = str(super().model_id(model, tier))
        if found.startswith(("/", "~")):
            if not Path(found).expanduser().exists():
                raise BadInputError(f"{self.name}'s model {found} does not exist.")
            return str(Path(found).expanduser())
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", found):
            hint = "Any Hugging Face OWNER/NAME will do too."
            raise BadInputError(f"{unknown('local model', found, self.config.models)} {hint}")
        return found

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        notice = (
            f"{self.name} is a small model ({seat.model}). It shows how a debate works, but do "
            "not rely on its verdict. For a better panel, log in to an agent CLI such as claude or "
            "copilot, or add an API to the config: `debate doctor` says how."
        )
        return seat.copy_with(small=self.config.small), [notice] if self.config.small else []

    async def check(self) -> Readiness:
        return Readiness(installed=self._server.has(self.model_id(None, "medium")))

    async def prepare(self, model: str | None, report: Report) -> None:
        await self._server.serve(str(model), report)
        await load_http_client()

    async def speak(self, call: Call, reply: Reply) -> None:
        window = self.config.context_tokens
        threads = self.env.get(_THREADS, "")
        options = {"num_thread": int(threads)} if threads.isdecimal() else {}
        chat = OllamaChat(Endpoint(self._server.url), options, window, first_window=window)
        await chat.speak(replace(call, model=name_of(str(call.model))), reply)

    async def close(self) -> None:
        await self._server.close()
