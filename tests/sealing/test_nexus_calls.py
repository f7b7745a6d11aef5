"""On the local service, a Nexus call spends only if it comes from a run that the owner started."""

import pytest
from nexusrpc import HandlerError
from temporalio import workflow
from temporalio.api.common.v1 import Payload
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RawValue
from temporalio.converter import WorkflowSerializationContext
from temporalio.exceptions import ApplicationError

from durable_debate.sealing.refusing import NotSealedError
from support.callers import CallsNexus, causes, hosting, in_a_new_namespace, new_endpoint, new_name
from support.homes import says

ONE_VOTE = 3


@pytest.fixture
async def endpoint(temporal):
    return await new_endpoint(temporal, "debates")


@pytest.fixture
def keyless(temporal):
    return Client(temporal.service_client)


def a_vote(script, query="zqquestion?"):
    config = {"agents": script.seats(), "choices": ["yes", "no"]}
    return {"query": query, "context": {"pattern": "ensemble"}, "config": config}


async def errors_of(handle):
    with pytest.raises(WorkflowFailureError) as raised:
        await handle.result()
    return causes(raised.value)


async def events_of(handle):
    return (await handle.fetch_history()).events


async def call_in(handle):
    field = "nexus_operation_scheduled_event_attributes"
    return next(getattr(e, field) for e in await events_of(handle) if e.HasField(field))


async def test_a_caller_without_the_key_is_told_so(shared_home, keyless, endpoint):
    script = shared_home.script({"*": says("yes")})
    async with hosting(keyless, CallsNexus) as start:
        errors = await errors_of(await start(endpoint, a_vote(script)))

    assert "EncryptionPlugin" in str(errors[-1])
    assert not script.calls()


async def test_a_call_and_its_refusal_are_sealed(shared_home, temporal, endpoint):
    script = shared_home.script({"*": says("yes")})
    async with hosting(await in_a_new_namespace(temporal), CallsNexus) as start:
        good, bad = await start(endpoint, a_vote(script)), await start(endpoint, {"zqkey": 1})
        assert (await good.result())["result"] == "yes"
        assert "zqkey" in str((await errors_of(bad))[-1])

    call = await call_in(good)
    in_a_workflow = WorkflowSerializationContext(temporal.namespace, good.id)
    with pytest.raises(NotSealedError):  # So it cannot be sent to one as a signal or a result.
        await temporal.data_converter.with_context(in_a_workflow).decode([call.input])
    events = [*await events_of(good), *await events_of(bad)]
    stored = b"".join(event.SerializeToString() for event in events)
    assert not [word for word in (b"zqquestion", b"zqkey", b"settled_answer") if word in stored]


@workflow.defn
class Copies:
    @workflow.run
    async def run(self, endpoint: str, sealed: bytes, headers: dict) -> dict:
        input = RawValue(Payload.FromString(sealed))
        return await CallsNexus().run(endpoint, input, headers=headers)


async def test_a_copy_of_a_call_calls_nobody(shared_home, temporal, keyless, endpoint):
    script = shared_home.script({"*": says("yes")})
    async with hosting(temporal, CallsNexus) as start:
        paid, other = await start(endpoint, a_vote(script)), await start(endpoint, {})
        await paid.result()
        await errors_of(other)
    call, unused = await call_in(paid), await call_in(other)
    sealed = call.input.SerializeToString()

    async with hosting(keyless, Copies) as start:
        for headers, refusal in [
            ({}, HandlerError),
            (unused.nexus_header, HandlerError),
            (call.nexus_header, ApplicationError),  # It starts a run, whose ticket is used up.
        ]:
            errors = await errors_of(await start(endpoint, sealed, dict(headers)))
            assert isinstance(errors[2], refusal)

    assert len(script.calls()) == ONE_VOTE


@workflow.defn
class NeedsNoInput:
    arguments = ()

    @workflow.run
    async def run(self) -> dict:
        return await CallsNexus().run(*self.arguments)


async def test_nor_does_the_owners_workflow_if_another_starts_it(
    shared_home, temporal, keyless, endpoint, monkeypatch
):
    script = shared_home.script({"*": says("yes")})
    monkeypatch.setattr(NeedsNoInput, "arguments", (endpoint, a_vote(script)))
    async with hosting(temporal, NeedsNoInput) as start:
        owners = await start()
        await owners.result()
        queue = (await owners.describe()).task_queue
        await keyless.start_workflow("NeedsNoInput", id=(theirs := new_name()), task_queue=queue)
        errors = await errors_of(temporal.get_workflow_handle(theirs))

    assert "only from a workflow that its owner started" in str(errors[-1])
    assert len(script.calls()) == ONE_VOTE
