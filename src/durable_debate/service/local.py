"""Starts and stops the local service of a home."""

import asyncio
import json
import subprocess
import sys
import sysconfig
import threading
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from durable_debate.agents.environment import NETWORK, matching
from durable_debate.agents.roster import Roster
from durable_debate.models.errors import DebateError
from durable_debate.models.events import Preparing
from durable_debate.service.dev_server import TEMPORAL
from durable_debate.service.state import ServiceFolder, ServiceState
from durable_debate.settings import Settings

Tell = Callable[[str | Preparing], None]
"""Hears what the user should be told while they wait."""

_START_SECONDS = 120
_LOG_BYTES = 10_000_000


class LocalService:
    def __init__(self, settings: Settings, tell: Tell) -> None:
        self._settings, self._tell = settings, tell
        self.folder = ServiceFolder(settings.home)

    async def ensure(self, *, fresh: bool) -> ServiceState:
        """`fresh`: a service that began with other code, config, PATH or keys will not do."""
        async with self.folder.changing():
            self.folder.mark_used()
            state = None if self.folder.stop_request() else self.folder.ready()
            if state and (not fresh or state.fingerprint == self.fingerprint()):
                return state
            if state:
                self._tell("The code, config, PATH or keys changed. Restarting the local service.")
            await self._stop(patience=None)
            return await self._start()

    async def stop(self, patience: float) -> bool:
        """Gives the calls in flight `patience` seconds. False if nothing was running."""
        if not self.folder.is_alive():
            return False
        if patience == 0:  # Another command may hold the lock while it waits for those calls.
            self.folder.request_stop("now")
        async with self.folder.changing():
            await self._stop(patience)
        return True

    def fingerprint(self) -> str:
        settings = self._settings
        patterns = ["PATH", "HOME", "DEBATE_LOG_*", *NETWORK]
        for agent in Roster(settings):
            patterns += [*agent.variables, *agent.config.pass_env]
        package = Path(__file__).parents[1]
        code = [
            (str(file), file.stat().st_mtime_ns)
            for file in sorted(package.rglob("*.*"))
            if file.suffix != ".pyc"
        ]
        config = [str(settings.config_path), settings.file.model_dump_json(), str(settings.cache)]
        saved = {name: settings.env[name] for name in settings.dotenv}
        # An installed package may bring a pattern.
        installed = sorted(map(str, Path(sysconfig.get_path("purelib")).glob("*.dist-info")))
        facts = [sys.prefix, installed, code, config, saved | matching(settings.env, patterns)]
        return sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    async def _stop(self, patience: float | None) -> None:
        if not self.folder.is_alive():
            return
        if not self.folder.stop_request():
            self.folder.request_stop("drain")
        began, told = time.monotonic(), False
        while self.folder.is_alive():
            waited = time.monotonic() - began
            if patience is not None and waited > patience:
                self.folder.request_stop("now")
                patience = None
            elif waited > 3 and not told:
                self._tell("Waiting for the calls in flight, so that none is paid for twice.")
                told = True
            await asyncio.sleep(0.05)

    async def _start(self) -> ServiceState:
        settings, folder = self._settings, self.folder
        temporal = await TEMPORAL.get(
            settings.file.programs.temporal, settings.env, settings.cache, self._tell
        )
        env = settings.env | {
            "DEBATE_HOME": str(settings.home),
            "DEBATE_CACHE": str(settings.cache),
        }
        if env.get("DEBATE_CONFIG"):
            env["DEBATE_CONFIG"] = str(settings.config_path)
        folder.request_stop(None)
        folder.write(folder.read().but(phase="starting"))
        if folder.log.exists() and folder.log.stat().st_size > _LOG_BYTES:
            folder.log.replace(folder.log.with_suffix(".old.log"))
        with folder.log.open("ab") as log:
            supervisor = subprocess.Popen(
                [
                    sys.executable,
                    "-P",
                    "-m",
                    f"{__package__}.supervisor",
                    temporal,
                    self.fingerprint(),
                ],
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
