"""Hands a debate to Temporal, with its long texts in the store."""

import asyncio
import secrets
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio.client import Client
from temporalio.common import Priority, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from durable_debate.agents.registry import CLIS, FALLBACK
from durable_debate.client.runs import Run
from durable_debate.models.config import DebateConfig
from durable_debate.models.errand import Errand
from durable_debate.models.estimate import Estimate
from durable_debate.models.fair_share import user_key
from durable_debate.models.fork import DebateInput
from durable_debate.models.record import DebateRecord, DebateSummary
from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import as_markdown_line
from durable_debate.models.wire import MEMO
from durable_debate.records.store import Records
from durable_debate.rpc.errands import run_errand
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store, Texts

_INLINE_BYTES = 256_000
"""A smaller input travels whole, so that the workers need not share a store for it."""


async def start_debate(
    client: Client,
    store: Store,
    records: Records,
    debate_id: str,
    config: DebateInput,
    task_queue: str,
) -> DebateRecord | None:
    """Starts a debate and returns its record, or None if a debate that was accepted has the id."""
    payload = await asyncio.to_thread(_packed, config, store.texts(debate_id))
    queued = DebateRecord.queued(debate_id, debate_id, "", config.config)
    queued = queued.copy_with(
        forked_from=config.fork_state.debate_id if config.fork_state else None
    )

    async def start(policy: WorkflowIDReusePolicy) -> DebateRecord | None:
        with suppress(WorkflowAlreadyStartedError):
            handle = await client.start_workflow(
                "Debate",
                payload,
                id=debate_id,
                task_queue=task_queue,
                task_timeout=timedelta(seconds=5),  # A worker may die in a workflow task too.
                static_summary=as_markdown_line(config.topic.title, 60),
                memo={MEMO: DebateSummary.of(queued).model_dump(mode="json")},
                id_reuse_policy=policy,
                priority=Priority(fairness_key=user_key(config.user_id)),
            )
            return queued.copy_with(run_id=str(handle.result_run_id))
        return None

    if started := await start(WorkflowIDReusePolicy.REJECT_DUPLICATE):
        return started
    if not await Run(client, store, debate_id, None).refusal():
        return None
    records.delete(debate_id)
    return await start(WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY)


async def ask_for_estimate(
    client: Client, store: Store, config: DebateInput, task_queue: str
) -> Estimate:
    texts = store.texts(folder := f"estimate-{secrets.token_hex(8)}")
    try:
        given = {"config": await asyncio.to_thread(_packed, config, texts), "texts": folder}
        errand = Errand(activity="estimate_debate", input=given)
        return Estimate.model_validate(await run_errand(client, task_queue, errand))
    finally:
        if not _is_small(config):
            await asyncio.to_thread(texts.delete)


def new_id() -> str:
    """Returns a debate id. Temporal shows ids to everyone, so it has no word of the question."""
    return secrets.token_hex(6)


def agents_of(config: DebateConfig, settings: Settings) -> set[str]:
    """Returns the agents that a debate may call."""
    seated = {seat.agent for seat in config.agents} or {*CLIS, *settings.file.agents, FALLBACK}
    return seated | config.named_agents


def _is_small(config: DebateInput) -> bool:
    return len(config.model_dump_json().encode()) <= _INLINE_BYTES


def _packed(config: DebateInput, texts: Texts) -> dict[str, Any]:
    def upload(stored_text: StoredText) -> StoredText:
        return texts.keep(stored_text, inline=False)

    return (config if _is_small(config) else config.with_texts(upload)).explicit_fields()
