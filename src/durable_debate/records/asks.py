"""Merges the asks that several copies of one record hold."""

from collections.abc import Iterable

from durable_debate.models.ask import Ask
from durable_debate.models.record import DebateRecord

_PROGRESS = {"running": 0, "failed": 1, "completed": 2}


def with_asks(record: DebateRecord, asks: Iterable[Ask]) -> DebateRecord:
    """Returns the record with these asks too: each once, in its furthest state, oldest first."""
    by_progress = sorted([*record.asks, *asks], key=lambda ask: _PROGRESS[ask.status])
    by_id = {ask.ask_id: ask for ask in by_progress}
    return record.copy_with(asks=sorted(by_id.values(), key=lambda ask: ask.created_at))
