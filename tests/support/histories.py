"""Histories as their owner sees them."""

from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload


def payloads_in(message):
    """Yields every payload within one of Temporal's messages."""
    if isinstance(message, Payload):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type and field.name != "search_attributes":
            is_map = field.message_type.GetOptions().map_entry
            parts = [value] if isinstance(value, Message) else value.values() if is_map else value
            for part in parts:
                if isinstance(part, Message):
                    yield from payloads_in(part)


async def opened_history(client, workflow_id, run_id=None):
    """Returns a history with its sealed payloads opened by the client's key."""
    history = await client.get_workflow_handle(workflow_id, run_id=run_id).fetch_history()
    for event in history.events:
        for payload in list(payloads_in(event)):
            if payload.metadata.get("encoding") == b"binary/debate-sealed":
                payload.CopyFrom((await client.data_converter.payload_codec.decode([payload]))[0])
    return history
