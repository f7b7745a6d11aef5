"""A workflow of your own that drafts, debates, reflects, and branches on the settled answer.

It needs a Temporal server: TEMPORAL_ADDRESS, else localhost:7233, where `debate worker` puts one.

    ./uv run python examples/pipeline.py
"""

import asyncio
import uuid
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

from durable_debate import DebatePlugin
from durable_debate.patterns import PatternInput, registry


@activity.defn
async def draft_notice(change: str) -> str:
    return f"Dear customers, from next month {change}. Thank you for your understanding."


@workflow.defn
class Announce:
    @workflow.run
    async def run(self, change: str) -> str:
        draft = await workflow.execute_activity(
            draft_notice, change, start_to_close_timeout=timedelta(seconds=10)
        )
        debate = await registry.get("debate").execute(
            PatternInput(
                query="Should we announce this change?",
                context={"draft": draft},
                config={"choices": ["yes", "no"]},
                budget_max=50_000,
            )
        )
        revised = await registry.get("reflection").execute(
            PatternInput(
                query="How should this notice to customers read?",
                context={
                    "result": draft,
                    "verdict": debate.result,
                    "dissent": debate.metadata["dissent"],
                },
            )
        )
        # `answer` is "yes" for "yes, only after the backup" too. `settled_answer` is then null.
        if debate.metadata["settled_answer"] == "yes":
            return f"Publish: {revised.result}"
        votes = debate.metadata["votes"]
        conditions = [amendment["text"] for amendment in debate.metadata["amendments"]]
        return f"Ask a person (votes: {votes}, conditions: {conditions}): {revised.result}"


async def main() -> None:
    options = {"target_host": "localhost:7233", **ClientConfig.load_client_connect_config()}
    client = await Client.connect(**options, plugins=[DebatePlugin()])
    async with Worker(
        client, task_queue="notices", workflows=[Announce], activities=[draft_notice]
    ):
        print(
            await client.execute_workflow(
                Announce.run,
                "the free plan is limited to three projects",
                id=f"announce-{uuid.uuid4().hex[:8]}",
                task_queue="notices",
            )
        )


if __name__ == "__main__":
    asyncio.run(main())
