"""Runs one activity for a caller that is not a workflow, through the `DebateErrand` workflow."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import Client, WorkflowFailureError, WorkflowHandle
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.models import wire
from durable_debate.models.errand import Errand
from durable_debate.models.errors import BadInputError, DebateError, is_refusal
from durable_debate.models.messages import failure_message


class NoWorkerError(DebateError):
    def __init__(self, task_queue: str) -> None:
        super().__init__(
            f"no worker answers on task queue {task_queue}. `debate worker` starts one."
        )


async def run_errand(client: Client, task_queue: str, errand: Errand) -> Any:
    """Returns the activity's result, or raises its error as one of ours."""
    given = errand.model_dump(mode="json")
    timeout = timedelta(seconds=errand.seconds, minutes=3)
    async with started_errand(client, task_queue, given, timeout) as handle:
        try:
            with suppress(TimeoutError):
                return await asyncio.wait_for(handle.result(), wire.ERRAND_TIMEOUT.total_seconds())
            if (await handle.describe()).history_length <= 2:
                await handle.terminate()
            return await handle.result()
        except WorkflowFailureError as error:
            if not isinstance(cause := error.cause.__cause__, ApplicationError):
                raise NoWorkerError(errand.task_queue or task_queue) from None
            message = failure_message(cause.message, cause.details)
            raise (BadInputError if is_refusal(cause) else DebateError)(message) from None


@asynccontextmanager
async def started_errand(
    client: Client, task_queue: str, given: object, timeout: timedelta
) -> AsyncIterator[WorkflowHandle[Any, Any]]:
    """Starts the errand's workflow, and has its history deleted afterwards."""
    handle = await client.start_workflow(
        "DebateErrand",
        given,
        id=f"errand-{secrets.token_hex(8)}",
        task_queue=task_queue,
        execution_timeout=timeout,
    )
    try:
        yield handle
    finally:
        with suppress(RPCError):  # It may hold a part of a debate, and must not outlast that.
            await delete_history(client, handle.id, str(handle.result_run_id))


async def delete_history(client: Client, workflow_id: str, run_id: str) -> None:
    """Has Temporal delete a run, unless it has no such run. That takes it about a minute."""
    execution = WorkflowExecution(workflow_id=workflow_id, run_id=run_id)
    request = DeleteWorkflowExecutionRequest(
        namespace=client.namespace, workflow_execution=execution
    )
    try:
        await client.workflow_service.delete_workflow_execution(request, retry=True)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
