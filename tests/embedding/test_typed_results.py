"""Typed results through the `Pattern` workflow, a child workflow and MCP."""

import pytest
from temporalio.client import WorkflowFailureError

from durable_debate.mcp.server import server
from durable_debate.patterns import PatternInput, PatternResult
from durable_debate.testing import scripted_debates
from support.mcp_host import Host
from support.typed_parent import Triage, TypedParent

BAD = Triage(severity="high", rollback=True, summary="It is down.")
REPLIES = [BAD, {"severity": "low", "rollback": True, "summary": "A blip."}, BAD]


@pytest.mark.parametrize("pattern", ["debate", "ensemble"])
@pytest.mark.parametrize("schema", [Triage, Triage.model_json_schema()], ids=["class", "dict"])
async def test_the_pattern_workflow_returns_the_object(temporal, pattern, schema):
    task = PatternInput(
        query="Bad?", context={"pattern": pattern}, config={"output_schema": schema}
    )
    async with scripted_debates(REPLIES, client=temporal) as env:
        result = await env.client.execute_workflow(
            "Pattern", task, id=env.task_queue, task_queue=env.task_queue, result_type=PatternResult
        )

    assert result.output == BAD.model_dump()
    assert result.metadata["fields"]["severity"]["votes"] == {"high": 2, "low": 1}
    assert result.result.startswith(result.metadata["headline"])


@pytest.mark.parametrize("as_dict", [True, False])
async def test_a_child_debate_returns_the_object(temporal, as_dict):
    async with scripted_debates(REPLIES, client=temporal, workflows=[TypedParent]) as env:
        triage = await env.client.execute_workflow(
            TypedParent.run, as_dict, id=env.task_queue, task_queue=env.task_queue
        )

    assert triage == BAD


async def test_a_tool_returns_the_object(shared_home):
    script = shared_home.script({"*": BAD.model_dump_json()})
    asked = {"topic": "Bad?", "agents": [script.agent], "output_schema": Triage.model_json_schema()}
    async with Host(server()) as host:
        result = await host.verdict((await host.ask("start_debate", **asked))["debate_id"])

    assert result["output"] == BAD.model_dump()
    assert result["fields"]["rollback"] == {"outcome": "consensus", "votes": {"true": 3}}
    assert list(result)[:3] == ["debate_id", "status", "headline"]


async def test_with_no_valid_object_the_pattern_fails(temporal):
    task = PatternInput(query="Bad?", config={"output_schema": Triage, "rounds": 0})
    async with scripted_debates([{"severity": "dire"}], client=temporal) as env:
        with pytest.raises(WorkflowFailureError) as failure:
            await env.client.execute_workflow(
                "Pattern", task, id=env.task_queue, task_queue=env.task_queue
            )

    assert failure.value.cause.type == "NoQuorum"
    assert failure.value.cause.message.startswith("No seat gave a valid object.")


async def test_with_no_valid_object_a_tool_reports_a_failure(shared_home):
    script = shared_home.script({"*": "It is bad."})
    asked = {"topic": "Bad?", "agents": [script.agent], "output_schema": Triage.model_json_schema()}
    async with Host(server()) as host:
        started = await host.ask("start_debate", **asked, rounds=0)
        result = await host.verdict(started["debate_id"])

    assert (result["status"], "output" in result) == ("failed", False)
    assert result["error_message"].startswith("No seat gave a valid object.")
