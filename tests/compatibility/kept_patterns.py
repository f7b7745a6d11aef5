"""Scenarios for keep.py: patterns, run in place, handed to a task queue, and called by Nexus."""

from keeper import scenario

from support.callers import CallsNexus, hosting, new_endpoint
from support.homes import says


def task(keeper, **more):
    config = {"agents": keeper.home.script({"*": says("yes")}).seats()}
    return {"query": "Ship on Friday?", "config": config, **more}


async def start(keeper, name, input):
    return await keeper.temporal.start_workflow("Pattern", input, id=name, task_queue="debates")


@scenario
async def patterns(keeper):
    await (await start(keeper, "pattern", task(keeper))).result()
    await keeper.keep_history("pattern")

    blank = task(keeper, context={"pattern": "reflection", "result": "  "})
    await start(keeper, "pattern-of-a-blank-result", blank)
    await keeper.keep_history("pattern-of-a-blank-result")


@scenario
async def handed_over(keeper):
    """The same request twice under one id, and one that is cancelled as it waits for a worker."""
    input = task(keeper, task_queue="debates", debate_id="handed-over")
    for name in ("pattern-handed-over", "pattern-asked-again"):
        await (await start(keeper, name, input)).result()
        await keeper.keep_history(name)
    await keeper.keep_debate("handed-over")

    input = task(keeper, task_queue="without-a-worker", debate_id="never-started")
    waiting = await start(keeper, "pattern-cancelled", input)
    async for event in waiting.fetch_history_events(wait_new_event=True):
        if event.HasField("activity_task_scheduled_event_attributes"):
            break
    await waiting.cancel()
    await keeper.keep_history("pattern-cancelled")


@scenario
async def nexus(keeper):
    """Keeps the run that a Nexus call starts. The caller's workflow is not ours."""
    endpoint = await new_endpoint(keeper.temporal, "debates")
    async with hosting(keeper.temporal, CallsNexus) as call:
        await (await call(endpoint, task(keeper, debate_id="by-nexus"))).result()
    debate = await keeper.temporal.get_workflow_handle("by-nexus").describe()
    await keeper.keep_history("pattern-by-nexus", debate.parent_id)
