"""The priorities and fairness keys that Temporal is given, and a crowded worker's admissions."""

import secrets
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from temporalio.common import Priority
from temporalio.exceptions import ApplicationError

from durable_debate.models import wire
from durable_debate.models.fair_share import batch_key, user_key
from durable_debate.service.slot_supplier import ActivitySlotSupplier
from support.homes import says

STEPS = {"*": says("yes")}
VOTE = {"choices": ["yes", "no"], "rounds": 0}


async def priorities(temporal, workflow_id):
    """Returns the priority and the key of each activity and child that a workflow scheduled."""
    found = set()
    async for event in temporal.get_workflow_handle(workflow_id).fetch_history_events():
        for kind in ("activity_task_scheduled", "start_child_workflow_execution_initiated"):
            if event.HasField(field := f"{kind}_event_attributes"):
                priority = getattr(event, field).priority
                found.add((priority.priority_key, priority.fairness_key))
    return found


async def test_a_debate_has_its_users_key_by_every_route_unless_a_host_gave_it_one(
    debate, temporal, shared_home
):
    user = "ann@example.com"
    record, script = await debate(STEPS, user_id=user, **VOTE)
    task = {"query": "Ship?", "user_id": user, "config": {"agents": script.seats(), **VOTE}}

    async def through_a_pattern(**options):
        options |= {"id": secrets.token_hex(6), "task_queue": "debates"}
        given = task | {"context": {"pattern": "debate"}}
        result = await temporal.execute_workflow("Pattern", given, **options)
        return await priorities(temporal, result["metadata"]["debate_id"])

    assert "ann" not in user_key(user)
    assert user_key(user) != user_key("bob")
    assert await priorities(temporal, record.debate_id) == {(0, user_key(user))}
    assert await through_a_pattern() == {(0, user_key(user))}
    assert await through_a_pattern(priority=Priority(1, "gold")) == {(1, "gold")}


async def test_a_batch_and_its_debates_have_the_last_priority_and_the_batchs_key(
    temporal, shared_home
):
    script = shared_home.script(STEPS)
    (file := script.folder / "rows.txt").write_text("Ship?\n")

    done = shared_home.json("batch", str(file), "-a", script.agent, "--choices", "yes,no")

    for workflow_id in (done["batch_id"], done["rows"][0]["debate_id"]):
        assert await priorities(temporal, workflow_id) == {(5, batch_key(done["batch_id"]))}


def test_a_crowded_worker_sends_back_only_the_turns_of_a_tenant_that_has_many():
    supplier = ActivitySlotSupplier()

    def admit(key, activity=wire.TAKE_TURN):
        info = SimpleNamespace(priority=Priority(fairness_key=key), activity_type=activity)
        return supplier.admitted(info)

    def crowd(running):
        for _ in range(1000):
            running.enter_context(admit("batch"))

    with ExitStack() as running:
        with pytest.raises(ApplicationError, match="waiting for room") as sent_back:
            crowd(running)
        assert not sent_back.value.non_retryable
        for _ in range(8):
            running.enter_context(admit("ann"))
        running.enter_context(admit("batch", wire.SAVE_RECORD))
    with admit("batch"):
        assert supplier.try_reserve_slot(None)
