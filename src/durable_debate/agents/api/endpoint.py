"""The address of a model server, its credentials, and what its errors mean."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from durable_debate.agents.errors import AgentError, classify
from durable_debate.system.ports import is_loopback

if TYPE_CHECKING:
    from httpx2 import AsyncClient, Response

_LOOKUP_SECONDS = 10
_SHORTEST_SECRET = 4
_STATUS_OF_CODE = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "invalid_api_key": 401,
    "model_not_found": 404,
    "invalid_request_error": 400,
    "overloaded_error": 529,
}
"""For an error inside a stream, which has no HTTP status of its own."""


async def load_http_client() -> None:
    """Imports the HTTP client in a thread, because the import would delay heartbeats."""
    for module in ("httpx2", "httpcore2"):  # The first client would import the second.
        await asyncio.to_thread(import_module, module)


class ServerError(Exception):
    """A server's error as it was sent, before it is classified as an `AgentError`."""

    def __init__(self, status: int | None, body: Any, headers: Mapping[str, str] | None = None):
        super().__init__(status)
        if isinstance(body, list) and body:  # Google's.
            body = body[0]
        error = body.get("error") or body if isinstance(body, dict) else body
        self.status = status or _status_in(error)
        self.said = _words_of(error)
        self.parameter = error.get("param") if isinstance(error, dict) else None
        self.retry_after = _retry_after(headers or {})

    @property
    def is_outage(self) -> bool:
        """Whether the server is there, but too busy, broken or slow to answer for now."""
        if self.status is None:
            return isinstance(self.__cause__, TimeoutError)
        return self.status in (408, 429) or (self.status >= 500 and self.status != 501)


@dataclass(frozen=True)
class Endpoint:
    url: str
    """The base URL, without its query or a final slash."""
    query: Mapping[str, str] = field(default_factory=dict, repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The headers of every request, with their names in lower case."""
    secrets: Iterable[str] = field(default=(), repr=False)
    login: str = ""
    """The remedy for a 401."""

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    def client(self) -> "AsyncClient":
        import httpx2

        return httpx2.AsyncClient(
            timeout=None,
            trust_env=not is_loopback(self.host),
            # Of all headers, only Authorization is kept from the host that a redirect leads to.
            follow_redirects=self.headers.keys() <= {"authorization"},
        )

    @asynccontextmanager
    async def post(self, path: str, body: object) -> AsyncIterator["Response"]:
        """Posts JSON, and yields the response as soon as its headers have arrived.

        Raises `ServerError` for an error's status, or with none if the connection fails.
        """
        import httpx2

        try:
            async with (
                self.client() as client,
                client.stream(
                    "POST", self.url + path, json=body, params=self.query, headers=self.headers
                ) as response,
            ):
                if not response.is_success:
                    said = json_or_text(await response.aread())
                    raise ServerError(response.status_code, said, response.headers)
                yield response
        except httpx2.HTTPError:
            raise ServerError(None, "Connection error.") from None

    async def fetch(
        self, path: str, body: object = None, *, seconds: float | None = _LOOKUP_SECONDS
    ) -> dict[str, Any]:
        """Returns the JSON object at a path, to which it posts `body` if there is one.

        Raises `ServerError`, with no status if the server could not be reached in time.
        """
        await load_http_client()
        import httpx2

        try:
            async with asyncio.timeout(seconds), self.client() as client:
                response = await client.request(
                    "GET" if body is None else "POST",
                    self.url + path,
                    json=body,
                    params=self.query,
                    headers=self.headers,
                )
        except (httpx2.HTTPError, TimeoutError) as error:
            raise ServerError(None, f"No answer from {self.host}.") from error
        found = json_or_text(response.content)
        if not response.is_success:
            raise ServerError(response.status_code, found, response.headers)
        return {"data": found} if not isinstance(found, dict) else found

    async def look_up(self, path: str, body: object = None) -> dict[str, Any]:
        """Like `fetch`, but returns an empty result if the server does not offer the path."""
        with suppress(ServerError):
            return await self.fetch(path, body)
        return {}

    def classify(self, error: ServerError, model: str | None) -> AgentError:
        return classify(
            self.redact(error.said),
            status=error.status,
            model=model,
            login=self.login,
            retry_after=error.retry_after,
        )

    def redact(self, text: str) -> str:
        for secret in sorted(self.secrets, key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[secret]")
        return text


def json_or_text(content: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(content)
    return content.decode(errors="replace")


def at(value: Any, *keys: str) -> Any:
    """Returns a nested value of a server's JSON, or None if it has another shape."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def objects_in(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def count(value: Any) -> int:
    """Returns a number of tokens that a server reported, or 0."""
    return max(int(value), 0) if isinstance(value, int | float) else 0


def _status_in(error: Any) -> int | None:
    for key in ("code", "status", "status_code", "type"):
        code = str(at(error, key))
        if status := int(code) if re.fullmatch(r"[45]\d\d", code) else _STATUS_OF_CODE.get(code):
            return status
    return None


def _words_of(error: Any) -> str:
    """Returns an error's message with its codes, but not the request that some servers echo."""
    if isinstance(error, list):
        return "; ".join(map(_words_of, error))
    if not isinstance(error, dict):
        return str(error or "")
    message = [error.get(key) for key in ("message", "detail", "msg")]
    message.append(at(error, "metadata", "raw"))  # What OpenRouter was told by the vendor.
    if not any(message):
        return json.dumps(error)
    place = ".".join(map(str, error["loc"])) if isinstance(error.get("loc"), list) else None
    codes = dict.fromkeys(
        code
        for code in (place, error.get("param"), error.get("code"), error.get("type"))
        if code and isinstance(code, str) and code != "error"
    )
    words = " ".join(map(_words_of, filter(None, message)))
    return f"{words} ({', '.join(codes)})" if codes else words


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,9}(\.\d+)?", value := headers.get(name, "")):
            return float(value) * unit
    with suppress(ValueError, TypeError):
        moment = parsedate_to_datetime(headers.get("retry-after", ""))
        return max((moment - datetime.now(UTC)).total_seconds(), 0) or None
    return None
