"""What Temporal itself writes into a sealed history does not spoil a workflow."""

import asyncio
from datetime import timedelta
from uuid import uuid4

from temporalio import workflow
from temporalio.exceptions import ActivityError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker


@workflow.defn
class CancelsAQueuedActivity:
    @workflow.run
    async def run(self) -> str:
        queued = workflow.start_activity(
            "nobody_runs_this",
            task_queue="no-worker",
            schedule_to_close_timeout=timedelta(minutes=5),
            cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
        )
        await asyncio.sleep(0.01)  # Temporal must know of it before it is cancelled.
        queued.cancel()
        try:
            await queued
        except ActivityError as error:
            return type(error.cause).__name__
        return "finished"


async def test_an_activity_that_has_not_started_is_cancelled_and_not_refused(temporal):
    queue, runner = uuid4().hex, UnsandboxedWorkflowRunner()
    async with Worker(
        temporal, task_queue=queue, workflows=[CancelsAQueuedActivity], workflow_runner=runner
    ):
        cause = await temporal.execute_workflow(
            CancelsAQueuedActivity.run, id=queue, task_queue=queue
        )

    assert cause == "CancelledError"
