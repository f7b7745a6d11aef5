"""Tells a cluster's workers of a deletion, by an empty workflow whose id names no question."""

from contextlib import suppress
from datetime import datetime, timedelta

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from durable_debate.records.deletions import digest_of

_TYPE, _PREFIX = "DebateDeleted", "debate-deleted"


async def leave_tombstone(client: Client, debate_id: str, run_id: str) -> None:
    """It lasts as long as the namespace keeps closed workflows. No worker ever runs it."""
    with suppress(WorkflowAlreadyStartedError):
        handle = await client.start_workflow(
            _TYPE,
            id=f"{_PREFIX}.{digest_of(debate_id)}.{run_id}",
            task_queue=_PREFIX,
            execution_timeout=timedelta(seconds=10),
        )
        with suppress(RPCError):
            await handle.terminate(reason="it only tells the workers of a deletion")


async def tombstones(client: Client, since: datetime) -> set[tuple[str, str]]:
    """Returns the digest of the id, and the run, of each debate that was deleted since then."""
    query = f"WorkflowType = '{_TYPE}' AND StartTime > '{since.isoformat()}'"
    ids = [run.id.split(".") async for run in client.list_workflows(query)]
    return {(parts[1], parts[2]) for parts in ids if len(parts) == 3}
