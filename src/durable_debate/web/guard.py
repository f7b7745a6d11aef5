"""Checks the host, origin, sender and size of every request, whatever its method."""

import ipaddress
import re

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from durable_debate.web.access import Access
from durable_debate.web.errors import problem

MAX_BODY_BYTES = 32_000_000
"""Room for the most that can be attached, in any script, with JSON's escapes."""

_TOO_LARGE = f"the body is over the limit of {MAX_BODY_BYTES:,} bytes."
_PUBLIC = re.compile(r"/healthz|/static/[\w.]+")
_POLICY = "img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
_HEADERS = {
    "Content-Security-Policy": f"default-src 'self'; {_POLICY}",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
# Swagger UI is started by an inline script, and sets styles.
_FOR_THE_DOCS = {"Content-Security-Policy": f"default-src 'self' 'unsafe-inline'; {_POLICY}"}


def is_this_machine(host: str) -> bool:
    """Whether a host is loopback, by its spelling: what a name resolves to is not trusted."""
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        # Routes see the path as it was sent, so that an id can hold an escaped slash.
        scope["path"] = scope["raw_path"].decode("latin-1")
        request, received = Request(scope), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            if (received := received + len(message.get("body", b""))) > MAX_BODY_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = _HEADERS | (_FOR_THE_DOCS if scope["path"] == "/docs" else {})
                MutableHeaders(scope=message).update(headers)
            await send(message)

        app = self._app
        try:
            await self._check(request)
        except HTTPException as refusal:
            app = problem(request, refusal.status_code, refusal.detail, refusal.headers)
        return await app(scope, receive_within_limit, send_with_headers)

    async def _check(self, request: Request) -> None:
        """Raises the refusal, if there is one. Sets `request.state.session` for the routes."""
        request.state.session = None
        host = request.headers.get("host", "")
        # A page that rebinds its own name to us comes from the owner's browser, but has no token.
        if self._access.admits_owner and not is_this_machine(re.sub(r":\d+$", "", host)):
            remedy = "Use localhost, or serve with DEBATE_TOKEN set."
            raise HTTPException(403, f"Host: {host!r} is not this machine. {remedy}")
        if _is_from_another_page(request, host):
            raise HTTPException(403, "Origin: only this server's own page may call it.")
        if not _PUBLIC.fullmatch(request.scope["path"]):
            request.state.session = await self._access.admit(request)
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise HTTPException(413, _TOO_LARGE)


def _is_from_another_page(request: Request, host: str) -> bool:
    """Whether another site sent this. Images and scripts have no Origin, but Sec-Fetch-Site."""
    headers = request.headers
    if "origin" in headers:
        own = (f"http://{host}".lower(), f"https://{host}".lower())
        return headers["origin"].lower() not in own
    follows_a_link = request.method == "GET" and headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") in ("cross-site", "same-site") and not follows_a_link
