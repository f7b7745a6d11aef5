"""A release pipeline: the debate workers decide, and a person does if they settle nothing.

This program has no agents or keys. It needs `debate worker`, and finds Temporal at
TEMPORAL_ADDRESS, else localhost:7233. If it is killed, run it again, and it goes on.

    ./uv run python examples/release.py 1.4.0
    ./uv run python examples/release.py 1.4.0 approve    # or reject, from another terminal
"""

import asyncio
import sys
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.client import Client
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.envconfig import ClientConfig
from temporalio.service import RPCError
from temporalio.worker import Worker

with workflow.unsafe.imports_passed_through():
    from durable_debate import EncryptionPlugin
    from durable_debate.patterns import PatternInput, registry


@workflow.defn
class Release:
    approved: bool | None = None

    @workflow.signal
    def decide(self, approved: bool) -> None:
        self.approved = approved

    @workflow.run
    async def run(self, version: str, hours_to_decide: float) -> str:
        verdict = await registry.get("debate").execute(
            PatternInput(
                query=f"Should we release {version} today?",
                context={"tests": "All pass.", "changes": "A new payment form."},
                config={"choices": ["yes", "no"]},
                task_queue="debates",
                debate_id=f"ship-{version}",
            )
        )
        if answer := verdict.metadata["settled_answer"]:
            return "Released by the panel." if answer == "yes" else "Held by the panel."
        workflow.set_current_details(f"Approve or reject: {verdict.metadata['headline']}")
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: self.approved is not None, timeout=timedelta(hours=hours_to_decide)
            )
            return "Released by a person." if self.approved else "Held by a person."
        return "Held, as nobody decided in time."


async def main(version: str, decision: str | None = None) -> None:
    options = {"target_host": "localhost:7233", **ClientConfig.load_client_connect_config()}
    client = await Client.connect(**options, plugins=[EncryptionPlugin()])
    if decision:
        if decision not in ("approve", "reject"):
            sys.exit(f"Say approve or reject, not {decision}.")
        release = client.get_workflow_handle(f"release-{version}")
        try:
            await release.signal(Release.decide, decision == "approve")
        except RPCError as error:
            sys.exit(f"No release of {version} is waiting: {error}")
        return
    print(f"Follow it with: debate watch ship-{version}", flush=True)
    async with Worker(client, task_queue="releases", workflows=[Release]):
        outcome = await client.execute_workflow(
            Release.run,
            args=[version, 24],
            id=f"release-{version}",
            task_queue="releases",
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        )
    print(outcome)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
