"""The patterns that run on the Debate workflow."""

import asyncio
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError, ChildWorkflowError

from durable_debate.engine.cost import debate_tokens
from durable_debate.models import wire
from durable_debate.models.config import DebateConfig
from durable_debate.models.record import DebateResult
from durable_debate.models.settlement import settled_answer_of
from durable_debate.models.text import as_markdown_line
from durable_debate.patterns.mapping import as_text, config_of, result_of
from durable_debate.patterns.pattern import Pattern, PatternInput, PatternResult
from durable_debate.workflows.inputs import bad_input


class Debate(Pattern):
    """Seats argue for some rounds, and reach a verdict."""

    type = "debate"
    capabilities = ("multi_perspective", "conflict_resolution", "consensus_building")

    def estimate_tokens(self, input: PatternInput) -> int:
        config = self._config(input)
        estimate = debate_tokens(config)
        return min(estimate, config.budget_tokens or estimate)

    async def execute(self, input: PatternInput) -> PatternResult:
        debate = await run_debate(config := self._config(input), self.type)
        return result_of(debate, self._text(input, debate), config)

    def _config(self, input: PatternInput) -> DebateConfig:
        return config_of(input, {})

    def _text(self, input: PatternInput, debate: DebateResult) -> str:
        """Returns the result's text, with the answer first if one seat's case stands for a vote."""
        if debate.decided_by == "voting" and debate.answer not in (None, debate.final_position):
            return f"{debate.answer}\n\n{debate.final_position}"
        return debate.final_position


class Ensemble(Debate):
    """Seats answer without seeing each other's replies, and vote."""

    type = "ensemble"
    capabilities = ("multi_perspective", "independent_answers", "voting")

    def _config(self, input: PatternInput) -> DebateConfig:
        return config_of(input, {"rounds": 0, "resolution": "voting"})

    def _text(self, input: PatternInput, debate: DebateResult) -> str:
        return debate.answer or debate.final_position


class Reflection(Debate):
    """Seats criticise `context["result"]`, else the end of the history, and it is revised."""

    type = "reflection"
    capabilities = ("critique", "revision", "self_improvement")

    def _config(self, input: PatternInput) -> DebateConfig:
        context = {key: fact for key, fact in input.context.items() if key != "result"}
        return config_of(
            input.copy_with(context=context),
            {"protocol": "reflection", "rounds": 0, "resolution": "synthesis"},
            closing=f"The proposed result:\n{_given_result(input)}",
        )

    async def execute(self, input: PatternInput) -> PatternResult:
        """Returns the revision or, if there is none, the given result with no confidence."""
        revision = await super().execute(input)
        if revision.metadata["decided_by"] == "fallback":
            return revision.copy_with(result=_given_result(input), confidence=0)
        return revision


def _given_result(input: PatternInput) -> str:
    last = input.history[-1] if input.history else None
    given = input.context.get("result", last.get("content") if isinstance(last, dict) else last)
    text = given.result if isinstance(given, PatternResult) else as_text(given)
    if given in (None, "") or (not text.strip() and _refuses_blank_results()):
        raise bad_input("context.result: reflection needs a result to criticise.")
    return text


def _refuses_blank_results() -> bool:
    return not workflow.in_workflow() or workflow.patched("blank-result-is-refused")


async def run_debate(config: DebateConfig, pattern: str) -> DebateResult:
    """Runs a child debate. It sends and reads plain JSON, to work with any host's converter."""
    was_cancelled = workflow.cancellation_reason() is not None
    try:
        reply = await workflow.execute_child_workflow(
            "Debate",
            config.explicit_fields(),
            id=f"{workflow.info().workflow_id[:150]}-{pattern}-{workflow.uuid4().hex[:6]}",
            static_summary=f"{pattern}: {as_markdown_line(config.topic.title, 60)}",
            parent_close_policy=workflow.ParentClosePolicy.REQUEST_CANCEL,
        )
    except ChildWorkflowError as error:
        if isinstance(error.cause, ApplicationError):  # It has the message that says what to do.
            raise error.cause from None
        raise
    if workflow.cancellation_reason() is not None and not was_cancelled:
        raise asyncio.CancelledError  # The child finished all the same, which hides it.
    debate = DebateResult.model_validate(reply)
    if "settled_answer" not in debate.model_fields_set:  # A worker of 0.2.0 ended the debate.
        debate = debate.copy_with(settled_answer=settled_answer_of(debate, config))
    if not debate.final_position_ref:
        return debate
    whole = await workflow.execute_activity(
        wire.READ_VERDICT,
        debate.debate_id,
        summary="read the whole verdict",
        start_to_close_timeout=timedelta(seconds=30),
        retry_policy=RetryPolicy(maximum_attempts=5),
    )
    return debate.copy_with(final_position=whole, final_position_ref=None)
