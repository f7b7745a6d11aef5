"""The interface of every kind of agent: a `Call` goes in, and a `Reply` comes out."""

import re
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import Field

from durable_debate.agents.environment import inherited, matching, secrets_in
from durable_debate.agents.errors import (
    AgentError,
    BadRequestError,
    OptionRefusedError,
    OutOfTokensError,
    classify,
    is_limit_notice,
)
from durable_debate.agents.slots import Slots
from durable_debate.engine.prose import without_reasoning
from durable_debate.models.errors import BadInputError, unknown
from durable_debate.models.frozen import Strict
from durable_debate.models.plan import Seat
from durable_debate.models.prompt import Prompt
from durable_debate.models.text import storable
from durable_debate.models.usage import Price
from durable_debate.models.values import Name, Reasoning, Tier
from durable_debate.protocols.quoting import quoted
from durable_debate.settings import Settings
from durable_debate.system.journal import Journal, RecordedOutput
from durable_debate.system.programs import Report

if TYPE_CHECKING:
    from durable_debate.tools.toolbox import Toolbox

MAX_REPLY_CHARS = 1_000_000

_STATES_AN_ANSWER = re.compile(r'^\W*(?:ANSWER|RANKING|SCORE|SAME)\W*:|^\s*\{\s*"', re.M)
_SCHEMA_WORDS = re.compile(
    r"schema|response.?(?:format|mime)|structured.?output|grammar|json.mode", re.I
)
_TOOL_WORDS = re.compile(r"\btools\b|tool.(?:use|choice|call)|function.call", re.I)
_NO_TOOLS = "Your tools are not available after all. The repository has these files:"


class AgentConfig(Strict):
    """The keys that an agent of any kind may have in the config file."""

    kind: str
    model: str | None = None
    """The model of a seat that names none. It overrides the tier."""
    models: dict[str, str] = {}
    """Short names for model ids."""
    tiers: dict[Tier, str] = {}
    concurrency: Annotated[int, Field(ge=1)] = 8
    """The most calls at a time, on one worker."""
    price: Price | None = None
    context_tokens: Annotated[int, Field(ge=1_000)] | None = None
    """The model's context window."""
    tools: bool = True
    """False keeps it from reading a repository. It then gets only the list of files."""
    task_queue: Name | None = None
    """The task queue whose workers take this agent's turns, whichever worker runs the debate."""
    env: dict[str, str] = {}
    pass_env: list[str] = []
    """More of the worker's environment variables to pass to the agent, beyond its kind's own."""


@dataclass(frozen=True)
class Call:
    """One request to a model: the prompt, the settings, and what the model may read."""

    debate_id: str
    seat: str
    stage: str
    round: int
    prompt: Prompt
    model: str | None
    temperature: float | None
    """None sends no value, so that the agent uses its own. So do the next two fields."""
    max_tokens: int | None
    """The limit on the tokens of the thinking and the reply together."""
    reasoning: Reasoning | None = None
    refused: frozenset[str] = frozenset()
    """The options that this model has turned down before, and that are not to be sent again."""
    toolbox: "Toolbox | None" = None
    """The tools that read the repository, for an agent whose `repo_access` is `tools`."""
    repo_folder: Path | None = None
    """A read-only copy of the repository, for an agent whose `repo_access` is `folder`."""
    journal: Journal | RecordedOutput | None = None
    """The file in which a CLI's output outlives the worker, or what an earlier call left there."""

    @property
    def tool_names(self) -> list[str]:
        """The names of the tools that it is given."""
        return self.toolbox.names if self.toolbox else []

    def without(self, options: frozenset[str]) -> "Call":
        """Returns the call with these options unset."""
        unset: dict[str, Any] = dict.fromkeys(options & {"temperature", "max_tokens", "reasoning"})
        prompt = self.prompt.copy_with(reply_schema=None) if "schema" in options else self.prompt
        if "tools" in options and self.toolbox:
            files = quoted(self.toolbox.file_list())
            prompt = prompt.copy_with(user=f"{prompt.user}\n{_NO_TOOLS}\n{files}\n")
            unset["toolbox"] = None
        return replace(self, refused=options, prompt=prompt, **unset)

    def feature_named_in(self, refusal: str) -> Literal["schema", "tools"] | None:
        """Returns which of the call's schema and tools a vendor's refusal is about, if either."""
        if self.prompt.reply_schema and _SCHEMA_WORDS.search(refusal):
            return "schema"
        has_untried_tools = self.toolbox and not self.toolbox.calls
        return "tools" if has_untried_tools and _TOOL_WORDS.search(refusal) else None


class ReplyTooLongError(Exception):
    """Stops an agent that has written all that will be kept."""


@dataclass
class Reply:
    """A model's reply, and what it used.

    The agent fills it in as the reply arrives, so that it can be watched, and so that a call that
    fails still has a cost.
    """

    text: str = ""
    model: str | None = None
    """The model that answered, if the agent says."""
    input_tokens: int | None = None
    cached_tokens: int = 0
    """The part of `input_tokens` that was read from the vendor's cache."""
    output_tokens: int | None = None
    """The tokens that the model wrote, including its thinking."""
    cost_usd: float | None = None
    truncated: bool = False
    began: bool = False
    """The model may have received the prompt and charged for it, although no text has come."""
    notices: list[str] = field(default_factory=list)
    text_before_tool_call: str = ""
    """What the model wrote before a tool call, in case that was its answer."""

    def write(self, text: str) -> None:
        # JSON can carry half of a surrogate pair, which no file can.
        self.text += storable(text)
        if len(self.text) > MAX_REPLY_CHARS:
            self.text = self.text[:MAX_REPLY_CHARS]
            self.cut(f"The reply was cut at {MAX_REPLY_CHARS:,} characters.")
            raise ReplyTooLongError

    def restart_after_tool_call(self) -> None:
        """Starts the text anew, because the model has called a tool."""
        if self._has_newer_answer():
            self.text_before_tool_call = self.text
        self.text, self.began = "", True

    def restore_earlier_answer(self) -> None:
        """Brings back an answer that came before the last tool call, if none came after it."""
        if self.text_before_tool_call and not self._has_newer_answer():
            self.text = f"{self.text_before_tool_call}\n\n{self.text}".strip()
        self.text_before_tool_call = ""

    def _has_newer_answer(self) -> bool:
        if _STATES_AN_ANSWER.search(self.text_before_tool_call):
            return bool(_STATES_AN_ANSWER.search(self.text))
        return bool(self.text.strip())

    def cut(self, notice: str = "The reply was cut at the seat's max_tokens.") -> None:
        self.truncated = True
        self.notices.append(notice)


@dataclass(frozen=True)
class Readiness:
    """Whether an agent can be called. A field is None if it does not apply or was not checked."""

    installed: bool | None = None
    version: str | None = None
    logged_in: bool | None = None
    problem: str | None = None
    """Completes a sentence that starts with the agent's name."""
    remedy: str | None = None
    notices: tuple[str, ...] = ()
    task_queue: str | None = None
    """The task queue of an agent that another worker serves, and so checks."""
    is_outage: bool = False
    """The problem is the vendor's and may pass, so nothing is known to be wrong with the set-up."""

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
    default_tier: ClassVar[Tier | None] = "medium"
    """The tier of a debate that names none. None for an agent that has a default of its own."""
    has_own_settings: ClassVar[bool] = True
    """False for an agent that is always given a temperature and a token limit."""
    takes_tools: ClassVar[bool] = False

    def __init__(self, name: str, config: C, settings: Settings) -> None:
        self.name, self.config, self.settings = name, config, settings
        self.slots = Slots(config.concurrency)
        self._refused: dict[str | None, frozenset[str]] = {}
        """By model: the options that it has turned down."""

    @property
    def structured(self) -> bool:
        """Whether every reply is asked for as JSON, and held to a schema."""
        return False

    @property
    def takes_schema(self) -> bool:
        """Whether it is sent the schema of a reply that has to be JSON, such as a review's."""
        return self.structured

    def repo_access(self, model: str | None) -> Literal["tools", "folder"] | None:
        """Returns how the agent can read a repository with this model, if it can."""
        refuses = "tools" in self._refused.get(model, ())
        return "tools" if self.takes_tools and self.config.tools and not refuses else None

    @property
    def env(self) -> dict[str, str]:
        """The part of the worker's environment that this agent may see."""
        patterns = (*self.variables, *self.config.pass_env)
        return inherited(self.settings.env, patterns) | self.config.env

    def model_id(self, model: str | None, tier: Tier | None) -> str | None:
        """Returns the id for a tier, a short name or a full id.

        A name that is close to a tier or a short name is refused as a typo.
        """
        models, tiers = self.config.models, {str(t): name for t, name in self.config.tiers.items()}
        if not (name := model or self.config.model or tiers.get(tier or self.default_tier or "")):
            return None
        known = [*models, *tiers]
        if name not in known and name.isalpha() and get_close_matches(name, known, cutoff=0.75):
            raise BadInputError(unknown(f"{self.name} model", name, known))
        name = tiers.get(name, name)
        return models.get(name, name)

    def own_variables(self) -> dict[str, str]:
        """Returns the worker's variables that this kind of agent needs."""
        return matching(self.settings.env, self.variables)

    def provisions(self) -> set[str]:
        """Returns the names, never the values, of the keys and programs that the agent has here."""
        own = self.own_variables()
        return {*secrets_in(own), *matching(self.settings.env, self.config.pass_env)}

    def fit(self, seat: Seat) -> tuple[Seat, list[str]]:
        """Returns the seat as this agent can serve it, and a notice for each setting it cannot."""
        return seat, []

    @abstractmethod
    async def check(self) -> Readiness:
        """Finds out, without calling a model, whether a call could work."""

    async def resolve_model(self, model: str | None) -> str | None:
        """Returns the name to call a model by, or for None the agent's default. It calls no model.

        Takes what `model_id` returned. Raises `BadInputError` if the model is known not to exist.
        """
        return model

    async def prepare(self, model: str | None, report: Report) -> None:
        """Fetches and starts what a call needs. The time is not counted against the turn."""

    async def answer(self, call: Call, reply: Reply) -> None:
        """Calls `speak`, and raises an `AgentError` if what came back is not a real reply."""
        with suppress(ReplyTooLongError):
            await self._speak_without_refused_options(call, reply)
        reply.restore_earlier_answer()
        if is_limit_notice(notice := reply.text):
            reply.text = ""
            raise classify(notice, status=429, model=call.model, login="")
        if not without_reasoning(reply.text).strip():
            if reply.truncated:
                raise OutOfTokensError
            raise AgentError("transient", "gave an empty reply")

    async def _speak_without_refused_options(self, call: Call, reply: Reply) -> None:
        refused: frozenset[str] = frozenset()
        while True:
            allowed = call.without(refused | self._refused.get(call.model, frozenset()))
            try:
                await self.speak(allowed, reply)
                break
            except (OptionRefusedError, BadRequestError) as error:
                named = isinstance(error, OptionRefusedError) and error.option
                option = named or allowed.feature_named_in(error.said)
                if not option and allowed.prompt.reply_schema and not reply.began:
                    option = "schema"  # Not every server says what it refuses, and asking is free.
                if not option or option in allowed.refused or reply.text:
                    raise
                refused = allowed.refused | {option}
                self._refused[call.model] = refused - {"schema"}  # It may take another schema.
        if call.toolbox and not allowed.toolbox:
            reply.notices.append(f"{call.model} takes no tools, so it saw only the list of files.")
        for setting in ("temperature", "reasoning"):
            if getattr(call, setting) != getattr(allowed, setting):
                reply.notices.append(f"{call.model} refused the {setting}, and used its own.")

    @abstractmethod
    async def speak(self, call: Call, reply: Reply) -> None:
        """Writes the model's reply as it arrives, or raises an `AgentError`."""

    async def close(self) -> None:
        """Stops what `prepare` started."""
