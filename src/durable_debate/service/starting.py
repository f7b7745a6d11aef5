"""Hands a debate to Temporal, with its long texts in the store."""

import asyncio
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import ApplicationError, WorkflowAlreadyStartedError

from durable_debate.activities.heartbeat import HEARTBEAT_TIMEOUT
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.estimate import Estimate
from durable_debate.models.fork import DebateInput
from durable_debate.models.passage import Passage
from durable_debate.models.record import DebateRecord
from durable_debate.rules.arguments import as_markdown_line
from durable_debate.service.runs import Run
from durable_debate.settings import Settings
from durable_debate.store.records import Records
from durable_debate.store.texts import Texts

_INLINE_BYTES = 256_000
"""A smaller input travels whole, so that its client needs no access to the workers' store."""


async def start_debate(
    client: Client, settings: Settings, debate_id: str, config: DebateInput, task_queue: str
) -> DebateRecord | None:
    """The queued record, or None if a debate has that id. One that was turned down frees its id."""
    payload = await asyncio.to_thread(_packed, config, Texts(settings, debate_id))

    async def start(policy: WorkflowIDReusePolicy) -> DebateRecord | None:
        with suppress(WorkflowAlreadyStartedError):
            handle = await client.start_workflow(
                "Debate",
                payload,
                id=debate_id,
                task_queue=task_queue,
                task_timeout=HEARTBEAT_TIMEOUT,  # A worker may die in a workflow task too.
                static_summary=as_markdown_line(config.topic.title, 60),
                id_reuse_policy=policy,
            )
            run_id = str(handle.result_run_id)
            return DebateRecord.queued(debate_id, debate_id, run_id, config.config)
        return None

    if queued := await start(WorkflowIDReusePolicy.REJECT_DUPLICATE):
        return queued
    if not await Run(client, settings, debate_id, None).refusal():
        return None
    Records(settings.home).delete(debate_id)
    return await start(WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY)


async def ask_for_estimate(
    client: Client, settings: Settings, config: DebateInput, task_queue: str
) -> Estimate:
    texts = Texts(settings, workflow_id := f"estimate-{secrets.token_hex(8)}")
    try:
        reply = await client.execute_workflow(
            "DebateEstimate",
            await asyncio.to_thread(_packed, config, texts),
            id=workflow_id,
            task_queue=task_queue,
            execution_timeout=timedelta(seconds=30),
        )
    except WorkflowFailureError as error:
        cause = error.cause.__cause__
        if not isinstance(cause, ApplicationError):
            raise DebateError(f"no worker on task queue {task_queue} gave an estimate.") from None
        refused = cause.type == BadInputError.__name__
        raise (BadInputError if refused else DebateError)(cause.message) from None
    finally:
        await asyncio.to_thread(texts.delete)
    return Estimate.model_validate(reply)


def _packed(config: DebateInput, texts: Texts) -> dict[str, Any]:
    def upload(passage: Passage) -> Passage:
        return texts.keep(passage, inline=False)

    is_small = len(config.model_dump_json().encode()) <= _INLINE_BYTES
    return (config if is_small else config.with_texts(upload)).given()
