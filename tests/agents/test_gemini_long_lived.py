"""gemini's long-lived mode: the real program against a loopback API, and a stand-in that breaks."""

import asyncio
import json
import re
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import replace

import psutil
import pytest

from durable_debate.agents import agent as agent_module
from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli import gemini_session, process_pool
from durable_debate.agents.errors import AgentError
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.prompt import Prompt
from durable_debate.settings import Settings
from support import real_clis
from support.homes import PATIENCE, alive, until
from support.loopback_api import TOKENS_IN, TOKENS_OUT

CALL = Call("d", "a", "opening", 0, Prompt(system="S", user="Q:\nU"), "flash", 0.7, 500)


@pytest.fixture
def temporary(home, monkeypatch):
    """Where the CLI's private folders go."""
    (folder := home.user / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
async def gemini(home, temporary):
    agents = []

    def build(**keys):
        agent = AgentRegistry(Settings(home.env))["gemini"]
        agents.append(type(agent)("gemini", agent.config.copy_with(**keys), agent.settings))
        return agents[-1]

    yield build
    for agent in agents:
        await agent.close()
    until(lambda: not residents(), "the killed processes to end")
    assert not list(temporary.iterdir())


@pytest.fixture
def real(home, api):
    real_clis.install(home, api)


def residents(parent=None):
    found = set()
    for child in psutil.Process(parent).children():
        with suppress(psutil.NoSuchProcess):
            if alive(child.pid) and "--acp" in child.cmdline():
                found.add(child.pid)
    return found


def on_disk(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file()).decode()


async def reply_of(agent, call=CALL):
    await agent.answer(call, reply := Reply())
    return reply


async def outcome_of(agent, call=CALL):
    """All that a debate learns from a call."""
    reply = Reply()
    try:
        await agent.answer(call, reply)
    except AgentError as error:
        return error.kind, error.problem, error.retry_after, reply.output_tokens or 0
    return reply


async def eventually(condition, what):
    return await asyncio.to_thread(until, condition, what)


def sent(request):
    """Without the name of the private folder, which differs between the two modes."""
    return request.path, json.loads(re.sub(r"\.gemini/tmp/\w+", "", request.text))


async def test_one_process_gives_each_call_what_a_process_of_its_own_would(real, api, gemini):
    first = replace(CALL, prompt=Prompt(system="Be first.", user="Q:\nfirst-question"))
    second = Call("e", "b", "x", 1, Prompt(system="Be next.", user="Q"), "gemini-2.5-pro", 0.2, 777)
    third = replace(second, model="auto", temperature=None, max_tokens=None, reasoning="medium")
    api.answer = lambda request: "first-reply"
    agent = gemini()

    await reply_of(agent, first)
    (process,) = residents()
    for call in (second, third):
        await reply_of(agent, call)
    for call in (second, third):
        await reply_of(gemini(idle_seconds=0), call)

    assert residents() == {process}
    before, after, _, *_ = requests = api.requests
    assert [sent(one) for one in requests[1:3]] == [sent(one) for one in requests[3:]]
    assert "first" in before.text
    assert "first" not in after.text
    assert "gemini-2.5-pro" in after.path
    assert after.body["systemInstruction"]["parts"] == [{"text": "Be next."}]
    settings = after.body["generationConfig"]
    assert (settings["temperature"], settings["maxOutputTokens"]) == (0.2, 777)
    assert all(request.tools == ["list_directory"] for request in requests)


async def test_a_one_shot_call_tells_how_its_reply_ended(real, api, gemini):
    agent = gemini(idle_seconds=0)

    api.answer = lambda request: {"text": "Half", "truncated": True, "cached": 100}
    reply = await reply_of(agent, replace(CALL, model="auto"))
    assert (reply.model, reply.truncated) == (api.requests[0].model, True)
    assert (reply.input_tokens, reply.cached_tokens) == (TOKENS_IN, 100)

    outcome = await outcome_of(agent, replace(CALL, reasoning="high"))
    assert outcome == ("permanent", "spent all its tokens on thinking", None, CALL.max_tokens)


async def test_a_prompt_arrives_as_written_and_no_transcript_stays(real, api, gemini, temporary):
    agent = gemini()
    bait = "The question:\n/init\n$about\nSee @../system.md and a@b.c, transcript-marker"
    call = replace(CALL, prompt=Prompt(system="system-marker", user=bait))
    during = []

    def answer(request):
        during.append(on_disk(temporary))
        return "reply-marker" if len(during) == 1 else {"status": 500}

    api.answer = answer
    await reply_of(agent, call)
    assert "marker" not in on_disk(temporary)
    await outcome_of(agent, call)  # gemini dumps the prompt to a file when a call fails.

    assert api.requests[0].body["contents"][-1]["parts"][-1] == {"text": bait}
    assert api.requests[0].text.count("system-marker") == 1
    assert "transcript-marker" in during[0]
    assert "marker" not in on_disk(temporary)
    assert len(residents()) == 1


async def test_usage_truncation_and_errors_are_read_as_from_a_one_shot_call(real, api, gemini):
    def whole(written=TOKENS_OUT, read=TOKENS_IN):
        return Reply("Hello.", "gemini-3.8-flash" if read else None, read, 0, written)

    (cut := whole(TOKENS_OUT + 466)).cut()
    (stopped := whole()).cut()
    hello = {"text": "Hello."}
    steps = [
        (hello | {"thoughts": 7}, whole(TOKENS_OUT + 7)),
        (hello | {"thoughts": 466}, cut),
        (hello | {"truncated": True}, stopped),
        (hello | {"uncounted": True}, whole(0, 0)),
        (hello | {"cut": True}, ("transient", "failed", None, 0)),
        ("", ("transient", "gave an empty reply", None, TOKENS_OUT)),
        ({"tool": ("list_directory", {"dir_path": "."})}, ("transient", "failed", None, 90)),
        ({"status": 429, "message": "Retry in 34s"}, ("rate_limit", "is rate-limited", 34, 0)),
        ({"status": 403}, ("permanent", "was denied access", None, 0)),
        (hello, whole()),
    ]
    agent, seen = gemini(), set()

    for step, expected in steps:
        api.answer = lambda request, step=step: step
        assert await outcome_of(agent) == expected
        seen |= residents()

    assert len(seen) == 1, "the API's failure cost a start-up"
    assert len(api.requests) == len(steps) + 2, "only the tool calls may be followed up"


async def test_text_is_live_and_a_cancel_hangs_up_on_the_api(real, api, gemini):
    hung_up = threading.Event()

    def wait_for_the_end(socket):
        socket.settimeout(PATIENCE)
        if socket.recv(1) == b"":
            hung_up.set()

    api.answer = lambda request: {"text": "Half, half", "between": wait_for_the_end}
    call = asyncio.create_task(gemini().answer(CALL, reply := Reply()))
    await eventually(lambda: reply.text == "Half,", "live text")
    (process,) = residents()

    call.cancel()
    await asyncio.wait([call])

    await eventually(lambda: hung_up.is_set() and not alive(process), "the call to stop")
    assert len(api.requests) == 1


def test_a_killed_worker_leaves_no_process_and_no_transcript(real, api, home, temporary):
    home.env["TMPDIR"] = str(temporary)
    release = threading.Event()
    api.answer = lambda request: "ANSWER: yes" if len(api.requests) == 1 else release.wait() and ""
    home.json("Ship?", "-a", "gemini", "-a", "gemini", "--choices", "yes,no", "--detach")
    until(lambda: len(api.requests) == 2, "both calls")
    worker = home.json("status")["pids"]["worker"]
    idle_and_busy, folders = residents(worker), list(temporary.glob("debate-*"))
    assert len(idle_and_busy) == len(folders) > 0
    assert "Ship?" in on_disk(temporary)

    psutil.Process(worker).kill()

    until(lambda: not any(map(alive, idle_and_busy)), "the processes to end")
    until(lambda: not any(folder.exists() for folder in folders), "their folders to go")
    release.set()


_STAND_IN = """
import json, os, sys, time

def send(**message): print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def update(kind, **rest):
    send(method="session/update", params={"update": {"sessionUpdate": kind, **rest}})
def say(text): update("agent_message_chunk", content={"type": "text", "text": text})
def paid(how):
    with open(os.environ["HOME"] + "/calls", "a") as calls: print(how, file=calls)

if "--acp" not in sys.argv:
    paid("one-shot")
    send(type="message", role="assistant", content="one-shot")
    sys.exit(send(type="result", status="success"))
paid("start")
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == WHEN: exec(FAULT)
    if request["method"] == "session/prompt":
        say(os.environ["GEMINI_API_KEY"]); update("usage_update")
    send(id=request["id"], result={"sessionId": "s", "stopReason": "end_turn"})
"""


def stand_in(home, when=None, fault=""):
    """Returns a function that lists how the program has been used."""
    program = home.bin / "gemini"
    program.write_text(f"#!{sys.executable} -IS\nWHEN, FAULT = {when!r}, {fault!r}{_STAND_IN}")
    program.chmod(0o755)
    use_key(home, "key")
    return lambda: (home.user / "calls").read_text().split()


def use_key(home, key):
    (home.user / ".gemini").mkdir(exist_ok=True)
    (home.user / ".gemini" / ".env").write_text(f"GEMINI_API_KEY={key}")


REFUSE = "send(id=request['id'], error={'code': -32601, 'message': 'No'}); time.sleep(99)"


@pytest.mark.parametrize(
    ("when", "fault"),
    [
        ("initialize", "sys.exit(1)"),
        ("initialize", "time.sleep(99)"),
        ("session/new", "send(id=request['id'], result={}); time.sleep(99)"),
        ("session/set_model", REFUSE),
        ("session/prompt", REFUSE),
        ("session/prompt", "sys.exit(1)"),
    ],
)
async def test_a_broken_mode_falls_back_and_is_left_alone(home, gemini, monkeypatch, when, fault):
    if fault == "time.sleep(99)":
        monkeypatch.setattr(gemini_session, "OPENING_SECONDS", 2)
    uses, agent = stand_in(home, when, fault), gemini()

    assert [(await reply_of(agent)).text for _ in range(2)] == ["one-shot"] * 2

    assert uses() == ["start", "one-shot", "one-shot"]
    assert not residents()


async def test_a_start_that_outlasts_the_turn_is_not_tried_by_the_retry(home, gemini):
    uses, agent = stand_in(home, "initialize", "time.sleep(99)"), gemini()
    call = asyncio.create_task(reply_of(agent))
    await eventually((home.user / "calls").exists, "the start")
    call.cancel()
    await asyncio.wait([call])

    assert (await reply_of(agent)).text == "one-shot"
    assert uses() == ["start", "one-shot"]


async def test_a_whole_reply_is_not_bought_again_when_its_process_dies(home, gemini):
    uses = stand_in(home, "session/prompt", "say('All.'); update('usage_update'); sys.exit(1)")

    assert (await reply_of(gemini())).text == "All."
    assert uses() == ["start"]


async def test_half_a_reply_counts_as_a_failed_attempt(home, gemini):
    uses, agent = stand_in(home, "session/prompt", "say('Half'); sys.exit(1)"), gemini()

    assert (await outcome_of(agent))[:2] == ("transient", "stopped in the middle of its reply")
    assert uses() == ["start"]
    assert (await reply_of(agent)).text == "one-shot"


async def test_a_process_that_runs_a_tool_is_stopped(home, gemini):
    fault = "update('tool_call', toolCallId='read_file__1', status='in_progress'); time.sleep(99)"
    stand_in(home, "session/prompt", fault)

    with pytest.raises(AgentError, match="although told not to"):
        await reply_of(gemini())

    assert not residents()


async def test_a_reply_without_end_is_cut(home, gemini, monkeypatch):
    monkeypatch.setattr(agent_module, "MAX_REPLY_CHARS", 1000)
    uses = stand_in(home, "session/prompt", "while True: say('more ')")

    reply = await reply_of(gemini())

    assert (len(reply.text), reply.truncated, uses()) == (1000, True, ["start"])
    until(lambda: not residents(), "the killed process to end")


async def test_idle_processes_end(home, gemini, temporary):
    uses, agent = stand_in(home), gemini(idle_seconds=0.2)

    await asyncio.gather(reply_of(agent), reply_of(agent))

    assert uses() == ["start", "start"]
    await eventually(lambda: not residents() and not list(temporary.iterdir()), "them to end")


async def test_a_process_is_replaced_when_dead_worn_or_logged_in_otherwise(
    home, gemini, monkeypatch
):
    monkeypatch.setattr(process_pool, "MAX_CALLS", 3)
    uses, agent = stand_in(home), gemini()

    async def starts_after_a_call():
        assert (await reply_of(agent)).text == agent.env["GEMINI_API_KEY"]
        return len(uses())

    assert [await starts_after_a_call() for _ in range(4)] == [1, 1, 1, 2]
    use_key(home, "another")
    assert await starts_after_a_call() == 3
    (home.user / ".gemini" / "oauth_creds.json").write_text("another account")
    assert await starts_after_a_call() == 4
    await eventually(lambda: len(residents()) == 1, "the old processes to end")
    psutil.Process(residents().pop()).kill()
    await eventually(lambda: not any(idle.running for idle in agent._pool._idle), "its end")
    assert await starts_after_a_call() == 5


async def test_a_login_that_a_long_lived_process_renews_reaches_the_users_file(home, gemini):
    renew = (
        "path = os.environ['GEMINI_CLI_HOME'] + '/.gemini/oauth_creds.json'\n"
        "with open('new', 'w') as new: new.write(open(path).read() + '+')\n"
        "os.replace('new', path)"
    )
    uses, agent = stand_in(home, "session/prompt", renew), gemini()
    (login := home.user / ".gemini" / "oauth_creds.json").write_text("old")

    await reply_of(agent)

    assert (login.read_text(), uses()) == ("old+", ["start"])
