"""What 0.2.0 left in the local database finishes, and then no other user can read it."""

import asyncio
import json
from functools import partial

import pytest
from temporalio.client import Client, WorkflowFailureError
from temporalio.service import RPCError

from durable_debate.service.state import ServiceFolder
from support.homes import marks_in, says, until
from support.made_up_keys import made_up_keys
from support.quizzes import CONFIG, Quiz, column
from support.releases import Release


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"), "0.2.0")


def without_a_key(home, work):
    address = home.json("status")["temporal_address"]

    async def connected():
        return await work(await Client.connect(address))

    return asyncio.run(connected())


def readable_runs(home, word):
    """Returns the ids of the runs in whose id or history anyone can read the word."""

    async def search(client):
        found = set()
        async for run in client.list_workflows():
            handle = client.get_workflow_handle(run.id, run_id=run.run_id)
            try:
                history = b"".join(
                    e.SerializeToString() for e in (await handle.fetch_history()).events
                )
            except RPCError:  # It is being deleted.
                history = word.encode()
            if word.encode() in history + run.id.encode():
                found.add(run.id)
        return found

    return without_a_key(home, search)


async def start_unsealed(script, workflow_id, client):
    given = {"topic": "Q?", "agents": script.seats()}
    await client.execute_workflow("Debate", given, id=workflow_id, task_queue="debates")


def test_open_debates_finish_and_old_histories_go(release, home):
    released = release.installed_in(home)
    script = home.script({"*": says("yes", "zqword")})
    closed = released.json("zqword closed?", "-a", script.agent)
    flags = ("-a", script.agent, "--resolution", "moderator", "--review", "--detach")
    open_id = released.debate("zqword open?", *flags).out.strip()
    until(lambda: released.json("view", open_id)["waiting"] == "review", "the review")

    async def own_workflow(client):
        handle = await client.start_workflow("Mine", "zqword", id="mine", task_queue="nobody")
        await handle.terminate()
        return handle.result_run_id

    own_run = without_a_key(released, own_workflow)
    assert readable_runs(released, "zqword") == {closed["debate_id"], open_id, "mine"}

    assert len(home.json("list")) == 2  # The old service is still running.
    until(lambda: readable_runs(home, "zqword") == {open_id}, "closed histories to go")
    for workflow_id in ("new", "mine"):  # Old ids still take plain payloads, and still get no call.
        with pytest.raises(WorkflowFailureError):
            without_a_key(home, partial(start_unsealed, script, workflow_id))
    home.debate("resume", open_id)
    assert home.json("watch", open_id)["status"] == "completed"
    home.debate("ask", closed["debate_id"], "Why?")
    until(lambda: not readable_runs(home, "zqword"), "the last history to go")

    assert [call.stage for call in script.calls()] == [*["opening"] * 3, "conclusion"] * 2 + ["ask"]
    assert home.json("view", closed["debate_id"])["turns"][0]["text"] == closed["turns"][0]["text"]
    assert home.json("view", open_id)["status"] == "completed"
    kept = json.loads((home.path / "service" / "histories" / f"{own_run}.json").read_text())
    assert kept["events"][0]["workflowExecutionStartedEventAttributes"]["input"]

    for debate_id in (open_id, closed["debate_id"]):
        home.debate("delete", debate_id)
    home.debate("down")
    assert marks_in(home, "zqword") == {}


def test_an_open_batch_finishes_and_a_closed_one_keeps_its_budget(release, home):
    home.configure(CONFIG)
    released = release.installed_in(home)
    halted, running = Quiz(released), Quiz(released)
    halted.write(*(f"says={n} zqword" for n in range(1, 30)))
    halted.batch("--budget-tokens", "20000", "--concurrency", "1", code=1)
    paid = halted.calls()
    assert 0 < len(paid) < 58
    running.write("says=1 zqword", "says=2 gate=go zqword", "says=3 zqword")
    process, _ = running.start("--concurrency", "1")
    until(lambda: running.calls().count(2) == 2, "the second row")
    process.kill()
    process.communicate()
    running.open("go")
    released.debate("down")

    halted.home = running.home = home
    rows, _ = running.batch()
    until(lambda: not readable_runs(home, "zqword"), "the old histories to go")
    halted.batch(code=1)

    assert column(rows, "answer") == ["1", "2", "3"]
    assert sorted(running.calls()) == [1, 1, 2, 2, 3, 3]
    assert halted.calls() == paid
    until(lambda: not ServiceFolder(home.path).unsealed_runs().runs, "the list to empty")
    assert ServiceFolder(home.path).unsealed_runs().is_complete
    for quiz_rows in (rows, halted.batch(code=1)[0]):
        home.debate("delete", quiz_rows[0]["debate_id"].rpartition("-")[0])
    home.debate("down")
    assert marks_in(home, "zqword") == {}


def test_a_fork_reads_a_masked_copy_of_the_repository_that_the_release_froze(release, home):
    line, secret = made_up_keys()["stripe"]
    (repo := home.user / "shop").mkdir()
    (repo / "settings.py").write_text(line)
    reading = 'read line < "$DEBATE_REPO/settings.py"; [ $DEBATE_STAGE = opening ] || echo "$line"'
    command = json.dumps(["/bin/sh", "-c", f"{reading}; echo 'ANSWER: yes'"])
    home.configure(f'[agents.reader]\nkind = "command"\ncommand = {command}\n')
    flags = ("-a", "reader", "--repo", "shop", "--choices", "yes,no")
    parent = release.installed_in(home).json("Q?", *flags)

    fork = home.debate("fork", parent["debate_id"], "--rounds", "1", "--json").out

    assert secret not in fork
    assert "[masked:stripe" in json.loads(fork)["turns"][-1]["text"]
    assert "settings.py:1" in str(json.loads(fork)["notices"])


def test_a_debate_that_was_stopped_in_mid_call_can_be_watched(release, home):
    released = release.installed_in(home)
    script = home.script({"*": {"early": "So far", "gate": "go", "text": says("yes")}})
    debate_id = released.debate("Q?", "-a", script.agent, "--detach").out.strip()

    async def has_a_heartbeat(client):
        run = await client.get_workflow_handle(debate_id).describe()
        return any(
            b"So far" in one.SerializeToString() for one in run.raw_description.pending_activities
        )

    until(lambda: without_a_key(released, has_a_heartbeat), "an unsealed heartbeat")
    released.debate("down", "--now")
    script.open_gate("go")

    assert home.json("watch", debate_id)["status"] == "completed"
