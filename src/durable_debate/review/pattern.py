"""The pattern that reviews a diff, or documents."""

from typing import Any

from pydantic import ValidationError

from durable_debate.engine.cost import FRAME_TOKENS, TYPICAL_REPLY_TOKENS
from durable_debate.models import wire
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import explain
from durable_debate.models.review_request import ReviewRequest
from durable_debate.models.usage import tokens_in
from durable_debate.patterns.child_debate import run_debate
from durable_debate.patterns.mapping import config_of, result_of
from durable_debate.patterns.pattern import Pattern, PatternInput, PatternResult
from durable_debate.workflows.inputs import bad_input
from durable_debate.workflows.steps import run_step

_IN_CONTEXT = ("diff", "documents", "repo", "since", "dismiss", "whole")


class Review(Pattern):
    """Seats find faults in `context["diff"]` or `context["documents"]`, and try to refute them.

    It has no capabilities, so that only its name selects it.
    """

    type = "review"

    def estimate_tokens(self, input: PatternInput) -> int:
        request = _request(input)
        texts = [request.description, request.diff or "", *(d.text for d in request.documents)]
        call = FRAME_TOKENS + tokens_in(len("".join(texts).encode())) + TYPICAL_REPLY_TOKENS
        estimate = 2 * request.seat_count() * call + FRAME_TOKENS + TYPICAL_REPLY_TOKENS
        return min(estimate, request.budget_tokens or estimate)

    async def execute(self, input: PatternInput) -> PatternResult:
        prepared = await run_step(
            wire.PREPARE_REVIEW,
            _request(input).explicit_fields(),
            task_queue=input.task_queue,
            summary="screen the diff, and read the earlier review",
        )
        debate = await run_debate(config := DebateConfig.model_validate(prepared), self.type, input)
        result = result_of(debate, debate.final_position, config)
        facts = debate.model_dump(mode="json", include={"findings", "fixed", "gaps"})
        facts["standing"] = [finding.id for finding in debate.findings if finding.stands]
        facts["skipped"] = config.review_scope.skipped if config.review_scope else {}
        return result.copy_with(metadata=result.metadata | facts)


def _request(input: PatternInput) -> ReviewRequest:
    subject = {key: input.context[key] for key in _IN_CONTEXT if input.context.get(key) is not None}
    facts = {key: fact for key, fact in input.context.items() if key not in _IN_CONTEXT}
    config = config_of(input.copy_with(context=facts), {"protocol": "review"})
    options: dict[str, Any] = config.explicit_fields() | {"description": config.topic.text}
    del options["topic"]
    try:
        return ReviewRequest.model_validate(options | subject)
    except ValidationError as error:
        raise bad_input(f"context and config: {explain(error)}") from None
