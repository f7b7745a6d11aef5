"""The patterns as a Nexus service, called with plain JSON from another namespace."""

import asyncio
import subprocess
import sys

import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.worker import Interceptor, NexusOperationInboundInterceptor

from durable_debate import DebateClient
from durable_debate.testing import scripted_debates
from support.callers import CallsNexus, causes, hosting, in_a_new_namespace, new_endpoint, new_name
from support.homes import alive, until

DIFF = "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"


@pytest.fixture
async def call(temporal):
    """Starts a workflow of the owner's that calls the local service's worker."""
    endpoint = await new_endpoint(temporal, "debates")
    async with hosting(await in_a_new_namespace(temporal), CallsNexus) as start:
        yield lambda *arguments: start(endpoint, *arguments)


async def test_a_review_that_is_asked_for_twice_is_one_review(shared_home, call):
    script, review_id = shared_home.script({"*": '{"findings": []}'}), new_name()
    input = {
        "query": "A new default.",
        "context": {"pattern": "review", "diff": DIFF},
        "config": {"agents": script.seats()},
        "debate_id": review_id,
        "task_queue": "",
        "history": None,
    }

    first, second = [await (await call(input)).result() for _ in range(2)]

    assert first == second
    assert first["metadata"].items() >= {"debate_id": review_id, "gaps": [], "standing": []}.items()
    assert len(script.calls()) == 3


async def test_bad_input_fails_for_good_and_names_the_field(call):
    for input, message in [
        ({}, "query: is required"),
        ("Q?", "one JSON object"),
        ({"query": "Q?", "config": {"rounds": "x"}}, "config.rounds: should be"),
        ({"query": "Q?", "config": {"agents": [{"agent": "x", "command": ["ls"]}]}}, "0.command"),
        ({"query": "Q?", "task_queue": "another"}, "task_queue: the Nexus endpoint decides"),
    ]:
        with pytest.raises(WorkflowFailureError) as raised:
            await (await call(input)).result()

        assert message in str(causes(raised.value)[-1])


async def test_the_debate_stops_when_its_caller_will_wait_no_longer(shared_home, temporal, call):
    script, debate_id = shared_home.script({"*": {"gate": "never"}}), new_name()
    input = {"query": "Q?", "config": {"agents": script.seats()}, "debate_id": debate_id}
    caller = await call(input, 3600)
    await script.reached(3)
    parent_id = (await temporal.get_workflow_handle(debate_id).describe()).parent_id
    started = (await temporal.get_workflow_handle(parent_id).fetch_history()).events[0]
    await caller.cancel()

    limit = started.workflow_execution_started_event_attributes.workflow_execution_timeout
    assert 3400 < limit.seconds <= 3600
    with pytest.raises(WorkflowFailureError):
        await caller.result()
    assert (await DebateClient().get(debate_id)).status == "cancelled"
    until(lambda: not any(alive(p) for one in script.calls() for p in one.pids), "agents to end")


async def test_a_request_that_temporal_repeats_is_one_debate(temporal):
    client, requests = Client(temporal.service_client), []

    class LosesTheFirstReply(NexusOperationInboundInterceptor):
        async def execute_nexus_operation_start(self, input):
            reply = await super().execute_nexus_operation_start(input)
            requests.append(input.ctx.request_id)
            if len(requests) == 1:
                raise ConnectionError
            repeated.set()
            return reply

    class Unreliable(Interceptor):
        def intercept_nexus_operation(self, next):
            return LosesTheFirstReply(next)

    async def reply(call):
        await repeated.wait()
        return "yes"

    repeated = asyncio.Event()
    async with (
        scripted_debates(reply, client=client, interceptors=[Unreliable()]) as env,
        hosting(client, CallsNexus) as start,
    ):
        input = {"query": "Q?", "context": {"pattern": "ensemble"}}
        result = await (await start(await new_endpoint(client, env.task_queue), input)).result()

    assert (result["result"], len(requests), len(env.calls)) == ("yes", 2, 3)


def test_the_contract_loads_only_temporal_and_pydantic():
    program = """
import sys, pydantic, temporalio.workflow
from importlib.metadata import packages_distributions
before = set(sys.modules)
from durable_debate.patterns import DebateService, PatternInput
PatternInput(query="Q?")
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(*loaded & packages_distributions().keys())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)

    ours_and_pydantics = {"durable_debate", "pydantic", "pydantic_core"}
    ours_and_pydantics |= {"annotated_types", "typing_inspection"}
    assert {"pydantic"} <= set(done.stdout.decode().split()) <= ours_and_pydantics
