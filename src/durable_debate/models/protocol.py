"""A protocol: who sits, and the stages that they go through. docs/protocols.md has the format."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from durable_debate.models import values
from durable_debate.models.frozen import Strict

Template = Annotated[str, StringConstraints(max_length=10_000)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2_000)]
Words = Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=2, max_length=2)]

BUILT_IN_REVIEW = "review"
"""The name of the one built-in protocol that is a review. Records store only that name."""

_OUR_LABELS = ("ANSWER", "CONFIDENCE", "RANKING", "SAME", "SCORE", "SCORES", "ARGUMENT")
_FOR_SPEECH = ("speakers", "order", "peers", "stance", "parts", "interjections", "rebuts")


class StageTraits(NamedTuple):
    """What all stages of one kind have in common."""

    keys: tuple[str, ...] = ()
    """The optional keys that such a stage may set."""
    decides: bool = False
    """It leads to the verdict, and so comes after the wait for a person's approval."""
    times: int = 1
    """How often it is held, not counting repeats."""
    repeats: bool = False
    """It is held again up to `rounds` times."""
    expects: Literal["findings", "checks", "proofs"] | None = None
    """The output that it always asks for. None if that depends on the debate's options."""


_TRAITS = {
    "speak": StageTraits(_FOR_SPEECH),
    "rounds": StageTraits(
        ("order", "peers", "parts", "interjections", "rebuts"), times=0, repeats=True
    ),
    "ballot": StageTraits(("of",), decides=True),
    "conclude": StageTraits(("peers", "stance", "parts"), decides=True),
    "find": StageTraits(expects="findings"),
    "check": StageTraits(decides=True, repeats=True, expects="checks"),
    "prove": StageTraits(decides=True, expects="proofs"),
}


class Perspective(Strict):
    """A perspective, as its seat is told it. A framework has all of these."""

    description: Text
    name: values.Name | None = None
    core_question: Text = ""
    strengths: list[Text] = []
    blind_spots: list[Text] = []
    opening_hook: Text = ""


class Part(Strict):
    """A labelled part that a reply must have."""

    label: str
    ask: Text

    @field_validator("label")
    @classmethod
    def _check_label(cls, label: str) -> str:
        if not (label.isupper() and label.replace(" ", "").isalpha() and len(label) <= 30):
            raise ValueError(f"should be a few words in capitals, like BLIND SPOT, not {label!r}")
        if label.removeprefix("FINAL ") in _OUR_LABELS:
            raise ValueError(f"{label} is reserved. Choose another label.")
        return " ".join(label.split())

    @property
    def key(self) -> str:
        """Its name in a JSON reply."""
        return self.label.lower().replace(" ", "_")


class Interjection(Part):
    """A line that a speaker may add, which the seat that it names must answer at once."""

    instruction: Template
    words: Words | None = None
    limit: Annotated[int, Field(ge=1, le=5)] = 1
    """For each seat, in the whole debate."""


def rebuts_by_default(stage_name: str) -> bool:
    """Returns `rebuts` for a protocol or a request that does not say, as none of 0.2.0 does."""
    return stage_name == "rebuttal"


class Stage(Strict):
    kind: Literal["speak", "rounds", "ballot", "conclude", "find", "check", "prove"]
    # The length is not in the pattern, because `{1,40}` is slow to compile for Unicode.
    name: Annotated[str, StringConstraints(pattern=r"^[\w -]+$", max_length=40)]
    title: values.Name | None = None
    instruction: Template
    words: Words | None = None
    temperature: values.Temperature | None = None
    speakers: Literal["seats", "moderator"] | list[Annotated[int, Field(ge=1)]] = "seats"
    order: Literal["together", "in_turn"] = "together"
    peers: Literal["anonymous", "lettered", "named"] = "anonymous"
    stance: bool = True
    parts: Annotated[list[Part], Field(max_length=8)] = []
    interjections: Annotated[list[Interjection], Field(max_length=4)] = []
    of: Literal["proposals", "drafts"] = "proposals"
    rebuts: bool | None = None
    """Replies open with the case against them. Default: true if it is named `rebuttal`."""

    @field_validator("speakers", mode="wrap")
    @classmethod
    def _explain_speakers(cls, speakers: Any, validate: ValidatorFunctionWrapHandler) -> Any:
        try:
            return validate(speakers)
        except ValidationError:
            raise ValueError('should be "seats", "moderator", or seats by number from 1.') from None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        for key in (*_FOR_SPEECH, "of"):
            is_set = getattr(self, key) != Stage.model_fields[key].default
            if is_set and key not in self.traits.keys:
                raise ValueError(f"a {self.kind} stage has no use for `{key}`. Remove it.")
        if self.interjections and (self.peers, self.order) != ("named", "in_turn"):
            raise ValueError('interjections need peers = "named" and order = "in_turn".')
        if self.interjections and self.speakers == "moderator":
            raise ValueError("a moderator makes no interjections. Remove them.")
        if self.name in ("repair", "grouping"):
            raise ValueError(f"the name {self.name!r} is reserved. Choose another.")
        if self.speakers == []:
            raise ValueError("`speakers` is empty. Give the numbers of seats, or remove it.")
        spans = [self.words, *(offer.words for offer in self.interjections)]
        if any(span and span[0] > span[1] for span in spans):
            raise ValueError("`words` is [least, most]. Swap the two.")
        labels = [part.label for part in (*self.parts, *self.interjections)]
        if len(set(labels)) < len(labels):
            raise ValueError("two parts have one label. Rename one.")
        return self

    @property
    def is_rebuttal(self) -> bool:
        return rebuts_by_default(self.name) if self.rebuts is None else self.rebuts

    @property
    def traits(self) -> StageTraits:
        return _TRAITS[self.kind]

    def is_numbered(self, round: int) -> bool:
        """Whether the stage's heading has the number of this round."""
        return self.kind == "rounds" or (self.kind == "check" and round > 1)

    def heading(self, round: int) -> str:
        """Returns what people call the stage in that round."""
        title = self.title or self.name
        return f"{title} {round}" if self.is_numbered(round) else title


class Seating(Strict):
    least: values.SeatCount = values.MIN_SEATS
    usual: values.SeatCount = values.DEFAULT_SEATS
    most: values.SeatCount = values.MAX_SEATS
    perspectives: list[values.PerspectiveText] = []
    only_these: bool = False
    sides: bool = False
    moderator: values.Name | None = None
    judges: Annotated[list[values.PerspectiveText], Field(max_length=values.MAX_SEATS)] = []

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        if self.least > self.most:
            raise ValueError("`least` is more than `most`. Swap them.")
        if self.only_these and len(self.perspectives) < self.most:
            raise ValueError(f"with `only_these`, list {self.most} perspectives or lower `most`.")
        return self


class Defaults(Strict):
    rounds: values.Rounds | None = None
    consensus: values.Consensus | None = None
    resolution: values.Resolution | None = None
    vote_rule: values.VoteRule | None = None
    tone: values.Tone | None = None


class Protocol(Strict):
    name: values.Name = "custom"
    description: Text = ""
    needs_material: Text | None = None
    """A sentence that asks for what the seats examine. Without any, a debate is refused."""
    charter: Template = ""
    seats: Seating = Seating()
    defaults: Defaults = Defaults()
    perspectives: dict[values.Name, Perspective] = {}
    stages: Annotated[list[Stage], Field(min_length=1, max_length=12)]

    @field_validator("perspectives", mode="before")
    @classmethod
    def _accept_plain_text(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        return {k: {"description": v} if isinstance(v, str) else v for k, v in table.items()}

    @model_validator(mode="after")
    def _leads_to_a_verdict(self) -> Self:
        if self.is_review or self.has("check") or self.has("prove"):
            kinds = [stage.kind for stage in self.stages]
            if kinds not in (["find", "check"], ["find", "check", "prove"]) or self.seats.sides:
                raise ValueError(
                    "stages: a review has a find stage, a check stage, and no sides. A prove "
                    "stage may follow."
                )
            if self.has("prove") and self.stages[2].name in [s.name for s in self.stages[:2]]:
                raise ValueError("stages.2: the prove stage needs a name of its own.")
            return self
        argued = False
        for number, stage in enumerate(self.stages):
            if fault := self._fault_of(stage, argued, self.stages[:number]):
                raise ValueError(f"stages.{number}: {fault}")
            argued = argued or self.is_a_round(stage)
        if not argued:
            raise ValueError("stages: the seats never take a position. Add a speak stage.")
        if self.seats.sides and not self.has("conclude"):
            raise ValueError("stages: sides do not vote, so add a conclude stage.")
        if self.defaults.resolution not in (None, "voting") and not self.has("conclude"):
            raise ValueError("defaults.resolution: only voting works without a conclude stage.")
        return self

    @property
    def is_review(self) -> bool:
        return self.has("find")

    @property
    def uses_rounds(self) -> bool:
        """Whether the option `rounds` makes any stage repeat."""
        return any(stage.traits.repeats for stage in self.stages)

    def is_a_round(self, stage: Stage) -> bool:
        """Whether seats take positions in it. Other speech is a remark beside the rounds."""
        return stage.kind in ("speak", "rounds") and stage.speakers != "moderator" and stage.stance

    def has(self, kind: str, of: str = "proposals") -> bool:
        return any((stage.kind, stage.of) == (kind, of) for stage in self.stages)

    def _fault_of(self, stage: Stage, argued: bool, before: list[Stage]) -> str | None:
        kinds = [earlier.kind for earlier in before]
        if stage.kind != "speak" and not argued:
            return f"a {stage.kind} stage needs positions. Put a speak stage before it."
        if "conclude" in kinds or ("ballot" in kinds and stage.kind != "conclude"):
            return "only a conclude stage may follow a ballot, and nothing may follow that."
        if stage.kind == "rounds" and "rounds" in kinds:
            return "there is a rounds stage already. Make this one a speak stage."
        if stage.kind == "ballot" and self.seats.sides:
            return "sides do not vote. Remove the ballot, or `seats.sides`."
        if stage.of == "drafts" and not self.seats.judges:
            return "drafts need judges. List their personas in `seats.judges`."
        if isinstance(stage.speakers, list) and not self.seats.sides:
            return (
                "seats that vote all speak in every round. Set `seats.sides`, or drop `speakers`."
            )
        if isinstance(stage.speakers, list) and max(stage.speakers) > self.seats.least:
            return f"there may be no seat {max(stage.speakers)}. Raise `seats.least`."
        return None
