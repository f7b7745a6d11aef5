"""Closes the record of a debate whose run is lost, or can no longer be replayed."""

from collections.abc import Sequence
from contextlib import suppress
from functools import reduce

from pydantic import ValidationError

from durable_debate.engine.repair import repaired
from durable_debate.models.calls import calls_of
from durable_debate.models.errors import DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.models.usage import Usage
from durable_debate.storage.texts import Store


def closed_as_failed(
    record: DebateRecord, cause: str, store: Store, from_history: Sequence[Turn] = ()
) -> DebateRecord:
    """Returns it as failed, with the turns that ended since it was last updated. It blocks."""
    turns = {turn.number: turn for turn in record.turns}
    found = {turn.number: turn for turn in (*from_history, *_stored_turns(store, record))}
    for turn, *repairs in calls_of(found[number] for number in sorted(found.keys() - turns.keys())):
        turns[turn.number] = reduce(repaired, repairs, turn)
        turns |= {repair.number: repair for repair in repairs}
    usage = Usage.total(turns.values())
    return record.copy_with(
        status="failed",
        stop_reason="error",
        waiting=None,
        error_message=f"{cause} `debate fork {record.debate_id}` goes on from its finished turns.",
        turns=[turns[number] for number in sorted(turns)],
        total_tokens=usage.tokens,
        tokens_estimated=usage.tokens_estimated,
        cost_usd=usage.cost_usd,
    )


def _stored_turns(store: Store, record: DebateRecord) -> list[Turn]:
    texts, turns = store.texts(record.debate_id), []
    for text in store.finished_turns(record.debate_id, record.run_id):
        with suppress(ValidationError, DebateError):  # A power cut may have damaged it too.
            turn = texts.whole(Turn.model_validate_json(text))
            turns.append(turn.copy_with(mended=turn.mended and texts.whole(turn.mended)))
    return turns
