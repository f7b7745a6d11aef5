import asyncio

from durable_debate.agents.slots import Slots


async def test_the_urgent_go_first_and_a_waiter_that_leaves_takes_no_slot_along():
    slots, served = Slots(1), []

    async def call(name, priority):
        async with slots.taken(priority):
            served.append(name)

    async with slots.taken(3):
        queue = [("batch", 5), ("gone", 1), ("first", 3), ("second", 3)]
        calls = [asyncio.create_task(call(*entry)) for entry in queue]
        await asyncio.sleep(0)
        calls[1].cancel()
    await asyncio.wait(calls)
    await call("later", 3)

    assert served == ["first", "second", "batch", "later"]
