"""Runs the activities that come before and after the turns."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, is_cancelled_exception

from durable_debate.models import wire
from durable_debate.workflows.priority import priority_for

_PATIENT: dict[str, Any] = {
    "start_to_close_timeout": timedelta(hours=2),  # It may fetch a model, or wait out a full disk.
    "heartbeat_timeout": wire.HEARTBEAT_TIMEOUT,
    "retry_policy": RetryPolicy(maximum_attempts=50, backoff_coefficient=1),
}


async def run_step(activity: str, *args: object, **options: Any) -> Any:
    """Returns an activity's result, or raises the error that has the message for the user."""
    options = _PATIENT | {"priority": priority_for()} | options
    try:
        return await workflow.execute_activity(activity, args=args, **options)
    except ActivityError as error:
        if not is_cancelled_exception(error):
            raise error.cause or error from None
        if workflow.patched("a-cancelled-step-cancels-its-workflow"):
            raise
        raise error from None  # Without its cause, it ends the workflow as failed.
