"""Debates as steps of other people's workflows, and as hand-typed JSON."""

import asyncio
import json
import subprocess
import uuid

import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.exceptions import CancelledError
from temporalio.worker import ActivityInboundInterceptor, Interceptor, Worker

from durable_debate import DebateClient, DebateConfig, DebatePlugin, EncryptionPlugin
from durable_debate.service.dev_server import TEMPORAL
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from support.homes import CACHE, alive, says, until
from support.parents import Parent

YES_NO = ["yes", "no"]


def new_id():
    return f"test-{uuid.uuid4().hex[:8]}"


def by_hand(temporal, *arguments):
    """Temporal's own command line."""
    address = temporal.service_client.config.target_host
    command = [TEMPORAL.find(None, {}, CACHE), *arguments, "--address", address, "--output", "json"]
    command += ["--codec-endpoint", ServiceFolder(Settings().home).read().codec_url]
    return json.loads(subprocess.run(command, capture_output=True, timeout=90).stdout)


@pytest.mark.parametrize("type", ["Debate", "Pattern"])
def test_temporals_command_line_starts_both_workflows(shared_home, temporal, type):
    config = {"agents": [shared_home.script({"*": says("yes")}).agent], "choices": YES_NO}
    input = {"topic": "Q?", **config} if type == "Debate" else {"query": "Q?", "config": config}
    options = ("--type", type, "--task-queue", "debates", "--input", json.dumps(input))

    started = by_hand(temporal, "workflow", "start", *options)
    result = by_hand(temporal, "workflow", "result", "-w", started["workflowId"])["result"]

    facts = result.get("metadata", result)
    assert facts["answer"] == shared_home.json("view", facts["debate_id"])["answer"] == "yes"


@pytest.mark.parametrize(
    ("type", "arguments", "message"),
    [
        ("Debate", [{"topic": "Q?", "rounds": "x"}], "rounds: should be a valid integer"),
        ("Debate", [{"topic": "Q?", "round": 1}], "round: unknown key"),
        (
            "Debate",
            [{"topic": "Q?", "agents": [{"agent": "x", "command": ["ls"]}]}],
            "agents.0.command",
        ),
        ("Debate", [{"topic": "Q?", "agents": ["nobody"]}], "unknown agent 'nobody'"),
        ("Debate", [{}], "topic: is required"),
        ("Debate", [], "one JSON object"),
        ("Debate", [b"\xff"], "one JSON object"),
        ("Debate", [{"topic": "Q?"}, 2], "one JSON object"),
        ("Pattern", [{"query": "Q?", "budget_max": "x"}], "budget_max: should be a valid integer"),
        ("Pattern", [{"query": "Q?", "config": {"rounds": "x"}}], "config.rounds: should be"),
        ("Pattern", [{"query": "Q?", "config": {"agents": ["nobody"]}}], "unknown agent 'nobody'"),
        ("Pattern", [{"query": "Q?", "context": {"pattern": "x"}}], "debate, ensemble, reflection"),
        ("Pattern", [{"query": "Q?", "context": {"pattern": "reflection"}}], "context.result"),
        (
            "Pattern",
            [{"query": "Q?", "model_tier": "small", "config": {"tier": "large"}}],
            "config.tier",
        ),
    ],
)
async def test_bad_input_fails_at_once_and_names_the_field(temporal, type, arguments, message):
    running = temporal.execute_workflow(type, args=arguments, id=new_id(), task_queue="debates")

    with pytest.raises(WorkflowFailureError) as raised:
        await asyncio.wait_for(running, 60)

    assert message in raised.value.cause.message


async def test_a_host_with_the_default_converter_calls_our_task_queue(shared_home, temporal):
    config = {"agents": shared_home.script({"*": says("no")}).seats(), "choices": YES_NO}
    async with Worker(temporal, task_queue=(queue := new_id()), workflows=[Parent]):
        arguments = ["Pattern", {"query": "Q?", "config": config, "history": None}, "debates"]
        result = await temporal.execute_workflow(
            Parent.run, args=arguments, id=queue, task_queue=queue
        )

    assert (result["metadata"]["answer"], result["confidence"]) == ("no", 1)


@pytest.mark.parametrize("child", ["Debate", "Pattern"])
@pytest.mark.parametrize("ending", ["cancel", "terminate", "close"])
async def test_however_the_parent_ends_no_process_or_running_record_is_left(
    shared_home, temporal, child, ending
):
    script = shared_home.script({"a/*": says("yes"), "*": {"gate": "never", "grandchild": True}})
    config = {"agents": script.seats()}
    input = {"topic": "Q?", **config} if child == "Debate" else {"query": "Q?", "config": config}
    async with Worker(temporal, task_queue=(queue := new_id()), workflows=[Parent]):
        parent = await temporal.start_workflow(
            Parent.run, args=[child, input, "debates"], id=queue, task_queue=queue
        )
        await asyncio.to_thread(until, lambda: len(script.calls()) == 3, "the opening")
        debate_id = script.calls()[0].env["DEBATE_ID"]
        async for event in DebateClient().watch(debate_id):
            if event.type == "turn.finished":
                break
        await (parent.signal(Parent.walk_away) if ending == "close" else getattr(parent, ending)())

        def closed_record():
            file = shared_home.path / "debates" / f"{debate_id}.json"
            record = json.loads(file.read_text()) if file.exists() else {"status": "running"}
            return record["status"] not in ("queued", "running") and record

        record = await asyncio.to_thread(until, closed_record, "the record to close")

    assert (record["status"], record["turns"][0]["answer"]) == ("cancelled", "yes")
    until(lambda: not any(alive(p) for call in script.calls() for p in call.pids), "agents to end")


@pytest.mark.filterwarnings("ignore:.*(Pydantic v2|same plugin type|`dict`|`parse_obj`)")
@pytest.mark.parametrize("on_client", [True, False])
async def test_the_plugin_may_be_given_to_the_worker_and_leaves_its_tuning_alone(
    shared_home, temporal, on_client
):
    plugin, queue = DebatePlugin(), new_id()
    client = Client(
        **temporal.config() | {"plugins": [plugin if on_client else EncryptionPlugin()]}
    )
    config = DebateConfig(
        topic="Q?", agents=shared_home.script({"*": says("no")}).seats(), choices=YES_NO
    )
    before = {"task_queue": queue, "max_concurrent_activities": 5}

    assert plugin.configure_worker(before | {"client": client}).keys() - before.keys() == {
        *("client", "workflows", "activities", "workflow_runner", "interceptors")
    }
    async with Worker(client, **before, plugins=[plugin]):
        assert (await DebateClient(client, task_queue=queue).run(config)).answer == "no"


async def test_the_same_id_started_twice_is_one_debate(shared_home):
    script, client, debate_id = shared_home.script({"*": says("yes")}), DebateClient(), new_id()
    config = DebateConfig(topic="Q?", agents=script.seats(), choices=YES_NO)

    records = await asyncio.gather(*(client.run(config, debate_id=debate_id) for _ in range(2)))
    records.append(await client.run(config, debate_id=debate_id))

    assert len({record.run_id for record in records}) == 1
    assert len(script.calls()) == 3


async def test_a_workflow_id_that_is_used_again_overwrites_no_record(shared_home, temporal):
    workflow_id, results = new_id(), []
    for answer in YES_NO:
        config = {"topic": "Q?", "agents": shared_home.script({"*": says(answer)}).seats()}
        results.append(
            await temporal.execute_workflow("Debate", config, id=workflow_id, task_queue="debates")
        )

    assert [(await DebateClient().get(result["debate_id"])).answer for result in results] == YES_NO


async def test_unregistered_search_attributes_block_nothing(shared_home, temporal):
    namespace = new_id()
    create = [TEMPORAL.find(None, {}, CACHE), "operator", "namespace", "create"]
    address = temporal.service_client.config.target_host
    subprocess.run([*create, "-n", namespace, "--address", address], check=True)
    client = await Client.connect(address, namespace=namespace, plugins=[DebatePlugin()])
    seats = shared_home.script({"*": says("yes")}).seats()

    async with Worker(client, task_queue="debates"):
        running = DebateClient(client).run(DebateConfig(topic="Q?", agents=seats, user_id="u"))
        record = await asyncio.wait_for(running, 60)

    assert (record.outcome, record.config.user_id) == ("consensus", "u")
    described = await client.get_workflow_handle(record.workflow_id).describe()
    assert not [pair for pair in described.typed_search_attributes if "Debate" in pair.key.name]


async def test_the_client_takes_an_id_for_itself_and_never_for_a_prefix(debate):
    record, _ = await debate({"*": says("yes")}, choices=YES_NO)

    with pytest.raises(ValueError, match="there is no debate"):
        await DebateClient().delete(record.debate_id[:-1])


async def test_an_id_that_was_turned_down_can_be_used_again(shared_home, temporal):
    client, debate_id = DebateClient(temporal), new_id()
    with pytest.raises(ValueError, match="unknown agent"):
        await client.run(DebateConfig(topic="Q?", agents=["nobody"]), debate_id=debate_id)

    config = DebateConfig(topic="Q?", agents=shared_home.script({"*": says("yes")}).seats())

    assert (await client.run(config, debate_id=debate_id)).answer == "yes"


async def test_a_debate_on_a_queue_with_no_worker_can_be_cancelled(temporal):
    client = DebateClient(temporal, task_queue=new_id())

    record = await client.cancel(await client.start(DebateConfig(topic="Q?")))

    assert record.status == "cancelled"


@pytest.mark.parametrize(("type", "key"), [("Debate", "topic"), ("Pattern", "query")])
async def test_half_an_emoji_fails_at_once(temporal, type, key):
    running = temporal.execute_workflow(type, {key: "\ud83d"}, id=new_id(), task_queue="debates")

    with pytest.raises(WorkflowFailureError):
        await asyncio.wait_for(running, 60)


async def test_a_host_may_run_workflows_and_activities_on_separate_workers(shared_home, temporal):
    client, queue = (
        Client(**temporal.config() | {"data_converter": pydantic_data_converter}),
        new_id(),
    )
    config = DebateConfig(topic="Q?", agents=shared_home.script({"*": says("yes")}).seats())

    async with (
        Worker(client, task_queue=queue, plugins=[DebatePlugin(activities=False)]),
        Worker(client, task_queue=queue, plugins=[DebatePlugin(workflows=False)]),
    ):
        assert (await DebateClient(client, task_queue=queue).run(config)).answer == "yes"


async def test_a_cancellation_that_meets_a_finishing_debate_still_cancels_the_parent(
    shared_home, temporal
):
    saving, release = asyncio.Event(), asyncio.Event()

    class HoldsTheSave(Interceptor):
        def intercept_activity(self, next):
            class Holder(ActivityInboundInterceptor):
                async def execute_activity(self, input):
                    if input.fn.__name__ == "save_record":
                        saving.set()
                        await release.wait()
                    return await super().execute_activity(input)

            return Holder(next)

    client, queue = Client(**temporal.config() | {"plugins": [DebatePlugin()]}), new_id()
    input = {"query": "Q?", "config": {"agents": shared_home.script({"*": says("yes")}).seats()}}
    async with Worker(client, task_queue=queue, interceptors=[HoldsTheSave()]):
        parent = await client.start_workflow("Pattern", input, id=queue, task_queue=queue)
        await saving.wait()
        await parent.cancel()
        release.set()

        with pytest.raises(WorkflowFailureError) as raised:
            await parent.result()

    assert isinstance(raised.value.cause, CancelledError)


async def test_a_slow_watcher_still_hears_that_a_debate_was_turned_down(shared_home, temporal):
    """The worker's bookkeeping closes the record first."""
    queue = new_id()
    client = DebateClient(temporal, task_queue=queue)
    debate_id = await client.start(DebateConfig(topic="Q?", agents=["nobody"]))
    file, events = shared_home.path / "debates" / f"{debate_id}.json", client.watch(debate_id)
    await anext(events)  # It is waiting for a worker.
    async with Worker(
        Client(**temporal.config() | {"plugins": [DebatePlugin()]}), task_queue=queue
    ):
        await asyncio.to_thread(
            until, lambda: '"failed"' in file.read_text(), "the record to close"
        )

        with pytest.raises(ValueError, match="unknown agent"):
            async for _ in events:
                pass

    assert not file.exists()
