"""Builds the input of a fork from a closed debate's record and the options to change."""

from collections.abc import Mapping
from typing import Any

from durable_debate.models.config import DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.fork import DebateInput, ForkOptions, ForkState
from durable_debate.models.messages import in_field
from durable_debate.models.protocol import Protocol
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.planning.kind import planning_for
from durable_debate.planning.parent_debate import EARLIER_DEBATE
from durable_debate.planning.reuse import ForkRequest
from durable_debate.planning.seating import MODERATOR


def forked(
    record: DebateRecord,
    protocol: Protocol,
    options: ForkOptions,
    origin: DebateRecord | None = None,
) -> DebateInput:
    """Returns the input of a fork. The records' texts must be whole, not previews.

    `origin` has the turns, if `record` is a fork that has not begun. What that fork was to change
    still holds, unless `options` change it again.
    """
    origin = origin or record
    intended_rounds = None if origin is record else record.config.rounds
    config = _changed(_reseated(record.config, protocol, options.replace), options)
    fork = ForkState(debate_id=record.debate_id, notes=_notes(origin, record))
    request = ForkRequest(origin, protocol, options, config, fork, intended_rounds)
    config, fork = planning_for(config).fork(request)
    unset = set(record.unset_options) - options.explicit_fields().keys()
    return DebateInput(**{k: v for k, v in config if k not in unset}, fork_state=fork)


def has_begun(record: DebateRecord) -> bool:
    """Whether a debate got further than the turns that it took over."""
    own = [turn for turn in record.turns if not turn.reused and turn.role != "person"]
    return record.status == "completed" or bool(own)


def is_follow_up(record: DebateRecord, parent: DebateRecord) -> bool:
    """Whether a fork asks a new question, and so takes over none of its parent's turns."""
    added = record.config.files[len(parent.config.files) :]
    return any(file.name == EARLIER_DEBATE for file in added)


def _notes(origin: DebateRecord, record: DebateRecord) -> list[Turn]:
    """Returns what people said to a debate, and then to its fork that has not begun."""
    notes = [turn for turn in origin.turns if turn.role == "person"]
    known = {(note.text, note.to) for note in notes}
    later = [t for t in record.turns if t.role == "person" and (t.text, t.to) not in known]
    return [*notes, *(note.copy_with(number=len(origin.turns) + 1) for note in later)]


def for_estimate(config: DebateInput, options: ForkOptions) -> DebateInput:
    """Returns a fork's input without the ballots and checks that its options make stale."""
    assert config.fork_state
    closing = [
        call
        for call in config.fork_state.closing
        if not (options.files or _names_of(call[0]) & options.replace.keys())
    ]
    return config.copy_with(fork_state=config.fork_state.copy_with(closing=closing))


def _names_of(turn: Turn) -> set[str]:
    """Returns the names under which `replace` finds a turn's seat."""
    return {turn.seat, (turn.stands_in_for or turn).agent}


def _reseated(
    config: DebateConfig, protocol: Protocol, replace: Mapping[str, SeatConfig]
) -> DebateConfig:
    seated = [*config.agents, *config.judges, *filter(None, [config.moderator])]
    names = {seat.name for seat in seated if seat.name} | config.named_agents
    names.add(moderators_seat := protocol.seats.moderator or MODERATOR)
    if missing := next((name for name in replace if name not in names), None):
        raise BadInputError(in_field("replace", unknown("seat or agent", missing, names)))

    def replaced(seat: SeatConfig) -> SeatConfig:
        new = replace.get(seat.name or "") or replace.get(seat.agent)
        if not new:
            return seat
        changed = seat.copy_with(model=None).copy_with(**new.explicit_fields())
        return changed.copy_with(name=seat.name, perspective=seat.perspective)

    moderator = replace.get(moderators_seat) or (config.moderator and replaced(config.moderator))
    was_seated = config.agents and all(seat.perspective for seat in config.agents)
    agents, judges = list(map(replaced, config.agents)), list(map(replaced, config.judges))
    holders = {(seat.agent, seat.model) for seat in (*agents, *judges, moderator) if seat}
    # A standby that the fork puts in every seat has nobody left to stand by for.
    standbys = [s for s in map(replaced, config.standby or ()) if holders != {(s.agent, s.model)}]
    return config.copy_with(
        agents=agents,
        judges=judges,
        moderator=moderator,
        standby=standbys or None,
        perspectives=[] if was_seated else config.perspectives,
    )


def _changed(config: DebateConfig, options: ForkOptions) -> DebateConfig:
    implied: dict[str, Any] = {"review": False}
    if options.topic and (config.choices or options.choices):  # And the vote that came with them.
        implied |= {"choices": None, "resolution": None}
    if options.topic and options.choices:
        implied["output_schema"] = None
    if options.replace or options.resolution or options.vote_rule or options.moderator:
        implied["calibration"] = None  # It holds only for this panel's plain vote.
    if options.vote_rule:
        implied["resolution"] = "voting"
    elif options.moderator and config.resolution == "voting":
        implied["resolution"] = "moderator"
    said = {key: getattr(options, key) for key in options.explicit_fields() if key != "replace"}
    files = [*config.files, *options.files]
    config = config.copy_with(**implied | said).copy_with(files=files)
    return config.copy_with(
        vote_rule=config.vote_rule if config.resolution in ("voting", None) else "plurality",
        budget_tokens=config.budget_tokens or None,
        budget_usd=config.budget_usd or None,
    )
