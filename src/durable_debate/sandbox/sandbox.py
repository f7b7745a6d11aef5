"""The sandbox of one worker: trying it, and opening sessions in it."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from types import MappingProxyType

from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.sandbox.bubblewrap import explain_failure, get_bubblewrap
from durable_debate.sandbox.changes import Changes
from durable_debate.sandbox.layout import OWN_FILES, TEMPORARY, Layout
from durable_debate.sandbox.mounts import mount_notices
from durable_debate.sandbox.session import Session
from durable_debate.sandbox.shell import Shell, started_shell
from durable_debate.sandbox.usage import Meter
from durable_debate.settings import Settings
from durable_debate.snapshots.copies import overlay_base
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.system.programs import Report

__all__ = ["Sandbox", "Session"]

_NO_FILES: Mapping[str, str | None] = MappingProxyType({})
_TRIAL = {"sandbox-trial": "#!/bin/sh\n"}
"""Running it shows that files can be put into the copy, and that programs start."""


class Sandbox:
    """Runs commands in bubblewrap, at most `sandbox.concurrency` at a time."""

    def __init__(self, settings: Settings, copies: Path) -> None:
        """`copies`: the folder for the shared copies of snapshots."""
        self._settings, self._copies = settings, copies
        self._config = settings.file.sandbox
        self._places = asyncio.Semaphore(self._config.concurrency)

    async def check(
        self, snapshot: Snapshot | None, checkout: Path | None, report: Report
    ) -> list[str]:
        """Fetches bubblewrap if need be, runs a command in it, and returns notices for the user.

        Raises:
            BadInputError: It cannot work here. The message says what would.
        """
        try:
            bubblewrap = await get_bubblewrap(self._settings, report)
            async with self._started(snapshot, checkout, Changes(_TRIAL)) as (shell, _):
                if await shell.run("./sandbox-trial") != 0:
                    said = await asyncio.to_thread(shell.output.text)
                    raise DebateError(explain_failure(bubblewrap, said))
        except DebateError as error:
            raise BadInputError(*error.args) from error
        if checkout is None:
            return []
        real = await asyncio.to_thread(checkout.resolve)
        return await asyncio.to_thread(mount_notices, self._config.mounts, real)

    @asynccontextmanager
    async def opened(
        self, snapshot: Snapshot, checkout: Path | None, files: Mapping[str, str | None] = _NO_FILES
    ) -> AsyncIterator[Session]:
        """Yields a session on a scratch copy of a snapshot. Nothing starts before its first run.

        Args:
            checkout: The repository's own path on this machine, at which the copy is shown. With
                None it is at /repo, and has no relative mounts.
            files: Texts to put into the copy first, by path. None removes a file.

        Raises:
            BadInputError: One of the paths in `files` is not plain.
        """
        start = partial(self._started, snapshot, checkout, Changes(files))
        session = Session(start, self._places, self._config.timeout)
        try:
            yield session
        finally:
            await session.close()

    @asynccontextmanager
    async def _started(
        self, snapshot: Snapshot | None, checkout: Path | None, changes: Changes
    ) -> AsyncIterator[tuple[Shell, Meter]]:
        async with AsyncExitStack() as stack:
            try:
                bubblewrap = await get_bubblewrap(self._settings, lambda progress: None)
                layout = await asyncio.to_thread(Layout, self._settings, self._copies, checkout)
                script, inputs = await asyncio.to_thread(changes.as_script)
                files = inputs | {path: text.encode() for path, text in OWN_FILES.items()}
                base = await stack.enter_async_context(self._base(snapshot))
                starting = started_shell(bubblewrap, layout.arguments(base), files)
                shell = await stack.enter_async_context(starting)
                if inputs:
                    await _apply_changes(shell, script)
                # All overlays keep their files in the file system that is also the sandbox's /.
                meter = Meter(shell.pid, [Path("/"), *TEMPORARY], self._config)
                stack.callback(meter.close)
            except OSError as error:
                raise DebateError(
                    f"the sandbox could not be set up ({error}). Check that the disk has room, "
                    "and that the worker can read the store and the mounts."
                ) from error
            yield shell, meter

    def _base(self, snapshot: Snapshot | None) -> AbstractAsyncContextManager[Path]:
        return _empty_folder() if snapshot is None else overlay_base(snapshot, self._copies)


async def _apply_changes(shell: Shell, script: str) -> None:
    if (code := await shell.run(script)) is None:
        raise DebateError("the sandbox was killed as it started. Check the machine's free memory.")
    if code:
        said = " ".join((await asyncio.to_thread(shell.output.text)).split())
        raise BadInputError(
            f"the files could not be put into the sandbox ({said:.500}). Check that no path "
            "names a folder, or leads through a file."
        )


@asynccontextmanager
async def _empty_folder() -> AsyncIterator[Path]:
    with tempfile.TemporaryDirectory(prefix="debate-sandbox-") as folder:
        yield Path(folder)
