"""A host's workflow that knows none of our code."""

import asyncio

from temporalio import workflow


@workflow.defn
class Parent:
    leave = False

    @workflow.signal
    def walk_away(self):
        self.leave = True

    @workflow.run
    async def run(self, child: str, input: dict, task_queue: str) -> dict | None:
        handle = await workflow.start_child_workflow(child, input, task_queue=task_queue)
        try:
            await workflow.wait_condition(lambda: self.leave or handle.done())
        except asyncio.CancelledError:
            handle.cancel()
            raise
        return None if self.leave else await handle
