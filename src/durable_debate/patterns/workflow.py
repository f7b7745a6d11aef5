"""The `Pattern` workflow: any pattern, from plain JSON."""

from typing import Any

from temporalio import workflow

from durable_debate.patterns import PatternInput, PatternResult, registry
from durable_debate.workflows.inputs import parse


@workflow.defn(name="Pattern")
class PatternWorkflow:
    @workflow.run
    async def run(self, input: Any = None, *extra: Any) -> PatternResult:
        """Takes a `PatternInput`."""
        task = parse(PatternInput, input, extra)
        pattern = registry.select_for_task(task.query, task.context)
        workflow.set_current_details(f"Pattern: `{pattern.type}`")
        result = await pattern.execute(task)
        return result.but(metadata={"pattern": pattern.type, **result.metadata})
