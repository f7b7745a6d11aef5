"""What every kind of agent offers."""

from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Annotated, ClassVar, Generic, TypeVar

from pydantic import Field

from durable_debate.agents.environment import inherited, matching, secrets_in
from durable_debate.agents.failures import AgentError, classify, is_limit_notice
from durable_debate.agents.slots import Slots
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.frozen import Strict
from durable_debate.models.plan import Price, Seat
from durable_debate.models.prompt import Prompt
from durable_debate.models.values import Name, Tier
from durable_debate.rules.reply import without_reasoning
from durable_debate.settings import Settings
from durable_debate.system.programs import Report

MAX_REPLY_CHARS = 1_000_000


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
    context_tokens: Annotated[int, Field(ge=1_000)] | None = None
    """The model's context window."""
    task_queue: Name | None = None
    """Its turns go to the workers that serve it there, from whichever worker runs the debate."""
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
    began: bool = False
    """The model may have taken the prompt, though there is nothing to show for it."""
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
    task_queue: str | None = None
    """Its turns go there."""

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
        self.slots = Slots(config.concurrency)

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
        """Takes a tier, a short name or a full id. A near miss of the first two is a typo."""
        models, tiers = self.config.models, {str(t): name for t, name in self.config.tiers.items()}
        if not (name := model or self.config.model or tiers.get(tier)):
            return None
        known = [*models, *tiers]
        if name not in known and name.isalpha() and get_close_matches(name, known, cutoff=0.75):
            raise BadInputError(unknown(f"{self.name} model", name, known))
        name = tiers.get(name, name)
        return models.get(name, name)

    def provisions(self) -> set[str]:
        """Names, never values: the keys and programs that this environment gives the agent."""
        own = matching(self.settings.env, self.variables)
        return {*secrets_in(own), *matching(self.settings.env, self.config.pass_env)}

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        """The seat as this agent can serve it, and a notice for each setting that it cannot."""
        return seat, []

    @abstractmethod
    async def check(self) -> Readiness:
        """Finds out, without calling a model, whether a call could work."""

    async def prepare(self, model: str | None, report: Report) -> None:
        """Fetches and starts what a call needs. The time is not counted against the turn."""

    async def answer(self, call: Call, reply: Reply) -> None:
        """Has the agent speak, and raises an `AgentError` for what only passes for a reply."""
        with suppress(ReplyTooLongError):
            await self.speak(call, reply)
        if is_limit_notice(notice := reply.text):
            reply.text = ""
            raise classify(notice, status=429, model=call.model, login="")
        if not without_reasoning(reply.text).strip():
            if reply.truncated:  # Asked again, it would do the same.
                raise AgentError(
                    "permanent", "spent all its tokens on thinking", "Raise --max-tokens."
                )
            raise AgentError("transient", "gave an empty reply")

    @abstractmethod
    async def speak(self, call: Call, reply: Reply) -> None:
        """Writes the model's reply as it arrives, or raises an `AgentError`."""

    async def close(self) -> None:
        """Stops what `prepare` started."""
