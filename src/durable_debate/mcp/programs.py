"""A protocol laid out for a host that plays every part itself: as data, and as a program."""

from collections.abc import Iterator, Sequence
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined

from durable_debate.engine.schedule import Schedule
from durable_debate.models import plan
from durable_debate.models.config import DebateConfig, SeatConfig
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.frozen import Frozen
from durable_debate.models.protocol import Perspective, Protocol
from durable_debate.models.values import Tone
from durable_debate.planning.seating import moderator_of, perspective_of, seated
from durable_debate.protocols import catalog
from durable_debate.protocols.instructions import Facts, fill

_STANCE = {
    "ANSWER": "your answer in one short sentence",
    "CONFIDENCE": "from 0 to 1, how likely it is that this answer is right",
}
_AGREEMENT = {
    "unanimous": "all debaters last gave the same answer",
    "majority": "most debaters last gave the same answer",
}
_TEMPLATES = Environment(
    loader=PackageLoader("durable_debate.mcp", "."),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


class Role(Frozen):
    name: str
    role: plan.Role
    perspective_definition: Perspective | None = None


class Phase(Frozen):
    name: str
    speakers: list[str]
    order: Literal["together", "in_turn"]
    """`together`: no speaker sees what the others say in this phase."""
    skip_if: str | None
    inputs: list[str]
    """The topic, and earlier phases by name."""
    instruction: str
    words: list[int] | None
    outputs: dict[str, str]
    """The labelled lines that each speech has, besides its prose."""
    interjections: list[str]


class Organ(Frozen):
    """A protocol as data, as the tool `get_organ` returns it."""

    name: str
    description: str
    inputs: dict[str, str]
    roles: list[Role]
    charter: str
    tone: Tone | None
    phases: list[Phase]
    outputs: dict[str, str]


def known() -> dict[str, Protocol]:
    names = {"debate": "council"} | {f"debate_{name}": name for name in catalog.built_in_files()}
    return {name: catalog.resolve(protocol) for name, protocol in names.items()}


def organ_named(name: str, rounds: int | None = None) -> Organ:
    """Returns a protocol as data, by its prompt's name or its own."""
    protocols = known()
    if not (protocol := protocols.get(name) or protocols.get(f"debate_{name}")):
        raise BadInputError(unknown("name", name, protocols))
    return organ_of(name, protocol, rounds)


def organ_of(name: str, protocol: Protocol, rounds: int | None = None) -> Organ:
    options = {"topic": "?", "resolution": "synthesis" if protocol.has("conclude") else "voting"}
    options |= protocol.defaults.explicit_fields()
    given = {} if rounds is None else {"rounds": rounds}
    config = seated(DebateConfig.model_validate(options | given), protocol, ["host"])
    roles = [
        *(_role(seat, "debater", protocol) for seat in config.agents),
        *(_role(judge, "judge", protocol) for judge in config.judges),
        _role(moderator_of(config, protocol), "moderator", protocol),
    ]
    phases = list(_phases(protocol, config, roles))
    inputs = {"topic": "The question, with all that the speakers need to know."}
    if protocol.has("rounds"):
        inputs["rounds"] = f"The most rounds of counter-argument. Here: {config.rounds}."
    return Organ(
        name=name,
        description=protocol.description,
        inputs=inputs,
        roles=[role for role in roles if any(role.name in phase.speakers for phase in phases)],
        charter=_filled(protocol.charter, roles[: len(config.agents)], config),
        tone=config.tone,
        phases=phases,
        outputs=dict(_outputs(protocol, config, phases[-1])),
    )


def program_of(organ: Organ, topic: str = "") -> str:
    return _TEMPLATES.get_template("program.md.jinja").render(dict(organ), topic=topic.strip())


def _role(seat: SeatConfig, role: plan.Role, protocol: Protocol) -> Role:
    return Role(
        name=str(seat.name),
        role=role,
        perspective_definition=perspective_of(seat.perspective, protocol),
    )


def _filled(template: str, roles: Sequence[Role], config: DebateConfig, round: int = 0) -> str:
    """Renders one text for all the roles, or one for each if the template tells them apart."""
    texts = {
        role.name: fill(
            template,
            Facts(
                round=round,
                rounds=config.rounds,
                resolution=str(config.resolution),
                seat=role.name,
                perspective=(role.perspective_definition and role.perspective_definition.name)
                or role.name,
                opening_hook=role.perspective_definition.opening_hook
                if role.perspective_definition
                else "",
            ),
        )
        for role in roles
    }
    if len(alike := set(texts.values())) == 1:
        return alike.pop()
    return "\n\n".join(f"To {name}: {text}" for name, text in texts.items())


def _phases(protocol: Protocol, config: DebateConfig, roles: Sequence[Role]) -> Iterator[Phase]:
    inputs, drafts, schedule = ["topic"], "", Schedule(protocol, config)
    seats, judges = ([r for r in roles if r.role == role] for role in ("debater", "judge"))
    closing_lines = {
        "stance": _STANCE,
        "ruling": _STANCE,
        "ranking": {"RANKING": "every answer on the table, best first"},
        "scores": {
            "SCORE": f"a draft's score and why, for each draft. The best {config.top_k} go on"
        },
    }
    for stage, count in schedule.phases():
        round = count if stage.kind == "rounds" else 0
        name, speakers = stage.heading(round), schedule.speakers(stage, seats, judges, roles[-1])
        if stage.of == "drafts":  # From here on, only the last drafts count.
            inputs = ["topic", drafts]
        yield Phase(
            name=name,
            speakers=[role.name for role in speakers],
            order=stage.order,
            skip_if=_AGREEMENT[config.consensus] if schedule.may_be_skipped(stage) else None,
            inputs=inputs,
            instruction=_filled(stage.instruction, speakers, config, round),
            words=stage.words,
            outputs={part.label: part.ask for part in stage.parts}
            | closing_lines.get(schedule.expects(stage), {}),
            interjections=[
                f"{offer.label}: <an opponent's name: {offer.ask}>. Each speaker has "
                f"{offer.limit} in the whole debate. The opponent is told: "
                + _filled(offer.instruction, speakers, config, round)
                for offer in stage.interjections
            ],
        )
        inputs, drafts = [*inputs, name], name if protocol.is_a_round(stage) else drafts


def _outputs(protocol: Protocol, config: DebateConfig, last: Phase) -> Iterator[tuple[str, str]]:
    """Yields what the host should end with, named as in the record of a debate."""
    if config.resolution == "voting":
        yield "answer", f"The winner of a {config.vote_rule} vote. A tie is a tie."
    else:
        labels = [label for label in last.outputs if label not in _STANCE]
        yield "final_position", f"The {last.name}" + (f": {', '.join(labels)}." if labels else ".")
        if "ANSWER" in last.outputs:
            yield "answer", f"The ANSWER of the {last.name}."
    if not protocol.seats.sides:
        yield "votes", "How many debaters ended on each answer."
        yield "dissent", "Every debater's last position that differs from the verdict, as given."
