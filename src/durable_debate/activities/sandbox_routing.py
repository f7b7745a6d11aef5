"""Takes a debate's commands to the sandbox of this worker, or to that of another."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from temporalio import activity
from temporalio.service import RPCError

from durable_debate.activities.sandbox import SandboxActivities
from durable_debate.models.errand import Errand
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.plan import Plan
from durable_debate.models.sandbox import RunResult, SeatCommand, Workspace
from durable_debate.records.activities import own_workflow
from durable_debate.rpc.errands import NoWorkerError, run_errand
from durable_debate.rpc.queries import QUERY_TIMEOUT
from durable_debate.sandbox.grants import Grants
from durable_debate.settings import Settings
from durable_debate.system.programs import Report
from durable_debate.tools.commands import Runner

_CHECK_SECONDS = 600
"""The other worker may have to fetch bubblewrap, and to copy a large snapshot."""
_CLOSING_SECONDS = 3


class SandboxRouter:
    def __init__(self, settings: Settings, here: SandboxActivities) -> None:
        self._task_queue, self._here = settings.file.sandbox.task_queue, here
        self._grants = Grants(settings)

    async def with_workspace(self, plan: Plan, report: Report) -> Plan:
        """Returns a plan that may run code, once each sandbox that it needs has been tried."""
        if not (plan.options.run_code and plan.snapshot) or plan.has_nothing_to_read:
            return plan
        await self._inherit_a_grant()
        self._grants.require(str(activity.info().workflow_id), plan.snapshot.name)
        workspace = Workspace(
            debate_id=plan.debate_id,
            snapshot=plan.snapshot.hash,
            repo_name=plan.snapshot.name,
            task_queue=self._task_queue,
            workflow_queue=activity.info().task_queue,
        )
        seats = [*plan.everyone, *plan.standbys]
        routed = {seat.task_queue for seat in seats if seat.repo_access == "tools"}
        queues = [self._task_queue] if self._task_queue else routed | {None}
        notices = list(plan.notices)
        for queue in queues:
            notices += await (
                _check_on(queue, workspace) if queue else self._here.check(workspace, report)
            )
        return plan.copy_with(workspace=workspace, notices=list(dict.fromkeys(notices)))

    @asynccontextmanager
    async def runner(self, workspace: Workspace, turn_seconds: float) -> AsyncIterator[Runner]:
        """Yields the way to run one turn's commands, which share a scratch copy."""
        if not workspace.task_queue:
            async with self._here.opened(workspace) as session:
                yield session.run
            return
        asked = SeatCommand(
            workspace=workspace, session=secrets.token_hex(16), turn_seconds=turn_seconds
        )
        count = 0

        async def send(command: str | None) -> Any:
            errand = Errand(
                activity="run_debate_command",
                input=asked.copy_with(command=command, is_first=count == 1).model_dump(),
                task_queue=workspace.task_queue,
                seconds=turn_seconds,
            )
            return await run_errand(activity.client(), workspace.workflow_queue, errand)

        async def run(command: str) -> RunResult:
            nonlocal count
            count += 1
            return RunResult.model_validate(await send(command))

        try:
            yield run
        finally:
            if count:  # If this fails, the other worker ends the session after `turn_seconds`.
                with suppress(DebateError, RPCError, TimeoutError):
                    await asyncio.wait_for(send(None), _CLOSING_SECONDS)

    async def _inherit_a_grant(self) -> None:
        """Gives the debate of a row the grant of its batch."""
        if self._grants.find(workflow_id := str(activity.info().workflow_id)):
            return
        parent_id = (await own_workflow().describe(rpc_timeout=QUERY_TIMEOUT)).parent_id
        if grant := parent_id and self._grants.find(parent_id):
            self._grants.give(workflow_id, grant)


async def _check_on(queue: str, workspace: Workspace) -> list[str]:
    errand = Errand(
        activity="check_debate_sandbox",
        input=workspace.model_dump(),
        task_queue=queue,
        seconds=_CHECK_SECONDS,
    )
    try:
        return list(await run_errand(activity.client(), workspace.workflow_queue, errand))
    except NoWorkerError:
        raise BadInputError(
            f"code is run on task queue {queue}, where no worker answers. On a Linux machine with "
            "the same [sandbox] config and DEBATE_STORE, run `debate worker --sandbox`."
        ) from None
    except BadInputError as error:
        raise BadInputError(f"the worker on task queue {queue} says: " + str(error)) from None
