"""What one seat is asked once: the input of the `take_debate_turn` activity."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from durable_debate.models.attempts import AttemptStats
from durable_debate.models.flat import Flat
from durable_debate.models.frozen import Frozen, Lenient, stored_as
from durable_debate.models.plan import Seat
from durable_debate.models.protocol import Interjection, Part, rebuts_by_default
from durable_debate.models.review import ReviewTask
from durable_debate.models.sandbox import Workspace
from durable_debate.models.schema import ObjectRequest
from durable_debate.models.steering import Note
from durable_debate.models.stored_text import StoredText
from durable_debate.models.values import Tone

LONGEST_REPLY_TOKENS = 128_000
"""No agent's own limit is higher, so a cap above this need not be sent."""

Expects = Literal[
    "speech",
    "stance",
    "ruling",
    "ranking",
    "scores",
    "groups",
    "object",
    "findings",
    "duplicates",
    "checks",
    "proofs",
]
"""The kind of output that a reply ends with. Each has a class in `parsing/outputs.py`."""


class Proposal(Frozen):
    """A distinct answer, under a label that it keeps for the whole debate."""

    label: str
    text: str
    same_as: str | None = None
    """The label of the proposal that this one turned out to be another wording of."""


class PriorTurn(StoredText):
    """An earlier turn, as a later one is shown it."""

    speaker: str
    """Without a name or a model: "You", "Peer 2"."""
    title: str
    proposal: Proposal | None = None
    """What the turn backed."""
    amendment: str | None = None
    is_run_log: bool = False
    """The text is a turn's `run_log`, and not what a seat wrote."""


class DebateFormat(Frozen):
    """What every seat is told about how the debate is held."""

    charter: str = ""
    """The protocol's own rules, as a template."""
    sides: bool = False
    """The seats argue assigned sides, and do not vote."""
    tone: Tone | None = None
    rounds: int
    """The most counter-argument rounds that may be held."""
    resolution: str


class BudgetShare(Frozen):
    """The tokens that one turn may use. Each is null in a debate without a budget."""

    reading_tokens: int | None = None
    """The input tokens that its tool calls may add."""
    allowance: int | None = None
    """The tokens that it may use besides one prompt, on failed calls too."""
    token_cap: int | None = None
    """The limit on the reply, for a seat that otherwise has its agent's own."""
    is_capped: bool = False
    """The debate's budget is the worker's cap, so asking for more would not help."""


class TurnRequest(Flat):
    """What one seat is asked once, with all that its prompt is made of."""

    flattened = ("review", "format", "share")

    debate_id: str
    number: int = 0
    """The turn's place in the debate, from 1. It is given when the turn is reserved."""
    stage: str
    round: int
    title: str
    """What people call this stage and round."""
    aside: bool = False
    """It belongs to another turn of the stage: a repair, a grouping, an interjection's answer."""
    repair_of: int | None = None
    """For a repair: the number of the turn that it repairs."""
    to: str | None = None
    seat: Seat
    question: StoredText
    material: StoredText = StoredText()
    snapshot: str | None = None
    """The hash of the debate's repository."""
    may_read: bool = False
    """The seat may look into the repository in this turn."""
    workspace: Workspace | None = None
    """Set if the debate may run code. A seat that reads with tools can then run commands too."""
    notes: list[Lenient[Note]] = []
    quotes: list[PriorTurn] = []
    proposals: list[Proposal] = []
    """For `scores`, each draft's label and its author, who is not shown."""
    closed: bool = False
    """The question has choices, and no other answer counts."""
    object: ObjectRequest | None = None
    """For `object`."""
    review: ReviewTask = Field(default_factory=ReviewTask)
    """For `findings`, `duplicates` and `checks`."""
    chunk_index: Annotated[int, stored_as("part")] = 0
    """Tells apart one seat's calls in one round, where it is shown the material in chunks."""
    chunk_ref: str | None = None
    """The hash of its chunk, where a seat reads several."""
    fault: str | None = None
    """For a repair: what was wrong with the reply."""
    instruction: str
    expects: Expects
    rebuts: bool = Field(default_factory=lambda fields: rebuts_by_default(fields.get("stage", "")))
    """The reply opens with the strongest point against it, which is not its own argument."""
    words: list[int] | None = None
    required_sections: Annotated[list[Lenient[Part]], stored_as("parts")] = []
    interjections: list[Lenient[Interjection]] = []
    known_as: str | None = None
    """What its peers call the seat, unless they are anonymous."""
    opponents: dict[str, str] = {}
    """Their perspectives by their names, if they are named."""
    format: DebateFormat
    attempt_stats: Annotated[AttemptStats, stored_as("effort")] = AttemptStats()
    """Spent before a rate limit made the turn wait."""
    share: BudgetShare = Field(default_factory=BudgetShare)
    inline: bool = True
    """False once the history is large. The reply then travels by reference, however short."""
    standby_is_available: bool = False
    """Another agent would be asked if this one failed, so tries must leave it time."""
    stage_settings: dict[str, Any] = Field(default={}, exclude=True)
    """The fields of `seat` that the stage sets, whoever holds it. They stay in the workflow."""

    @property
    def may_lose_seat(self) -> bool:
        """Whether the seat may go to another agent while this turn is in flight."""
        return self.standby_is_available or bool(self.seat.stands_in_for)

    def with_stage_settings(self, **settings: Any) -> Self:
        return self.copy_with(
            seat=self.seat.copy_with(**settings), stage_settings=self.stage_settings | settings
        )

    def for_holder(self, seat: Seat) -> Self:
        """Returns the same request for another agent in its seat, with no budget reserved."""
        return self.copy_with(
            seat=seat.copy_with(**self.stage_settings),
            interjections=[] if seat.small else self.interjections,
            share=BudgetShare(),
        )

    def as_repair(self) -> Self:
        """Returns the request from which a repair of this one's reply is made."""
        # Some agents can enforce a schema only where they have no tools.
        return self.copy_with(
            stage="repair", aside=True, repair_of=self.number, rebuts=False, may_read=False
        )

    def with_texts(self, change: Callable[[Any], Any]) -> Self:
        """Returns a copy with `change` applied to each text that may travel by reference."""
        return self.copy_with(
            question=change(self.question),
            material=change(self.material),
            review=self.review.with_texts(change),
            quotes=list(map(change, self.quotes)),
        )
