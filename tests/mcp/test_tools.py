"""Debates through the SDK's own client."""

import asyncio
import json
import os
import signal
import sys

import psutil
import pytest

from durable_debate.mcp import debates
from durable_debate.mcp.results import StatusLine
from durable_debate.mcp.server import server
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.events import Held, InFlight, RateLimited, Speaking
from durable_debate.service.state import ServiceFolder
from mcp import MCPError
from support import mcp_host
from support.homes import PATIENCE, alive, says, until
from support.mcp_host import Host

VOTE = {"topic": "Ship on Friday?", "choices": ["yes", "no"]}


async def test_a_debate_runs_from_its_start_to_its_transcript(shared_home):
    long = "Monday is safer. " * 200 + "The last word."
    script = shared_home.script(
        {
            "skeptical/*": says("no", long),
            "*/opening/*": {"text": says("yes"), "gate": "said"},
            "*": says("yes"),
        }
    )
    notes = [{"name": "/etc/passwd", "text": "The release notes."}]
    async with Host.over_stdio(shared_home.env) as host:
        started = await host.ask(
            "start_debate", **VOTE, agents=[script.agent], rounds=1, files=notes
        )
        debate_id = started["debate_id"]
        await asyncio.to_thread(until, script.calls, "the opening")
        await host.ask("say_to_debate", debate_id=debate_id[:8], text="QA is on holiday.")
        script.open_gate("said")
        result = await host.verdict(debate_id)
        (transcript,) = (await host.read_resource(result["transcript"])).contents
        resources = (await host.list_resources()).resources
        listed = await host.ask("list_debates", search=debate_id)
        assert await host.ask("get_debate", debate_id="last") == result
        too_late = await host.refusal("say_to_debate", debate_id=debate_id, text="And more.")

    record = shared_home.json("view", debate_id)
    assert (result["status"], result["answer"]) == ("completed", "yes")
    assert (result["outcome"], result["votes"]) == ("majority", {"yes": 2, "no": 1})
    assert (result["total_tokens"], result["cost_usd"]) == (record["total_tokens"], None)
    (dissent,) = result["dissent"]
    assert (dissent["seat"], dissent["answer"]) == ("skeptical", "no")
    assert dissent["text"].endswith("more characters are in the transcript]")
    assert len(json.dumps(result)) < 3_000
    assert long in transcript.text
    assert resources[0].uri == result["transcript"]
    assert [debate["debate_id"] for debate in listed["debates"]] == [debate_id]
    assert "the debate has ended" in too_late
    for call in script.calls(round=1):
        assert "QA is on holiday." in call.prompt
        assert "The release notes." in call.prompt
        assert "root:" not in call.prompt


@pytest.mark.timeout(3 * PATIENCE)
async def test_a_debate_may_last_longer_than_a_host_will_wait(shared_home, monkeypatch):
    script, progress = shared_home.script({"*": {"text": says("yes"), "gate": "go"}}), []

    async def note(done, total, message):
        progress.append((done, message))

    monkeypatch.setattr(debates, "WAIT_SECONDS", 2)
    async with Host(server(), mode="legacy") as host:
        started = await host.ask("start_debate", **VOTE, agents=[script.agent])
        debate_id = started["debate_id"]
        await asyncio.to_thread(until, lambda: len(script.calls()) == 3, "the opening")
        while len(progress) < 2 or "Stage: opening. Turns finished: 0." not in progress[-1][1]:
            progress.clear()
            result = await host.ask("wait_for_debate", note, debate_id=debate_id, seconds=300)
            assert (result["status"], "answer" in result) == ("running", False)
            assert result["next"] == "Call wait_for_debate again."
        glance = await host.ask("wait_for_debate", debate_id=debate_id, seconds=0)
        assert glance["status"] == "running"
        script.open_gate("go")
        assert (await host.verdict(debate_id))["answer"] == "yes"

    assert progress[0][0] < progress[-1][0]
    assert len(script.calls()) == 3, "a wait called an agent"


def test_progress_says_what_a_debate_waits_for_as_long_as_it_does():
    status_line, until = StatusLine(), "2030-01-01T00:00:00+00:00"
    speaking = Speaking(number=1, seat="a", stage="opening", attempt_stats=AttemptStats())

    status_line.apply(RateLimited(seat="a", message="429", until=until))
    status_line.apply(Held(waiting="paused"))
    status_line.apply(InFlight(work=[]))
    assert str(status_line).endswith(f"a is rate-limited until {until}. The debate is paused.")

    status_line.apply(Held(waiting=None))
    status_line.apply(InFlight(work=[speaking]))
    assert str(status_line).endswith("Turns finished: 0. Speaking: a.")


async def test_a_service_that_is_slow_to_start_holds_up_no_call(home, monkeypatch):
    script = home.script({"*": says("yes")})
    monkeypatch.setattr(debates, "START_SECONDS", 0.1)
    async with Host(server()) as host:
        async with ServiceFolder(home.path).changing():
            started = await host.ask("start_debate", **VOTE, agents=[script.agent])
            waited = await host.ask("wait_for_debate", debate_id="last", seconds=0.1)
        result = await host.verdict(started["debate_id"])

    assert started["status"] == waited["status"] == "starting"
    assert (waited["debate_id"], result["answer"]) == (started["debate_id"], "yes")


async def test_a_debate_and_the_service_it_started_outlive_the_server(home):
    script = home.script({"*": {"text": says("yes"), "gate": "go"}})
    async with Host.over_stdio(home.env) as host:
        started = await host.ask("start_debate", **VOTE, agents=[script.agent])
        await asyncio.to_thread(until, lambda: len(script.calls()) == 3, "the opening")
        (pid,) = [p.pid for p in psutil.Process().children() if p.cmdline()[-1:] == ["mcp"]]
        os.killpg(pid, signal.SIGKILL)
    assert not alive(pid)

    script.open_gate("go")
    until(lambda: home.json("view", started["debate_id"])["status"] == "completed", "its end")

    async with Host(server()) as host:
        assert (await host.verdict(started["debate_id"]))["answer"] == "yes"
    assert len(script.calls()) == 3


async def test_a_cancel_stops_the_agents_and_leaves_no_verdict(shared_home):
    script = shared_home.script({"optimistic/*": says("yes"), "*": {"gate": "never"}})
    async with Host(server()) as host:
        started = await host.ask("start_debate", **VOTE, agents=[script.agent])
        await asyncio.to_thread(until, lambda: len(script.calls()) == 3, "the opening")
        result = await host.ask("cancel_debate", debate_id=started["debate_id"])

    assert (result["status"], result.keys() & {"answer", "next"}) == ("cancelled", set())
    until(lambda: not any(alive(call.pids[0]) for call in script.calls()), "the agents to stop")


def test_an_agent_in_a_debate_is_refused_though_its_host_hides_the_variables(home):
    command = json.dumps([sys.executable, mcp_host.__file__])
    home.configure(f'[agents.nested]\nkind = "command"\ncommand = {command}\n')
    other = home.script({"*": says("yes")}).agent

    record = home.json("Ship?", "-a", "nested", "-a", other, "--choices", "yes,no")

    text = record["turns"][0]["text"]
    assert text.count("you are an agent in a debate") == 7
    assert "\ndebate\n" in text, "it may still argue by itself"
    assert (record["answer"], len(home.json("list"))) == ("yes", 1)


async def test_bad_calls_are_told_what_would_have_been_right_and_start_nothing(home):
    protocol = home.user / "mine.toml"
    protocol.write_text('[[stages]]\nkind = "speak"\nname = "a"\ninstruction = "Go."')
    command = {"agent": "x", "kind": "command", "command": ["sh"]}
    async with Host(server()) as host:
        for arguments, expected in [
            ({"topic": " "}, "topic: the question is empty"),
            ({"rounds": 99}, "rounds: should be less than or equal to 20"),
            ({"budget_used": 1}, "Did you mean 'budget_usd'?"),
            ({"base_url": "http://127.0.0.1:1"}, "unknown argument 'base_url'"),
            ({"agents": ["cluade"]}, "Did you mean 'claude'?"),
            ({"agents": ["/bin/sh"]}, "unknown agent '/bin/sh'"),
            ({"agents": ["local:/tmp/model.gguf"]}, "is not a model's name or id"),
            ({"agents": [command]}, "agents.0: should be a valid string"),
            ({"files": [{"name": "a", "path": "/etc/passwd"}]}, "files.0.path: unknown key"),
            ({"budget_usd": 1}, "or use budget_tokens"),
            ({"protocol": "counsel"}, "Did you mean 'council'?"),
            ({"protocol": str(protocol)}, "unknown protocol"),
        ]:
            arguments = VOTE | {"agents": ["scripted"]} | arguments
            assert expected in await host.refusal("start_debate", **arguments)
        assert "Did you mean 'start_debate'?" in await host.refusal("start_debates")
        assert "offset: should be less" in await host.refusal("list_debates", offset=10**30)
        for tool in ("get_debate", "wait_for_debate", "cancel_debate"):
            assert "'../config'" in await host.refusal(tool, debate_id="../config")
        with pytest.raises(MCPError, match="'nothing'"):
            await host.read_resource("debate://transcripts/nothing")

    assert not ServiceFolder(home.path).is_alive()


async def test_an_agent_that_the_worker_turns_down_is_named_by_the_wait(shared_home):
    async with Host(server()) as host:
        started = await host.ask("start_debate", **VOTE, agents=["codex"])
        refusal = await host.refusal("wait_for_debate", debate_id=started["debate_id"])

    assert "codex is not installed" in refusal
    assert "choose another agent (`agents`)" in refusal


def test_without_the_extra_the_command_says_how_to_install_it(home):
    without = "import sys; sys.modules['mcp'] = None; from durable_debate.cli import main; main()"

    refusal = home.debate("mcp", program=[sys.executable, "-c", without], code=2)

    assert "pip install '.[mcp]'" in refusal.err
    assert not refusal.out


def test_beside_version_1_of_the_sdk_the_command_says_that_it_is_too_old(home, tmp_path):
    (info := tmp_path / "packages/mcp-1.30.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Name: mcp\nVersion: 1.30.0\n")
    program, env = [sys.executable, "-m", "durable_debate"], {"PYTHONPATH": str(info.parent)}

    refusal = home.debate("mcp", program=program, env=env, code=2)

    assert "mcp 1.30.0 is too old" in refusal.err
    assert "pip install '.[mcp]'" in refusal.err
