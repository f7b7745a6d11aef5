"""A host's workflow that calls a pattern. The default sandbox can load it as it is."""

from temporalio import workflow

from durable_debate.patterns import PatternInput, registry


@workflow.defn
class CallsPattern:
    @workflow.run
    async def run(self, pattern: str, input: dict) -> dict:
        return (await registry.get(pattern).execute(PatternInput(**input))).model_dump()
