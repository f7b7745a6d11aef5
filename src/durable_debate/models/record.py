"""What a debate comes to: the workflow's result, and the record that is stored."""

from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import field_validator, model_validator

from durable_debate.models.ask import Ask
from durable_debate.models.config import AGENT_OPTIONS, DebateConfig, DebateTopic
from durable_debate.models.evidence import Citation
from durable_debate.models.frozen import Frozen, Lenient
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.messages import has_code
from durable_debate.models.review import Finding, Gap
from durable_debate.models.schema import Json
from durable_debate.models.settlement import settled_answer_of
from durable_debate.models.shared_models import SharedModel
from durable_debate.models.steering import Hold
from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import shorten
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import Proposal
from durable_debate.models.values import Resolution

FORMAT_VERSION = 1

Status = Literal["queued", "running", "completed", "failed", "cancelled"]
StopReason = Literal["consensus", "rounds", "budget", "deadline", "user", "error"]
Outcome = Literal["consensus", "majority", "plurality", "split", "no_quorum"]

Waiting = Literal[Hold, "rate_limit"]

OPEN: tuple[Status, ...] = ("queued", "running")


class Position(StoredText):
    """The last stance that a seat took, with the turn's text verbatim."""

    seat: str
    round: int
    answer: str
    """In the seat's own words."""
    counted_as: str | None = None
    """The wording in `votes` that it was grouped with, if that is another."""
    amendment: str | None = None
    output: Json | None = None
    confidence: float | None
    confidence_estimated: bool = False
    arguments: list[str] = []
    citations: list[Citation] = []

    @property
    def backs(self) -> str:
        return self.counted_as or self.answer

    @property
    def stated_confidence(self) -> float | None:
        return None if self.confidence_estimated else self.confidence


class Reservation(Frozen):
    """What a seat, or the moderator, added to its last stance."""

    seat: str
    answer: str | None
    """What it backed, as that is worded in `votes`."""
    text: str


class FieldVote(Frozen):
    """The vote on one field of a typed result."""

    outcome: Outcome
    votes: dict[str, int]
    """Seats by value, the most backed first. A value that is no string is in JSON: `true`, `3`."""

    @property
    def winner(self) -> str | None:
        """The value that leads alone, as it is spelled in `votes`. None on a tie."""
        leading = [value for value, n in self.votes.items() if n == max(self.votes.values())]
        return leading[0] if len(leading) == 1 else None


class Standings(Frozen):
    """Who backed what in one round."""

    round: int
    title: str
    last_turn: int
    """The number of the round's last turn."""
    outcome: Outcome
    backers: dict[str, list[str]]
    """Seats by answer, the most backed first."""
    wordings: dict[str, str] = {}
    """By seat: its own words, where they were grouped with another's."""
    silent: list[str] = []
    """Seats that failed, abstained or had been retired."""


class Judging(Frozen):
    """What the judges made of the drafts, each named by its seat. The scores are in their turns."""

    points: dict[str, float]
    """By Borda's count."""
    borda: list[list[str]]
    """Groups of tied drafts, best first."""
    condorcet: list[list[str]]
    """The same by pairwise wins. Drafts in a tie or a cycle share a place."""
    cycles: list[list[str]]
    flipped: list[str]
    """Judges whose favourite changed when the order was reversed."""
    winner: str | None
    """The draft that beats every other. Null when that is undecided."""
    chosen: list[str]
    """The best `top_k`, and any that tie with them."""


class Verdict(Frozen):
    headline: str | None = None
    """The verdict in one sentence, in the words of whoever decided it. Null without a verdict."""
    outcome: Outcome | None = None
    """How far the seats agreed in the last round, out of all of them. Null for assigned sides."""
    consensus_reached: bool = False
    """Every seat gave the same answer."""
    degraded: bool = False
    """Some seat had no stance in the last round."""
    answer: str | None = None
    """The short answer. Null on a tied vote."""
    settled_answer: str | None = None
    """The answer, if `--expect` would pass for it; else null. A program should branch on this."""
    final_position: str = ""
    """The verdict in full."""
    final_position_ref: str | None = None
    """When set, `final_position` is a preview, and the record has the whole."""
    winning_side: str | None = None
    """Where seats had assigned sides: the seat whose case the moderator found the strongest."""
    winning_argument: str | None = None
    """The first key argument of the surest seat behind `answer`."""
    confidence: float = 0
    """The share of seats behind `answer`. It means nothing where `outcome` is null."""
    probability: float | None = None
    """That `answer` is right. Null without a calibration that holds for it."""
    output: Any = None
    """The object that `output_schema` asked for. Null if a required field is tied."""
    fields: dict[str, FieldVote] = {}
    """The vote on each top-level boolean, number or enum field of it."""
    findings: list[Finding] = []
    """Those of a review, worst first, with the refuted and unverified ones last."""
    fixed: list[Finding] = []
    """The findings of the review that this one follows, which no longer hold."""
    gaps: list[Gap] = []
    """What a review did not do. Only a review without any can say that a change is clean."""
    amendments: list[Reservation] = []
    """The conditions that last stances came with."""
    missing: list[Reservation] = []
    """The information that speakers last said they lack."""
    decided_by: Resolution | Literal["fallback"] | None = None
    """`fallback`: the resolution could not be had, and the leading position stands in."""
    overruled: bool = False
    """`answer` is not the leading stance."""
    votes: dict[str, float] = {}
    """The final score of each answer, under the vote's rule."""
    opening_votes: dict[str, float] = {}
    """The seats behind each answer before any had seen another."""
    positions: list[Position] = []
    """The last stance of each seat."""
    dissent: list[Position] = []
    """Every last stance that differs from `answer`."""
    standings: list[Standings] = []
    """Who backed what, round by round."""
    proposals: list[Proposal] = []
    """What the labels in the seats' texts (P1, P2, ...) stand for."""
    framing: StoredText | None = None
    """What the moderator told the seats, in a protocol where it does."""
    judging: Judging | None = None


class DebateResult(Verdict, HasMessages):
    """The verdict and its dissent, without the transcript."""

    debate_id: str
    workflow_id: str
    """The same as `debate_id`, unless an earlier run already had that id."""
    run_id: str
    forked_from: str | None = None
    """The id of the debate that this one continues."""
    topic: Lenient[DebateTopic]
    created_at: str
    """ISO 8601, in UTC."""
    status: Status
    waiting: Waiting | None = None
    stop_reason: StopReason | None = None
    error_message: str | None = None
    """Why the debate failed, or fell back."""
    notices: list[str] = []
    shared_models: list[SharedModel] = []
    """Each model that is known to have answered for several seats. `notices` says so too."""
    rounds: int = 0
    """The counter-argument rounds that were held."""
    total_execution_time_ms: int = 0
    total_tokens: int = 0
    tokens_estimated: bool = False
    """Some agent did not report its tokens."""
    cost_usd: float | None = None
    """Null when the cost of any turn is unknown."""

    @property
    def is_open(self) -> bool:
        return self.status in OPEN


class DebateRecord(DebateResult):
    """A debate as it is stored."""

    format_version: int = FORMAT_VERSION
    config: Lenient[DebateConfig]
    unset_options: list[str] = []
    """The keys of `config` that were left to each agent."""
    migrated_from: str | None = None
    """The release that wrote it, if some of its fields had to be inferred."""
    turns: list[Turn] = []
    asks: list[Ask] = []
    """What the moderator was asked afterwards. It counts in none of the debate's totals."""

    @field_validator("config")
    @classmethod
    def _keeps_every_key(cls, config: DebateConfig) -> DebateConfig:
        return config.copy_with(**{key: getattr(config, key) for key in AGENT_OPTIONS})

    @model_validator(mode="after")
    def _derives_the_settled_answer(self) -> Self:
        """Fills in `settled_answer`, which older records and workers lack."""
        object.__setattr__(self, "settled_answer", settled_answer_of(self, self.config))
        return self

    @property
    def references(self) -> set[str]:
        """The stored texts of which it has only a preview."""
        mended = [turn.mended for turn in self.turns if turn.mended]
        refs = {text.text_ref for text in (*self.turns, *mended, *self.config.given_texts)}
        return set(filter(None, refs))

    @property
    def is_capped(self) -> bool:
        """Whether the worker's cap was its budget, so that asking for more would not help."""
        return any(has_code(notice, "capped") for notice in self.notices)

    @property
    def is_review(self) -> bool:
        return self.config.is_review

    @property
    def conclusions(self) -> list[str]:
        """What it concluded, in words: the verdict in full, and the title of each finding."""
        return [self.final_position, *(finding.title for finding in self.findings)]

    @property
    def has_no_valid_object(self) -> bool:
        """Whether a schema was given, and no seat met it in the last round."""
        return bool(self.config.output_schema and self.standings and not self.standings[-1].backers)

    @property
    def citations(self) -> list[Citation]:
        return [citation for turn in self.turns for citation in turn.citations]

    @classmethod
    def queued(cls, debate_id: str, workflow_id: str, run_id: str, config: DebateConfig) -> Self:
        """Returns the record that is stored until the debate's own state is first fetched."""
        return cls(
            debate_id=debate_id,
            workflow_id=workflow_id,
            run_id=run_id,
            topic=config.topic,
            created_at=datetime.now(UTC).isoformat(timespec="milliseconds"),
            status="queued",
            config=config,
            unset_options=config.unset_options,
        )


class DebateSummary(Frozen):
    """One line of `debate list`."""

    debate_id: str
    created_at: str
    topic: Lenient[DebateTopic]
    status: Status
    waiting: Waiting | None = None
    outcome: Outcome | None
    headline: str | None = None
    answer: str | None
    total_tokens: int
    cost_usd: float | None
    forked_from: str | None = None
    """The id of the debate that this one continues."""
    dissenting_answers: list[str] = []
    """The last answers that differ from `answer`, shortened."""

    @classmethod
    def of(cls, result: DebateResult) -> "DebateSummary":
        others = (shorten(p.answer, 150) for p in result.positions if p.backs != result.answer)
        derived = {
            "topic": DebateTopic(title=result.topic.title.strip()[:300]),
            "dissenting_answers": list(dict.fromkeys(others)),
        }
        copied = {name: getattr(result, name) for name in cls.model_fields if name not in derived}
        return cls(**copied | derived)
