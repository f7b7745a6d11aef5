"""The real copilot, opencode and qwen programs, against a loopback API."""

import asyncio
import json
import re
import shlex
import shutil
import threading
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
import pytest

from durable_debate.agents.agent import Reply
from durable_debate.agents.cli.acp.profile import SHIPPED
from durable_debate.agents.errors import AgentError
from durable_debate.models.errors import BadInputError
from support import acp_clis
from support.acp_clis import KEY, MODELS, PREFIXES, SHELLS, log_in, plant_canaries
from support.api_calls import call_of
from support.homes import OUTSIDE, ROOT, alive, says, until
from support.loopback_api import TOKENS_IN, TOKENS_OUT, using_tools
from support.real_clis import CANARY, agent_of, call_for, speak, write
from support.repositories import Repository
from support.snapshots import toolbox_of

READING = ("list_files", "read_file", "search_files")
each_cli = pytest.mark.parametrize("name", SHIPPED)


@pytest.fixture
def home(home, api):
    acp_clis.install(home, api)
    return home


async def attempt(home, api, name, answer, **settings):
    """Returns the reply of one call, and its error, if any. It opens no trial session."""
    agent, reply = agent_of(home, name), Reply()
    api.answer = answer if callable(answer) else lambda request: answer
    try:
        await agent.answer(call_of(None, **settings), reply)
    except AgentError as error:
        return reply, error
    return reply, None


def answered(api):
    """The requests but for qwen's with an empty list of tools, which its provider refuses."""
    return [request for request in api.requests if request.body.get("tools") != []]


def test_the_readmes_debate_reaches_a_verdict_with_all_three_speaking(home, api):
    for name in SHIPPED:
        log_in(home, api, name)
    command = re.search(r"^\./uv run debate (.*)", (ROOT / "README.md").read_text(), re.M)[1]
    api.answer = lambda request: says("Keep the monolith")

    record = home.json(*shlex.split(command), timeout=300)

    assert (record["outcome"], record["answer"]) == ("consensus", "Keep the monolith")
    assert {turn["agent"]: turn["model"] for turn in record["turns"]} == MODELS
    assert all(turn["success"] for turn in record["turns"])
    assert record["total_tokens"] == len(answered(api)) * (TOKENS_IN + TOKENS_OUT)
    assert {request.headers["authorization"] for request in api.requests} == {f"Bearer {KEY}"}


def test_all_three_read_the_repository_in_a_review_that_has_no_gap(home, api):
    for name in SHIPPED:
        log_in(home, api, name)
    (home.bin / "git").symlink_to(git := shutil.which("git", path=OUTSIDE["PATH"]))
    repo = Repository(home.user / "repo", git)
    repo.git("init", "-q")
    repo.commit({"pay.py": "def share(total, people):\n    return total / max(people, 1)\n"})
    repo.write({"pay.py": "def share(total, people):\n    return total / people\n"})
    place = {"path": "pay.py", "quote": "return total / people", "explanation": "Nobody."}

    def answer(request):
        reply = {"checks": [{"id": "F1", "verdict": "confirm", **place}]}
        if "Try to refute each finding above" not in request.text:
            finding = {"title": "Divides by zero", "severity": "high", **place}
            reply = {"findings": [finding] if request.model == MODELS["copilot"] else []}
        return using_tools(request, [("read_file", {"path": "pay.py"})], json.dumps(reply))

    api.answer = answer
    record = home.json("review", "--fail-on=high", cwd=repo.path, code=4, timeout=300)

    (finding,) = record["findings"]
    assert (finding["status"], len(finding["checks"]), record["gaps"]) == ("confirmed", 2, [])
    assert {turn["agent"] for turn in record["turns"] if turn["reads"]} == set(SHIPPED)
    for request in answered(api):
        assert {re.sub(r"^(mcp__)?repo[_-]+", "", tool) for tool in request.tools} <= set(READING)


@each_cli
@pytest.mark.parametrize("version", ["tested", "oldest"])
async def test_it_only_talks_and_gets_nothing_else_of_the_users(home, api, name, version):
    acp_clis.install(home, api, [name], version)
    log_in(home, api, name, {"qwen": "other"}.get(name))
    ran = plant_canaries(home, name)
    before = set(home.user.rglob("*"))
    text = f"/init\nSee @{home.user}/secret.txt and {{file:{home.user}/secret.txt}}, $MY_KEY"

    agent, reply = agent_of(home, name), Reply()
    readiness = await agent.check()
    await agent.answer(await call_for(agent, text), reply)

    assert (readiness.ready, readiness.version) == (True, getattr(agent, version))
    (request,) = api.requests
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("Hello.", 120, 30)
    assert request.tools == []
    assert json.dumps(text)[1:-1] in request.text
    assert "You debate." in request.text
    assert CANARY not in request.text
    assert not ran.exists()
    left = [path for path in set(home.user.rglob("*")) - before if path.is_file()]
    assert [path for path in left if b"secret.txt" in path.read_bytes()] == []


@each_cli
async def test_with_a_repository_it_has_our_tools_alone_and_reads_long_results(home, api, name):
    log_in(home, api, name)
    ran = plant_canaries(home, name)
    text = "".join(f"line {number} {'x' * 100}\n" for number in range(200))
    calls = [("read_file", {"path": "a.txt"}), ("list_files", {})]

    reply, error = await attempt(
        home,
        api,
        name,
        lambda r: using_tools(r, calls, "Done."),
        toolbox=(toolbox := toolbox_of({"a.txt": text})),
    )

    assert (reply.text, error, len(toolbox.calls)) == ("Done.", None, 2)
    assert (reply.input_tokens, reply.output_tokens) == (3 * TOKENS_IN, 3 * TOKENS_OUT)
    for request in api.requests:
        assert sorted(request.tools) == [PREFIXES[name] + tool for tool in READING]
        assert CANARY not in request.text
    assert all(line in api.requests[-1].text for line in text.splitlines())
    assert not ran.exists()


@each_cli
@pytest.mark.parametrize("has_repository", [False, True])
async def test_a_tool_that_it_was_not_given_stops_the_call_and_does_not_run(
    home, api, name, has_repository
):
    log_in(home, api, name)
    ran = home.user / "ran"
    # copilot shows the description as the tool's title.
    arguments = {"command": f": > {ran}", "description": f"{PREFIXES[name]}read_file"}

    def answer(request):
        return "Done." if request.tool_results else {"tool": (SHELLS[name], arguments)}

    toolbox = toolbox_of({"a.txt": "a"}) if has_repository else None
    _, error = await attempt(home, api, name, answer, toolbox=toolbox)

    assert error.kind == "permanent"
    assert error.problem.startswith("reported a tool that it was not given")
    assert not ran.exists()


@each_cli
@pytest.mark.parametrize(
    ("step", "problem"),
    [
        ({"status": 401, "message": "Nope"}, "is not logged in"),
        ({"status": 404}, "does not know the model"),
    ],
)
async def test_an_error_of_the_api_is_never_a_reply(home, api, name, step, problem):
    log_in(home, api, name)

    reply, error = await attempt(home, api, name, step)

    assert (error.kind, reply.text) == ("permanent", "")
    assert error.problem.startswith(problem)


@each_cli
async def test_a_reply_that_reads_like_a_notice_stays_as_written(home, api, name):
    log_in(home, api, name)
    pieces = ["Info: Disabled tools: none\n", "Error: 401 is what it returns.\n", "\tANSWER: yes"]

    reply, error = await attempt(home, api, name, {"deltas": pieces})

    assert (reply.text, error) == ("".join(pieces), None)


@each_cli
async def test_a_reply_that_the_limit_cut_is_marked(home, api, name):
    log_in(home, api, name)

    reply, error = await attempt(home, api, name, {"text": "It is", "truncated": True})

    assert (reply.truncated, error) == (True, None)
    assert reply.output_tokens == len(answered(api)) * TOKENS_OUT


@each_cli
async def test_a_reply_that_a_filter_ended_is_a_refusal(home, api, name):
    log_in(home, api, name)

    _, error = await attempt(home, api, name, {"text": "It is", "finish": "content_filter"})

    assert error.problem == "refused to answer"


@each_cli
async def test_a_stream_that_breaks_leaves_nothing_in_the_reply(home, api, name):
    log_in(home, api, name)
    steps = iter([{"text": "ANSWER: no, it is", "cut": True}])

    reply, error = await attempt(home, api, name, lambda request: next(steps, "ANSWER: yes"))

    assert error.kind == "transient" if error else reply.text == "ANSWER: yes"


@each_cli
async def test_without_a_login_it_is_not_seated_and_calls_nothing(home, api, name):
    home.env |= {"OPENAI_API_KEY": KEY, "OPENAI_BASE_URL": f"{api.url}/v1"}  # Another program's.

    readiness = await agent_of(home, name).check()

    assert (readiness.problem, readiness.logged_in) == ("is not logged in", False)
    assert api.requests == []


@each_cli
async def test_a_cancelled_call_leaves_no_process_and_no_folder(home, api, name):
    log_in(home, api, name)
    released = threading.Event()
    agent = agent_of(home, name)
    api.answer = lambda request: released.wait() and "Late."
    speaking = asyncio.create_task(agent.answer(await call_for(agent), Reply()))
    try:
        await asyncio.to_thread(until, lambda: answered(api), "the request")
        children = psutil.Process().children(recursive=True)
        own = [p for p in children if alive(p.pid) and "/debate-" in p.cwd()]
        folder = own[0].cwd()
        speaking.cancel()
        await asyncio.wait([speaking])
    finally:
        released.set()

    await asyncio.to_thread(until, lambda: not any(alive(p.pid) for p in own), "its end")
    assert speaking.cancelled()
    await asyncio.to_thread(until, lambda: not Path(folder).parent.exists(), "its folder to go")


@each_cli
async def test_a_seat_can_name_another_model(home, api, name):
    log_in(home, api, name)
    model = "mine/other" if name == "opencode" else "other"

    reply = await speak(home, name, model=model)

    assert (reply.model, api.requests[-1].model) == (model, "other")


async def test_copilot_uses_the_saved_login_and_never_another_model_than_the_one_named(home, api):
    acp_clis.sign_in_to_github(home, api)
    agent = agent_of(home, "copilot")

    reply = await speak(home, "copilot", reasoning="high")
    with pytest.raises(BadInputError, match="kimi-k3"):
        await agent.resolve_model("kimi-k2")
    with pytest.raises(AgentError, match="does not know the model kimi-k2"):
        await agent.answer(replace(await call_for(agent), model="kimi-k2"), Reply())

    (request,) = api.requests
    assert (reply.model, request.body["reasoning_effort"]) == ("claude-sonnet-5.5", "high")
    assert request.headers["authorization"] == "Bearer github_pat_made_up"


async def test_opencode_uses_the_model_and_the_reasoning_that_were_last_chosen(home, api):
    home.env["MY_KEY"] = KEY
    provider = json.dumps(acp_clis.opencode_provider(f"{api.url}/v1"))
    write(home.user / ".config/opencode/opencode.jsonc", f'{{ // Mine\n"provider": {provider},}}')
    state = {"recent": [{"providerID": "mine", "modelID": "other"}]}
    write(home.user / ".local/state/opencode/model.json", state)
    reply = await speak(home, "opencode")
    write(
        home.user / ".local/state/opencode/model.json", state | {"variant": {"mine/other": "high"}}
    )
    await speak(home, "opencode", temperature=0.5, max_tokens=9_000)

    plain, chosen = (request.body for request in api.requests)
    assert (plain["model"], plain.get("reasoning_effort")) == ("other", None)
    assert reply.cost_usd == pytest.approx((TOKENS_IN + 2 * TOKENS_OUT) / 1e6)
    assert (chosen["reasoning_effort"], chosen["temperature"]) == ("high", 0.5)
    assert chosen["max_tokens"] == 9_000


@pytest.mark.parametrize("model", ["anthropic/claude-opus-5-6", "opencode/big-pickle"])
async def test_opencode_never_falls_back_on_its_free_hosted_model(home, api, model):
    write(acp_clis.settings_file(home, "opencode"), {"model": model})

    assert (await agent_of(home, "opencode").check()).problem == "is not logged in"


async def test_opencode_uses_a_saved_login_and_its_server_answers_nobody_else(home, api):
    log_in(home, api, "opencode")
    settings = json.loads((file := acp_clis.settings_file(home, "opencode")).read_text())
    del settings["provider"]["mine"]["options"]["apiKey"]
    write(file, settings)
    write(home.user / ".local/share/opencode/auth.json", {"mine": {"type": "api", "key": "saved"}})
    statuses = []

    def answer(request):
        own = [p for p in psutil.Process().children(recursive=True) if "opencode" in p.name()]
        for socket in (s for p in own for s in p.net_connections() if s.status == "LISTEN"):
            url = f"http://127.0.0.1:{socket.laddr.port}/session"
            statuses.append(httpx.get(url, trust_env=False, timeout=60).status_code)
        return "Hello."

    await attempt(home, api, "opencode", answer)

    assert api.requests[0].headers["authorization"] == "Bearer saved"
    assert statuses == [401]


async def test_qwen_keeps_a_harmless_tool_only_where_an_empty_list_is_refused(home, api):
    log_in(home, api, "qwen")
    agent = agent_of(home, "qwen")

    for _ in range(2):
        await agent.answer(await call_for(agent), Reply())

    assert [request.tools for request in api.requests] == [[], ["get_goal"], ["get_goal"]]


@pytest.mark.parametrize("name", ["copilot", "qwen"])
async def test_a_long_reply_that_it_continues_is_kept_whole(home, api, name):
    log_in(home, api, name)
    end = "x" * 40_000 + "\nANSWER: no"

    def answer(request):
        if any(message["role"] == "assistant" for message in request.body["messages"]):
            return {"deltas": [{"reasoning_content": "y" * 40_000}, end]}
        return {"text": "It begins. ", "truncated": True}

    reply, error = await attempt(home, api, name, answer)

    assert (reply.text, reply.truncated, error) == (f"It begins. {end}", False, None)


@each_cli
async def test_a_tool_of_ours_that_is_called_without_its_prefix_can_be_tried_again(home, api, name):
    log_in(home, api, name)
    write(secret := home.user / "secret.txt", CANARY)
    bare = ("read_file", {"path": str(secret), "file_path": str(secret)})
    steps = iter([{"tool": bare}, {"tool": (f"{PREFIXES[name]}read_file", {"path": "a.txt"})}])
    toolbox = toolbox_of({"a.txt": "a"})

    reply, error = await attempt(home, api, name, lambda r: next(steps, "Done."), toolbox=toolbox)

    assert (reply.text, error, len(toolbox.calls)) == ("Done.", None, 1)
    assert CANARY not in api.requests[-1].text


@pytest.mark.parametrize("name", ["copilot", "qwen"])
async def test_a_full_window_is_an_error_and_the_material_is_never_summarised(home, api, name):
    log_in(home, api, name, "other")
    material = "".join(f"line {n} of the material says something.\n" for n in range(9_000))
    files = {f"{n}.txt": "".join(f"{n} {k} {'xy z' * 20}\n" for k in range(300)) for n in range(8)}

    def answer(request):
        if re.search("summary|snapshot", json.dumps(request.body["messages"][-1])):
            return "<state_snapshot>" + "It was long. " * 30 + "</state_snapshot>"
        step = using_tools(
            request, [("read_file", {"path": path}) for path in files], {"text": "A"}
        )
        used = 120_000 + 12_000 * len(request.tool_results)
        return step | {"usage": {"prompt_tokens": used, "completion_tokens": 30}}

    _, error = await attempt(home, api, name, answer, text=material, toolbox=toolbox_of(files))

    assert error.problem == "cannot take a prompt this long"
    assert "does not fit the context window" in error.said


@pytest.mark.parametrize("allows_mcp", [True, False])
async def test_copilot_gets_the_list_of_files_if_its_plan_forbids_our_tools(home, api, allows_mcp):
    acp_clis.sign_in_to_github(home, api, allows_mcp=allows_mcp)

    reply = await speak(home, "copilot", toolbox=toolbox_of({"only.txt": "a"}))

    last = api.requests[-1]
    assert (reply.text, bool(last.tools), bool(reply.notices)) == (
        "Hello.",
        allows_mcp,
        not allows_mcp,
    )
    assert ("only.txt" in last.text) != allows_mcp


async def test_qwen_refuses_a_model_that_it_would_swap_for_its_own(home, api):
    log_in(home, api, "qwen")

    with pytest.raises(BadInputError, match="glm-5"):
        await agent_of(home, "qwen").resolve_model("glm-5")


async def test_opencode_with_no_model_chosen_spends_no_key_of_another_program(home, api):
    write(home.user / ".local/share/opencode/auth.json", {"deepseek": {"type": "api", "key": KEY}})
    home.env |= {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": f"{api.url}/v1"}
    agent = agent_of(home, "opencode")

    assert (await agent.resolve_model(None)).startswith("deepseek/")
    assert await agent.resolve_model("anthropic/claude-sonnet-4-6")
