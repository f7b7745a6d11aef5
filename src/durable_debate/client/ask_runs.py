"""Finds the runs of the questions that were asked about a finished debate."""

import re

from temporalio.client import Client, WorkflowExecutionDescription

from durable_debate.models import wire
from durable_debate.models.record import DebateRecord
from durable_debate.records.deletions import digest_of
from durable_debate.rpc.queries import described
from durable_debate.service.encryption import local_seal_in
from durable_debate.storage.names import file_name


async def ask_runs(
    client: Client, debate_id: str, record: DebateRecord | None
) -> list[tuple[str, str]]:
    """Returns the workflow id and the run id of each of a debate's asks."""
    workflow_id = ask_workflow_id(client, debate_id)
    runs = {ask.run_id for ask in record.asks} if record else set()
    if last := await last_ask_run(client, debate_id):  # Lists lag behind.
        runs.add(last.run_id)
    if runs:
        # The record lacks those that were refused, repeated a key, or came from another home.
        # They are listed even if the last run is gone, as a refused one soon is.
        listed = client.list_workflows(f"WorkflowId = '{workflow_id}'")
        runs |= {run.run_id async for run in listed}
    return [(workflow_id, run_id) for run_id in runs]


def ask_workflow_id(client: Client, debate_id: str) -> str:
    """Returns the workflow id of all of a debate's asks.

    An old debate's id has words of its question, and other users see the local service's ids.
    """
    is_local = local_seal_in(client.data_converter.payload_codec)
    may_have_words = not re.fullmatch(r"[0-9a-f]+", debate_id)
    name = digest_of(debate_id) if is_local and may_have_words else file_name(debate_id)
    return f"debate-ask-{name}"


async def last_ask_run(client: Client, debate_id: str) -> WorkflowExecutionDescription | None:
    run = await described(client, ask_workflow_id(client, debate_id))
    return run if run and run.workflow_type == wire.ASK_WORKFLOW else None
