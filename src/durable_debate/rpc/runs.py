"""Tells from its description or its failure what has become of a run."""

from temporalio.api.enums.v1 import WorkflowTaskFailedCause
from temporalio.client import (
    WorkflowExecution,
    WorkflowExecutionDescription,
    WorkflowQueryFailedError,
)
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.models.errors import DebateError
from durable_debate.models.messages import failure_message
from durable_debate.rpc.queries import Handle

UNREPLAYABLE = "history-does-not-replay"
"""The reason with which such a run is terminated. It is a code, which its record goes by."""
_NONDETERMINISM_CODE = "TMPRL1100"


class NoSuchRunError(DebateError):
    """Temporal has no such debate, or has forgotten it."""


class KeyMismatchError(DebateError):
    def __init__(self, task_queue: str) -> None:
        super().__init__(
            f"the debates on task queue {task_queue} are not encrypted as this client would "
            "encrypt them, so nothing was done. Give its config the workers' [encryption]: the "
            "same `key_file` or `codec`, or none."
        )


async def require_readable(run: WorkflowExecution) -> None:
    """Raises if the run's memo shows that this client lacks its key or codec."""
    try:
        await run.memo()
    except Exception:  # The user's own codec can raise anything.
        raise KeyMismatchError(run.task_queue) from None


def message_of(failure: BaseException | None) -> str:
    if isinstance(failure, ApplicationError):
        return failure_message(failure.message, failure.details)
    if failure:
        return f"the workflow was ended from outside: {failure}"
    return "the workflow ended without a record."


def is_unstarted(run: WorkflowExecutionDescription) -> bool:
    """Returns whether no worker has finished a task for it, so that none can answer a query."""
    return run.history_length <= 3


async def cannot_replay(handle: Handle, error: WorkflowQueryFailedError | RPCError) -> bool:
    """Returns whether a query failed because today's code does not match the run's history."""
    if isinstance(error, WorkflowQueryFailedError):
        return _NONDETERMINISM_CODE in error.message
    if error.status != RPCStatusCode.FAILED_PRECONDITION:
        return False
    # Temporal passes on no query while a run's task keeps failing. The history has the cause.
    cause = None
    async for event in handle.fetch_history_events():
        if event.HasField("workflow_task_failed_event_attributes"):
            cause = event.workflow_task_failed_event_attributes.cause
        elif event.HasField("workflow_task_completed_event_attributes"):
            cause = None
    return cause == WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR


async def terminate_unreplayable(handle: Handle) -> None:
    """Ends a run that cannot replay, unless it has ended. It could not hear a cancellation."""
    try:
        await handle.terminate(reason=UNREPLAYABLE)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
