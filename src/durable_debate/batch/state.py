"""Reads a batch's state: from the store once it has closed, and until then from its workflow."""

import asyncio
from contextlib import suppress

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowQueryFailedError
from temporalio.service import RPCError

from durable_debate.batch.store import BatchStore
from durable_debate.models.batch import BatchState
from durable_debate.rpc.queries import UnreadableRunError, query_run
from durable_debate.rpc.runs import cannot_replay


async def state_of(
    client: Client, store: BatchStore, run: WorkflowExecutionDescription | None
) -> BatchState | None:
    """Returns the state of a batch whose last run is `run`. None if nothing is known of it.

    A closed run has stored no state if it was terminated, or if an earlier release ran it. It is
    replayed then. If a run cannot replay, the state of an earlier one is the best that there is.
    """
    if run and not run.close_time:
        try:
            return await _queried(client, run)
        except (WorkflowQueryFailedError, RPCError) as error:
            is_stuck = await cannot_replay(client.get_workflow_handle(run.id), error)
            if not (is_stuck or isinstance(error, UnreadableRunError)):
                raise
    try:
        stored = await asyncio.to_thread(store.state)
    except OSError:  # The history can stand in for a store that is out of reach.
        stored = None
    if run and run.close_time and not (stored and stored.run_id == run.run_id):
        with suppress(WorkflowQueryFailedError):
            return await _queried(client, run)
    return stored.without_run_id() if stored else None


async def _queried(client: Client, run: WorkflowExecutionDescription) -> BatchState:
    handle = client.get_workflow_handle(run.id)
    return BatchState.model_validate(await query_run(handle, "state"))
