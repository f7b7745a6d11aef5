"""A protocol with `needs_material` refuses a bare question on every route, before any call."""

import csv
import io
import uuid

import pytest
from temporalio.client import WorkflowFailureError

from durable_debate import DebateClient, DebateConfig
from durable_debate.protocols import catalog
from durable_debate.records.store import Records
from support.homes import says
from support.mcp_host import Host
from support.servers import Server

ASKS = "Give the result that the critics are to examine."


@pytest.fixture
def script(shared_home):
    return shared_home.script({"*": says("yes")})


async def test_the_command_http_mcp_and_python_refuse(shared_home, script, temporal):
    config = {"topic": "Is it right?", "protocol": "reflection", "agents": [script.agent]}
    command = ("Is it right?", "--protocol", "reflection", "-a", script.agent)

    for flags in ((), ("--dry-run",), ("--detach",), ("--description", " ")):
        assert "nothing to work on" in shared_home.debate(*command, *flags, code=2).err
    with Server(shared_home) as server:
        response = server.http.post("/debates", json=config)
    assert (response.is_client_error, ASKS in response.text) == (True, True)
    async with Host.over_stdio(shared_home.env) as host:
        assert ASKS in await host.refusal("start_debate", **config)
    for client in (DebateClient(), DebateClient(temporal)):
        with pytest.raises(ValueError, match=ASKS):
            await client.start(DebateConfig(**config, files=[{"name": "empty.txt", "text": "\n"}]))
    assert script.calls() == []


@pytest.mark.parametrize(
    ("context", "config", "message"),
    [
        ({"pattern": "debate"}, {"protocol": "reflection"}, ASKS),
        ({"pattern": "reflection", "result": " \n", "team": "Billing"}, {}, "context.result"),
    ],
)
async def test_patterns_refuse(script, temporal, context, config, message):
    given = {"query": "Right?", "context": context, "config": config | {"agents": script.seats()}}

    with pytest.raises(WorkflowFailureError) as raised:
        await temporal.execute_workflow("Pattern", given, id=uuid.uuid4().hex, task_queue="debates")

    assert message in raised.value.cause.message
    assert script.calls() == []


def test_a_description_a_file_or_a_repository_is_enough(shared_home, script, tmp_path):
    (tmp_path / "draft.md").write_text("Two and two are five.")
    command = ("Is it right?", "--protocol", "reflection", "-a", script.agent)

    for flags in (
        ("--description", "Two and two are five."),
        ("-f", str(tmp_path / "draft.md")),
        ("--repo", str(tmp_path)),
    ):
        assert shared_home.json(*command, *flags)["decided_by"] == "synthesis"


def test_a_batch_refuses_only_the_rows_without_a_result(shared_home, script, tmp_path):
    (file := tmp_path / "rows.csv").write_text("question,description\nA?,\nB?,It is five.\n")

    command = ("batch", str(file), "--protocol", "reflection", "-a", script.agent)
    rows = csv.DictReader(io.StringIO(shared_home.debate(*command, code=1).out))

    assert [row["status"] for row in rows] == ["refused", "completed"]
    assert all("It is five." in call.prompt for call in script.calls())


async def test_any_protocol_can_ask_for_material_in_its_own_words(debate):
    protocol = catalog.resolve("rounds").model_dump() | {"needs_material": "Paste the contract."}

    with pytest.raises(ValueError, match=r"nothing to work on\. Paste the contract"):
        await debate({}, protocol=protocol)


async def test_a_stored_reflection_on_nothing_can_still_be_asked_about(debate, shared_home):
    topic = {"title": "Right?", "description": "It is five."}
    record, _ = await debate(
        {"*/ask/*": "Yes.", "*": says("no")}, protocol="reflection", topic=topic
    )
    bare = record.config.copy_with(topic=record.topic.copy_with(description=""))
    record = record.copy_with(debate_id=f"copy-of-{record.debate_id}", config=bare)
    Records(shared_home.path).save(record)

    assert (await DebateClient().ask(record.debate_id, "Sure?")).answer == "Yes."
