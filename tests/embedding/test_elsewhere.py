"""A host with nothing of ours hands its debates to the workers of another task queue."""

import asyncio

import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.exceptions import ApplicationError, CancelledError
from temporalio.worker import Worker

from durable_debate import DebateClient, DebateConfig, DebatePlugin
from durable_debate.patterns import PatternInput
from durable_debate.patterns.mapping import config_of
from durable_debate.records.store import Records
from durable_debate.testing import scripted_debates
from support.callers import causes, hosting, new_name
from support.homes import says, until
from support.pattern_host import CallsPattern

DIFF = "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"
GATED = {"*": {"gate": "go", "text": says("yes")}}


@pytest.fixture
async def call(temporal):
    """Starts a host's workflow, which sends a debate among a script's seats to the service."""
    async with hosting(temporal, CallsPattern) as start:

        async def call(script, debate_id, pattern="debate", host_id=None, **fields):
            config = {"agents": script.seats(), "choices": ["yes", "no"]}
            input = {"query": "Q?", "config": config, "debate_id": debate_id, **fields}
            return await start(pattern, input | {"task_queue": "debates"}, id=host_id)

        yield call


async def failure_of(handle):
    with pytest.raises(WorkflowFailureError) as raised:
        await handle.result()
    return raised.value.cause


async def is_waiting_for_the_debate(host):
    while not any(
        a.attempt > 1 for a in (await host.describe()).raw_description.pending_activities
    ):
        await asyncio.sleep(0.05)


@pytest.mark.parametrize(
    ("pattern", "context", "reply", "result"),
    [
        ("debate", {}, {"pad": 100_000, "text": says("yes", "The end.")}, "The end."),
        ("ensemble", {}, says("yes"), "yes"),
        ("reflection", {"result": "A draft."}, says("yes", "A better draft."), "A better draft."),
        ("review", {"diff": DIFF}, '{"findings": []}', "No finding"),
    ],
    ids=["debate with a long verdict", "ensemble", "reflection", "review"],
)
async def test_each_pattern_runs_there_under_the_hosts_id_and_only_once(
    shared_home, call, pattern, context, reply, result
):
    script, debate_id = shared_home.script({"*": reply}), new_name()
    fields = {"context": context, "config": {"agents": script.seats("ab")}}

    first = await (await call(script, debate_id, pattern, **fields)).result()
    calls = len(script.calls())
    second = await (await call(script, debate_id, pattern, **fields)).result()

    assert result in first["result"]
    assert pattern != "debate" or len(first["result"]) > 100_000
    assert first["metadata"]["debate_id"] == debate_id
    assert (await DebateClient().get(debate_id)).status == "completed"
    assert (second, len(script.calls())) == (first, calls)


async def test_a_host_in_the_default_sandbox_needs_no_id(shared_home, temporal):
    config = {"agents": shared_home.script({"*": says("no")}).seats(), "choices": ["yes", "no"]}
    async with hosting(temporal, CallsPattern, sandboxed=True) as start:
        host = await start("ensemble", {"query": "Q?", "config": config, "task_queue": "debates"})

        assert (await host.result())["result"] == "no"


async def test_hosts_share_an_open_debate_which_its_id_steers(shared_home, call):
    script, debate_id = shared_home.script(GATED), new_name()
    racing = await asyncio.gather(call(script, debate_id), call(script, debate_id))
    await script.reached(3)
    await DebateClient().say(debate_id, "Mind the weekend.")
    leaving = await call(script, debate_id)
    await is_waiting_for_the_debate(leaving)
    await leaving.cancel()
    assert isinstance(await failure_of(leaving), CancelledError)
    other = await failure_of(await call(script, debate_id, query="Another?"))
    script.open_gate("go")

    first, second = [await host.result() for host in racing]

    assert first == second
    assert first["metadata"]["settled_answer"] == "yes"
    assert "another question" in other.message
    assert len(set(script.keys())) == len(script.keys())
    assert "Mind the weekend." in script.calls()[-1].prompt


async def test_an_id_that_is_taken_by_something_else_is_an_error(shared_home, debate, call):
    record, script = await debate({"*": says("yes")})
    forgotten, host_id, calls = new_name(), new_name(), len(script.calls())
    Records(shared_home.path).publish(record.copy_with(debate_id=forgotten, workflow_id=forgotten))

    for debate_id, reason in [
        (record.debate_id, "no pattern started"),
        (forgotten, f"`debate view {forgotten}`"),
        (host_id, "a workflow of type CallsPattern"),
    ]:
        error = await failure_of(await call(script, debate_id, host_id=host_id))
        assert (error.type, error.non_retryable) == ("BadInputError", True)
        assert reason in error.message
    assert len(script.calls()) == calls


async def test_a_later_run_with_the_same_id_does_not_hide_the_debate(shared_home, temporal, call):
    script, debate_id = shared_home.script({"*": says("yes")}), new_name()
    first = await (await call(script, debate_id)).result()
    await failure_of(await temporal.start_workflow("Debate", id=debate_id, task_queue="debates"))

    assert await (await call(script, debate_id)).result() == first
    assert len(script.calls()) == 3


async def test_a_cancelled_debate_is_not_paid_for_again(shared_home, call):
    script, debate_id = shared_home.script(GATED), new_name()
    first = await call(script, debate_id)
    await script.reached(3)
    await first.cancel()
    await failure_of(first)

    error = await failure_of(await call(script, debate_id))

    assert f"`debate fork {debate_id}`" in error.message
    assert len(script.calls()) == 3


async def test_a_failed_debate_is_tried_again_only_if_it_spent_nothing(temporal):
    client, speaking = Client(temporal.service_client), set()

    def reply(call):
        return "yes" if call.seat in speaking else RuntimeError("logged out")

    async with (
        scripted_debates(reply, client=client) as env,
        hosting(client, CallsPattern) as start,
    ):
        input = {"query": "Q?", "task_queue": env.task_queue, "debate_id": new_name()}
        await failure_of(await start("debate", input))
        speaking.add(env.calls[0].seat)
        paid = await failure_of(await start("debate", input))
        calls = len(env.calls)
        again = await failure_of(await start("debate", input))

    assert (calls, len(env.calls), again.type) == (6, 6, "NoQuorum")
    assert again.message.startswith(f"{paid.message}\nThat is how the earlier debate")
    assert {call.debate_id for call in env.calls} == {input["debate_id"]}


def test_the_order_of_keys_makes_no_other_request():
    contexts = [{"a": {"x": 1, "y": 2}, "b": 3}, {"b": 3, "a": {"y": 2, "x": 1}}]

    first, second = (
        config_of(PatternInput(query="Q?", context=context, debate_id="one"), {})
        for context in contexts
    )

    assert first == second


@pytest.mark.parametrize(
    "fields",
    [{"debate_id": "a\0b"}, {"config": {"budget_tokens": 10**400}}, {"budget_max": 10**400}],
    ids=["id", "budget", "budget_max"],
)
def test_input_that_would_break_the_workflow_is_refused(fields):
    with pytest.raises((ApplicationError, ValueError)):
        config_of(PatternInput(query="Q?", **fields), {})


async def test_an_id_that_was_turned_down_is_free(shared_home, call):
    script, debate_id = shared_home.script({"*": says("yes")}), new_name()
    refused = await call(script, debate_id, config={"agents": ["nobody"]})
    assert "unknown agent" in (await failure_of(refused)).message

    result = await (await call(script, debate_id)).result()

    assert result["metadata"]["debate_id"] == debate_id


async def test_so_is_one_whose_refusal_left_a_shared_record(temporal, home, monkeypatch):
    monkeypatch.setenv("DEBATE_STORE", str(store := home.user / "store"))
    client, name = Client(temporal.service_client, plugins=[DebatePlugin()]), new_name()
    config = {"agents": home.script({"*": says("yes")}).seats()}
    async with Worker(client, task_queue=name, build_id="worker"):
        refused = DebateConfig(topic="Q?", agents=["nobody"])
        await DebateClient(client, task_queue=name).start(refused, debate_id=name)
        await asyncio.to_thread(until, lambda: [*store.rglob("record.json")], "the shared record")
        input = {"query": "Q?", "config": config, "debate_id": name}
        result = await client.execute_workflow("Pattern", input, id=new_name(), task_queue=name)

    assert result["metadata"]["debate_id"] == name


@pytest.mark.parametrize(
    ("pattern", "fields"),
    [("debate", {}), ("debate", {"debate_id": "keyless"}), ("review", {"context": {"diff": DIFF}})],
)
async def test_a_host_without_the_key_is_told_so_at_once(temporal, pattern, fields):
    async with hosting(Client(temporal.service_client), CallsPattern) as start:
        host = await start(pattern, {"query": "Q?", "task_queue": "debates", **fields})
        error = await asyncio.wait_for(failure_of(host), 30)

    assert "EncryptionPlugin" in causes(error)[-1].message
