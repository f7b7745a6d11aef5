"""Has Temporal delete a run, and tells a cluster's other workers of the deletion."""

from contextlib import suppress
from datetime import datetime, timedelta

from temporalio.client import Client
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError

from durable_debate.records.deletions import digest_of
from durable_debate.records.store import Records
from durable_debate.rpc.errands import delete_history

_TYPE, _PREFIX = "DebateDeleted", "debate-deleted"


async def delete_run(
    client: Client | None, records: Records, workflow_id: str, run_id: str, debate_id: str
) -> None:
    """Deletes a run's history if there is a client, and notes the run as `Deletions.add` does."""
    if client:
        await delete_history(client, workflow_id, run_id)
    records.deletions.add(run_id, debate_id)


async def leave_tombstone(client: Client, debate_id: str, run_id: str) -> None:
    """Starts and ends an empty workflow, whose id tells workers which debate was deleted.

    The id has no word of the question. It lasts as long as the namespace keeps closed workflows.
    """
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
