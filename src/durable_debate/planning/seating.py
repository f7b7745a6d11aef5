"""Works out who sits where, from a config and the agents at hand. It runs nothing."""

from collections.abc import Sequence
from difflib import get_close_matches
from itertools import count, cycle, islice

from durable_debate.models.config import DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.messages import coded, flag, in_field
from durable_debate.models.plan import Plan
from durable_debate.models.protocol import Perspective, Protocol
from durable_debate.protocols import catalog
from durable_debate.protocols.catalog import normalize_perspective

MODERATOR = "moderator"
_NAME_CHARS = 24


def seated(config: DebateConfig, protocol: Protocol, default_panel: Sequence[str]) -> DebateConfig:
    """Returns the config with an entry, a perspective and a name for every seat and judge."""
    rules, agents, moderator = protocol.seats, config.agents, config.moderator
    if rules.moderator and not moderator:  # It has a seat, and takes the agent after the last.
        if not agents and len(default_panel) > rules.most:
            moderator = SeatConfig(agent=default_panel[rules.most])
        elif len(agents) == rules.most + 1:
            *agents, moderator = agents
    counted = config.copy_with(agents=agents)
    if rules.moderator and config.debaters == rules.most + 1:
        counted = counted.copy_with(debaters=rules.most)
    size = counted.seat_count(min(max(rules.usual, rules.least), rules.most))
    if size < len(agents):
        raise BadInputError(
            in_field("debaters", f"{size} seats are too few for {len(agents)} agents.")
        )
    if not rules.least <= size <= rules.most:
        least, most = (n + bool(rules.moderator) for n in (rules.least, rules.most))
        asked = size + bool(rules.moderator and moderator)
        span = str(most) if least == most else f"{least} to {most}"
        raise BadInputError(f"the protocol {protocol.name} has {span} seats, not {asked}.")

    seats = _filled(agents or [SeatConfig(agent=name) for name in default_panel], size)
    if len(config.perspectives) > (free := sum(seat.perspective is None for seat in seats)):
        raise BadInputError(
            f"perspectives: {len(config.perspectives)} are too many for {free} seats. "
            "Add seats with " + flag("debaters") + " or " + coded("agents_flag", "-a") + "."
        )
    if (
        rules.sides and not rules.only_these
    ):  # A side goes with its place, whatever the perspective.
        for place, side in enumerate(rules.perspectives[:size]):
            seats[place] = seats[place].copy_with(name=seats[place].name or side)
    seats = _with_perspectives(seats, config.perspectives, rules.perspectives)
    for seat in seats:
        _check_perspective(str(seat.perspective), protocol)
    judges = config.judges or _impartial_judges(seats, len(rules.judges))
    judges = (
        _with_perspectives(judges, [], rules.judges) if protocol.has("ballot", "drafts") else []
    )
    named = _with_names([*seats, *judges])
    return config.copy_with(agents=named[:size], judges=named[size:], moderator=moderator)


def moderator_of(config: DebateConfig, protocol: Protocol) -> SeatConfig:
    """Returns the moderator of a config that is `seated`."""
    moderator = config.moderator or _anonymous(config.agents[0])
    return moderator.copy_with(name=moderator.name or protocol.seats.moderator or MODERATOR)


def standbys_of(config: DebateConfig) -> list[SeatConfig]:
    """Returns the standbys, under the names that they have until they take a seat."""
    entries = config.standby or []
    if any(entry.name or entry.perspective for entry in entries):
        raise BadInputError(
            in_field("standby", "it gets the name and the perspective of the seat that it takes.")
        )
    return [entry.copy_with(name=f"standby {n}") for n, entry in enumerate(entries, start=1)]


def require_a_seat_for_each_standby(plan: Plan) -> None:
    """Refuses a standby that could only ever replace itself."""
    for standby in plan.standbys:
        if all(seat.speaker == standby.speaker for seat in plan.everyone):
            fault = (
                f"{standby.speaker} already holds every seat, so it could never take one over. "
                "Name another agent or model."
            )
            raise BadInputError(in_field("standby", fault))


def perspective_of(perspective: str | None, protocol: Protocol) -> Perspective | None:
    return _perspectives(protocol).get(normalize_perspective(perspective or ""))


def _perspectives(protocol: Protocol) -> dict[str, Perspective]:
    own = {normalize_perspective(name): meaning for name, meaning in protocol.perspectives.items()}
    return catalog.perspectives() | own


def _check_perspective(perspective: str, protocol: Protocol) -> None:
    """Refuses a near miss of a known name, or one outside the protocol's own list."""
    key, rules = normalize_perspective(perspective), protocol.seats
    known = list(
        map(normalize_perspective, rules.perspectives)
        if rules.only_these
        else _perspectives(protocol)
    )
    if key not in known and (rules.only_these or get_close_matches(key, known, cutoff=0.88)):
        what = f"{protocol.name} perspective" if rules.only_these else "perspective"
        raise BadInputError(unknown(what, perspective, known))


def _anonymous(entry: SeatConfig) -> SeatConfig:
    return entry.copy_with(name=None, perspective=None)


def _impartial_judges(seats: Sequence[SeatConfig], least: int) -> list[SeatConfig]:
    """Returns as many judges of each model as of any other, since each favours its own drafts."""
    models = list({(seat.agent, seat.model): _anonymous(seat) for seat in seats}.values())
    return models * -(-least // len(models))


def _filled(entries: Sequence[SeatConfig], size: int) -> list[SeatConfig]:
    return [*entries, *islice(cycle(map(_anonymous, entries)), size)][:size]


def _with_perspectives(
    entries: Sequence[SeatConfig], given: Sequence[str], preferred: Sequence[str]
) -> list[SeatConfig]:
    taken = {
        normalize_perspective(name or "") for name in (*given, *(e.perspective for e in entries))
    }
    built_in = dict.fromkeys([*preferred, *catalog.perspectives()])
    queue = iter(given)
    unused = [name for name in built_in if normalize_perspective(name) not in taken]
    filled = []
    for entry in entries:
        if not (perspective := entry.perspective or next(queue, None)):
            perspective = entry.name if entry.name and entry.name in unused else unused[0]
            unused.remove(perspective)
        filled.append(entry.copy_with(perspective=perspective))
    return filled


def _with_names(entries: Sequence[SeatConfig]) -> list[SeatConfig]:
    taken = {MODERATOR, *(entry.name for entry in entries)}
    named = []
    for number, entry in enumerate(entries, start=1):
        stem = " ".join(str(entry.perspective).split())
        stem = stem if len(stem) <= _NAME_CHARS else f"seat {number}"
        variants = (stem if n == 1 else f"{stem} {n}" for n in count(1))
        name = entry.name or next(variant for variant in variants if variant not in taken)
        taken.add(name)
        named.append(entry.copy_with(name=name))
    return named
