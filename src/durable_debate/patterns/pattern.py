"""What a pattern takes, gives and offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    Field,
    ModelWrapValidatorHandler,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
from temporalio import workflow

from durable_debate.models.errors import explain
from durable_debate.models.frozen import Strict
from durable_debate.models.schema import OutputSchema
from durable_debate.models.values import Name, Tier
from durable_debate.workflows.inputs import bad_input


class _FailsFast(Strict):
    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, value: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(value, dict):  # Other languages write what is unset as null or "".
            value = {
                key: item
                for key, item in value.items()
                if item is not None and (item != "" or key in ("query", "result"))
            }
        try:
            return validate(value)
        except ValidationError as error:
            if workflow.in_workflow():  # There, any other error is retried for ever.
                raise bad_input(explain(error)) from None
            raise


class PatternInput(_FailsFast):
    """A task, in terms that fit any pattern. Only `query` is required; a null is a default."""

    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    """The question or task."""
    context: dict[str, Any] = {}
    """Facts for the prompts. The `Pattern` workflow takes out `pattern` and `capabilities`."""
    history: list[str | dict[str, Any]] = []
    """The conversation so far, oldest first: texts, or objects with `role` and `content`."""
    session_id: Name | None = None
    """Stored in the record, and searchable in Temporal. Default: none."""
    user_id: Name | None = None
    """Stored in the record, and searchable in Temporal. Default: none."""
    config: dict[str, Any] = {}
    """Keys of the pattern's own config."""
    budget_max: Annotated[int, Field(gt=0, lt=2**63, strict=True)] | None = None
    """The most tokens to spend. Default: no limit."""
    model_tier: Tier | None = None
    """Picks the models. Default: the worker's."""
    task_queue: Name | None = None
    """The task queue of the workers that run the debate. Default: the calling workflow's."""
    debate_id: Name | None = None
    """The id to watch or steer it by. The same request under it is one debate. Default: new."""

    @field_validator("task_queue", "debate_id")
    @classmethod
    def _is_printable(cls, name: str | None) -> str | None:
        if name and not name.isprintable():
            raise ValueError("it has a control character")
        return name

    @field_validator("config")
    @classmethod
    def _can_be_sent(cls, config: dict[str, Any]) -> dict[str, Any]:
        """Puts a class's schema in its place, as no converter can send a class."""
        if isinstance(model := config.get("output_schema"), type) and issubclass(model, BaseModel):
            return config | {"output_schema": TypeAdapter(OutputSchema).validate_python(model)}
        return config


class PatternResult(_FailsFast):
    """What a pattern came to."""

    result: str
    """The answer in full."""
    output: Any = None
    """With `output_schema` in the config: the object, as an instance if that was a class."""
    tokens_used: int = 0
    """Over all of its calls. Default: 0."""
    confidence: Annotated[float, Field(ge=0, le=1)] = 0
    """From 0 to 1. For the built-in patterns, the share of seats behind the answer. Default: 0.

    Seats with assigned sides do not vote. It is then 0 and means nothing: `outcome` is null.
    """
    metadata: dict[str, Any] = {}
    """The pattern's own facts, as plain JSON. Default: none."""


class Pattern(ABC):
    """A way to work on a task. Both methods are workflow code, and so must be deterministic."""

    type: str
    """Its name in the registry."""
    capabilities: Collection[str] = ()
    """What it is good for. Default: nothing, so that only its name selects it."""

    @abstractmethod
    def estimate_tokens(self, input: PatternInput) -> int:
        """Returns about how many tokens `execute` would spend."""

    @abstractmethod
    async def execute(self, input: PatternInput) -> PatternResult:
        """Does the work, through activities and child workflows."""
