"""What the description or the failure of a run says about it."""

from temporalio.client import (
    WorkflowExecution,
    WorkflowExecutionDescription,
)
from temporalio.exceptions import ApplicationError

from durable_debate.models.errors import DebateError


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
        return failure.message
    if failure:
        return f"the workflow was ended from outside: {failure}"
    return "the workflow ended without a record."


def is_unstarted(run: WorkflowExecutionDescription) -> bool:
    """Returns whether no worker has finished a task for it, so that none can answer a query."""
    return run.history_length <= 3
