"""The codec endpoint, through which Temporal's UI and CLI open and seal payloads for the owner."""

import asyncio
import hmac
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from google.protobuf import json_format
from temporalio.api.common.v1 import Payloads

from durable_debate.sealing.codec import ANY_WORKFLOW, SealingCodec, is_refused
from durable_debate.sealing.keys import Key
from durable_debate.system.peers import is_own_connection
from durable_debate.system.ports import LOOPBACK, is_loopback

_MAX_BODY_BYTES = 100_000_000
"""Room for a whole history, which Temporal limits to 50 MB, in base64."""


def sign_in_token(key: Key) -> str:
    """Returns what stands for the owner in an address, where the system cannot tell who calls."""
    return key.sign("codec endpoint")[:32]


class CodecEndpoint(ThreadingTCPServer):
    """Not an `HTTPServer`, which looks up the host's name, and can take seconds for that."""

    allow_reuse_address = daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int, codec: SealingCodec, ui_port: int) -> None:
        super().__init__((LOOPBACK, port), _Request)
        self.opener = codec
        self.sealer = replace(codec, workflow_id=ANY_WORKFLOW)
        self.token = sign_in_token(codec.keys[0])
        self.origins: Collection[str] = [f"http://{h}:{ui_port}" for h in (LOOPBACK, "localhost")]

    @contextmanager
    def serving(self) -> Iterator[None]:
        with self:
            threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
            try:
                yield
            finally:
                self.shutdown()


class _Request(BaseHTTPRequestHandler):
    server: CodecEndpoint
    timeout = 30

    def do_OPTIONS(self) -> None:
        """Answers a browser's question whether the UI's page may call us."""
        self._reply(HTTPStatus.OK, "")

    def do_POST(self) -> None:
        token, _, action = urlsplit(self.path).path.strip("/").rpartition("/")
        length = self.headers.get("Content-Length", "")
        if not self._is_the_owners(token):
            self._reply(HTTPStatus.FORBIDDEN, "Only the owner of this service can use its key.")
        elif action not in ("encode", "decode"):
            self._reply(HTTPStatus.NOT_FOUND, "The routes are /encode and /decode.")
        elif not length.isdecimal() or int(length) > _MAX_BODY_BYTES:
            self._reply(HTTPStatus.BAD_REQUEST, f"Send up to {_MAX_BODY_BYTES:,} bytes.")
        else:
            try:
                given = json_format.Parse(self.rfile.read(int(length)), Payloads())
            except (json_format.ParseError, UnicodeError):
                self._reply(HTTPStatus.BAD_REQUEST, "The body should be Temporal's Payloads.")
            else:
                work = self._encode if action == "encode" else self._decode
                result = json_format.MessageToJson(asyncio.run(work(given)), indent=None)
                self._reply(HTTPStatus.OK, result, "application/json")

    async def _encode(self, given: Payloads) -> Payloads:
        return Payloads(payloads=await self.server.sealer.encode(given.payloads))

    async def _decode(self, given: Payloads) -> Payloads:
        """Returns what it cannot open as it came, since the owner may look at anything."""
        result = Payloads()
        for payload in given.payloads:
            opened = await self.server.opener.decode([payload])
            result.payloads.extend([payload] if any(map(is_refused, opened)) else opened)
        return result

    def _is_the_owners(self, token: str) -> bool:
        """Whether the owner sent it, and not a website that the owner's browser has open."""
        host = self.headers.get("Host", "").rpartition(":")[0]
        if not is_loopback(host) or self.headers["Origin"] not in (None, *self.server.origins):
            return False
        return hmac.compare_digest(token.encode(), self.server.token.encode()) or is_own_connection(
            self.client_address, self.connection.getsockname()
        )

    def _reply(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        self.send_response(status)
        if (origin := self.headers["Origin"]) in self.server.origins:
            self.send_header("Access-Control-Allow-Origin", origin)
            self.send_header("Access-Control-Allow-Headers", "Content-Type, X-Namespace")
            self.send_header("Access-Control-Max-Age", "3600")
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body := text.encode())))
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Logs nothing, because an address may hold the token."""
