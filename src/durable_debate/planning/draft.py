"""Drafts a plan from a config, and makes every check that needs no agent and no service."""

from collections import Counter
from collections.abc import Iterator, Sequence

from durable_debate.agents.registry import VENDORS_CLIS, AgentRegistry
from durable_debate.engine.cost import CostEstimate, opening_of
from durable_debate.engine.proposals import label_letter
from durable_debate.engine.window import material_bytes
from durable_debate.files.material import numbered_material
from durable_debate.models.cap import WHO_CAN_RAISE, Budgets
from durable_debate.models.config import Attachment, DebateConfig, DebateOptions, SeatConfig
from durable_debate.models.errand import SeatRequirements
from durable_debate.models.errors import BadInputError
from durable_debate.models.fair_share import user_key
from durable_debate.models.fork import DebateInput
from durable_debate.models.messages import coded, flag, in_field
from durable_debate.models.plan import Plan, Role, Seat
from durable_debate.models.protocol import Protocol, Stage
from durable_debate.models.stored_text import StoredText
from durable_debate.models.values import Resolution
from durable_debate.planning.calibration import with_calibrated_defaults
from durable_debate.planning.cap import with_cap
from durable_debate.planning.kind import planning_for
from durable_debate.planning.schema import output_spec
from durable_debate.planning.screening import masking_notices
from durable_debate.planning.seating import (
    moderator_of,
    perspective_of,
    require_a_seat_for_each_standby,
    seated,
    standbys_of,
)
from durable_debate.planning.seats import resolve_unchecked
from durable_debate.protocols import catalog

_LONG_JOB_CHARS = 2_000


def check_config(config: DebateConfig, agent_registry: AgentRegistry) -> None:
    """Refuses what can be refused before an agent, or the service, is asked anything."""
    plan = draft_plan("", with_calibrated_defaults(config), agent_registry, VENDORS_CLIS)
    plan = with_cap(plan, agent_registry.cap.for_debate)
    requirements = requirements_of(plan, priced=False)
    seats = [
        resolve_unchecked(seat, agent_registry[seat.agent], requirements)
        for seat in (*plan.everyone, *plan.standbys)
        if not seat.task_queue
    ]
    plan = plan.with_seats(seats)
    require_a_seat_for_each_standby(plan)
    check_budget(plan, config)


def draft_plan(
    debate_id: str,
    config: DebateConfig,
    agent_registry: AgentRegistry,
    default_panel: Sequence[str],
) -> Plan:
    """Returns a plan whose seats are as they were asked for, and are not yet resolved.

    Takes a completed config with whole files. Raises `BadInputError` if it cannot be held.
    """
    protocol = catalog.resolve(config.protocol)
    check_material(config, protocol)
    check_choices(config.choices)
    asked, given = config, config.explicit_fields()
    defaults = protocol.defaults.explicit_fields()
    config = config.copy_with(**{key: defaults[key] for key in defaults if key not in given})
    planning_for(config).check(config)
    if config.run_code and not config.repo and planning_for(config).needs_agents(config):
        raise BadInputError(
            flag("run_code")
            + " needs a repository for the commands to run in. Give one with "
            + flag("repo")
            + "."
        )
    output = output_spec(config, protocol)
    material = _material(config.files)
    config = seated(
        config.copy_with(resolution=_resolution(config, protocol)), protocol, default_panel
    )
    notices = [*masking_notices(config), *_unused_option_notices(asked, config, protocol)]

    def seat(entry: SeatConfig, role: Role) -> Seat:
        perspective_definition = perspective_of(entry.perspective, protocol)
        queue = agent_registry[entry.agent].config.task_queue
        return _seat(entry, config).copy_with(
            role=role, perspective_definition=perspective_definition, task_queue=queue
        )

    plan = Plan(
        debate_id=debate_id,
        options=DebateOptions(
            **{name: getattr(config, name) for name in DebateOptions.model_fields}
        ),
        unset_options=config.unset_options,
        protocol=_with_word_limits(protocol, config, len(config.topic.text) + len(material)),
        question=StoredText(text=config.topic.text),
        material=StoredText(text=material),
        snapshot=config.snapshot,
        output=output,
        seats=[seat(entry, "debater") for entry in config.agents],
        judges=[seat(entry, "judge") for entry in config.judges],
        moderator=seat(moderator_of(config, protocol), "moderator"),
        standbys=[seat(entry, "debater") for entry in standbys_of(config)],
        fairness_key=user_key(config.user_id),
        label_letter=label_letter(" ".join([config.topic.text, *(config.choices or ())])),
    )
    _check_plan(plan)
    return plan.copy_with(notices=notices)


def _resolution(config: DebateConfig, protocol: Protocol) -> Resolution:
    can_vote, can_conclude = not protocol.seats.sides, protocol.has("conclude")
    # A voting rule that was asked for is not ignored.
    wants_a_vote = (
        config.choices
        or config.output_schema
        or config.vote_rule != "plurality"
        or not can_conclude
    )
    resolution = config.resolution or ("voting" if wants_a_vote and can_vote else "synthesis")
    if resolution == "voting" and not can_vote:
        raise BadInputError(
            in_field(
                "resolution",
                f"the seats of {protocol.name} have assigned sides, and do not vote. "
                "Use synthesis or moderator.",
            )
        )
    if resolution != "voting" and not can_conclude:
        raise BadInputError(
            in_field("resolution", f"{protocol.name} has no conclude stage. Use voting.")
        )
    if config.copy_with(resolution=resolution).has_ballots and not protocol.has("ballot"):
        raise BadInputError(
            f"vote_rule: {protocol.name} has no ballot of proposals for {config.vote_rule}. "
            "Use plurality or confidence."
        )
    return resolution


def _unused_option_notices(
    asked: DebateConfig, config: DebateConfig, protocol: Protocol
) -> Iterator[str]:
    is_a_fork = isinstance(asked, DebateInput) and asked.fork_state  # Its config has every key.
    given = {} if is_a_fork else asked.explicit_fields()
    if config.resolution != "voting" and config.vote_rule != "plurality":
        yield f"The vote rule is not used, because the resolution is {config.resolution}."
    if given.get("rounds") and not protocol.uses_rounds:
        rounds = coded("setting", "`rounds`", key="rounds")
        yield rounds + f" is not used: the stages of {protocol.name} are fixed."
    for key in ("judges", "top_k"):
        if given.get(key) and not config.judges:
            yield f"`{key}` is not used: {protocol.name} scores no drafts."


def check_material(config: DebateConfig, protocol: Protocol) -> None:
    """Refuses a bare question under a protocol that needs something to examine."""
    texts = [config.topic.description, *(file.text for file in config.files)]
    if protocol.needs_material and not (config.repo or any(text.strip() for text in texts)):
        raise BadInputError(
            f"{protocol.name} has nothing to work on. {protocol.needs_material} Put it "
            + coded("attach_material", "in the description (--description), or attach a file (-f)")
            + "."
        )


def check_choices(choices: Sequence[str] | None) -> None:
    if not choices:
        return
    from durable_debate.parsing.comparison import repeated_choice  # Clients load this file.

    if len(choices) == 1:
        raise BadInputError(in_field("choices", "give at least two, such as yes and no."))
    if twice := repeated_choice(choices):
        raise BadInputError(in_field("choices", f"{twice!r} is there twice."))


def _check_plan(plan: Plan) -> None:
    options, names = plan.options, [seat.name for seat in (*plan.everyone, *plan.standbys)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise BadInputError(in_field("agents", f"the name {twice!r} is given twice."))
    if options.quorum > len(plan.seats):
        raise BadInputError(f"quorum: {options.quorum} is more than the {len(plan.seats)} seats.")
    opening = next(filter(plan.protocol.is_a_round, plan.protocol.stages), plan.protocol.stages[0])
    if options.escalate and (plan.sides or opening.order != "together"):
        raise BadInputError(f"escalate: {plan.protocol.name} has no opening vote to go by.")


def _material(files: Sequence[Attachment]) -> str:
    """Returns the files without line numbers, which each turn adds if they fit.

    A quote names its file, so a second file of one name gets a number.
    """
    seen: Counter[str] = Counter()
    named = []
    for file in files:
        seen[name := " ".join(file.name.split())] += 1
        named.append(file.copy_with(name=f"{name} ({seen[name]})") if seen[name] > 1 else file)
    return numbered_material(named, line_numbers=False)


def _with_word_limits(protocol: Protocol, config: DebateConfig, chars: int) -> Protocol:
    """Returns the protocol with `words` applied. Long material triples a built-in one's limits."""
    is_a_long_job = isinstance(config.protocol, str) and (chars > _LONG_JOB_CHARS or config.repo)

    def limited(stage: Stage) -> Stage:
        if config.words and stage.kind != "ballot":
            return stage.copy_with(words=[1, config.words])
        if stage.words and is_a_long_job:
            return stage.copy_with(words=[stage.words[0], 3 * stage.words[1]])
        return stage

    return protocol.copy_with(stages=list(map(limited, protocol.stages)))


def requirements_of(plan: Plan, *, priced: bool) -> SeatRequirements:
    """Returns what the plan asks of each seat. `priced`: look up prices even without a budget."""
    divides_material = planning_for(plan.options).divides_material
    return SeatRequirements(
        tier=plan.options.tier,
        own_model="tier" in plan.unset_options,
        material_bytes=plan.question.whole_bytes if divides_material else material_bytes(plan),
        priced=priced,
        needs_window=divides_material or bool(plan.snapshot),
        needs_price=bool(plan.options.budget_usd),
        has_dollar_cap=bool(plan.cap.budget_usd),
    )


def check_budget(plan: Plan, config: DebateConfig) -> None:
    if isinstance(config, DebateInput) and config.has_opened:
        return
    if plan.has_nothing_to_read:
        return
    options, needed = plan.options, opening_of(plan.as_first_read)
    if needed.exceeds(CostEstimate.limit_of(plan.cap)):
        usd = round(needed.usd, 4) if plan.cap.budget_usd else None
        opening = Budgets(budget_tokens=round(needed.tokens), budget_usd=usd or None)
        raise BadInputError(
            f"the opening alone needs about {opening.in_words}, and a debate is capped at "
            f"{plan.cap.in_words}. " + WHO_CAN_RAISE + " Or use fewer seats or less material."
        )
    if options.budget_tokens and options.budget_tokens < needed.tokens:
        raise BadInputError(
            f"a budget of {options.budget_tokens:,} tokens is too "
            f"small. The opening alone needs about {needed.tokens:,}."
        )
    if options.budget_usd and options.budget_usd < needed.usd:
        raise BadInputError(
            f"a budget of ${options.budget_usd:.4f} is too small. The opening alone "
            f"needs about ${needed.usd:.4f}."
        )


def _seat(entry: SeatConfig, config: DebateConfig) -> Seat:
    return Seat(
        name=str(entry.name),
        agent=entry.agent,
        model=entry.model,
        perspective=entry.perspective,
        temperature=config.temperature if entry.temperature is None else entry.temperature,
        max_tokens=entry.max_tokens or config.max_tokens,
        timeout_seconds=entry.timeout_seconds or config.timeout,
        own_temperature=entry.temperature is None and "temperature" in config.unset_options,
        own_max_tokens=entry.max_tokens is None and "max_tokens" in config.unset_options,
        reasoning=entry.reasoning or config.reasoning,
    )
