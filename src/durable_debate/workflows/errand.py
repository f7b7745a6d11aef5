"""Runs one activity for a client. Not every supported server has standalone activities."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

from durable_debate.models import wire
from durable_debate.models.errand import Errand
from durable_debate.workflows.inputs import parse


@workflow.defn(name="DebateErrand")
class ErrandWorkflow:
    @workflow.run
    async def run(self, input: Any = None, *extra: Any) -> Any:
        """Takes an `Errand`. Null only shows that a worker can read it, and answer."""
        if input is None:
            return "ready"
        errand = parse(Errand, input, extra)
        return await workflow.execute_activity(
            errand.activity,
            errand.input,
            task_queue=errand.task_queue,
            schedule_to_start_timeout=wire.ERRAND_TIMEOUT,
            start_to_close_timeout=timedelta(seconds=errand.seconds),
            heartbeat_timeout=wire.HEARTBEAT_TIMEOUT,
            retry_policy=RetryPolicy(maximum_attempts=3),
        )
