"""A file of its own, so that its minute passes while other tests run."""

import asyncio

from support.homes import says
from support.records import ended


async def test_an_agent_that_is_silent_for_a_minute_is_called_once(begin):
    steps = {"a/*": {"gate": "go", "text": says("yes")}, "*": says("yes")}
    debate_id, script = await begin(steps, choices=["yes", "no"])
    await script.reached(seat="a")

    await asyncio.sleep(60)
    script.open_gate("go")

    assert (await ended(debate_id)).outcome == "consensus"
    assert len(script.calls(seat="a")) == 1
