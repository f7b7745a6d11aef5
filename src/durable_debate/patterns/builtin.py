"""The patterns that run on the Debate workflow."""

from temporalio import workflow

from durable_debate.engine.cost import debate_tokens
from durable_debate.models.config import DebateConfig
from durable_debate.models.record import DebateResult
from durable_debate.patterns.child_debate import run_debate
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
        debate = await run_debate(config := self._config(input), self.type, input)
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
