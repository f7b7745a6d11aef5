"""A config worked out against a worker's agents: all that the workflow needs to run."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal, Self

from durable_debate.models.calibration import Calibration
from durable_debate.models.cap import Budgets
from durable_debate.models.config import Attachment, DebateConfig, DebateOptions, DebateTopic
from durable_debate.models.evidence import RepoAccess, SnapshotSummary
from durable_debate.models.frozen import Frozen, Lenient, stored_as
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.protocol import Perspective, Protocol
from durable_debate.models.review_scope import ReviewPlan, ReviewScope
from durable_debate.models.sandbox import Workspace
from durable_debate.models.schema import OutputSpec
from durable_debate.models.stored_text import StoredText
from durable_debate.models.usage import Price
from durable_debate.models.values import Reasoning
from durable_debate.models.wire import HEARTBEAT_TIMEOUT

Role = Literal["debater", "moderator", "judge", "person"]


class Speaker(Frozen):
    """An agent with the model that it is asked for."""

    agent: str
    model: str | None = None

    def __str__(self) -> str:
        return f"{self.agent}:{self.model.rpartition('/')[2]}" if self.model else self.agent


class Seat(Frozen):
    """An agent with a perspective, in one debate."""

    name: str
    role: Role = "debater"
    agent: str
    model: str | None = None
    perspective: str | None = None
    perspective_definition: Annotated[Lenient[Perspective] | None, stored_as("outlook")] = None
    """What the perspective means, unless it is in the user's own words."""
    temperature: float
    max_tokens: int
    timeout_seconds: float
    own_temperature: bool = False
    """No temperature was set, so `temperature` is not sent."""
    own_max_tokens: bool = False
    """No limit was set, so `max_tokens` is only the reply that windows and budgets allow for."""
    reasoning: Reasoning | None = None
    """Default: the agent's own."""
    small: bool = False
    """A small model: it gets short prompts, and is not trusted to say which answers are alike."""
    repo_access: RepoAccess | None = None
    """How it can read a repository, if it can."""
    context_tokens: int | None = None
    """What its prompt and reply must fit in, if that is known."""
    price: Lenient[Price] | None = None
    """Looked up only for an estimate, or a budget in dollars."""
    task_queue: str | None = None
    """Where its turns go. Default: the debate's own queue."""
    stands_in_for: Speaker | None = None
    """Set if a standby holds the seat: who was to hold it."""

    @property
    def speaker(self) -> Speaker:
        return Speaker(agent=self.agent, model=self.model)

    @property
    def planned_speaker(self) -> Speaker:
        return self.stands_in_for or self.speaker

    @property
    def viewpoint(self) -> str:
        return (
            (self.perspective_definition and self.perspective_definition.name)
            or self.perspective
            or ""
        )


class ScreenedInput(Frozen):
    """What the record has in place of an input that reached the worker with keys in it."""

    topic: Lenient[DebateTopic]
    files: list[Lenient[Attachment]]
    review_scope: Lenient[ReviewScope] | None = None

    @classmethod
    def of(cls, config: DebateConfig) -> Self:
        return cls(topic=config.topic, files=config.files, review_scope=config.review_scope)


class Plan(HasMessages):
    debate_id: str
    options: Lenient[DebateOptions]
    """The config's options, with every default filled in."""
    unset_options: list[str] = []
    """The keys of `options` that were left to each agent."""
    protocol: Lenient[Protocol]
    question: StoredText
    material: StoredText = StoredText()
    """The attachments, as one text."""
    snapshot: SnapshotSummary | None = None
    """The repository that the seats can read."""
    workspace: Workspace | None = None
    """Set if code may be run."""
    screened: ScreenedInput | None = None
    """Set if screening changed the input."""
    seats: list[Seat]
    moderator: Seat
    judges: list[Seat] = []
    standbys: list[Seat] = []
    """In order. Each takes on the name, role and perspective of any seat that it is given."""
    label_letter: str = "P"
    """What the proposals' labels start with."""
    output: OutputSpec | None = None
    """Set for a typed result."""
    review: ReviewPlan | None = None
    """Set if the protocol finds and checks faults."""
    calibration: Calibration | None = None
    """The options' calibration, with its seats renamed to match these."""
    search_attributes: list[str] = []
    """Our search attributes that are registered on the server."""
    heartbeat_seconds: float = HEARTBEAT_TIMEOUT.total_seconds()
    """How long a turn's worker may be silent before the turn goes to another."""
    cap: Lenient[Budgets] = Budgets()
    """The worker's cap, which the budgets in `options` are within."""
    fairness_key: str | None = None
    """That of the user who asked, for the debate's activities."""
    notices: list[str] = []
    """What the user should know, such as a setting that an agent cannot honour."""

    @property
    def everyone(self) -> list[Seat]:
        return [*self.seats, *self.judges, self.moderator]

    @property
    def is_at_cap(self) -> bool:
        """Whether no budget can be raised, because each one that is set is the worker's cap."""
        budgets = (self.options.budget_tokens, self.options.budget_usd)
        return self.cap.is_set and budgets == (self.cap.budget_tokens, self.cap.budget_usd)

    @property
    def has_nothing_to_read(self) -> bool:
        """Whether the material was cut into parts, and there are none."""
        return self.review is not None and not self.review.all_parts

    @property
    def as_first_read(self) -> Self:
        """The plan with the material that its first stage shows, which may be less than all."""
        if not (self.review and self.review.is_incremental):
            return self
        return self.copy_with(material=StoredText(text="".join(p.text for p in self.review.parts)))

    def with_texts_stored(self, keep: Callable[[StoredText], StoredText]) -> Self:
        """Returns the plan in the form in which it travels. `keep` stores one text."""
        review = self.review and self.review.with_texts(lambda text: keep(text).by_reference())
        return self.copy_with(
            question=keep(self.question), material=keep(self.material), review=review
        )

    def with_seats(self, seats: Iterable[Seat]) -> Self:
        """Returns the plan with these in the place of the seats of the same names."""
        new = {seat.name: seat for seat in seats}
        return self.copy_with(
            seats=[new.get(seat.name, seat) for seat in self.seats],
            judges=[new.get(seat.name, seat) for seat in self.judges],
            standbys=[new.get(seat.name, seat) for seat in self.standbys],
            moderator=new.get(self.moderator.name, self.moderator),
        )

    @property
    def sides(self) -> bool:
        """Whether seats have assigned sides: they do not vote, and every one must reply."""
        return self.protocol.seats.sides
