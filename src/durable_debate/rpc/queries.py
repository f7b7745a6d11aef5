"""Asks Temporal for a debate's events and record, and for the search attributes it has."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta
from typing import Any, TypeVar

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowHandle
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.engine.prose import expand_labels
from durable_debate.models import wire
from durable_debate.models.errors import DebateError
from durable_debate.models.events import EventPage, TurnFinished
from durable_debate.models.record import DebateRecord
from durable_debate.models.stored_text import StoredText
from durable_debate.storage.texts import ONE_STORE, Store, Texts

P = TypeVar("P", bound=StoredText)
Handle = WorkflowHandle[Any, Any]

QUERY_TIMEOUT = timedelta(seconds=5)
_PREVIEWS = f"Some long texts could not be reached, and are only previews. {ONE_STORE}"


async def _query(handle: Handle, name: str, *args: object) -> Any:
    try:
        return await handle.query(name, args=args, rpc_timeout=QUERY_TIMEOUT)
    except KeyError as error:  # The SDK's word for a payload that no converter takes.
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


async def runs_of(client: Client, workflow_id: str) -> set[str]:
    """Returns the ids of all runs of a workflow whose id has no quote in it."""
    if not (last := await described(client, workflow_id)):  # Lists lag behind.
        return set()
    listed = client.list_workflows(f"WorkflowId = '{workflow_id}'")
    return {last.run_id, *[run.run_id async for run in listed]}


async def event_pages(handle: Handle, after: int = 0) -> AsyncIterator[EventPage]:
    while True:
        page = EventPage.model_validate(await _query(handle, "events", after))
        yield page
        if not page.more:
            return
        after += len(page.events)


async def fetch_record(handle: Handle, store: Store) -> DebateRecord | None:
    """Returns the record as it stands, with its texts whole. None before it is planned."""
    if not (head := await _query(handle, "record")):
        return None
    head["config"]["topic"] = head["topic"]
    record = DebateRecord.model_validate(head)
    events = [event async for page in event_pages(handle) for event in page.events]
    turns = [event.turn for event in events if isinstance(event, TurnFinished)]
    record = record.copy_with(turns=sorted(turns, key=lambda turn: turn.number))
    return await asyncio.to_thread(_with_whole_texts, record, store.texts(record.debate_id))


def whole_if_here(texts: Texts, stored_text: P) -> P:
    """Returns the whole text, or the preview and its `text_ref` if it is on another machine."""
    with suppress(DebateError, OSError):
        return texts.whole(stored_text)
    return stored_text


def _with_whole_texts(record: DebateRecord, texts: Texts) -> DebateRecord:
    if record.references and not record.is_open:  # Its texts may have been pruned since.
        with suppress(DebateError, OSError):
            kept = texts.record()
            if kept and kept.run_id == record.run_id and not (kept.is_open or kept.references):
                return kept
    if ref := record.final_position_ref:
        with suppress(DebateError, OSError):
            text = texts.get(ref)
            if any(turn.answer and turn.text_ref == ref for turn in record.turns):
                text = expand_labels(text, record.proposals)
            record = record.copy_with(final_position=text, final_position_ref=None)
    files = [whole_if_here(texts, file) for file in record.config.files]
    turns = [t.copy_with(mended=t.mended and whole_if_here(texts, t.mended)) for t in record.turns]
    record = record.copy_with(
        config=record.config.copy_with(files=files),
        framing=record.framing and whole_if_here(texts, record.framing),
        turns=[whole_if_here(texts, turn) for turn in turns],
        positions=[whole_if_here(texts, position) for position in record.positions],
        dissent=[whole_if_here(texts, position) for position in record.dissent],
    )
    return record.copy_with(notices=[*record.notices, _PREVIEWS]) if record.references else record


async def registered_attributes(client: Client) -> list[str]:
    """Returns the search attributes that may be set. Setting any other would block the workflow.

    It searches by each, because Temporal Cloud won't list them.
    """

    async def can_search(*names: str) -> bool:
        query = " AND ".join(["WorkflowId = 'probe'", *(f"{name} = 'probe'" for name in names)])
        try:
            await client.count_workflows(query, rpc_timeout=timedelta(seconds=2))
        except RPCError:
            return False
        return True

    ours = wire.SEARCH_ATTRIBUTES
    if await can_search(*ours):
        return list(ours)
    found = await asyncio.gather(*map(can_search, ours))
    return [name for name, registered in zip(ours, found, strict=True) if registered]
