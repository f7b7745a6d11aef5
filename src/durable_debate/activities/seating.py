"""Works out who sits where, from a config and the agents at hand. It runs nothing."""

from collections.abc import Sequence
from itertools import count, cycle, islice

from durable_debate.agents.roster import Roster
from durable_debate.models.config import DebateConfig, DebateOptions, SeatConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.passage import Passage
from durable_debate.models.plan import Plan, Seat
from durable_debate.protocols import catalog
from durable_debate.rules.answers import key_of
from durable_debate.rules.budget import opening_tokens
from durable_debate.rules.proposals import label_letter

_MODERATOR = "moderator"
_NAME_CHARS = 24


def draft_plan(
    debate_id: str, config: DebateConfig, roster: Roster, default_panel: Sequence[str]
) -> Plan:
    """Takes a completed config. Raises `BadInputError` for one that cannot be seated."""
    _check_choices(config.choices)
    entries = _with_names(_with_perspectives(_entries(config, default_panel), config))
    if config.quorum > len(entries):
        raise BadInputError(f"quorum: {config.quorum} is more than the {len(entries)} seats.")
    moderator = config.moderator or entries[0].but(perspective=None, name=None)
    moderator = moderator.but(name=moderator.name or _MODERATOR)
    names = [entry.name for entry in (*entries, moderator)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInputError(f"agents: the name {twice!r} is given twice.")

    seats, notices = [], []
    for entry in (*entries, moderator):
        seat, said = roster[entry.agent].fit(_seat(entry, config, roster), config.topic.text)
        seats.append(seat)
        notices += said
    # A voting rule that was asked for is not ignored.
    wants_a_vote = config.choices or config.vote_rule != "plurality"
    resolution = config.resolution or ("voting" if wants_a_vote else "synthesis")
    if resolution != "voting" and config.vote_rule != "plurality":
        notices.append(f"The vote rule is not used, because the resolution is {resolution}.")
    options = config.model_dump(include=set(DebateOptions.model_fields))
    plan = Plan(
        debate_id=debate_id,
        options=DebateOptions(**options | {"agents": entries, "resolution": resolution}),
        question=Passage(text=config.topic.text),
        seats=seats[:-1],
        moderator=seats[-1].but(role="moderator"),
        stages=catalog.protocol(config.protocol).stages,
        label_letter=label_letter(" ".join([config.topic.text, *(config.choices or ())])),
        notices=list(dict.fromkeys(notices)),
    )
    if config.budget_tokens and config.budget_tokens < (needed := opening_tokens(plan)):
        raise BadInputError(
            f"budget_tokens: a budget of {config.budget_tokens:,} is too small. The opening alone "
            f"needs about {needed:,} tokens."
        )
    return plan


def _check_choices(choices: Sequence[str] | None) -> None:
    keys = [key_of(choice) for choice in choices or ()]
    if len(keys) == 1:
        raise BadInputError("choices: give at least two, such as --choices yes,no.")
    for choice, key in zip(choices or (), keys, strict=True):
        if keys.count(key) > 1:
            raise BadInputError(f"choices: {choice!r} is there twice.")


def _entries(config: DebateConfig, default_panel: Sequence[str]) -> list[SeatConfig]:
    named = config.agents
    if config.debaters and config.debaters < len(named):
        raise BadInputError(
            f"debaters: {config.debaters} seats are too few for {len(named)} agents."
        )
    size = config.seat_count
    agents = named or [SeatConfig(agent=name) for name in default_panel]
    repeats = [entry.but(name=None, perspective=None) for entry in agents]
    return [*agents, *islice(cycle(repeats), size)][:size]


def _with_perspectives(entries: list[SeatConfig], config: DebateConfig) -> list[SeatConfig]:
    free = sum(entry.perspective is None for entry in entries)
    if len(config.perspectives) > free:
        raise BadInputError(
            f"perspectives: {len(config.perspectives)} are too many for {free} seats. "
            "Add seats with --debaters or -a."
        )
    given = [*config.perspectives, *(entry.perspective or "" for entry in entries)]
    built_in = dict.fromkeys(
        [*catalog.protocol(config.protocol).perspectives, *catalog.perspectives()]
    )
    unused = [name for name in built_in if name not in map(str.lower, given)]
    queue = iter([*config.perspectives, *unused])
    return [entry.but(perspective=entry.perspective or next(queue)) for entry in entries]


def _with_names(entries: list[SeatConfig]) -> list[SeatConfig]:
    taken = {_MODERATOR, *(entry.name for entry in entries)}
    named = []
    for number, entry in enumerate(entries, start=1):
        stem = " ".join(str(entry.perspective).split())
        stem = stem if len(stem) <= _NAME_CHARS else f"seat {number}"
        variants = (stem if n == 1 else f"{stem} {n}" for n in count(1))
        name = entry.name or next(variant for variant in variants if variant not in taken)
        taken.add(name)
        named.append(entry.but(name=name))
    return named


def _seat(entry: SeatConfig, config: DebateConfig, roster: Roster) -> Seat:
    return Seat(
        name=str(entry.name),
        agent=entry.agent,
        model=roster[entry.agent].model_id(entry.model, config.tier),
        perspective=entry.perspective,
        outlook=catalog.perspectives().get(str(entry.perspective).lower(), ""),
        temperature=config.temperature if entry.temperature is None else entry.temperature,
        max_tokens=entry.max_tokens or config.max_tokens,
        timeout_seconds=entry.timeout_seconds or config.timeout,
    )
