"""From a generic input to a debate's config, and from its result to a generic one."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json, to_jsonable_python
from temporalio.exceptions import ApplicationError

from durable_debate.models.config import DebateConfig, DebateTopic
from durable_debate.models.errors import DebateError, explain
from durable_debate.models.record import DebateResult
from durable_debate.models.schema import as_instance
from durable_debate.patterns.pattern import PatternInput, PatternResult
from durable_debate.workflows.inputs import bad_input

_METADATA = {
    *("debate_id", "answer", "outcome", "consensus_reached", "degraded", "decided_by", "overruled"),
    *("votes", "opening_votes", "dissent", "rounds", "stop_reason", "cost_usd"),
    *("error_message", "notices", "headline", "probability", "amendments", "missing", "fields"),
    *("settled_answer", "shared_models"),
}


def config_of(input: PatternInput, fixed: Mapping[str, Any], closing: str = "") -> DebateConfig:
    """Builds a config. `fixed` keys define the pattern, and `closing` ends the description."""
    generic = {"tier": input.model_tier, "session_id": input.session_id, "user_id": input.user_id}
    own = {key: value for key, value in input.config.items() if value is not None}
    settled = {key: value for key, value in {**fixed, **generic}.items() if value is not None}
    for key, value in settled.items():
        if own.get(key, value) != value:
            raise bad_input(
                f"config.{key}: cannot be {input.config[key]!r}, as it is {value!r} here."
            )
    if "topic" in input.config:
        raise bad_input("config.topic: the topic is the input's query and context.")
    try:
        description = "\n\n".join([*_background(input), closing]).strip()
        topic = DebateTopic(title=input.query, description=description)
    except ValidationError as error:
        raise bad_input(f"query, context and history: {explain(error)}") from None
    try:
        config = DebateConfig.model_validate({**own, **settled, "topic": topic})
    except ValidationError as error:
        raise bad_input(f"config.{explain(error)}") from None
    budgets = [budget for budget in (input.budget_max, config.budget_tokens) if budget]
    return config.copy_with(budget_tokens=min(budgets)) if budgets else config


def result_of(debate: DebateResult, text: str, config: DebateConfig) -> PatternResult:
    try:
        output = as_instance(debate.output, config.output_schema)
    except DebateError as error:
        raise ApplicationError(str(error), type="InvalidOutput", non_retryable=True) from None
    return PatternResult(
        result=text,
        output=output,
        tokens_used=debate.total_tokens,
        confidence=debate.confidence,
        metadata=debate.model_dump(mode="json", include=_METADATA),
    )


def as_text(value: object) -> str:
    return value if isinstance(value, str) else to_json(value, fallback=str).decode()


def _background(input: PatternInput) -> Iterator[str]:
    facts, history = input.context, input.history
    if input.debate_id:  # The same request must give the same text, whatever its keys' order.
        given = to_jsonable_python([facts, history], fallback=str)
        facts, history = json.loads(json.dumps(given, sort_keys=True))
    if facts:
        yield "\n".join(["Context:", *(f"{key}: {as_text(fact)}" for key, fact in facts.items())])
    if history:
        yield "\n".join(["The conversation so far:", *map(_message, history)])


def _message(entry: str | dict[str, Any]) -> str:
    if isinstance(entry, dict) and entry.keys() == {"role", "content"}:
        return f"{entry['role']}: {as_text(entry['content'])}"
    return as_text(entry)
