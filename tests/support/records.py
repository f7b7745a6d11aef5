"""Records for the tests that need no debate."""

from durable_debate import DebateRecord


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
