"""How much of a host's context the definitions and the results take."""

import json

import jsonschema
import pytest

from durable_debate.mcp.compact import tool_result
from durable_debate.mcp.results import DebateList, Result
from durable_debate.mcp.server import server
from support.mcp_host import Host


@pytest.fixture
async def tools():
    async with Host(server()) as host:
        return (await host.list_tools()).model_dump(mode="json", by_alias=True, exclude_none=True)


def sent(**fields):
    result = tool_result(Result(debate_id="a", **fields))
    assert json.loads(result.content[0].text) == result.structured_content
    return {k: v for k, v in result.structured_content.items() if k not in ("debate_id", "status")}


def test_the_definitions_take_under_15_kb(tools):
    assert len(json.dumps(tools).encode()) < 15_000


def test_a_shortened_schema_still_tells_good_arguments_from_bad(tools):
    schemas = {tool["name"]: tool["inputSchema"] for tool in tools["tools"]}
    for schema in schemas.values():
        jsonschema.Draft202012Validator.check_schema(schema)
    is_valid = jsonschema.Draft202012Validator(schemas["start_debate"]).is_valid

    assert is_valid({"topic": "Go?", "files": [{"name": "a", "text": "b"}], "deadline": "10m"})
    for bad in ({"files": [{"name": "a"}]}, {"rounds": 99}, {"tier": "huge"}, {"deadline": []}):
        assert not is_valid({"topic": "Go?"} | bad)
    assert not is_valid({})
    for name in ("start_debate", "start_review"):
        assert schemas[name]["properties"]["run_code"]["type"] == "boolean"


def test_empty_fields_are_left_out_but_false_and_zero_are_not():
    fields = {"next": "Wait.", "overruled": False, "rounds": 0, "cost_usd": 0.0}

    assert sent(status="running", headline="", notices=[], **fields) == fields


def test_a_verdict_says_what_is_unknown_or_unsettled():
    assert sent(status="completed", answer="yes") == {
        "answer": "yes",
        "settled_answer": None,
        "votes": {},
        "dissent": [],
        "cost_usd": None,
    }


def test_a_review_that_did_not_finish_differs_from_one_without_findings():
    review = {"is_review": True, "cost_usd": 1}

    assert sent(status="failed", **review) == {"findings": None, "gaps": None, "cost_usd": 1}
    clean = {"findings": [], "gaps": []}
    assert sent(status="completed", **review, **clean) == clean | {"cost_usd": 1}


@pytest.mark.parametrize("output", [{}, {"owner": None, "tags": [], "more": [{"note": ""}]}])
def test_the_object_that_a_schema_asked_for_stays_whole(output):
    assert sent(status="completed", output=output)["output"] == output


def test_an_empty_list_of_debates_is_still_a_list():
    assert tool_result(DebateList(debates=[])).structured_content == {"debates": []}
