"""Calls GitHub through the `gh` command, which holds the user's login."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.text import shorten

T = TypeVar("T")

ATTEMPTS = 4
_MOST_WAIT_SECONDS = 600
"""For a rate limit. One that lasts longer is an error."""
_SECONDS_BETWEEN_WRITES = 1
"""GitHub asks for this."""
_TIMEOUT_SECONDS = 120
_NOT_LOGGED_IN = 4
"""An exit code of `gh`."""
_PLAIN_OUTPUT = {
    **dict.fromkeys(("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"), ""),
    **dict.fromkeys(("NO_COLOR", "GH_PROMPT_DISABLED", "GH_NO_UPDATE_NOTIFIER"), "1"),
}
_RATE_LIMIT = re.compile("rate limit|submitted too quickly", re.I)
_LOGIN = "Run `gh auth login`, or set GH_TOKEN."


class GitHubError(DebateError):
    """GitHub refused a request, or did not answer it."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        """That of HTTP, or the nearest to an error of GraphQL. None without an answer."""


class OutageError(GitHubError):
    """No answer came, or a server's error. A write may have been carried out all the same."""


class _RateLimitError(GitHubError):
    def __init__(self, message: str, headers: Mapping[str, str]) -> None:
        super().__init__(message, 429)
        self.seconds: float | None = None
        """How long GitHub says to wait."""
        if headers.get("retry-after", "").isdigit():
            self.seconds = int(headers["retry-after"])
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            self.seconds = max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1


class Gh:
    """Its methods block. They wait out rate limits, and repeat a read after an outage."""

    def __init__(
        self,
        folder: Path,
        notify: Callable[[str], None],
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        """`folder`: where `gh` looks for the repository, unless GH_REPO names it."""
        self._folder, self.notify, self.sleep = folder, notify, sleep
        self._has_written = False
        self.host: str | None = None
        """That of the API. Default: the one that `gh` chooses."""

    def command(self, *arguments: str) -> Any:
        """Returns the JSON that a reading command of `gh` prints."""

        def attempt() -> Any:
            done = self._run(arguments)
            if done.returncode == 0:
                return json.loads(done.stdout)
            said = shorten(done.stderr, 500)
            if _RATE_LIMIT.search(said):
                raise _RateLimitError(said, {})
            if re.search(r'HTTP 5\d\d|error connecting|^Post "', said):
                raise OutageError(f"gh: {said}")
            raise GitHubError(f"gh: {said} {_LOGIN}" if "HTTP 401" in said else f"gh: {said}")

        return self._patiently(attempt, is_a_write=False)

    def rest(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        return self._patiently(lambda: self._api(method, path, body), is_a_write=method != "GET")

    def graphql(self, query: str, **variables: Any) -> Any:
        body, is_a_write = {"query": query, "variables": variables}, query.startswith("mutation")
        reply = self._patiently(lambda: self._api("POST", "graphql", body), is_a_write=is_a_write)
        return reply["data"]

    def nodes(self, page: Any, query: str, id: str) -> Iterator[Any]:
        """Yields the nodes of a first page, and of those that `query` gives as `node { page }`."""
        yield from filter(None, page["nodes"])
        while page["pageInfo"]["hasNextPage"]:
            page = self.graphql(query, id=id, after=page["pageInfo"]["endCursor"])["node"]["page"]
            yield from filter(None, page["nodes"])

    def _patiently(self, request: Callable[[], T], *, is_a_write: bool) -> T:
        if is_a_write and self._has_written:
            self.sleep(_SECONDS_BETWEEN_WRITES)
        self._has_written |= is_a_write
        for attempt in range(ATTEMPTS - 1):
            try:
                return request()
            except _RateLimitError as limit:
                seconds = 60 * 2**attempt if limit.seconds is None else limit.seconds
                if seconds > _MOST_WAIT_SECONDS:
                    until = f"GitHub's rate limit lasts another {seconds / 60:.0f} minutes."
                    raise GitHubError(f"{until} Try again then.", 429) from None
                self.notify(f"Waiting {seconds:.0f} s for GitHub's rate limit.")
                self.sleep(seconds)
            except OutageError:
                if is_a_write:
                    raise
                self.sleep(2**attempt)
        return request()

    def _api(self, method: str, path: str, body: Mapping[str, Any] | None) -> Any:
        arguments = ("api", path, "--include", "--method", method)
        done = self._run((*arguments, "--input", "-") if body else arguments, json.dumps(body))
        head, _, text = done.stdout.partition("\n\n")
        if not (first_line := re.match(r"HTTP/\S+ (\d{3})", head)):
            raise OutageError(f"gh: {shorten(done.stderr, 500)}")
        status = int(first_line[1])
        try:
            reply = json.loads(text)
        except ValueError:  # A gateway's page, or an answer that was cut off.
            reply = None
        if done.returncode == 0 and reply is not None:
            return reply
        headers = {name.lower(): value for name, value in re.findall(r"(?m)^(\S+): (.*)", head)}
        raise _error(status, headers, reply if isinstance(reply, dict) else {})

    def _run(self, arguments: tuple[str, ...], stdin: str = "") -> subprocess.CompletedProcess[str]:
        host = {"GH_HOST": self.host} if self.host else {}
        try:
            done = subprocess.run(
                ["gh", *arguments],
                cwd=self._folder,
                env={**os.environ, **_PLAIN_OUTPUT, **host},
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
                check=False,
            )
        except FileNotFoundError:
            raise BadInputError(
                "--pr needs GitHub's command `gh`, which is not on PATH. See https://cli.github.com."
            ) from None
        except subprocess.TimeoutExpired:
            raise OutageError(f"GitHub did not answer in {_TIMEOUT_SECONDS} s.") from None
        if done.returncode == _NOT_LOGGED_IN:
            raise BadInputError(f"gh is not logged in. {_LOGIN}")
        return done


def _error(status: int, headers: Mapping[str, str], reply: Mapping[str, Any]) -> GitHubError:
    """Returns the error for an answer. GraphQL sends its errors with status 200."""
    errors = [e if isinstance(e, dict) else {"message": e} for e in reply.get("errors") or ()]
    texts = [reply.get("message"), *(error.get("message") for error in errors)]
    said = shorten("; ".join(map(str, filter(None, texts))), 500).rstrip(".") or f"HTTP {status}"
    types = {error.get("type") for error in errors}
    if status == 429 or "RATE_LIMITED" in types or _RATE_LIMIT.search(said):
        return _RateLimitError(f"GitHub says: {said}.", headers)
    if status >= 500 or (status < 300 and not errors):
        return OutageError(f"GitHub failed: {said}.", status)
    status = 403 if "FORBIDDEN" in types else 404 if "NOT_FOUND" in types else status
    return GitHubError(f"GitHub says: {said}." + (f" {_LOGIN}" if status == 401 else ""), status)
