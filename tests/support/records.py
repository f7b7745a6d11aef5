"""Records: kept from earlier versions, made up for tests that need no debate, or waited for."""

from durable_debate import DebateClient, DebateRecord
from support.homes import ROOT

KEPT_RECORDS = sorted((ROOT / "tests" / "compatibility").glob("format-*/*.json"))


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
