"""Typed results, by each agent's own support for a schema."""

import json
from dataclasses import replace

import pytest

from durable_debate.agents.agent import Reply
from support import real_clis
from support.loopback_api import as_object
from support.real_clis import agent_of, call_for, write

RESULT = {"severity": "high", "rollback": True}
FIELDS = {"severity": {"type": "string", "enum": ["low", "high"]}, "rollback": {"type": "boolean"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
NAMES = ["claude", "gemini", "codex", "api"]


@pytest.fixture
def seated(home, api):
    real_clis.install(home, api)
    with (home.path / "config.toml").open("a") as config:
        config.write(f'[agents.api]\nkind = "openai"\nmodel = "m"\nbase_url = "{api.url}/v1"\n')
    return home


def debate(home, schema, *options):
    write(home.user / "schema.json", schema)
    return home.json("How bad is it?", "--schema=schema.json", "--rounds=0", *options, timeout=1200)


def test_a_typed_debate_takes_one_request_a_turn_with_or_without_the_schema(seated, api):
    seats = [f"--agent={name}" for name in NAMES]
    api.answer = lambda request: as_object(request, {"argument": "Down.", "result": RESULT})
    record = debate(seated, SCHEMA, *seats)
    assert (record["output"], len(api.requests)) == (RESULT, len(record["turns"]))
    assert all(request.schema for request in api.requests)

    api.requests.clear()
    api.answer = lambda request: f"Down.\n{json.dumps(RESULT)}"
    record = debate(seated, SCHEMA | {"required": ["severity"]}, *seats)
    assert (record["output"], len(api.requests)) == (RESULT, len(record["turns"]))
    assert all(turn["output"] == RESULT for turn in record["turns"])
    assert {request.vendor for request in api.requests if request.schema} == {"claude"}


@pytest.mark.parametrize("name", NAMES)
async def test_a_schema_that_is_refused_is_left_out_of_that_call_alone(seated, api, name):
    def answer(request):
        refuses = "rollback" in str(request.schema)
        return {"status": 400, "message": "Invalid schema: too complex."} if refuses else "Fine."

    api.answer, agent = answer, agent_of(seated, name)
    call = await call_for(agent, model=None if name == "api" else "medium")
    odd = {"type": "object", "properties": {"a": {"type": "string", "format": "uri", "x-a": 1}}}
    plain = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]}
    try:
        for schema in (SCHEMA, odd | {"required": ["a"]}, plain):
            typed = replace(call, prompt=call.prompt.copy_with(reply_schema=schema))
            await agent.answer(typed, reply := Reply())
            assert reply.text == "Fine."
    finally:
        await agent.close()

    assert api.requests[-1].schema


def test_a_typed_debate_completes_on_the_local_model(home):
    write(home.user / "schema.json", SCHEMA)
    options = ("--schema=schema.json", "--rounds=0", "--agent=local", "--debaters=2", "--json")
    with home.popen("How bad is it?", *options) as command:
        record = json.loads(command.communicate(timeout=1200)[0])

    assert command.returncode == (0 if record["output"] else 3)  # Its two seats may tie.
    assert all(turn["output"].keys() >= set(FIELDS) for turn in record["turns"])


def test_every_agent_can_give_cents_and_an_object_that_refers_to_its_own_schema(seated, api):
    fields = {
        "price": {"type": "number", "multipleOf": 0.01},
        "tax": {"$ref": "#/properties/price"},
        "parts": {"type": "array", "items": {"$ref": "#"}},
    }
    schema = {"type": "object", "properties": fields, "required": list(fields)}
    result = {"price": 19.99, "tax": 4.35, "parts": [{"price": 0.07, "tax": 0, "parts": []}]}
    api.answer = lambda request: as_object(request, {"argument": "Sum.", "result": result})

    record = debate(seated, schema, *(f"--agent={name}" for name in NAMES))

    assert (record["output"], len(api.requests)) == (result, len(record["turns"]))
    assert all(turn["output"] == result for turn in record["turns"])
    assert all(request.schema for request in api.requests)
