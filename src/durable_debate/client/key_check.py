"""Finds out whether a client and a cluster's workers can read each other, before it sends work."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.service import RPCError

from durable_debate.rpc.errands import started_errand
from durable_debate.rpc.runs import KeyMismatchError, require_readable
from durable_debate.sealing.refusing import NotSealedError

_ANSWER_SECONDS = 3


async def require_the_workers_key(client: Client, task_queue: str) -> None:
    """Raises if the workers seal otherwise than this client. It sends none of the user's text.

    With no worker to ask, the queue's last debate has to show it.
    """
    with suppress(RPCError):  # The client may not be allowed to look. Its own call then says more.
        if await _has_workers(client, task_queue) and await _workers_answer(client, task_queue):
            return
        if not set(task_queue) & set("'\"\\"):
            query = f"WorkflowType = 'Debate' AND TaskQueue = '{task_queue}'"
            async for run in client.list_workflows(query, limit=1, page_size=1):
                memos = run.raw_info.memo.fields.values()
                # One that is plain may be from before there was a key, and so shows nothing.
                if any(memo.metadata.get("encoding") != b"json/plain" for memo in memos):
                    await require_readable(run)


async def _has_workers(client: Client, task_queue: str) -> bool:
    request = DescribeTaskQueueRequest(
        namespace=client.namespace,
        task_queue=TaskQueue(name=task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    )
    return bool((await client.workflow_service.describe_task_queue(request)).pollers)


async def _workers_answer(client: Client, task_queue: str) -> bool:
    """Sends an empty errand there and back. False if no worker takes it in time."""
    async with started_errand(client, task_queue, None, timedelta(minutes=1)) as handle:
        try:
            await asyncio.wait_for(handle.result(), _ANSWER_SECONDS)
        except TimeoutError:
            events = (await handle.fetch_history()).events
            if any(event.HasField("workflow_task_failed_event_attributes") for event in events):
                raise KeyMismatchError(task_queue) from None  # A worker could not decode it.
            return False
        except WorkflowFailureError as error:  # A worker of 0.2.0 reads it, and turns it down.
            if getattr(error.cause, "type", None) == NotSealedError.__name__:
                raise KeyMismatchError(task_queue) from None
        except RPCError:
            raise
        except Exception:  # The user's own codec can raise anything for the answer.
            raise KeyMismatchError(task_queue) from None
    return True
