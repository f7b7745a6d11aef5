"""Any API that speaks OpenAI's chat completions: Azure, OpenRouter, Ollama, vLLM and others."""

import asyncio
import re
import time
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import Annotated, ClassVar, Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import AfterValidator, BeforeValidator, JsonValue

from durable_debate.agents.agent import Agent, AgentConfig, Call, Readiness, Reply
from durable_debate.agents.api.chat import ChatCompletions
from durable_debate.agents.api.endpoint import Endpoint, ServerError, load_http_client, objects_in
from durable_debate.agents.api.ollama_chat import OllamaChat
from durable_debate.agents.errors import UnknownModelError, model_remedy, naming_a_model
from durable_debate.agents.not_ready import not_ready_error
from durable_debate.models.errors import BadInputError
from durable_debate.settings import Settings
from durable_debate.system.ports import is_listening, is_loopback

OPENAI, OPENROUTER = "https://api.openai.com/v1", "https://openrouter.ai/api/v1"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_BILLED = {"openai-organization": "OPENAI_ORG_ID", "openai-project": "OPENAI_PROJECT_ID"}
_AZURE = (".azure.com", ".azure.us", ".azure.cn", ".azure-api.net")
_NOT_FOR_CHAT = r"embed|rerank|whisper|tts|dall-e|moderation|image|audio|realtime|transcribe"
_LIST_SECONDS = 60
_MODELS_SHOWN = 8


def _is_a_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be a URL, such as http://localhost:11434/v1")
    return url


def _are_headers(headers: object) -> object:
    """Validates headers without pydantic, whose messages would quote a secret value."""
    if not isinstance(headers, dict):
        raise ValueError('should be a table, such as { api-key = "${MY_KEY}" }')
    for name, value in headers.items():
        if not re.fullmatch(r"[\w.-]+", name, re.A):
            raise ValueError("a header's name may have only letters, digits and dashes")
        if not isinstance(value, str) or not _fits_a_header(value):
            raise ValueError(f"{name} should be one line of ASCII, in quotes")
    return headers


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


def _is_extra(body: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if taken := sorted(body.keys() & {"model", "messages", "stream", "n"}):
        raise ValueError(f"cannot set {taken[0]}, which the debate sets")
    if not isinstance(body.get("options", {}), dict):
        raise ValueError("options should be a table")
    return body


class OpenAiConfig(AgentConfig):
    base_url: Annotated[str, AfterValidator(_is_a_url)] | None = None
    """Default: OPENAI_BASE_URL, else OpenAI's own. It may have a query, as Azure's do."""
    api_key_env: str | None = None
    """The variable that holds the key. OPENAI_API_KEY is not sent to a `base_url` unasked."""
    json_schema: bool = False
    """The server enforces JSON schemas, so replies are asked for as objects."""
    headers: Annotated[dict[str, str], BeforeValidator(_are_headers)] = {}
    """Sent with every request. `${NAME}` in a value stands for that environment variable."""
    extra_body: Annotated[dict[str, JsonValue], AfterValidator(_is_extra)] = {}
    """More keys for every call. A seat's own settings take precedence."""


class OpenAi(Agent[OpenAiConfig]):
    config_type = OpenAiConfig
    takes_tools = True
    variables: ClassVar[tuple[str, ...]] = ("OPENAI_BASE_URL",)
    """The first variable holds the base URL, unless the config gives one."""

    def __init__(self, name: str, config: OpenAiConfig, settings: Settings) -> None:
        self._key_env = config.api_key_env or self._usual_key(config)
        in_headers = _VARIABLE.findall(" ".join(config.headers.values()))
        self._needs = [*filter(None, [self._key_env]), *in_headers]
        super().__init__(
            name, config.copy_with(pass_env=[*config.pass_env, *self._needs]), settings
        )
        self._address = config.base_url or self._usual_address()
        self._url = self._address.partition("?")[0].rstrip("/").removesuffix("/chat/completions")
        self.provider = self._url
        self._listed: tuple[float, list[str]] | None = None
        """When the server last listed its models, and their names."""
        self._ollama: OllamaChat | None = None
        self._may_be_ollama = self._url.endswith("/v1") and self._url not in (OPENAI, OPENROUTER)

    def _usual_key(self, config: OpenAiConfig) -> str | None:
        return None if config.base_url else "OPENAI_API_KEY"

    def _usual_address(self) -> str:
        return self.settings.env.get(self.variables[0]) or OPENAI

    @property
    def structured(self) -> bool:
        return self.config.json_schema

    @property
    def takes_schema(self) -> bool:
        return True

    @property
    def has_default_model(self) -> bool:
        """Whether the config says which model a seat gets that names none."""
        return bool(self.model_id(None, None) or self._deployment)

    @property
    def why_ready(self) -> str:
        """Says why the agent counts as ready: its key is set, or its server is running."""
        if self._key_env:
            return f"{self._key_env} is set"
        return f"A server is running at {self._endpoint.host}"

    @property
    def how_to_seat(self) -> str:
        return "Use it " + naming_a_model(self.name) + "."

    def repo_access(self, model: str | None) -> Literal["tools", "folder"] | None:
        lacks_tools = self._ollama and self._ollama.lacks_tools(model)
        return None if lacks_tools else super().repo_access(model)

    def window_of(self, model: str | None) -> int | None:
        """Returns the model's window, if the server has told it."""
        return self._ollama.largest_window(model) if self._ollama else None

    async def check(self) -> Readiness:
        for name in self._needs:
            if not (value := self.env.get(name, "").strip()):
                problem = "has no API key" if name == self._key_env else f"needs {name}"
                return Readiness(logged_in=False, problem=problem, remedy=self._login(name))
            if not _fits_a_header(value):
                problem = f"cannot send {name}, which is not one line of ASCII"
                return Readiness(logged_in=False, problem=problem, remedy=self._login(name))
        source = "base_url in the config" if self.config.base_url else self.variables[0]
        try:
            url = urlsplit(self._url)
            host, port = url.hostname, url.port
            if url.scheme not in ("http", "https") or not host:
                raise ValueError
        except ValueError:
            return Readiness(
                problem="has an address that is not a URL", remedy=f"Correct {source}."
            )
        port = port if port is not None else 443 if url.scheme == "https" else 80
        if is_loopback(host) and not (port and await asyncio.to_thread(is_listening, host, port)):
            problem = f"has no server at {host}:{port}"
            return Readiness(problem=problem, remedy=f"Start it, or correct {source}.")
        return Readiness(logged_in=True if self._key_env else None)

    async def resolve_model(self, model: str | None) -> str:
        if self._deployment:  # The address names the model, and any other name is ignored.
            return model or self._deployment
        try:
            model = model or await self._default_model()
        except ServerError as error:
            why = f"HTTP {error.status}" if error.status else "no answer in time"
            problem = f"could not list its models ({why})"
            outage = Readiness(problem=problem, remedy="Try again later.", is_outage=True)
            raise not_ready_error(self.name, outage) from None
        if await self._lacks_model(model):
            near = get_close_matches(model, await self._models(), n=3) or await self._models()
            pull = f" Or fetch it with `ollama pull {model}`." if self._ollama else ""
            raise BadInputError(
                f"{self.name} does not know the model {model}. "
                + model_remedy(self.name)
                + f"{pull}{_list_of_models(near)}"
            )
        return model

    async def prepare(self, model: str | None, report: object) -> None:
        await load_http_client()

    async def speak(self, call: Call, reply: Reply) -> None:
        await load_http_client()
        if not call.model:
            try:
                call = replace(call, model=self._deployment or await self._default_model())
            except ServerError as error:
                raise self._endpoint.classify(error, None) from None
        await (await self._find_ollama() or self._chat).speak(call, reply)

    def _login(self, variable: str | None) -> str:
        variable = variable or "api_key_env in the config, and the variable that it names,"
        return f"Set {variable} to a valid key, or put it in {self.settings.home / '.env'}."

    @property
    def _deployment(self) -> str | None:
        found = re.search(r"/deployments/([^/]+)$", self._url)
        return found[1] if found else None

    @cached_property
    def _endpoint(self) -> Endpoint:
        env, parts = self.env, urlsplit(self._address)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        values = {name: env.get(name, "").strip() for name in self._needs}
        own = {
            name.lower(): _VARIABLE.sub(lambda found: values[found[1]], value).strip()
            for name, value in self.config.headers.items()
        }
        headers = {}
        if key := values.get(self._key_env or ""):
            headers["authorization"] = f"Bearer {key}"
            is_azure = "api-version" in query or str(parts.hostname).endswith(_AZURE)
            if is_azure and not key.startswith("eyJ"):  # An Entra token is only ever a bearer.
                headers["api-key"] = key
        elif not own:
            headers["authorization"] = "Bearer none"  # Some servers need a key, but accept any.
        if parts.hostname == "api.openai.com":  # They say whom OpenAI bills.
            billed = {name: self.settings.env.get(key, "").strip() for name, key in _BILLED.items()}
            headers |= {name: value for name, value in billed.items() if value}
        secrets = [*values.values(), *own.values(), *(v.partition(" ")[2] for v in own.values())]
        secrets += [value for name, value in query.items() if name != "api-version"]
        login = self._login(next(iter(self._needs), None))
        return Endpoint(self._url, query, headers | own, secrets, login)

    @cached_property
    def _chat(self) -> ChatCompletions:
        return ChatCompletions(
            self._endpoint, self.config.extra_body, nests_reasoning=self._is_openrouter
        )

    @property
    def _is_openrouter(self) -> bool:
        return f".{self._endpoint.host}".endswith(".openrouter.ai")

    async def _find_ollama(self) -> OllamaChat | None:
        """Returns the server's own API if it is an Ollama. It asks until it gets an answer."""
        if self._may_be_ollama and not self._ollama:
            root = replace(self._endpoint, url=self._url.removesuffix("/v1"))
            try:
                is_ollama = "version" in await root.fetch("/api/version")
                is_ollama = is_ollama and "models" in await root.fetch("/api/ps")
            except ServerError as error:
                self._may_be_ollama = not error.status or error.status >= 500
                return None
            self._may_be_ollama = is_ollama
            if is_ollama and not self._ollama:
                self._ollama = OllamaChat(root, self.config.extra_body, self.config.context_tokens)
        return self._ollama

    async def _models(self) -> list[str]:
        """Like `_listed_models`, but returns none during an outage."""
        with suppress(ServerError):
            return await self._listed_models()
        return []

    async def _listed_models(self) -> list[str]:
        """Returns the chat models that the server lists, or none if its list is not whole.

        Raises `ServerError` during an outage.
        """
        if not self._listed or time.monotonic() - self._listed[0] > _LIST_SECONDS:
            try:
                page = await self._endpoint.fetch("/models")
            except ServerError as error:
                if error.is_outage:
                    raise
                page = {}
            paged = any(page.get(key) for key in ("has_more", "next", "next_page", "nextPageToken"))
            names = (
                [] if paged else [str(entry.get("id")) for entry in objects_in(page.get("data"))]
            )
            self._listed = time.monotonic(), names
        return self._listed[1]

    async def _default_model(self) -> str:
        listed = await self._listed_models()
        models = [name for name in listed if not re.search(_NOT_FOR_CHAT, name)]
        if ollama := await self._find_ollama():
            for name in models:  # The one that was pulled last comes first.
                shown = await ollama.endpoint.look_up("/api/show", {"model": name})
                writes = "completion" in shown.get("capabilities", ["completion"])
                if writes and not shown.get("remote_host"):
                    return name
            self._listed = None
            raise BadInputError(
                f"{self.name} has no model of its own. Fetch one with `ollama pull MODEL`, or "
                "name one " + naming_a_model(self.name) + "."
            )
        if len(models) == 1:
            return models[0]
        raise BadInputError(
            f"{self.name} has no model. Name one "
            + naming_a_model(self.name)
            + f", or set `model` under [agents.{self.name}] in the config.{_list_of_models(models)}"
        )

    async def _lacks_model(self, model: str) -> bool:
        """Whether the server says that it has no such model.

        A list alone proves nothing, as it may lack aliases and variants. So the server is asked
        for an unlisted model with no messages, which it cannot bill.
        """
        try:
            if ollama := await self._find_ollama():
                await ollama.describe(model)
            elif (models := await self._models()) and model not in models:
                empty = {"model": model, "messages": [], "max_tokens": 1}
                await self._endpoint.fetch("/chat/completions", empty)
        except ServerError as error:
            return isinstance(self._endpoint.classify(error, model), UnknownModelError)
        return False


def _list_of_models(models: list[str]) -> str:
    more = f" and {len(models) - _MODELS_SHOWN} more" if len(models) > _MODELS_SHOWN else ""
    return f" It has {', '.join(models[:_MODELS_SHOWN])}{more}." if models else ""
