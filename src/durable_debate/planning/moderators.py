"""Which agents can be asked about a closed debate, by how their last calls went."""

from collections.abc import Sequence

from durable_debate.models.ask import Ask
from durable_debate.models.config import SeatConfig
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import MAX_FAILURES, Turn


def moderators_of(record: DebateRecord) -> list[SeatConfig]:
    """Returns the moderator that was named, else each of the seats' agents in the order to try.

    Whoever last moderated comes first, and an agent whose last call failed comes last.
    """
    config = record.config
    served = [turn for turn in record.turns if turn.role == "moderator" and turn.success]
    # An agent's default model may have changed since, so each entry names the one that answered.
    if named := config.moderator:
        return [named.copy_with(model=named.model or (served[-1].model if served else None))]
    models = {(turn.seat, turn.agent): turn.model for turn in record.turns if turn.success}
    entries = {
        str(seat.name): seat.copy_with(
            name=None,
            perspective=None,
            model=seat.model or models.get((str(seat.name), seat.agent)),
        )
        for seat in config.agents
    }
    has_failed: dict[str, bool] = {}
    last_moderator = None
    calls: list[Turn | Ask] = [*record.turns, *record.asks]
    for call in calls:
        is_moderating = isinstance(call, Ask) or call.role == "moderator"
        seats = _seats_behind(call, record) if is_moderating else [call.seat]
        if _answered(call) or _agent_failed(call):
            has_failed |= dict.fromkeys(seats, _agent_failed(call))
        if is_moderating and _answered(call):
            last_moderator = next(iter(seats), None)
    distinct: dict[tuple[str, str | None], SeatConfig] = {}
    for name in sorted(entries, key=lambda n: (has_failed.get(n, False), n != last_moderator)):
        distinct.setdefault((entries[name].agent, entries[name].model), entries[name])
    return list(distinct.values())


def _seats_behind(call: Turn | Ask, record: DebateRecord) -> Sequence[str]:
    """Returns the seats whose agent and model made a moderator's call."""
    seats = [seat for seat in record.config.agents if seat.agent == call.agent]
    same_model = {turn.seat for turn in record.turns if turn.model == call.model}
    exact = [seat for seat in seats if seat.name in same_model or seat.model == call.model]
    return [str(seat.name) for seat in exact or seats[:1]]


def _answered(call: Turn | Ask) -> bool:
    return call.status == "completed" if isinstance(call, Ask) else call.success


def _agent_failed(call: Turn | Ask) -> bool:
    """Whether a call failed by its agent's fault, and was not just stopped."""
    if isinstance(call, Ask):
        return call.status == "failed"
    is_exhausted = call.error_kind == "transient" and call.attempts >= MAX_FAILURES
    return is_exhausted or call.error_kind in ("permanent", "rate_limit")
