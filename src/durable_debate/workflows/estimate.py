"""Asks a worker what a debate would take, because only a worker knows its agents."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

from durable_debate.activities.plan import Planner
from durable_debate.models.estimate import Estimate


@workflow.defn(name="DebateEstimate")
class EstimateWorkflow:
    @workflow.run
    async def run(self, config: dict[str, Any]) -> Estimate:
        return await workflow.execute_activity_method(
            Planner.estimate_debate,
            config,
            start_to_close_timeout=timedelta(minutes=1),
            retry_policy=RetryPolicy(maximum_attempts=2),
        )
