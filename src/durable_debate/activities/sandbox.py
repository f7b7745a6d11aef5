"""The activities that run code in this worker's sandbox."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from temporalio import activity

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.models import wire
from durable_debate.models.events import Preparing
from durable_debate.models.sandbox import RunRequest, RunResult, Script, SeatCommand, Workspace
from durable_debate.sandbox.grants import Grants
from durable_debate.sandbox.sandbox import Sandbox, Session
from durable_debate.settings import Settings
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.texts import Store
from durable_debate.system.programs import Report

_FILES_ARE_GONE = "[The sandbox was started anew, so what earlier commands wrote is gone.]\n"


@dataclass
class _KeptSession:
    """The session of a turn that another worker takes."""

    ended: asyncio.Event = field(default_factory=asyncio.Event)
    session: "asyncio.Future[Session]" = field(default_factory=asyncio.Future)
    keeper: asyncio.Task[None] | None = None


class SandboxActivities:
    """Every way into the sandbox. Each asks first whether its workflow may have code run here."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._store, self._snapshots = store, Snapshots(store, settings.home)
        self._sandbox, self._grants = Sandbox(settings, self._snapshots.copies), Grants(settings)
        self._kept: dict[str, _KeptSession] = {}

    @property
    def activities(self) -> list[Any]:
        return [self.check_debate_sandbox, self.run_script, self.run_debate_command]

    async def check(self, workspace: Workspace, report: Report) -> list[str]:
        """Tries the sandbox, and returns what the user should know of it."""
        return await self._sandbox.check(*await self._sources(workspace), report)

    @asynccontextmanager
    async def opened(
        self, workspace: Workspace, files: Mapping[str, str | None] | None = None
    ) -> AsyncIterator[Session]:
        snapshot, checkout = await self._sources(workspace)
        async with self._sandbox.opened(snapshot, checkout, files or {}) as session:
            yield session

    @activity.defn
    async def check_debate_sandbox(self, given: dict[str, Any]) -> list[str]:
        """Does `check` for the worker that plans a debate."""
        async with reporting_errors():
            return await self.check(Workspace.model_validate(given), lambda progress: None)

    @activity.defn(name=wire.RUN_SCRIPT)
    async def run_script(self, request: RunRequest) -> RunResult:
        """Runs one command in a scratch copy of its own."""
        async with reporting_errors(lambda: Preparing(task=request.title)):
            texts = self._store.texts(request.workspace.debate_id)
            stored = await asyncio.to_thread(texts.whole, request.script)
            script = Script.model_validate_json(stored.text)
            async with self.opened(request.workspace, script.files) as session:
                return await session.run(script.command)

    @activity.defn
    async def run_debate_command(self, given: dict[str, Any]) -> RunResult | None:
        """Runs a seat's command for the worker that takes its turn, or ends that turn's session."""
        async with reporting_errors():
            asked = SeatCommand.model_validate(given)
            kept = self._kept.get(asked.session)
            if asked.command is None:
                if kept and kept.keeper:
                    kept.ended.set()
                    await asyncio.wait([kept.keeper])
                return None
            was_lost = not (kept or asked.is_first)
            session = await asyncio.shield((kept or self._keep(asked)).session)
            result = await session.run(asked.command)
            return result.copy_with(output=_FILES_ARE_GONE + result.output) if was_lost else result

    def _keep(self, asked: SeatCommand) -> _KeptSession:
        """Opens a session that lasts until it is ended, or as long as a turn can."""
        kept = self._kept[asked.session] = _KeptSession()

        async def keep_open() -> None:
            async with AsyncExitStack() as stack:
                stack.callback(self._kept.pop, asked.session)
                try:
                    session = await stack.enter_async_context(self.opened(asked.workspace))
                except Exception as error:
                    kept.session.set_exception(error)
                    return
                kept.session.set_result(session)
                asyncio.get_running_loop().call_later(asked.turn_seconds, kept.ended.set)
                await kept.ended.wait()

        kept.keeper = asyncio.create_task(keep_open())
        return kept

    async def _sources(self, workspace: Workspace) -> tuple[Snapshot, Path | None]:
        grant = self._grants.require(str(activity.info().workflow_id), workspace.repo_name)
        return await asyncio.to_thread(self._snapshots.open, workspace.snapshot), grant.checkout
