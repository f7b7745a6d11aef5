"""The APIs that have a usual address and key, and so need no config."""

import re

from durable_debate.agents.api.openai import OPENROUTER, OpenAi, OpenAiConfig
from durable_debate.models.messages import coded
from durable_debate.models.usage import Price
from durable_debate.system.ports import LOOPBACK

_OLLAMA_PORT = 11434


class _Preset(OpenAi):
    """An API that can be seated by its name alone."""

    @property
    def has_default_model(self) -> bool:
        return True

    @property
    def how_to_seat(self) -> str:
        flags = f"with -a {self.name}, or -a {self.name}:MODEL"
        return "Use it " + coded("seat_agent", flags, agent=self.name) + "."


class OpenRouter(_Preset):
    variables = ("OPENROUTER_BASE_URL",)

    @property
    def _is_openrouter(self) -> bool:
        return True

    def _usual_key(self, config: OpenAiConfig) -> str:
        return "OPENROUTER_API_KEY"

    def _usual_address(self) -> str:
        return self.settings.env.get("OPENROUTER_BASE_URL") or OPENROUTER

    async def _default_model(self) -> str:
        return "openrouter/auto"


class OllamaConfig(OpenAiConfig):
    price: Price | None = Price(input=0, output=0)


class OllamaApi(_Preset):
    """The user's own Ollama server."""

    config_type = OllamaConfig
    variables = ("OLLAMA_HOST",)

    def _usual_key(self, config: OpenAiConfig) -> None:
        return None

    def _usual_address(self) -> str:
        """Reads OLLAMA_HOST as Ollama does: the scheme, host and port may each be absent."""
        named = self.settings.env.get("OLLAMA_HOST", "").strip(" \"'")
        scheme, _, rest = named.rpartition("://")
        place, slash, path = rest.partition("/")
        if place.count(":") > 1 and not place.startswith("["):
            place = f"[{place}]"
        if not scheme and not re.search(r":\d+$", place):
            place += f":{_OLLAMA_PORT}"
        place = re.sub(r"^(?:0\.0\.0\.0|\[::\]|)(?=:|$)", LOOPBACK, place)
        root = f"{scheme or 'http'}://{place}{slash}{path}".rstrip("/").removesuffix("/v1")
        return f"{root}/v1"
