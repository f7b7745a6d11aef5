"""What every kind of agent offers."""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Generic, TypeVar

from pydantic import Field

from durable_debate.agents.environment import inherited
from durable_debate.models.config import Tier
from durable_debate.models.frozen import Strict
from durable_debate.models.plan import Seat
from durable_debate.models.prompt import Prompt
from durable_debate.settings import Settings
from durable_debate.system.programs import Report

MAX_REPLY_CHARS = 1_000_000


class Price(Strict):
    """US dollars for a million tokens."""

    input: Annotated[float, Field(ge=0)]
    output: Annotated[float, Field(ge=0)]


class AgentConfig(Strict):
    """The keys that an agent of any kind may have in the config file."""

    kind: str
    model: str | None = None
    """For seats that name none, whatever the tier."""
    models: dict[str, str] = {}
    """Short names for ids."""
    tiers: dict[Tier, str] = {}
    concurrency: Annotated[int, Field(ge=1)] = 8
    """The most calls at a time, on one worker."""
    price: Price | None = None
    env: dict[str, str] = {}
    pass_env: list[str] = []
    """Variables of the worker's that the agent gets although its kind would not."""


@dataclass(frozen=True)
class Call:
    debate_id: str
    seat: str
    stage: str
    round: int
    prompt: Prompt
    model: str | None
    temperature: float | None
    """None leaves it to the model."""
    max_tokens: int


class ReplyTooLongError(Exception):
    """Stops an agent that has written all that will be kept."""


@dataclass
class Reply:
    """Filled in while an agent speaks, so that it can be watched, and costed if the call fails."""

    text: str = ""
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    truncated: bool = False
    notices: list[str] = field(default_factory=list)

    def write(self, text: str) -> None:
        # JSON can carry half of a surrogate pair, which no file can.
        self.text += text.encode(errors="replace").decode()
        if len(self.text) > MAX_REPLY_CHARS:
            self.text = self.text[:MAX_REPLY_CHARS]
            self.cut(f"The reply was cut at {MAX_REPLY_CHARS:,} characters.")
            raise ReplyTooLongError

    def cut(self, notice: str = "The reply was cut at the seat's max_tokens.") -> None:
        self.truncated = True
        self.notices.append(notice)


@dataclass(frozen=True)
class Readiness:
    """Whether an agent can be called. None: the question does not apply, or was not reached."""

    installed: bool | None = None
    version: str | None = None
    logged_in: bool | None = None
    problem: str | None = None
    """Completes a sentence that starts with the agent's name."""
    remedy: str | None = None
    notices: tuple[str, ...] = ()

    @property
    def ready(self) -> bool:
        return self.problem is None


C = TypeVar("C", bound=AgentConfig)


class Agent(ABC, Generic[C]):
    """A configured way to call a model."""

    config_type: ClassVar[type[AgentConfig]] = AgentConfig
    variables: ClassVar[tuple[str, ...]] = ()
    """Patterns for the environment variables that this kind needs: its keys and addresses."""
    provider: str | None = None
    """Whose list prices apply: a vendor's name, or the address of its API."""

    def __init__(self, name: str, config: C, settings: Settings) -> None:
        self.name, self.config, self.settings = name, config, settings
        self.slots = asyncio.Semaphore(config.concurrency)

    @property
    def structured(self) -> bool:
        """Whether it enforces a JSON schema on replies."""
        return False

    @property
    def env(self) -> dict[str, str]:
        """The part of the worker's environment that this agent may see."""
        patterns = (*self.variables, *self.config.pass_env)
        return inherited(self.settings.env, patterns) | self.config.env

    def model_id(self, model: str | None, tier: Tier) -> str | None:
        name = model or self.config.model or self.config.tiers.get(tier)
        return self.config.models.get(name, name) if name else None

    def fit(self, seat: Seat, question: str) -> tuple[Seat, list[str]]:
        """The seat as this agent can serve it, and a notice for each setting that it cannot."""
        return seat, []

    @abstractmethod
    async def check(self) -> Readiness:
        """Finds out, without calling a model, whether a call could work."""

    async def prepare(self, model: str | None, report: Report) -> None:
        """Fetches and starts what a call needs. The time is not counted against the turn."""

    @abstractmethod
    async def speak(self, call: Call, reply: Reply) -> None:
        """Writes the model's reply as it arrives, or raises an `AgentError`."""

    async def close(self) -> None:
        """Stops what `prepare` started."""
