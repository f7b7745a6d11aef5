"""Assembles a record from a workflow's queries or history, and the long texts in the store."""

import asyncio
from contextlib import suppress

from temporalio.client import Client
from temporalio.converter import WorkflowSerializationContext

from durable_debate.engine.prose import expand_labels
from durable_debate.models.errors import DebateError
from durable_debate.models.events import TurnFinished
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.models.wire import TAKE_TURN
from durable_debate.records.store import shared_record
from durable_debate.rpc.queries import Handle, event_pages, query_run
from durable_debate.storage.texts import ONE_STORE, Store

_PREVIEWS = f"Some long texts could not be reached, and are only previews. {ONE_STORE}"


async def assemble_record(handle: Handle, store: Store) -> DebateRecord | None:
    """Returns the record as it stands, with its texts whole. None before it is planned."""
    if not (head := await query_run(handle, "record")):
        return None
    head["config"]["topic"] = head["topic"]
    record = DebateRecord.model_validate(head)
    events = [event async for page in event_pages(handle) for event in page.events]
    turns = [event.turn for event in events if isinstance(event, TurnFinished)]
    record = record.copy_with(turns=sorted(turns, key=lambda turn: turn.number))
    return await asyncio.to_thread(_with_whole_texts, record, store)


def _with_whole_texts(record: DebateRecord, store: Store) -> DebateRecord:
    texts = store.texts(record.debate_id)
    if record.references and not record.is_open:  # Its texts may have been pruned since.
        with suppress(DebateError, OSError):
            kept = shared_record(store, record.debate_id)
            if kept and kept.run_id == record.run_id and not (kept.is_open or kept.references):
                return kept
    if ref := record.final_position_ref:
        with suppress(DebateError, OSError):
            text = texts.get(ref)
            if any(turn.answer and turn.text_ref == ref for turn in record.turns):
                text = expand_labels(text, record.proposals)
            record = record.copy_with(final_position=text, final_position_ref=None)
    turns = [t.copy_with(mended=t.mended and texts.whole_if_here(t.mended)) for t in record.turns]
    record = record.copy_with(
        config=record.config.with_given_texts(texts.whole_if_here),
        framing=record.framing and texts.whole_if_here(record.framing),
        turns=[texts.whole_if_here(turn) for turn in turns],
        positions=[texts.whole_if_here(position) for position in record.positions],
        dissent=[texts.whole_if_here(position) for position in record.dissent],
    )
    return record.copy_with(notices=[*record.notices, _PREVIEWS]) if record.references else record


async def turns_in_history(
    client: Client, handle: Handle, store: Store, debate_id: str
) -> list[Turn]:
    """Returns the turns that a run's activities finished. It needs no worker, and no replay."""
    converter = client.data_converter.with_context(
        WorkflowSerializationContext(namespace=client.namespace, workflow_id=handle.id)
    )
    scheduled: set[int] = set()
    turns: list[Turn] = []
    async for event in handle.fetch_history_events():
        completed = event.activity_task_completed_event_attributes
        if event.activity_task_scheduled_event_attributes.activity_type.name == TAKE_TURN:
            scheduled.add(event.event_id)
        elif completed.scheduled_event_id in scheduled:
            turns += map(Turn.model_validate, await converter.decode(completed.result.payloads))
    texts = store.texts(debate_id)
    return await asyncio.to_thread(lambda: [texts.whole_if_here(turn) for turn in turns])
