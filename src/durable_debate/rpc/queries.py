"""Asks Temporal about runs, a debate's events, and the search attributes that it has."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio.api.errordetails.v1 import WorkflowNotReadyFailure
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowHandle,
    WorkflowQueryFailedError,
)
from temporalio.converter import ActivitySerializationContext
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.models import wire
from durable_debate.models.errors import DebateError
from durable_debate.models.events import EventPage

Handle = WorkflowHandle[Any, Any]

QUERY_TIMEOUT = timedelta(seconds=5)
_ENDED_BY_FORCE = (WorkflowExecutionStatus.TERMINATED, WorkflowExecutionStatus.TIMED_OUT)


class UnreadableRunError(WorkflowQueryFailedError):
    """The run was ended while it could not answer queries, so it never will."""


async def query_run(handle: Handle, name: str, *args: object) -> Any:
    """Returns a run's answer. Only an `RPCError` may pass with time.

    Temporal refuses queries to a run whose task keeps failing, and still does once it has closed.
    """
    try:
        return await handle.query(name, args=args, rpc_timeout=QUERY_TIMEOUT)
    except RPCError as error:
        if any(each.Is(WorkflowNotReadyFailure.DESCRIPTOR) for each in error.grpc_status.details):
            run = await handle.describe(rpc_timeout=QUERY_TIMEOUT)
            if run.status in _ENDED_BY_FORCE:
                raise UnreadableRunError(error.message) from error
        raise
    except KeyError as error:  # The SDK raises this for a payload that no converter takes.
        raise DebateError(f"{handle.id} needs a payload codec that this client lacks.") from error


async def described(
    client: Client, workflow_id: str, run_id: str | None = None
) -> WorkflowExecutionDescription | None:
    """Returns a run, by default the workflow's last. None if Temporal has no such run."""
    try:
        handle = client.get_workflow_handle(workflow_id, run_id=run_id)
        return await handle.describe(rpc_timeout=QUERY_TIMEOUT)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


async def heartbeat_details(
    client: Client, run: WorkflowExecutionDescription, activity: PendingActivityInfo
) -> list[Any]:
    """Returns what an activity last reported. It is empty if that is not sealed as it should be."""
    context = ActivitySerializationContext(
        namespace=client.namespace,
        activity_id=activity.activity_id,
        activity_type=activity.activity_type.name,
        activity_task_queue=activity.activity_options.task_queue.name or run.task_queue,
        workflow_id=run.id,
        workflow_type=run.workflow_type,
        is_local=False,
    )
    with suppress(DebateError):
        converter = client.data_converter.with_context(context)
        return await converter.decode(activity.heartbeat_details.payloads)
    return []


async def runs_of(client: Client, workflow_id: str) -> set[str]:
    """Returns the ids of all runs of a workflow whose id has no quote in it."""
    if not (last := await described(client, workflow_id)):  # Lists lag behind.
        return set()
    listed = client.list_workflows(f"WorkflowId = '{workflow_id}'")
    return {last.run_id, *[run.run_id async for run in listed]}


async def event_pages(handle: Handle, after: int = 0) -> AsyncIterator[EventPage]:
    while True:
        page = EventPage.model_validate(await query_run(handle, "events", after))
        yield page
        if not page.more:
            return
        after += len(page.events)


async def registered_attributes(client: Client) -> list[str]:
    """Returns the search attributes that may be set. Setting any other would block the workflow."""
    return [name for name, is_there in (await probe_attributes(client)).items() if is_there]


async def probe_attributes(client: Client) -> dict[str, bool | None]:
    """Returns whether each of our search attributes is registered. None if Temporal did not say.

    It searches by each, because Temporal Cloud won't list them.
    """

    async def can_search(*names: str) -> bool | None:
        query = " AND ".join(["WorkflowId = 'probe'", *(f"{name} = 'probe'" for name in names)])
        try:
            await client.count_workflows(query, rpc_timeout=timedelta(seconds=2))
        except RPCError as error:
            return False if error.status == RPCStatusCode.INVALID_ARGUMENT else None
        return True

    ours = wire.SEARCH_ATTRIBUTES
    if await can_search(*ours):
        return dict.fromkeys(ours, True)
    return dict(zip(ours, await asyncio.gather(*map(can_search, ours)), strict=True))
