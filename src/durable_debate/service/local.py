"""Starts and stops the local service of a home."""

import asyncio
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from math import inf

from durable_debate.models.errors import DebateError
from durable_debate.models.events import Preparing
from durable_debate.records.deletions import Deletions
from durable_debate.service.dev_server import TEMPORAL
from durable_debate.service.purge import purge
from durable_debate.service.recovery import recover
from durable_debate.service.staleness import check_open_debates, setups_of
from durable_debate.service.state import ServiceFolder, ServiceState, Setup
from durable_debate.settings import Settings
from durable_debate.system.files import require_room
from durable_debate.system.ports import UI_PORT_OFFSET

Tell = Callable[[str | Preparing], None]
"""Receives what the user should be told while they wait."""

_START_SECONDS, _CHECK_SECONDS = 120, 5
_LOG_BYTES = 10_000_000


class LocalService:
    def __init__(self, settings: Settings, tell: Tell) -> None:
        self._settings, self._tell = settings, tell
        self.folder = ServiceFolder(settings.home)
        self._checked_at = -inf

    async def ensure(
        self, *, fresh_for: Collection[str] = (), protect_open_debates: bool = True
    ) -> ServiceState:
        """Restarts a service that would run the agents `fresh_for` on stale code, config or keys.

        `protect_open_debates`: refuses a start that would leave one without a key or a program.
        """
        async with self.folder.changing():
            self.folder.mark_used()
            await self._tidy()
            state = None if self.folder.stop_request() else self.folder.ready()
            if state and not fresh_for:
                return state
            wanted = setups_of(self._settings, only=fresh_for) if state else {}
            if state and all(state.setups.get(name) == wanted.get(name) for name in fresh_for):
                return state
            setups = setups_of(self._settings)
            if protect_open_debates:
                check_open_debates(self._settings, self.folder.read().setups, setups)
            if state or self.folder.runs_unsealed():
                self._tell("The code, config, PATH or keys changed. Restarting the local service.")
            if self.folder.is_alive():
                await self._stop(grace=None)
                await self._tidy()
            state = await self._start(setups)
            self._pass_on_notice()
            return state

    async def stop(self, grace: float) -> bool:
        """Stops it, giving the calls in flight `grace` seconds. False if nothing was running."""
        if self.folder.has_crashed():  # Else the next command would bring it back.
            self.folder.write(self.folder.read().copy_with(phase="stopped"))
        was_alive = self.folder.is_alive()
        if was_alive and grace == 0:  # Another command may hold the lock while it waits for those.
            self.folder.request_stop("now")
        if was_alive or self._has_deletions():
            async with self.folder.changing():
                await self._stop(grace)
                if self._has_deletions():  # The supervisor was killed, or could not purge them.
                    await self._tidy()
        return was_alive

    async def check_database(self) -> None:
        """Closes the open debates of a stopped service if its database is damaged or lost."""
        if self.folder.had_database():
            with suppress(OSError):  # Records can be read on a full disk too.
                async with self.folder.changing():
                    if time.monotonic() > self._checked_at + _CHECK_SECONDS:  # Once for a list.
                        await self._tidy()
                        self._checked_at = time.monotonic()

    def _has_deletions(self) -> bool:
        return self.folder.path.exists() and bool(Deletions(self._settings.home).pending())

    async def _tidy(self) -> None:
        """Recovers and purges the database of a stopped service, and passes on any notice."""
        if not self.folder.is_alive():
            await asyncio.to_thread(recover, self._settings)
            if failure := await asyncio.to_thread(purge, self._settings):
                self._tell(failure)
        self._pass_on_notice()

    def _pass_on_notice(self) -> None:
        if notice := self.folder.take_notice():
            self._tell(notice)

    async def _stop(self, grace: float | None) -> None:
        if not self.folder.is_alive():
            return
        if not self.folder.stop_request():
            self.folder.request_stop("drain")
        began, told = time.monotonic(), False
        while self.folder.is_alive():
            waited = time.monotonic() - began
            if grace is not None and waited > grace:
                self.folder.request_stop("now")
                grace = None
            elif waited > 3 and not told:
                self._tell("Waiting for the calls in flight, so that none is paid for twice.")
                told = True
            await asyncio.sleep(0.05)

    async def _start(self, setups: dict[str, Setup]) -> ServiceState:
        settings, folder = self._settings, self.folder
        require_room(settings.home)
        wanted = folder.read().copy_with(phase="starting", setups=setups)
        if port := settings.port:
            wanted = wanted.copy_with(port=port, ui_port=port + UI_PORT_OFFSET)
        temporal = await TEMPORAL.get(
            settings.file.programs.temporal, settings.env, settings.cache, self._tell
        )
        env = dict(settings.env, DEBATE_HOME=str(settings.home), DEBATE_CACHE=str(settings.cache))
        if settings.shares_store:  # It may be relative to the current folder.
            env["DEBATE_STORE"] = settings.store.rpartition("/")[0]
        if env.get("DEBATE_CONFIG"):
            env["DEBATE_CONFIG"] = str(settings.config_path)
        folder.request_stop(None)
        folder.write(wanted)
        if folder.log.exists() and folder.log.stat().st_size > _LOG_BYTES:
            folder.log.replace(folder.log.with_suffix(".old.log"))
        with folder.log.open("ab") as log:
            supervisor = subprocess.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.supervisor", temporal],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder.path,
                env=env,
                start_new_session=True,
            )
        # It outlives us. Until then, someone has to collect its exit status.
        threading.Thread(target=supervisor.wait, daemon=True).start()
        for _ in range(_START_SECONDS * 50):
            if state := folder.ready():
                if state.port != wanted.port:
                    self._tell(f"Port {wanted.port} is taken, so Temporal is on {state.port}.")
                minutes = settings.file.service.idle_timeout / 60
                self._tell(
                    f"Started a local Temporal server and worker ({state.ui_url}). They stop after "
                    f"{minutes:.3g} idle minutes, or with `debate down`."
                )
                return state
            if supervisor.returncode is not None:
                break
            await asyncio.sleep(0.02)
        cause = folder.log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise DebateError(f"the local service did not start: {cause}\nIts log is {folder.log}.")
