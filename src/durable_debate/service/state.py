"""The files through which a home's supervisor and its clients know of each other."""

import fcntl
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, suppress
from pathlib import Path
from typing import Literal

from durable_debate.models.frozen import Frozen
from durable_debate.system.files import make_private_folder, write_atomically
from durable_debate.system.locks import locked_async
from durable_debate.system.ports import LOOPBACK, is_loopback

StopRequest = Literal["drain", "now"]


class Pids(Frozen):
    supervisor: int | None = None
    temporal: int | None = None
    worker: int | None = None


class Setup(Frozen):
    digest: str
    """Of the code, config, PATH and variables that an agent runs with."""
    provisions: list[str]
    """The names of its keys and programs."""


class ServiceState(Frozen):
    phase: Literal["starting", "ready", "stopping", "stopped"] = "stopped"
    """Any but `stopped`, with no supervisor alive, means that it crashed."""
    setups: dict[str, Setup] = {}
    """By agent."""
    port: int = 7233
    ui_port: int = 8233
    codec_port: int | None = None
    """None while the service is one of 0.2.0, which seals nothing."""
    pids: Pids = Pids()

    @property
    def address(self) -> str:
        return f"{LOOPBACK}:{self.port}"

    @property
    def ui_url(self) -> str:
        return f"http://{LOOPBACK}:{self.ui_port}"

    @property
    def codec_url(self) -> str:
        return f"http://{LOOPBACK}:{self.codec_port}"


class UnsealedRuns(Frozen):
    """What Temporal held when the service first sealed, and has yet to be removed from it."""

    runs: dict[str, str] = {}
    """By the id of each run, the digest of its workflow's id, which has words of the question."""
    is_complete: bool = False
    """False until they are listed, and again after a service of 0.2.0 has run."""


class ServiceFolder:
    def __init__(self, home: Path) -> None:
        self.path = home / "service"
        self.log = self.path / "worker.log"
        self._alive = self.path / "alive.lock"
        self._state, self._used = self.path / "state.json", self.path / "used"
        self._notice, self.server_log = self.path / "notice", self.path / "temporal.log"
        self._had_database = home / "service.started"
        """Outside the folder, which may be deleted whole. So are the key and its ledger."""
        self.key, self.ledger = home / "service.key", home / "service.ledger"
        self._unsealed = self.path / "unsealed.json"
        self.histories = self.path / "histories"
        """Of the user's own workflows that were unsealed."""

    def changing(self) -> AbstractAsyncContextManager[None]:
        """Returns the lock that whoever starts or stops the service holds."""
        make_private_folder(self.path)
        return locked_async(self.path / "change.lock")

    def read(self) -> ServiceState:
        try:
            return ServiceState.model_validate_json(self._state.read_bytes())
        except (OSError, ValueError):
            return ServiceState()

    def write(self, state: ServiceState) -> None:
        write_atomically(self._state, state.model_dump_json())

    def ready(self) -> ServiceState | None:
        state = self.read()
        can_seal = state.codec_port and self.key.exists()
        return state if state.phase == "ready" and can_seal and self.is_alive() else None

    def runs_unsealed(self) -> bool:
        """Whether a service of 0.2.0 is still running."""
        return self.is_alive() and (state := self.read()).phase == "ready" and not state.codec_port

    def is_sealed_at(self, address: str) -> bool:
        """Whether this address is that of this home's running service, which seals."""
        state, (host, _, port) = self.read(), address.rpartition(":")
        is_ours = is_loopback(host.rpartition("/")[2]) and port == str(state.port)
        return is_ours and bool(state.codec_port) and self.is_alive()

    def unsealed_runs(self) -> UnsealedRuns:
        try:
            return UnsealedRuns.model_validate_json(self._unsealed.read_bytes())
        except (FileNotFoundError, ValueError):
            return UnsealedRuns()

    def write_unsealed_runs(self, runs: UnsealedRuns) -> None:
        write_atomically(self._unsealed, runs.model_dump_json())

    @contextmanager
    def living(self) -> Iterator[None]:
        """Marks the supervisor as alive. A lock, unlike a pid, cannot outlast it or be mistaken."""
        with self._alive.open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def is_alive(self) -> bool:
        try:
            with self._alive.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except (FileNotFoundError, NotADirectoryError):
            pass
        return False

    def has_crashed(self) -> bool:
        """Whether the service is gone, though nobody asked it to stop."""
        return self.read().phase != "stopped" and not self.is_alive()

    def request_stop(self, how: StopRequest | None) -> None:
        """Asks it to stop, or with None no longer. A file's name says so: a disk may be full."""
        if how:
            for name in ["stop", "stop-now"] if how == "now" else ["stop"]:
                (self.path / name).touch()
        for request in () if how else self.path.glob("stop*"):
            request.unlink(missing_ok=True)

    def stop_request(self) -> StopRequest | None:
        if not self._alive.exists() or (self.path / "stop-now").exists():  # Or the home is gone.
            return "now"
        return "drain" if (self.path / "stop").exists() else None

    def had_database(self) -> bool:
        """Whether a database should be there. If none ever was, open records are a cluster's."""
        return self._had_database.exists()

    def mark_database(self, *, exists: bool) -> None:
        if exists:
            self._had_database.touch(0o600)
        else:
            self.server_log.unlink(missing_ok=True)  # First, or a migration restores the mark.
            self._had_database.unlink(missing_ok=True)

    def leave_notice(self, text: str) -> None:
        """Leaves something for the next command to tell the user."""
        write_atomically(self._notice, text)

    def take_notice(self) -> str | None:
        with suppress(FileNotFoundError):
            text = self._notice.read_text("utf-8")
            self._notice.unlink()
            return text
        return None

    def mark_used(self) -> None:
        self._used.touch()

    def last_used(self) -> float:
        with suppress(FileNotFoundError):
            return self._used.stat().st_mtime
        return 0
