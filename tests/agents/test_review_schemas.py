"""Which requests of a review carry its schema, for each kind of agent."""

import threading
import time
from dataclasses import replace

import pytest

from durable_debate.agents.agent import Reply
from durable_debate.agents.errors import BadRequestError
from durable_debate.agents.local.server import Ollama
from support import real_clis
from support.api_calls import call_of, roster_of
from support.loopback_api import as_object, using_tools
from support.real_clis import write
from support.snapshots import toolbox_of

LINE = "    return amount * 0.97"
DIFF = (
    "diff --git a/pay.py b/pay.py\n--- a/pay.py\n+++ b/pay.py\n"
    f"@@ -1,2 +1,2 @@\n def pay(amount):\n-    return amount\n+{LINE}\n"
)
PLACE = {"path": "pay.py", "line": 2, "quote": LINE, "explanation": "It keeps 3 % of each payment."}
FINDING = {"title": "A hidden fee", "severity": "high", **PLACE}
READ = [("read_file", {"path": "pay.py"})]
SCHEMA = {
    "type": "object",
    "properties": {"line": {"type": ["integer", "null"]}},
    "required": ["line"],
    "additionalProperties": False,
}

BESIDE_TOOLS = ["claude", "gemini", "codex", "api:gpt-5"]
NOT_BESIDE_TOOLS = ["api:llama", "ollama:qwen3"]


def api_table(api):
    return f'[agents.api]\nkind = "openai"\nbase_url = "{api.url}/v1"\n'


def seat_of(request):
    kind = {"openai": "api"}.get(request.vendor, request.vendor)
    return f"{kind}:{request.model}" if kind in ("api", "ollama") else kind


def can_read(request):
    return any(tool.endswith("read_file") for tool in request.tools)


def asked_for(request):
    return "checks" if '{\\"checks\\": [' in request.text else "findings"


def reviewer(request):
    """Reads the file if it can. The first seat raises a finding, which the others confirm."""
    entries = {
        "findings": [FINDING] if request.vendor == "claude" or request.model == "llama" else [],
        "checks": [{"id": "F1", "verdict": "confirm", **PLACE}],
    }
    key = asked_for(request)
    reply = as_object(request, {"analysis": "I looked.", key: entries[key]})
    return using_tools(request, READ if can_read(request) else [], reply)


@pytest.fixture
def review(home, api):
    """Runs a review that must reach the finding, and returns its record."""
    real_clis.install(home, api)
    with (home.path / "config.toml").open("a") as config:
        config.write(api_table(api))
    home.env["OLLAMA_HOST"] = f"{api.url}/ollama"
    write(home.user / "change.diff", DIFF)
    write(home.user / "repo/pay.py", f"def pay(amount):\n{LINE}\n")
    api.answer = reviewer

    def run(seats, *options):
        agents = [f"--agent={seat}" for seat in seats]
        options = ("--diff=change.diff", "--fail-on=high", *options)
        record = home.json("review", *agents, *options, code=4, timeout=300)
        assert [(f["status"], f["start_line"]) for f in record["findings"]] == [("confirmed", 2)]
        assert not record["degraded"]
        return record

    return run


def test_without_a_repository_every_request_has_the_schema_with_room_to_reason(review, api):
    seats = [*BESIDE_TOOLS, *NOT_BESIDE_TOOLS]
    review(seats)

    assert {seat_of(request) for request in api.requests} == set(seats)
    assert {asked_for(request) for request in api.requests} == {"findings", "checks"}
    for request in api.requests:
        assert list(request.schema["properties"]) == ["analysis", asked_for(request)]


def test_with_a_repository_every_seat_reads_and_has_the_schema_where_both_work(review, api):
    seats = [*BESIDE_TOOLS, *NOT_BESIDE_TOOLS]
    record = review(seats, "--repo=repo")

    assert all(len(turn["reads"]) == 1 for turn in record["turns"])
    sent = {(seat_of(request), bool(request.schema)) for request in api.requests}
    assert sent == {(seat, seat in BESIDE_TOOLS) for seat in seats}


def test_a_seat_that_had_tools_and_no_schema_gets_the_schema_in_its_repair(review, api):
    api.answer = lambda request: reviewer(request) if request.schema else "It keeps a fee."
    record = review(NOT_BESIDE_TOOLS, "--repo=repo")

    assert [turn["stage"] for turn in record["turns"]].count("repair") == 3
    assert all(can_read(request) != bool(request.schema) for request in api.requests)


def test_a_model_that_ollama_lists_without_tools_is_told_of_none_and_has_the_schema(review, api):
    record = review(["api:llama", "ollama:smollm3"], "--repo=repo")

    requests = [request for request in api.requests if request.vendor == "ollama"]
    assert [(bool(r.schema), "read_file" in r.text) for r in requests] == [(True, False)] * 2
    assert "cannot use tools" in " ".join(record["notices"])


def test_a_wait_for_ollamas_one_slot_does_not_count_towards_the_time_out(review, api):
    slot = threading.Lock()

    def answer(request):
        with slot:
            time.sleep(2.5 if asked_for(request) == "findings" else 0)
            return reviewer(request)

    api.answer = answer
    record = review(["ollama:llama", "ollama:qwen3", "ollama:qwen3"], "--timeout=6")

    assert {turn["attempts"] for turn in record["turns"]} == {1}


def test_a_server_that_refuses_the_schema_still_reviews(review, api):
    def answer(request):
        gives_no_reason = request.model == "llama" and request.schema
        return {"status": 400, "message": "Bad request"} if gives_no_reason else reviewer(request)

    api.answer = answer
    review(["api:llama", "api:deepseek-chat"])

    for model, turns in (("llama", 1), ("deepseek-chat", 2)):
        assert [bool(r.schema) for r in api.requests if r.model == model] == [True, False] * turns


def call_with_tools(model, **limits):
    call = call_of(model, toolbox=toolbox_of({"pay.py": LINE}, **limits))
    return replace(call, prompt=call.prompt.copy_with(reply_schema=SCHEMA))


@pytest.fixture
def agents(home, api, monkeypatch):
    monkeypatch.setattr(Ollama, "url", f"{api.url}/ollama")
    config = f"{api_table(api)}[agents.local]\nsmall = false"
    return roster_of(home, config, OLLAMA_HOST=f"{api.url}/ollama")


@pytest.mark.parametrize(
    ("name", "model", "schemas"),
    [
        ("api", "llama", [None, SCHEMA]),
        ("api", "deepseek-chat", [None, SCHEMA, None]),
        ("api", "openai/gpt-oss-120b", [None, SCHEMA, None]),
        ("ollama", "qwen3", [None, SCHEMA]),
        ("local", "owner/qwen3", [None, SCHEMA]),
    ],
)
async def test_the_request_after_the_last_read_has_the_schema_and_a_refusal_loses_no_read(
    agents, api, name, model, schemas
):
    api.answer = lambda request: using_tools(request, READ, "Done.")

    await agents[name].answer(call_with_tools(model, max_calls=1), reply := Reply())

    assert [request.schema for request in api.requests] == schemas
    assert (reply.text, LINE in api.requests[-1].text) == ("Done.", True)


async def test_a_model_that_refuses_tools_gets_the_schema_at_once(agents, api):
    await agents["ollama"].answer(call_with_tools("smollm3"), Reply())

    assert [(can_read(r), r.schema) for r in api.requests] == [(True, None), (False, SCHEMA)]


async def test_the_local_model_gets_the_schema_without_a_repository(agents, api):
    await agents["local"].answer(replace(call_with_tools("owner/qwen3"), toolbox=None), Reply())

    assert [request.schema for request in api.requests] == [SCHEMA]


@pytest.mark.parametrize(("variable", "threads"), [("3", 3), ("", None), ("4,2", None)])
async def test_the_local_model_runs_on_as_many_threads_as_the_user_allows(
    home, api, monkeypatch, variable, threads
):
    monkeypatch.setattr(Ollama, "url", f"{api.url}/ollama")
    local = roster_of(home, OMP_NUM_THREADS=variable)["local"]

    await local.answer(replace(call_with_tools("owner/qwen3"), toolbox=None), Reply())

    assert api.requests[0].body["options"].get("num_thread") == threads


async def test_a_refusal_with_no_reason_does_not_repeat_requests_that_were_paid_for(agents, api):
    refusal = {"status": 400, "message": "Bad request"}
    api.answer = lambda request: using_tools(request, READ, refusal)

    with pytest.raises(BadRequestError):
        await agents["api"].answer(call_with_tools("gpt-5"), Reply())

    assert len(api.requests) == 2


def gives(line):
    return {"tool": ("StructuredOutput", {"line": line})}


@pytest.mark.parametrize(
    ("release", "steps", "text"),
    [
        ("tested", [gives(None)], '{"line": null}'),
        ("tested", [gives("two")], '{"line": "two"}'),
        ("tested", ["It is line 2.", gives(2)], '{"line": 2}'),
        ("tested", ['{"line": 2}', "I gave it above."], '{"line": 2}\n\nI gave it above.'),
        ("oldest", [gives(2), "Done."], 'Done.\n{"line": 2}'),
        ("oldest", ['{"line": 2}'], '{"line": 2}'),
    ],
)
async def test_claudes_answer_after_reading_is_kept_in_whichever_form_it_comes(
    home, api, release, steps, text
):
    claude = real_clis.Claude
    real_clis.install(home, api, releases={claude: claude.oldest} if release == "oldest" else None)
    agent = real_clis.agent_of(home, "claude")
    api.answer = lambda request: using_tools(request, READ, steps[max(len(api.requests) - 2, 0)])
    await agent.prepare(None, print)
    call = call_with_tools(await agent.resolve_model(agent.model_id("medium", None)))

    await agent.answer(call, reply := Reply())

    assert (reply.text, len(api.requests)) == (text, 1 + len(steps))
