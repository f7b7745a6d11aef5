"""Records: kept from earlier versions, made up for tests that need no debate, or waited for."""

from durable_debate import DebateClient, DebateRecord
from support.homes import ROOT

_KEPT = ROOT / "tests" / "compatibility"
KEPT_RECORDS = sorted([*_KEPT.glob("format-1/*.json"), *_KEPT.glob("records/*/*.json")])
"""Versions 0.1.0 and 0.2.0 share the folder `format-1`. Each later one has its own."""


def kept_record(name):
    """Returns the path of a record that version 0.1.0 or 0.2.0 wrote."""
    return _KEPT / "format-1" / f"{name}.json"


def record_of(debate_id, **fields):
    topic = fields.pop("topic", "Q?")
    return DebateRecord(
        **{
            "debate_id": debate_id,
            "workflow_id": debate_id,
            "run_id": "run",
            "topic": topic,
            "config": {"topic": topic},
            "created_at": "2026-01-01T00:00:00.000+00:00",
            "status": "cancelled",
            **fields,
        }
    )


async def event_of(debate_id, type):
    """Waits for the first event of a type."""
    async for event in DebateClient().watch(debate_id):
        if event.type == type:
            return event
    raise AssertionError(f"the debate ended without {type}")


async def ended(debate_id):
    return await DebateClient()._wait(debate_id)
