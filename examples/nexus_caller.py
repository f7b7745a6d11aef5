"""A workflow in another namespace that calls a debate through Nexus. Ctrl-C cancels both.

It needs `debate worker`, and finds Temporal at TEMPORAL_ADDRESS, else localhost:7233.

    temporal operator namespace create --namespace payments
    temporal operator nexus endpoint create --name debates \
        --target-namespace default --target-task-queue debates
    TEMPORAL_NAMESPACE=payments ./uv run python examples/nexus_caller.py
"""

import asyncio
import uuid
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client, WorkflowFailureError
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from durable_debate import EncryptionPlugin
    from durable_debate.patterns import DebateService, PatternInput


@workflow.defn
class Refund:
    @workflow.run
    async def run(self, complaint: str) -> str:
        debates = workflow.create_nexus_client(service=DebateService, endpoint="debates")
        verdict = await debates.execute_operation(
            DebateService.run,
            PatternInput(
                query="Should we refund this order?",
                context={"complaint": complaint},
                config={"choices": ["yes", "no"]},
            ),
            schedule_to_close_timeout=timedelta(hours=1),
        )
        return f"Refund: {verdict.metadata['settled_answer'] or 'ask a person'}"


async def main() -> None:
    options = {"target_host": "localhost:7233", **ClientConfig.load_client_connect_config()}
    client = await Client.connect(
        **options, data_converter=pydantic_data_converter, plugins=[EncryptionPlugin()]
    )
    async with Worker(client, task_queue="refunds", workflows=[Refund]):
        refund = await client.start_workflow(
            Refund.run,
            "The parcel came a week late.",
            id=f"refund-{uuid.uuid4().hex[:8]}",
            task_queue="refunds",
        )
        try:
            print(await refund.result())
        except asyncio.CancelledError:
            await refund.cancel()
            with suppress(WorkflowFailureError):
                await refund.result()  # It ends when the debate has stopped.
            print("Cancelled.")


if __name__ == "__main__":
    asyncio.run(main())
