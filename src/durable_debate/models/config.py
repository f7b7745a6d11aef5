"""What a person asks for: the input of the Debate workflow."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    Field,
    SerializerFunctionWrapHandler,
    field_validator,
    model_serializer,
    model_validator,
)

from durable_debate.models.calibration import Calibration
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.models.frozen import Strict
from durable_debate.models.protocol import BUILT_IN_REVIEW, Protocol
from durable_debate.models.review_scope import DIFF_NAME, ReviewScope, ReviewText
from durable_debate.models.schema import OutputSchema
from durable_debate.models.stored_text import StoredText
from durable_debate.models.values import (
    BALLOT_RULES,
    DAY,
    DEFAULT_SEATS,
    MAX_SEATS,
    Consensus,
    Duration,
    MaxTokens,
    Name,
    PerspectiveText,
    Reasoning,
    Resolution,
    Rounds,
    SeatCount,
    Temperature,
    Tier,
    Tokens,
    Tone,
    VoteRule,
    WordLimit,
    check_size,
)

MAX_TOPIC_BYTES = 500_000
MAX_FILES, MAX_ATTACHED_BYTES = 1_000, 10_000_000

AGENT_OPTIONS = ("tier", "temperature", "max_tokens", "timeout")
"""The options that always have a value, which an agent is held to only if it was given."""

RECORDED_AS_GIVEN = {"files", "session_id", "user_id", "review_scope", "show_keys"}
"""The keys of a record's config that come from the debate's input, and not from its plan."""


class DebateTopic(Strict):
    """The question. A plain string stands for a topic with only a title."""

    title: str
    """The question itself."""
    description: str = ""
    """Background that every seat is shown. Default: none."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        return {"title": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _is_a_question(self) -> Self:
        if not self.title.strip():
            raise ValueError("the question is empty")
        check_size("the question", self.text, MAX_TOPIC_BYTES)
        return self

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.description}".strip()


class Attachment(Strict, StoredText):
    """A file's text, which every seat is shown."""

    name: Annotated[str, Field(min_length=1, max_length=500)]
    """What the seats call it. It is never opened."""

    @model_validator(mode="after")
    def _is_text(self) -> Self:
        check_size(self.name, self.text, MAX_ATTACHED_BYTES)
        return self


class SeatConfig(Strict):
    """One seat. The string `NAME[:MODEL]` stands for a seat with only those two."""

    agent: Name
    """The name of an agent that the worker knows."""
    model: Name | None = None
    """A short name or a full id. Default: the agent's own, or that of the debate's tier."""
    name: Name | None = None
    """What the record calls the seat. Default: its perspective."""
    perspective: PerspectiveText | None = None
    """A built-in perspective, or your own words. Default: the next unused one."""
    temperature: Temperature | None = None
    """Default: the debate's."""
    max_tokens: MaxTokens | None = None
    """The longest reply. Default: the debate's."""
    timeout_seconds: Duration | None = None
    """The time for one call. Default: the debate's `timeout`."""
    reasoning: Reasoning | None = None
    """Default: the debate's."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        agent, _, model = value.partition(":")
        return {"agent": agent, "model": model} if model else {"agent": agent}

    @field_validator("model")
    @classmethod
    def _is_an_id(cls, model: str | None) -> str | None:
        # It ends up on a command line, so it must not read as a flag or a path.
        if model and not re.fullmatch(r"\w[\w.:/@+\[\]-]*", model):
            raise ValueError(f"{model!r} is not a model's name or id")
        return model


class DebateOptions(Strict):
    """All that can be said of a debate but its question. Panels and defaults hold these."""

    protocol: Name | Protocol = "rounds"
    """A built-in one's name, or a whole protocol. A client also takes a file. Default: `rounds`."""
    agents: Annotated[list[SeatConfig], Field(max_length=MAX_SEATS)] = []
    """One seat each. Default: the CLIs that are logged in, else `local`."""
    debaters: SeatCount | None = None
    """The number of seats; agents repeat to fill them. Default: one for each agent, else 3."""
    perspectives: list[PerspectiveText] = []
    """For the seats that name none, in order. Default: the built-in ones."""
    rounds: Rounds = 2
    """The most counter-argument rounds after the opening. Default: 2."""
    consensus: Consensus = "unanimous"
    """How much agreement ends the rounds early. Default: `unanimous`."""
    choices: Annotated[list[Name], Field(max_length=26)] | None = None
    """The answers allowed. Default: none, an open question."""
    output_schema: OutputSchema | None = None
    """A JSON schema, or a pydantic class, for the verdict's `output`. Default: none."""
    resolution: Resolution | None = None
    """How the verdict is reached. Default: `voting` with choices or a schema, else `synthesis`."""
    vote_rule: VoteRule = "plurality"
    """How `voting` counts. Default: `plurality`."""
    moderator: SeatConfig | None = None
    """Who groups answers and concludes. Default: the first seat's agent."""
    judges: Annotated[list[SeatConfig], Field(max_length=MAX_SEATS)] = []
    """For a protocol that scores drafts. Default: its personas, on the seats' agents."""
    standby: Annotated[list[SeatConfig], Field(max_length=MAX_SEATS)] | None = None
    """Agents that take the seat of one that cannot go on, in order. Default: none."""
    top_k: Annotated[int, Field(ge=1, le=MAX_SEATS)] = 2
    """How many of the scored drafts go on to the conclusion. Default: 2."""
    tone: Tone | None = None
    """How the seats address each other. Default: as they please."""
    tier: Tier = "medium"
    """Picks the model of each seat that names none. Default: each agent's own model."""
    quorum: Annotated[int, Field(ge=1, le=MAX_SEATS)] = 2
    """The fewest seats that must speak in a round. Default: 2."""
    temperature: Temperature = 0.7
    """For each seat that sets none. Default: each model's own; 0.7 for commands and `local`."""
    max_tokens: MaxTokens = 2000
    """For thinking and reply together. Default: each agent's own; 2,000 for commands, `local`."""
    reasoning: Reasoning | None = None
    """How hard the models think, for each seat that sets none. Default: each agent's own."""
    words: WordLimit | None = None
    """The most words that a reply is asked for. Default: the protocol's."""
    timeout: Duration = 1200
    """Seconds for one call, for each seat that sets none. Default: 1,200."""
    deadline: Duration = DAY
    """Seconds, or a text such as `10m`, after which no call runs. Default: a day."""
    budget_tokens: Annotated[Tokens, Field(gt=0)] | None = None
    """No call starts that is not expected to fit. Default: no limit."""
    budget_usd: Annotated[float, Field(gt=0)] | None = None
    """The same in US dollars. Every agent needs a known price. Default: no limit."""
    review: bool = False
    """Wait for a person's `resume` before the resolution. Default: false."""
    calibration: Calibration | None = None
    """What `eval --save-calibration` wrote. It weighs the vote. Default: none."""
    escalate: bool = False
    """Ask the first two seats, and the rest only if those differ. Default: false."""
    run_code: bool | None = None
    """Let seats run commands on `repo` in a sandbox, and prove findings. Default: false."""

    def seat_count(self, usual: int = DEFAULT_SEATS) -> int:
        return self.debaters or (len(self.agents) if len(self.agents) > 1 else usual)

    @property
    def unset_options(self) -> list[str]:
        return [key for key in AGENT_OPTIONS if key not in self.model_fields_set]

    @property
    def named_agents(self) -> set[str]:
        """The agents that it names, in any role."""
        entries = [*self.agents, *self.judges, self.moderator, *(self.standby or ())]
        return {entry.agent for entry in entries if entry}

    @property
    def is_review(self) -> bool:
        protocol = self.protocol
        return protocol == BUILT_IN_REVIEW if isinstance(protocol, str) else protocol.is_review

    @property
    def has_ballots(self) -> bool:
        return self.resolution == "voting" and self.vote_rule in BALLOT_RULES

    @model_validator(mode="before")
    @classmethod
    def _accept_singular_keys(cls, value: Any) -> Any:
        """Accepts `agent` for `agents` and so on, as the repeated flags spell them."""
        if not isinstance(value, dict):
            return value
        value = dict(value)
        for key in ("agent", "perspective", "judge"):
            if key in value and f"{key}s" not in value:
                entries = value.pop(key)
                value[f"{key}s"] = entries if isinstance(entries, list) else [entries]
        return value

    @field_validator("protocol", mode="before")
    @classmethod
    def _parse_inline_protocol(cls, protocol: Any) -> Any:
        """Validates a protocol here, since the union would only say that it is not a string."""
        return Protocol.model_validate(protocol) if isinstance(protocol, dict) else protocol

    @field_validator("standby", mode="before")
    @classmethod
    def _may_be_one_agent(cls, standby: Any) -> Any:
        return [standby] if isinstance(standby, str | dict) else standby

    @field_validator("agents", mode="before")
    @classmethod
    def _check_seat_count(cls, agents: Any) -> Any:
        if isinstance(agents, list) and len(agents) > MAX_SEATS:
            raise ValueError(f"a debate has at most {MAX_SEATS} seats, not {len(agents)}")
        return agents


class DebateConfig(DebateOptions):
    """The input of a debate. Only `topic` is required."""

    topic: DebateTopic
    """The question."""
    files: Annotated[list[Attachment], Field(max_length=MAX_FILES)] = []
    """Each is a `name` and a `text`. Default: none."""
    repo: SnapshotSummary | str | None = None
    """What the seats can read: a name in the worker's `[repos]`, or what `freeze` returned.

    A client also takes a folder. Default: none.
    """
    exclude: list[str] | None = None
    """Globs for what to leave out of `repo`, as in .gitignore. Default: none."""
    show_keys: bool | None = None
    """Let the seats see the keys and passwords in what they are given. Default: they are masked."""
    review_scope: ReviewScope | None = None
    """For the protocol `review`. Default: none."""
    panel: Name | None = None
    """A panel in the config file, which fills in what is not said here. Default: none."""
    session_id: Name | None = None
    """Yours to choose. It is stored, and searchable in Temporal. Default: none."""
    user_id: Name | None = None
    """The same, for whoever asked. Default: none."""

    @model_serializer(mode="wrap", when_used="json")
    def _leaves_out_what_is_unset(self, serialize: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        """Keeps a default from arriving as a choice. A return type would replace the schema."""
        unset = self.unset_options
        return {key: value for key, value in serialize(self).items() if key not in unset}

    @field_validator("repo", mode="before")
    @classmethod
    def _may_be_a_path(cls, repo: Any) -> Any:
        return str(repo.absolute()) if isinstance(repo, Path) else repo

    @property
    def snapshot(self) -> SnapshotSummary | None:
        return self.repo if isinstance(self.repo, SnapshotSummary) else None

    @property
    def given_texts(self) -> list[Attachment | ReviewText]:
        """The texts that may travel by reference: the files, and those that go with a change."""
        return [*self.files, *(self.review_scope.texts if self.review_scope else ())]

    def with_given_texts(self, change: Callable[[Any], Any]) -> Self:
        """Returns a copy with `change` applied to each of `given_texts`."""
        config = self.copy_with(files=list(map(change, self.files)))
        scope = self.review_scope
        return config.copy_with(review_scope=scope.with_texts(change)) if scope else config

    @property
    def reviewed_diff(self) -> Attachment | None:
        """The attachment that holds a review's change."""
        return next((file for file in self.files if file.name == DIFF_NAME), None)

    @property
    def diff_with_whole_files(self) -> str | None:
        """The name of the attached diff, if its whole files were already searched for keys."""
        return DIFF_NAME if self.review_scope and self.review_scope.base else None

    @field_validator("files")
    @classmethod
    def _are_within_the_limit(cls, files: list[Attachment]) -> list[Attachment]:
        if (size := sum(file.whole_bytes for file in files)) > MAX_ATTACHED_BYTES:
            raise ValueError(f"they have {size:,} bytes; the limit is {MAX_ATTACHED_BYTES:,}")
        return files
