"""The order in which calls get an agent's slots."""

import asyncio
from collections import Counter

import pytest

from durable_debate.agents import slots as slots_module
from durable_debate.agents.slots import Holder, Slots
from durable_debate.models.fair_share import Tenant

BATCH, ANN, BOB, CY = Tenant(5, "batch"), Tenant(3, "ann"), Tenant(3, "bob"), Tenant(3, "cy")


@pytest.fixture(autouse=True)
def _slots_are_kept_until_a_test_ends_that(monkeypatch):
    monkeypatch.setattr(slots_module, "KEEP_SECONDS", 3600)


class Calls:
    """Calls that hold their slots until they are told to end."""

    def __init__(self, size):
        self.slots, self.served, self.running, self.tasks = Slots(size), [], [], []

    async def start(self, holder, count=1):
        async def call():
            async with self.slots.taken(holder):
                self.served.append(holder.tenant.key)
                self.running.append((holder.tenant.key, ended := asyncio.Event()))
                await ended.wait()

        self.tasks += [asyncio.create_task(call()) for _ in range(count)]
        await settled()

    async def end(self, key=None, count=1):
        for _ in range(count):
            call = next(call for call in self.running if key in (None, call[0]))
            self.running.remove(call)
            call[1].set()
            await settled()

    def holding(self):
        return Counter(key for key, _ in self.running)


async def settled():
    for _ in range(5):
        await asyncio.sleep(0)


async def test_the_urgent_go_first_and_a_waiter_that_leaves_takes_no_slot_along(monkeypatch):
    monkeypatch.setattr(slots_module, "KEEP_SECONDS", 0)
    calls = Calls(1)
    for tenant in (CY, BATCH, Tenant(1, "gone"), ANN, BOB):
        await calls.start(Holder(tenant))
    calls.tasks[2].cancel()

    await calls.end(count=4)

    assert calls.served == ["cy", "ann", "bob", "batch"]


async def test_tenants_take_turns_however_many_calls_each_has_waiting():
    calls = Calls(1)
    for tenant, count in ((ANN, 20), (BOB, 20), (CY, 2)):
        await calls.start(Holder(tenant), count)

    await calls.end(count=8)

    assert Counter(calls.served[:7]) == {"ann": 3, "bob": 2, "cy": 2}


async def test_slots_are_shared_by_weight():
    calls = Calls(8)
    await calls.start(Holder(ANN), 50)
    await calls.start(Holder(BOB._replace(weight=3)), 50)

    await calls.end(count=24)

    assert calls.holding()["bob"] in (5, 6)


@pytest.mark.parametrize("load", [BATCH, BOB], ids=["a batch", "another user's many debates"])
async def test_a_debate_waits_for_slots_once_and_not_in_every_round(load, monkeypatch):
    calls, debate = Calls(8), Holder(ANN)
    for _ in range(10):
        await calls.start(Holder(load), 3)
    await calls.start(debate, 3)
    await calls.end(load.key, 3)
    assert calls.holding() == {"ann": 3, load.key: 5}

    await calls.end("ann", 3)
    await calls.end(load.key, 5)
    await calls.start(debate, 3)
    assert calls.holding() == {"ann": 3, load.key: 5}

    monkeypatch.setattr(slots_module, "KEEP_SECONDS", 0)
    await calls.end("ann", 3)
    assert calls.holding() == {load.key: 8}


async def test_a_debate_keeps_one_agents_slot_while_it_waits_for_another_agent(monkeypatch):
    monkeypatch.setattr(slots_module, "KEEP_SECONDS", 0)
    quick, slow, debate = Calls(1), Calls(1), Holder(ANN)
    await quick.start(debate)
    await slow.start(debate)
    await quick.start(Holder(BATCH))

    await quick.end()
    assert not quick.holding()

    await slow.end()
    assert quick.holding() == {"batch": 1}


async def test_a_kept_slot_never_holds_up_the_same_tenant_a_more_urgent_one_or_a_newcomer():
    for tenant in (ANN, Tenant(1, "urgent"), BOB):
        calls = Calls(1)
        await calls.start(Holder(ANN))
        await calls.end()

        await calls.start(Holder(tenant))

        assert calls.holding() == {tenant.key: 1}


async def test_a_slot_is_not_kept_unused_for_as_long_as_a_slow_seat_takes(monkeypatch):
    monkeypatch.setattr(slots_module, "MOST_IDLE_SECONDS", 0)
    quick, slow, debate = Calls(1), Calls(1), Holder(ANN)
    await quick.start(debate)
    await slow.start(debate)
    await quick.start(Holder(BATCH))

    await quick.end()

    assert (quick.holding(), slow.holding()) == ({"batch": 1}, {"ann": 1})
