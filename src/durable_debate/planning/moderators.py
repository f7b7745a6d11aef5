"""Which agents can be asked about a closed debate, by how their last calls went."""

from collections.abc import Mapping

from durable_debate.models.ask import Ask
from durable_debate.models.attempts import MAX_FAILURES
from durable_debate.models.config import SeatConfig
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.planning.seating import MODERATOR, standbys_of


def moderators_of(record: DebateRecord) -> list[SeatConfig]:
    """Returns the moderator that was named, else the seats' agents, and then the standbys.

    Whoever last moderated comes first, and an agent whose last call failed comes last.
    """
    entries = _candidates(record)
    has_failed: dict[str, bool] = {}
    last_moderator = None
    calls: list[Turn | Ask] = [*record.turns, *record.asks]
    for call in calls:
        names = _entries_behind(call, entries, record)
        if _answered(call) or _agent_failed(call):
            has_failed |= dict.fromkeys(names, _agent_failed(call))
        if _is_moderating(call) and _answered(call):
            last_moderator = next(iter(names), None)
    distinct: dict[tuple[str, str | None], SeatConfig] = {}
    for name in sorted(entries, key=lambda n: (has_failed.get(n, False), n != last_moderator)):
        distinct.setdefault((entries[name].agent, entries[name].model), entries[name])
    return list(distinct.values())


def _candidates(record: DebateRecord) -> dict[str, SeatConfig]:
    """Returns those that may be asked, each under the name of its seat in the debate."""
    config, named = record.config, record.config.moderator
    # An agent's default model may have changed since, so each entry names the one that answered.
    own = [turn for turn in record.turns if turn.success and not turn.stands_in_for]
    models = {
        (MODERATOR if turn.role == "moderator" else turn.seat, turn.agent): turn.model
        for turn in own
    }
    seats = {MODERATOR: named} if named else {str(seat.name): seat for seat in config.agents}
    standbys = {str(entry.name): entry for entry in standbys_of(config)}
    return {
        name: entry.copy_with(
            name=named.name if named else None,
            perspective=named.perspective if named else None,
            model=entry.model or models.get((name, entry.agent)),
        )
        for name, entry in (seats | standbys).items()
    }


def _entries_behind(
    call: Turn | Ask, entries: Mapping[str, SeatConfig], record: DebateRecord
) -> list[str]:
    """Returns the names of the candidates whose agent and model made a call."""
    names = [name for name, entry in entries.items() if entry.agent == call.agent]
    if isinstance(call, Turn) and call.stands_in_for:
        standbys = {entry.name for entry in standbys_of(record.config)}
        names = [name for name in names if name in standbys]
    elif not _is_moderating(call):
        return [call.seat]
    own = (turn for turn in record.turns if not turn.stands_in_for)
    same_model = {turn.seat for turn in own if turn.model == call.model}
    exact = [name for name in names if name in same_model or entries[name].model == call.model]
    return exact or names[:1]


def _is_moderating(call: Turn | Ask) -> bool:
    return isinstance(call, Ask) or call.role == "moderator"


def _answered(call: Turn | Ask) -> bool:
    return call.status == "completed" if isinstance(call, Ask) else call.success


def _agent_failed(call: Turn | Ask) -> bool:
    """Whether a call failed by its agent's fault, and was not just stopped."""
    if isinstance(call, Ask):
        return call.status == "failed"
    is_exhausted = call.error_kind == "transient" and call.attempts >= MAX_FAILURES
    return is_exhausted or bool(call.handed_to) or call.error_kind in ("permanent", "rate_limit")
