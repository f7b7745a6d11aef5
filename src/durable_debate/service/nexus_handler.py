"""Serves the Nexus service of `patterns/nexus.py`, with one `Pattern` workflow for each request."""

import hashlib
import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from nexusrpc import HandlerError, HandlerErrorType
from nexusrpc.handler import service_handler
from temporalio import nexus
from temporalio.common import WorkflowIDReusePolicy

from durable_debate.models.handover import NEXUS_OPERATION, NEXUS_SERVICE

_SECONDS_IN = {"ms": 0.001, "s": 1, "m": 60}


@service_handler(name=NEXUS_SERVICE)
class DebateServiceHandler:
    """Takes the input untyped, so that the workflow's error names the field that is wrong."""

    @nexus.workflow_run_operation(name=NEXUS_OPERATION)
    async def run(
        self, ctx: nexus.WorkflowRunOperationContext, input: Any
    ) -> nexus.WorkflowHandle[Any]:
        if isinstance(input, dict) and input.get("task_queue"):
            raise HandlerError(
                "task_queue: the Nexus endpoint decides where a debate runs. Leave it out.",
                type=HandlerErrorType.BAD_REQUEST,
            )
        # Temporal repeats a request with the same id, and then finds the workflow that it started.
        return await ctx.start_workflow(
            "Pattern",
            input,
            id=f"nexus-{hashlib.sha256(ctx.request_id.encode()).hexdigest()[:20]}",
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
            execution_timeout=_time_left(ctx.headers),
        )


def _time_left(headers: Mapping[str, str]) -> timedelta | None:
    """Returns how long the caller will wait. Temporal cancels nothing when that time is up."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?)(ms|s|m)", headers.get("operation-timeout", ""))
    return timedelta(seconds=float(found[1]) * _SECONDS_IN[found[2]]) if found else None
