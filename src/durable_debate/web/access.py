"""Whom the server answers: the user who started it, or whoever has its token."""

import asyncio
import hmac
import secrets
from pathlib import Path
from typing import Self

from fastapi import Request
from starlette.exceptions import HTTPException

from durable_debate.models.messages import coded
from durable_debate.system.peers import can_tell_owner, is_own_connection
from durable_debate.web.sessions import COOKIE, Session, Sessions

_ONLY_THE_OWNER = (
    "this server answers only the user who started it. To let another user or a proxy in, "
    "start it with DEBATE_TOKEN set."
)
_NEEDS_THE_TOKEN = "Authorization: send `Bearer` and the server's DEBATE_TOKEN."
_NEEDS_THE_LINK = (
    "Authorization: send `Bearer` and the token in the sign-in link that `debate serve` printed."
)


class Access:
    """By default, it admits the owner's connections and nothing else."""

    def __init__(self, sessions: Sessions | None = None, *, admits_owner: bool = True) -> None:
        """`sessions`: those of the token, if the server has one."""
        self.sessions, self.admits_owner = sessions, admits_owner

    @classmethod
    def of(cls, home: Path, token: str | None) -> Self:
        """Returns the access for a DEBATE_TOKEN, which even the owner must send, or for none.

        Where the owner's browser would not be recognised, a token is made up for a sign-in link.
        """
        if not token and can_tell_owner():
            return cls()
        sessions = Sessions(home / "sessions", token or secrets.token_urlsafe(24))
        return cls(sessions, admits_owner=not token)

    @property
    def link_token(self) -> str | None:
        """The token that was made up, if one was."""
        return self.sessions.token if self.sessions and self.admits_owner else None

    async def admit(self, request: Request) -> Session | None:
        """Raises unless the request may be answered. Returns its session, if a cookie let it in."""
        if self.has_token(request):
            return None
        # A wrong token is refused even beside a good cookie, so that its sender learns of it.
        cookie = request.cookies.get(COOKIE) if _bearer(request) is None else None
        if self.sessions and cookie and (session := self.sessions.find(cookie)):
            return session
        if self.admits_owner and await _is_from_the_owner(request):
            return None
        if not self.sessions:
            raise HTTPException(403, _ONLY_THE_OWNER)
        detail = _NEEDS_THE_LINK if self.link_token else _NEEDS_THE_TOKEN
        raise HTTPException(401, coded("token_needed", detail), {"WWW-Authenticate": "Bearer"})

    def has_token(self, request: Request) -> bool:
        if not self.sessions or (given := _bearer(request)) is None:
            return False
        return hmac.compare_digest(given.encode(), self.sessions.token.encode())


def _bearer(request: Request) -> str | None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    return given.strip() if scheme.lower() == "bearer" else None


async def _is_from_the_owner(request: Request) -> bool:
    """Whether the connection belongs to the user who started the server.

    This relies on the socket's own address. By default uvicorn would take it from a header.
    """
    client, server = request.scope.get("client"), request.scope.get("server")
    return bool(client and server and await asyncio.to_thread(is_own_connection, client, server))
