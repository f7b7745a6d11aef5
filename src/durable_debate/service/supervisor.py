"""The background process that keeps one home's Temporal server and worker running."""

import asyncio
import os
import signal
import sys
import tempfile
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from temporalio.client import Client
from temporalio.service import RPCError

from durable_debate.models.errors import DebateError
from durable_debate.rpc.runtime import runtime
from durable_debate.sealing.codec import SealingCodec, configured_codec
from durable_debate.sealing.endpoint import CodecEndpoint
from durable_debate.sealing.keys import new_secret
from durable_debate.service.database import DAMAGE, Database
from durable_debate.service.dev_server import dev_server, prepare
from durable_debate.service.encryption import local_codec, with_encryption
from durable_debate.service.purge import delete_through_temporal, purge
from durable_debate.service.recovery import recover
from durable_debate.service.state import Pids, ServiceFolder
from durable_debate.service.unsealed import UnsealedHistories
from durable_debate.settings import Settings
from durable_debate.system import logs, processes
from durable_debate.system.files import write_atomically
from durable_debate.system.ports import HIGHEST_PORT, LOOPBACK, free_port

_START_TRIES = 3

log = logs.logger("durable_debate.service.supervisor")


class Supervisor:
    def __init__(self, settings: Settings, temporal: Path) -> None:
        self._settings, self._temporal = settings, temporal
        self._folder = ServiceFolder(settings.home)
        pids = Pids(supervisor=os.getpid())
        self._state = self._folder.read().copy_with(phase="starting", pids=pids)
        self._client: Client | None = None
        self._worker: Process | None = None
        self._signalled = False

    async def run(self) -> None:
        for name in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(name, self._on_signal)
        jobs = (self._keep_server, self._keep_worker, self._stop_when_idle, self._until_stopped)
        tasks = [asyncio.create_task(job()) for job in jobs]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        done.pop().result()
        if self._folder.path.exists() and not self._signalled:
            with suppress(OSError):
                self._publish(phase="stopped", pids=Pids())
        log.info("service stopped")

    def _on_signal(self) -> None:
        """Stops so that, unlike after `down`, the next command resumes: it may be a reboot."""
        self._signalled = True
        self._folder.request_stop("drain")

    @property
    def _stopping(self) -> bool:
        return self._state.phase == "stopping"

    def _publish(self, **changes: Any) -> None:
        self._state = self._state.copy_with(**changes)
        self._folder.write(self._state)

    async def _keep_server(self) -> None:
        failures, is_first = 0, True
        if not self._folder.key.exists():
            write_atomically(self._folder.key, new_secret())
        codec = local_codec(self._folder, configured_codec(self._settings.encryption))
        while True:
            port = free_port(self._state.port)
            ui_port = free_port(self._state.ui_port, but_not=[port])
            if port != self._state.port:
                self._signal_worker(signal.SIGKILL)  # It has the old address.
            self._client = None
            if not is_first:  # The command that started us has just done so.
                with suppress(OSError):
                    await asyncio.to_thread(recover, self._settings)
            is_first = False
            try:
                async with self._serving(port, ui_port, codec) as (server, client):
                    self._client, failures = client, 0
                    self._folder.mark_database(exists=True)
                    await self._until_dead_or_damaged(server)
                log.warning("the Temporal server died", code=server.returncode)
            except (DebateError, RPCError, RuntimeError) as error:
                failures += 1
                if failures == _START_TRIES and await self._starts_without_database(port, ui_port):
                    log.warning("the database is set aside", cause=str(error))
                    await asyncio.to_thread(recover, self._settings, "Temporal cannot start on it")
                elif failures >= _START_TRIES:
                    raise

    @asynccontextmanager
    async def _serving(
        self, port: int, ui_port: int, codec: SealingCodec
    ) -> AsyncIterator[tuple[Process, Client]]:
        """Runs the server and its codec endpoint, and removes unsealed histories meanwhile."""
        unsealed = UnsealedHistories(self._settings)
        codec_port = free_port(ui_port % HIGHEST_PORT + 1, but_not=[port, ui_port])
        flags = ("--ui-codec-endpoint", f"http://{LOOPBACK}:{codec_port}", *unsealed.server_flags)
        with CodecEndpoint(codec_port, codec, ui_port).serving():
            folder = self._folder.path
            async with dev_server(self._temporal, folder, port, ui_port, *flags) as server:
                pids = self._state.pids.copy_with(temporal=server.pid)
                self._publish(port=port, ui_port=ui_port, codec_port=codec_port, pids=pids)
                client = await Client.connect(self._state.address, runtime=runtime())
                await prepare(client)
                await unsealed.list_once(client)
                removing = asyncio.create_task(
                    unsealed.remove(with_encryption(client, self._settings))
                )
                deleting = asyncio.create_task(delete_through_temporal(client, self._settings))
                try:
                    yield server, client
                finally:
                    removing.cancel()
                    deleting.cancel()

    async def _until_dead_or_damaged(self, server: Process) -> None:
        """Waits for the server to die, or to log damage: it then stays up, and fails each call."""
        with self._folder.server_log.open(errors="replace") as output:
            while server.returncode is None and not DAMAGE.search(output.read()):
                with suppress(TimeoutError):
                    await asyncio.wait_for(server.wait(), 1)

    async def _starts_without_database(self, port: int, ui_port: int) -> bool:
        """Returns whether the database is what keeps the server from starting."""
        if Database(self._folder.path).path.exists():
            with suppress(DebateError), tempfile.TemporaryDirectory(dir=self._folder.path) as empty:
                async with dev_server(self._temporal, Path(empty), port, ui_port):
                    return True
        return False

    async def _keep_worker(self) -> None:
        """Returns once the worker has finished its calls, after a request to stop."""
        while not self._stopping:
            if not self._client:
                await asyncio.sleep(0.02)
                continue
            command = [sys.executable, "-P", "-m", f"{__package__}.worker", self._state.address]
            started, output = time.monotonic(), self._folder.log
            async with processes.background(command, env=os.environ, log=output) as worker:
                self._worker = worker
                phase = "ready" if self._state.phase == "starting" else self._state.phase
                self._publish(phase=phase, pids=self._state.pids.copy_with(worker=worker.pid))
                code = await worker.wait()
            if not self._stopping:
                log.warning("the worker died", code=code)
                await asyncio.sleep(max(0, started + 3 - time.monotonic()))

    async def _until_stopped(self) -> None:
        while (request := self._folder.stop_request()) != "now":
            if request and not self._stopping:
                with suppress(OSError):  # A full disk must not cost the calls in flight.
                    self._publish(phase="stopping")
                self._signal_worker(signal.SIGTERM)
            await asyncio.sleep(0.1)

    async def _stop_when_idle(self) -> None:
        limit = self._settings.file.service.idle_timeout
        while True:
            await asyncio.sleep(min(limit / 4, 30))
            if await self._has_open_workflows():
                self._folder.mark_used()
            elif time.time() - self._folder.last_used() > limit:
                async with self._folder.changing():
                    if time.time() - self._folder.last_used() > limit:
                        self._folder.request_stop("drain")

    async def _has_open_workflows(self) -> bool:
        with suppress(RPCError):
            if self._client:
                return (await self._client.count_workflows("ExecutionStatus = 'Running'")).count > 0
        return True

    def _signal_worker(self, number: int) -> None:
        if self._worker:
            with suppress(ProcessLookupError):
                self._worker.send_signal(number)


def main(temporal: str) -> None:
    settings = Settings()
    logs.configure(settings.env)
    with ServiceFolder(settings.home).living():
        try:
            asyncio.run(Supervisor(settings, Path(temporal)).run())
        except (DebateError, OSError) as error:
            sys.exit(str(error))
        if failure := purge(settings):
            log.warning(failure)


if __name__ == "__main__":
    main(*sys.argv[1:])
