"""The browsers that have signed in with the token, and have not signed out."""

import hmac
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

COOKIE = "debate_session"
LIFETIME_SECONDS = 30 * 86_400


@dataclass(frozen=True)
class Session:
    """One sign-in. It is open for as long as its empty file exists and is young enough."""

    path: Path

    @property
    def is_open(self) -> bool:
        with suppress(OSError):
            return time.time() - self.path.stat().st_mtime < LIFETIME_SECONDS
        return False

    def end(self) -> None:
        self.path.unlink(missing_ok=True)


class Sessions:
    """Keeps sessions in a folder, so that they outlast a restart of the server.

    A file's name is a hash of the cookie and the token. So the folder gives no cookie away, and a
    new token ends every session.
    """

    def __init__(self, folder: Path, token: str) -> None:
        self._folder, self.token = folder, token

    def begin(self) -> str:
        """Returns the cookie of a new session, and removes the sessions that are too old."""
        for folder in (self._folder.parent, self._folder):
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        for session in map(Session, self._folder.iterdir()):
            if not session.is_open:
                session.end()
        cookie = secrets.token_urlsafe(32)
        self._session(cookie).path.touch(mode=0o600)
        return cookie

    def find(self, cookie: str) -> Session | None:
        """Returns the cookie's session, if that is open."""
        session = self._session(cookie)
        return session if session.is_open else None

    def _session(self, cookie: str) -> Session:
        name = hmac.new(self.token.encode(), cookie.encode(), "sha256").hexdigest()
        return Session(self._folder / name)
