"""A debate that goes on from where another ended."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import Field

from durable_debate.models.config import Attachment, DebateConfig, DebateTopic, SeatConfig
from durable_debate.models.frozen import Frozen, Strict, stored_as
from durable_debate.models.turn import Turn
from durable_debate.models.values import (
    Consensus,
    Duration,
    MaxTokens,
    Name,
    Reasoning,
    Resolution,
    Rounds,
    Tokens,
    VoteRule,
    WordLimit,
)


class ForkOptions(Strict):
    """What a fork changes. All else is as in the debate that it continues."""

    rounds: Rounds | None = None
    """Further rounds. Default: those that were not held, or one if nothing else is left to do."""
    replace: dict[Name, SeatConfig] = {}
    """From a seat's name, or an agent's, to the `NAME[:MODEL]` that speaks there from now on."""
    topic: DebateTopic | None = None
    """A follow-up question. The seats open anew, and are shown how the debate ended."""
    files: list[Attachment] = []
    """More attachments."""
    show_keys: bool | None = None
    """Mask no more keys. Those that were masked stay so."""
    choices: list[Name] | None = None
    """For a follow-up question."""
    resolution: Resolution | None = None
    vote_rule: VoteRule | None = None
    moderator: SeatConfig | None = None
    standby: list[SeatConfig] | None = None
    """In place of the debate's own."""
    consensus: Consensus | None = None
    review: bool = False
    """It is not inherited."""
    max_tokens: MaxTokens | None = None
    reasoning: Reasoning | None = None
    words: WordLimit | None = None
    timeout: Duration | None = None
    deadline: Duration | None = None
    budget_tokens: Annotated[Tokens, Field(ge=0)] | None = None
    """Like `budget_usd`, it counts only the fork's own calls, and 0 lifts the limit."""
    budget_usd: Annotated[float, Field(ge=0)] | None = None


class ForkState(Frozen):
    """What a fork takes over. A call is a turn, with its repair if it had one."""

    debate_id: str
    speeches: list[list[Turn]] = []
    closing: list[list[Turn]] = []
    """The calls after the last speech. Each is reused if the very same is asked again."""
    notes: list[Turn] = []
    settled: list[tuple[str, int]] = []
    """The stages and rounds that are over. A seat that did not speak in one is not asked now."""
    retired: list[str] = []
    """The seats whose permanent error still counts."""
    least_rounds: int = 0
    """Agreement does not end the rounds before this many."""
    former_material: dict[str, str] = {}
    """From the hash of the material to the one that it had before keys in it were masked."""
    reproduced: list[tuple[str, str]] = []
    """In a review: the path and title of each finding that a test has reproduced."""
    chunk_count: int | None = None
    """In a review: the number of chunks that the parent's material was cut into."""

    def for_chunks(self, count: int) -> Self:
        """Returns the state for a fork that cuts its material into so many chunks.

        If the parent had another number, only a read that names its chunk can still hold.
        """
        if self.chunk_count in (None, count):
            return self
        return self.copy_with(speeches=[call for call in self.speeches if call[0].chunk_ref])


class DebateInput(DebateConfig):
    """The input of the workflow. Only a client's `fork` adds to the config."""

    fork_state: Annotated[ForkState | None, stored_as("heritage")] = None

    @property
    def has_opened(self) -> bool:
        return bool(self.fork_state and self.fork_state.speeches)

    @property
    def config(self) -> DebateConfig:
        return DebateConfig(**{k: getattr(self, k) for k in self.model_fields_set - {"fork_state"}})

    def with_texts(self, change: Callable[[Any], Any]) -> Self:
        """Returns a copy with `change` applied to each text that a debate starts out with."""

        def changed(calls: list[list[Turn]]) -> list[list[Turn]]:
            return [[turn.with_texts(change) for turn in call] for call in calls]

        fork_state = self.fork_state and self.fork_state.copy_with(
            speeches=changed(self.fork_state.speeches), closing=changed(self.fork_state.closing)
        )
        return self.with_given_texts(change).copy_with(fork_state=fork_state)
