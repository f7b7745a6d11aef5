"""What can be copied out of a sealed history is of no use to a client without the key."""

import subprocess
import uuid
from datetime import timedelta

import pytest
from temporalio import workflow
from temporalio.api.command.v1 import Command, ScheduleActivityTaskCommandAttributes
from temporalio.api.common.v1 import WorkflowExecution, WorkflowType
from temporalio.api.enums.v1 import CommandType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice import v1 as service
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import RetryPolicy
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.exceptions import ApplicationError
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from durable_debate import DebateClient, DebateConfig, DebatePlugin, EncryptionPlugin
from support.homes import says, until

ONE_DEBATE = 4
"""The calls of three openings and a conclusion."""


@pytest.fixture
def keyless(temporal):
    return Client(temporal.service_client)


async def events_of(client, workflow_id, kind):
    events = (await client.get_workflow_handle(workflow_id).fetch_history()).events
    return [getattr(e, field) for e in events if e.HasField(field := f"{kind}_event_attributes")]


async def start_again(client, workflow_id, new_id=None, task_queue=None):
    """Sends a copy of a workflow's start, with its input and headers."""
    (start,) = await events_of(client, workflow_id, "workflow_execution_started")
    request = service.StartWorkflowExecutionRequest(
        namespace=client.namespace,
        workflow_id=new_id or workflow_id,
        workflow_type=WorkflowType(name=start.workflow_type.name),
        task_queue=TaskQueue(name=task_queue or start.task_queue.name),
        input=start.input,
        header=start.header,
        request_id=str(uuid.uuid4()),
    )
    run = await client.workflow_service.start_workflow_execution(request)
    return client.get_workflow_handle(request.workflow_id, run_id=run.run_id)


async def is_refused(handle):
    with pytest.raises(WorkflowFailureError) as failure:
        await handle.result()
    return failure.value.cause.type in ("BadInputError", "NotSealedError")


async def test_a_copy_of_a_start_calls_nobody(debate, keyless):
    record, script = await debate({"*": says("yes")})

    assert await is_refused(await start_again(keyless, record.debate_id, uuid.uuid4().hex))
    assert await is_refused(await start_again(keyless, record.debate_id))
    assert len(script.calls()) == ONE_DEBATE


async def test_nor_does_a_copy_of_a_parent_or_of_its_child(shared_home, temporal, keyless):
    script, parent = shared_home.script({"*": says("yes")}), uuid.uuid4().hex
    given = {"query": "Q?", "config": {"agents": script.seats()}}
    result = await temporal.execute_workflow("Pattern", given, id=parent, task_queue="debates")

    assert await is_refused(await start_again(keyless, result["metadata"]["debate_id"]))
    assert await is_refused(await start_again(keyless, parent))
    (child,) = await events_of(keyless, parent, "child_workflow_execution_started")
    assert await is_refused(await start_again(keyless, child.workflow_execution.workflow_id))
    assert len(script.calls()) == ONE_DEBATE


async def test_nor_does_a_copy_of_what_the_owner_typed(shared_home, keyless, temporal_cli):
    script, name = shared_home.script({"*": says("yes")}), uuid.uuid4().hex
    flags = shared_home.debate("status").out.splitlines()[-1].split()
    given = DebateConfig(topic="Q?", agents=script.seats()).model_dump_json(exclude_unset=True)
    start = ("-t", "debates", "--type", "Debate", "-w", name, "--input", given)
    subprocess.run([temporal_cli, "workflow", "execute", *start, *flags], check=True)

    assert await is_refused(await start_again(keyless, name, uuid.uuid4().hex))
    assert len(script.calls()) == ONE_DEBATE


@pytest.mark.parametrize("event_id", [4, 10])
async def test_nor_does_a_reset(debate, keyless, event_id):
    record, script = await debate({"*": says("yes")})
    request = service.ResetWorkflowExecutionRequest(
        namespace=keyless.namespace,
        workflow_execution=WorkflowExecution(workflow_id=record.debate_id),
        workflow_task_finish_event_id=event_id,
        request_id=str(uuid.uuid4()),
    )

    run = await keyless.workflow_service.reset_workflow_execution(request)

    with pytest.raises(WorkflowFailureError):
        await keyless.get_workflow_handle(record.debate_id, run_id=run.run_id).result()
    assert len(script.calls()) == ONE_DEBATE
    assert await DebateClient().get(record.debate_id) == record


async def test_nor_does_a_worker_of_theirs_that_schedules_a_copied_turn(debate, keyless):
    record, script = await debate({"*": says("yes")})
    _, turn, *_ = await events_of(keyless, record.debate_id, "activity_task_scheduled")
    queue, rpc = TaskQueue(name=uuid.uuid4().hex), keyless.workflow_service
    handle = await start_again(keyless, record.debate_id, task_queue=queue.name)
    poll = service.PollWorkflowTaskQueueRequest(namespace=keyless.namespace, task_queue=queue)
    fields = "activity_id", "activity_type", "task_queue", "input", "header", "heartbeat_timeout"
    copy = ScheduleActivityTaskCommandAttributes(
        **{field: getattr(turn, field) for field in fields},
        start_to_close_timeout=timedelta(minutes=1),
    )
    command = Command(
        command_type=CommandType.COMMAND_TYPE_SCHEDULE_ACTIVITY_TASK,
        schedule_activity_task_command_attributes=copy,
    )

    await rpc.respond_workflow_task_completed(
        service.RespondWorkflowTaskCompletedRequest(
            namespace=keyless.namespace,
            task_token=(await rpc.poll_workflow_task_queue(poll)).task_token,
            commands=[command],
        )
    )
    await rpc.poll_workflow_task_queue(poll)  # Its next task comes when the activity has ended.

    (failed,) = await events_of(keyless, record.debate_id, "activity_task_failed")
    await handle.terminate()
    assert failed.failure.application_failure_info.type == "BadInputError"
    assert len(script.calls()) == ONE_DEBATE


async def test_a_copy_of_the_owners_resume_ends_no_later_pause(begin, temporal, keyless):
    steps = {"*/opening/0": {"gate": "go", "text": says("yes")}, "*": says("yes")}
    debate_id, script = await begin(steps, resolution="moderator")
    await script.reached(3)
    handle, client = temporal.get_workflow_handle(debate_id), DebateClient()
    for name in ("pause", "resume", "pause"):
        await handle.signal(name)
    await handle.query("progress")  # Signals that wait for a worker are not yet in the history.
    _, resume, _ = await events_of(keyless, debate_id, "workflow_execution_signaled")

    await keyless.workflow_service.signal_workflow_execution(
        service.SignalWorkflowExecutionRequest(
            namespace=keyless.namespace,
            workflow_execution=WorkflowExecution(workflow_id=debate_id),
            signal_name="resume",
            header=resume.header,
        )
    )

    assert (await client.get(debate_id)).waiting == "paused"
    script.open_gate("go")
    await handle.signal("resume")
    assert (await handle.result())["status"] == "completed"


@workflow.defn
class Persistent:
    """Takes no input, fails once, continues as new, and then has its child debate resumed."""

    config = {}

    @workflow.run
    async def run(self, is_continued: bool = False) -> str:
        if not is_continued:
            if workflow.info().attempt == 1:
                raise ApplicationError("once")
            workflow.continue_as_new(True)
        child = await workflow.start_child_workflow("Debate", self.config)
        await child.signal("pause")
        await child.signal("resume")
        return (await child)["answer"]


async def test_the_owners_workflow_keeps_its_right_through_retries_and_new_runs(
    shared_home, temporal, keyless, monkeypatch
):
    script, queue = shared_home.script({"*": says("yes")}), uuid.uuid4().hex
    monkeypatch.setattr(Persistent, "config", {"topic": "Q?", "agents": script.seats()})
    client = Client(
        temporal.service_client,
        data_converter=pydantic_data_converter,
        plugins=[EncryptionPlugin()],
    )
    options = {"task_queue": queue, "retry_policy": RetryPolicy(timedelta(seconds=0.1), 1, None, 2)}
    runner = UnsandboxedWorkflowRunner()

    async with Worker(
        client,
        task_queue=queue,
        workflows=[Persistent],
        workflow_runner=runner,
        plugins=[DebatePlugin()],
    ):
        assert await client.execute_workflow(Persistent.run, id=queue, **options) == "yes"
        with pytest.raises(WorkflowFailureError):
            await keyless.execute_workflow(Persistent.run, id=queue, **options)

    assert len(script.calls()) == ONE_DEBATE


async def test_a_worker_whose_client_would_not_seal_is_refused(keyless):
    with pytest.raises(ValueError, match=r"plugins=\[EncryptionPlugin\(\)\]"):
        Worker(keyless, task_queue="any", plugins=[DebatePlugin()])


def test_a_lost_key_closes_the_open_debates_with_their_turns(home):
    script = home.script({"*": says("yes")})
    flags = ("-a", script.agent, "--resolution", "moderator", "--review", "--detach")
    debate_id = home.debate("Q?", *flags).out.strip()
    until(lambda: home.json("view", debate_id)["waiting"] == "review", "the review")
    key = home.path / "service.key"
    assert key.stat().st_mode & 0o077 == 0

    key.unlink()
    told = home.debate("Again?", "-a", script.agent).err

    assert "service.key, was deleted" in " ".join(told.split())
    assert home.json("fork", debate_id)["status"] == "completed"
    assert len(script.calls(stage="opening")) == 6
