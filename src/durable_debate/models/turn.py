"""What one seat said once: the result of the `take_debate_turn` activity."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from durable_debate.models.attempts import AttemptStats
from durable_debate.models.evidence import Citation, ToolCall
from durable_debate.models.flat import Flat
from durable_debate.models.frozen import Frozen, stored_as
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.plan import Role, Speaker
from durable_debate.models.review import ReviewReply
from durable_debate.models.schema import Json
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import Usage

ErrorKind = Literal["transient", "rate_limit", "permanent", "budget"]
"""`budget`: the call, or another try at it, did not fit in its share of the budget."""

PartState = Literal["met", "repaired", "missed"]


class Score(Frozen):
    draft: str
    """The seat that wrote it."""
    score: float
    rationale: str


class Interjected(Frozen):
    label: str
    to: str
    text: str


class StanceReply(Frozen):
    """The position that a reply took."""

    answer: str | None = None
    answer_key: str | None = None
    """Equal for answers that differ only in spelling."""
    amendment: str | None = None
    """The change or condition that its support for `answer` depends on."""
    qualified: str | None = None
    """The choice that a reply began with, if its `amendment` kept it from counting as `answer`."""
    missing: str | None = None
    """Information that the seat said it lacks."""
    confidence: float | None = None
    confidence_estimated: bool = False
    """The seat stated no confidence, so this one was estimated from its text."""


class Conclusion(Frozen):
    """What a moderator's reply concluded, in its own words."""

    headline: str | None = None
    """The conclusion in one sentence."""
    winner: str | None = None
    """Between assigned sides: the side that it named."""


class Turn(Flat, Usage, StoredText, HasMessages):
    """What one seat said once, or why it did not."""

    flattened = ("stance", "conclusion", "review")

    number: int
    stage: str
    round: int
    title: str
    aside: bool = False
    repair_of: int | None = None
    """On a repair: the number of the turn that it repairs. Null in the turns of version 0.2.0."""
    seat: str
    to: str | None = None
    """On an interjection, its answer, or a person's words: the seat addressed."""
    role: Role
    perspective: str | None = None
    agent: str
    model: str | None = None
    """The model that answered, where the agent says so. Else the one that was asked for."""
    stands_in_for: Speaker | None = None
    """On a standby's turn: who was to hold the seat."""
    handed_to: Speaker | None = None
    """On a turn that failed or was not read in full: who was asked the same, in a later turn."""
    stance: StanceReply = Field(default_factory=StanceReply)
    """For the outputs `stance`, `ruling` and `object`."""
    conclusion: Conclusion = Field(default_factory=Conclusion)
    """On a moderator's turn."""
    review: ReviewReply = Field(default_factory=ReviewReply)
    """For the outputs `findings` and `checks`."""
    chunk_index: Annotated[int, stored_as("part")] = 0
    """Tells apart one seat's calls in one round, where it is shown the material in chunks."""
    chunk_ref: str | None = None
    """The hash of its chunk, where a seat reads several. A fork may cut them in other places."""
    output: Json | None = None
    """For the output `object`: what a schema asked for, valid against it."""
    unread_because: str | None = None
    """What was wrong with the reply's JSON."""
    arguments: list[str] = []
    citations: list[Citation] = []
    """Each of its quotes from a file, and whether the text is there."""
    reads: list[ToolCall] = []
    """Each of its tool calls, those of failed attempts too."""
    run_log: StoredText | None = None
    """The commands among `reads`, as the text that later turns are sent."""
    ranking: list[list[str]] | None = None
    """For the output `ranking`: groups of tied answers, best first."""
    groups: list[list[str]] | None = None
    """For the output `groups`: the answers said to mean the same."""
    scores: list[Score] | None = None
    """For the output `scores`, in the order in which the judge saw the drafts."""
    required_sections: Annotated[dict[str, PartState], stored_as("parts")] = {}
    """The parts that the reply had to have."""
    interjections: list[Interjected] = []
    mended: StoredText | None = None
    """On the repair of missed parts: the reply with those parts added."""
    success: bool = True
    error_message: str | None = None
    error_kind: ErrorKind | None = None
    truncated: bool = False
    """The reply was cut at a limit."""
    reused: bool = False
    """It was taken over from the debate that this one is a fork of, and cost nothing here."""
    notices: list[str] = []
    attempts: int = 0
    execution_time_ms: int = 0
    prompt_ref: str | None = None
    """Names what the seat was sent, in the store."""
    assumed_usd: float | None = None
    """What a budget in dollars counted for it, where `cost_usd` is unknown."""
    asked: str | None = None
    """A digest of what it was asked, by which a fork knows whether the reply still holds."""

    @property
    def answer(self) -> str | None:
        return self.stance.answer

    @property
    def amendment(self) -> str | None:
        return self.stance.amendment

    @property
    def missing(self) -> str | None:
        return self.stance.missing

    @property
    def confidence(self) -> float | None:
        return self.stance.confidence

    @property
    def confidence_estimated(self) -> bool:
        return self.stance.confidence_estimated

    @property
    def parts(self) -> dict[str, PartState]:
        """`required_sections`, under the name that users' programs know from the docs."""
        return self.required_sections

    @property
    def has_output(self) -> bool:
        """Whether an output of any kind could be read from the reply."""
        outputs = (self.answer, self.ranking, self.groups, self.scores, self.output)
        return self.review.was_read or any(output is not None for output in outputs)

    @classmethod
    def of(cls, request: TurnRequest, attempt_stats: AttemptStats) -> Self:
        """Returns the turn that a request led to, still without a reply."""
        return cls(
            number=request.number,
            stage=request.stage,
            round=request.round,
            title=request.title,
            aside=request.aside,
            repair_of=request.repair_of,
            chunk_index=request.chunk_index,
            chunk_ref=request.chunk_ref,
            to=request.to,
            seat=request.seat.name,
            role=request.seat.role,
            perspective=request.seat.perspective,
            agent=request.seat.agent,
            model=request.seat.model,
            stands_in_for=request.seat.stands_in_for,
            attempts=attempt_stats.attempts,
            execution_time_ms=attempt_stats.elapsed_ms,
            prompt_ref=attempt_stats.prompt_ref,
            reads=attempt_stats.reads,
            **attempt_stats.usage.model_dump(),
        )

    def with_texts(self, change: Callable[[Any], Any]) -> Self:
        """Returns a copy with `change` applied to each text that may travel by reference."""
        mended, run_log = (text and change(text) for text in (self.mended, self.run_log))
        changed: Self = change(self.copy_with(mended=mended, run_log=run_log))
        return changed

    def with_headline(self, headline: str | None) -> Self:
        return self.copy_with(conclusion=self.conclusion.copy_with(headline=headline))

    def failed(self, kind: ErrorKind, message: str) -> Self:
        return self.copy_with(success=False, error_kind=kind, error_message=message)


class Failure(Frozen):
    """The details of the error that ends a `take_debate_turn` activity without a reply."""

    kind: ErrorKind
    attempt_stats: Annotated[AttemptStats, stored_as("effort")]
    retry_after: float | None = None
    """Seconds until a rate limit lifts, if the agent said."""
    next_try_in: float | None = None
    """Seconds after which the workflow is to try again, where Temporal does not retry the turn."""


def standby_spoke_in(turns: Iterable[Turn]) -> bool:
    return any(turn.stands_in_for and turn.success for turn in turns)


def counted_usd(turns: Iterable[Turn]) -> float:
    """Returns what a budget counts for these turns: their cost, or else what was assumed."""
    return sum(turn.cost_usd or turn.assumed_usd or 0 for turn in turns)
