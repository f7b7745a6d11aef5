"""Worker processes that share nothing but Temporal, and a store if they are given one."""

import asyncio
import os
import signal
from collections import Counter
from unittest import mock

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.rpc.errands import delete_history
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from support.fleet import s3_server, seaweedfs
from support.homes import SCRIPTED, alive, marks_in, says, until

YES_NO = ["yes", "no"]


def client_in(home):
    with mock.patch.dict(os.environ, home.env, clear=True):
        return DebateClient()


def start(client, script, topic="Q?", **options):
    return client.start(DebateConfig(topic=topic, agents=script.seats(), choices=YES_NO, **options))


async def record_of(client, debate_id):
    return [event async for event in client.watch(debate_id)][-1].record


def homes_of(calls):
    return Counter(call.env["DEBATE_HOME"] for call in calls)


def in_flight(calls):
    """Returns how many of the calls are still running, by debate."""
    return Counter(call.env["DEBATE_ID"] for call in calls if alive(call.pids[0]))


async def test_twenty_large_debates_on_s3_outlive_a_worker_and_repeat_no_finished_call(
    fleet, shared_home, tmp_path
):
    (tmp_path / "s3").mkdir()
    with s3_server(await seaweedfs(), tmp_path / "s3") as bucket:
        fleet.env |= bucket
        homes = [fleet.home(), fleet.home()]
        doomed, _ = map(fleet.worker, homes)
        user = fleet.home()
        client, long = client_in(user), {"pad": 20_000, "text": says("yes"), "signed": True}
        script = shared_home.script({"c/rebuttal/1": long | {"gate": "go"}, "*": long})
        files = [[{"name": "a.txt", "text": f"Fact {n}. " * 60_000}] for n in range(20)]
        ids = []
        # One by one: a worker that is starved of CPU misses its heartbeats, and is taken for dead.
        for attached in files:
            ids.append(await start(client, script, files=attached, consensus="off", rounds=1))
            await script.reached(len(ids), seat="c", round=1)
        for debate_id in ids:  # Every other call so far is finished, and none is in the gap.
            while len((await client.get(debate_id)).turns) < 5:
                await asyncio.sleep(0.1)
        cut_off = homes_of(script.calls(seat="c", round=1))[str(homes[0].path)]

        doomed.kill()
        doomed.wait()
        await script.reached(20 + cut_off, seat="c", round=1)
        until(lambda: in_flight(script.calls(seat="c")) == Counter(ids), "one call in each debate")
        script.open_gate("go")
        records = [await record_of(client, debate_id) for debate_id in ids]

        assert cut_off
        assert len(list(script.folder.glob("*.exit"))) == 20 * 6, "a finished call was repeated"
        for n, record in enumerate(records):
            assert (record.outcome, record.references) == ("consensus", set())
            assert all(len(turn.text) > 18_000 for turn in record.turns)
            assert record.config.files[0].text == files[n][0]["text"]
        assert all(call.prompt.count("Fact ") == 60_000 for call in script.calls(seat="a", round=1))
        assert not any((home.path / "texts").exists() for home in (*homes, user))

        assert user.json("prune")["texts"] > 20 * 6
        stranger = fleet.home()
        viewed = stranger.json("view", ids[0][:8], "--prompts")
        assert [turn["text"] for turn in viewed["turns"]] == [
            turn.text for turn in records[0].turns
        ]
        assert all("Fact 0." in turn["prompt"] for turn in viewed["turns"])
        refused = stranger.debate("prune", env={"AWS_SECRET_ACCESS_KEY": "wrong"}, code=1)
        assert "Check DEBATE_STORE" in refused.err


async def test_a_rolling_restart_under_load_interrupts_no_call(fleet, shared_home):
    homes = [fleet.home(), fleet.home()]
    workers = [fleet.worker(home) for home in homes]
    client = client_in(fleet.home())
    steps = {f"*/{n}": {"gate": str(n), "signed": True, "text": says("yes")} for n in range(3)}
    script = shared_home.script(steps)
    ids = []
    for _ in range(8):  # One by one, so that no worker is starved of CPU and taken for dead.
        ids.append(await start(client, script, consensus="off"))
        await script.reached(3 * len(ids))

    for round, (worker, home) in enumerate(zip(workers, homes, strict=True)):
        await script.reached(8 * 3, round=round)
        before = homes_of(script.calls())[str(home.path)]
        assert homes_of(script.calls(round=round))[str(home.path)]
        worker.terminate()
        until(lambda worker=worker: "stopping after" in worker.log(), "the signal to be heard")
        await asyncio.sleep(0.5)
        script.open_gate(str(round))
        assert worker.wait() == 0
        assert homes_of(script.calls())[str(home.path)] == before, "it took a new turn"
        fleet.worker(home)
    script.open_gate("2")
    records = [await record_of(client, debate_id) for debate_id in ids]

    assert {turn.attempts for record in records for turn in record.turns} == {1}
    assert len(script.calls()) == len(list(script.folder.glob("*.exit"))) == 8 * 9


async def test_a_call_that_outlasts_the_grace_period_goes_to_the_next_worker(fleet, shared_home):
    script = shared_home.script({"a/*": [{"gate": "never"}, says("yes")], "*": says("yes")})
    first, client = fleet.worker(fleet.home("grace = 1")), client_in(fleet.home())
    debate_id = await start(client, script)
    await script.reached(3)

    first.send_signal(signal.SIGTERM)
    assert first.wait() == 0
    until(lambda: not alive(script.calls(seat="a")[0].pids[0]), "the agent to end")
    fleet.worker(fleet.home())

    assert (await record_of(client, debate_id)).outcome == "consensus"


async def test_a_short_stall_moves_no_call_to_a_worker_on_another_machine(fleet, shared_home):
    script = shared_home.script({"*": {"gate": "go", "text": says("yes")}})
    stalled, client = fleet.worker(fleet.home()), client_in(fleet.home())
    debate_id = await start(client, script, rounds=0)
    await script.reached(3)
    fleet.worker(fleet.home())

    stalled.send_signal(signal.SIGSTOP)
    await asyncio.sleep(6)
    stalled.send_signal(signal.SIGCONT)
    script.open_gate("go")

    assert [turn.attempts for turn in (await record_of(client, debate_id)).turns] == [1] * 3
    assert len(script.calls()) == 3


async def test_a_call_that_a_long_stall_moves_is_counted_twice_with_its_cost(fleet, shared_home):
    script = shared_home.script({"*": {"gate": "go", "text": says("yes")}})
    stalled, client = fleet.worker(fleet.home("heartbeat_timeout = 10")), client_in(fleet.home())
    config = DebateConfig(topic="Q?", agents=script.seats(agent="priced"), choices=YES_NO, rounds=0)
    debate_id = await client.start(config)
    async for event in client.watch(debate_id):
        if [getattr(turn, "state", "") for turn in getattr(event, "work", ())] == ["writing"] * 3:
            break
    await script.reached(3)
    fleet.worker(fleet.home())

    stalled.send_signal(signal.SIGSTOP)
    await script.reached(6)
    script.open_gate("go")
    twice, once = await record_of(client, debate_id), await client.run(config)

    assert [turn.attempts for turn in twice.turns] == [2] * 3
    assert twice.cost_usd == pytest.approx(2 * once.cost_usd)


async def test_a_client_with_no_store_does_everything_through_the_workers(fleet, shared_home):
    script = shared_home.script({"*": {"pad": 300_000, "text": says("yes")}})
    user, stranger, workers = fleet.home(), fleet.home(), fleet.home()
    (user.user / "big.txt").write_text("Ünïcode. " * 60_000)
    arguments = ("Which way?", "-a", script.agent, "--choices", "yes,no")
    queued = await start(client_in(user), script, "Still queued?")
    assert stranger.json("view", queued)["status"] == "queued"
    user.debate("cancel", queued)
    fleet.worker(workers)

    record = user.json(*arguments, "-f", "big.txt")
    workers.debate("prune", "--prompts")

    assert all(call.prompt.count("Ünïcode.") == 60_000 for call in script.calls())
    listed = until(
        lambda: [s for s in stranger.json("list", "--search", "which way") if s["answer"]],
        "the list",
    )
    assert [summary["debate_id"] for summary in listed] == [record["debate_id"]]
    assert "only a preview" not in fleet.home().debate("watch", record["debate_id"]).err
    user.debate(fleet.queue, "-a", "nobody", code=2)
    assert stranger.json("list", "--search", fleet.queue) == []
    assert stranger.json("export", record["debate_id"][:8]) == record
    assert all(len(turn["text"]) > 250_000 for turn in record["turns"])
    user.debate("delete", record["debate_id"])
    assert not list(workers.path.glob("debates/*"))


async def test_a_worker_that_was_away_drops_its_copy_of_a_deleted_debate(fleet, shared_home):
    script = shared_home.script({"*": says("yes", "zqreply")})
    away, user = fleet.home(), fleet.home()
    worker, client = fleet.worker(away), client_in(user)
    ids = [await start(client, script, topic) for topic in ("zqquestion?", "keptquestion?")]
    for debate_id in ids:
        await record_of(client, debate_id)
    worker.kill()
    fleet.worker(fleet.home())

    await client.delete(ids[0])
    assert marks_in(away, "zqquestion")
    fleet.worker(away)

    until(lambda: not marks_in(away, "zqquestion"), "the copy to go")
    assert marks_in(user, "zqquestion") == {}
    assert (away.path / "debates" / f"{ids[1]}.json").exists()


def routed(name, defined):
    table = f'[agents.{name}]\ntask_queue = "{{queue}}-{name}"\n'
    return SCRIPTED.replace("[agents.scripted]\n", table) if defined else table


@pytest.fixture
def two_machines(fleet):
    """Each has one agent, and knows the other's only by its task queue."""
    configs = (routed("east", here) + routed("west", not here) for here in (True, False))
    return [fleet.home(config.replace("{queue}", fleet.queue)) for config in configs]


async def test_agents_that_each_exist_on_one_worker_debate_each_other(
    fleet, shared_home, two_machines
):
    east, west = two_machines
    script = shared_home.script({"a/opening/*": says("no"), "*": says("yes")})
    seats = [*script.seats("a", "east"), *script.seats("b", "west")]
    config = DebateConfig(topic="Q?", agents=seats, choices=YES_NO, resolution="moderator")
    client = client_in(fleet.home())
    assert "define it" in east.debate("worker", "--serve", "west", code=2).err
    fleet.worker(east, "--serve", "east")

    with pytest.raises(ValueError, match=r"west is routed to .* no worker answers.*--serve west"):
        await client.run(config)
    assert not script.calls()

    worker = fleet.worker(west, "--serve", "west", "--only")
    debate_id = await client.start(
        config.copy_with(review=True, moderator=config.agents[1].copy_with(name=None))
    )
    async for event in client.watch(debate_id):
        if event.type == "debate.waiting" and event.waiting:
            worker.kill()
            await client.resume(debate_id)
        elif f"task queue {fleet.queue}-west" in str(getattr(event, "work", "")):
            break
    fleet.worker(west, "--serve", "west")

    record = await record_of(client, debate_id)
    assert (record.outcome, record.decided_by) == ("consensus", "moderator")
    assert "Warning" not in worker.log()
    assert homes_of(script.calls(seat="a")) == {str(east.path): 2}
    assert homes_of(script.calls()) == {str(east.path): 2, str(west.path): 3}


async def test_a_routed_standby_takes_the_seats_of_a_routed_agent_whose_worker_is_gone(
    fleet, shared_home, two_machines
):
    east, west = two_machines
    script = shared_home.script({"*": says("yes")})
    agents = [seat | {"timeout_seconds": 5} for seat in script.seats("ab", "west")]
    options = {"choices": YES_NO, "standby": [f"east:{script.folder.name}"]}
    config = DebateConfig(topic="Q?", agents=agents, resolution="moderator", **options)
    client = client_in(fleet.home())
    fleet.worker(east, "--serve", "east")
    from_the_start = await client.run(config)

    worker = fleet.worker(west, "--serve", "west", "--only")
    debate_id = await client.start(config.copy_with(review=True))
    async for event in client.watch(debate_id):
        if event.type == "debate.waiting" and event.waiting:
            worker.kill()
            await client.resume(debate_id)
    later = await client.get(debate_id)

    assert [turn.agent for turn in from_the_start.turns] == ["east"] * 3
    assert "where no worker answers" in from_the_start.notices[0]
    assert [turn.agent for turn in later.turns if turn.success] == ["west", "west", "east"]
    assert "took the turn in time" in " ".join(later.notices)


async def test_a_worker_that_cannot_reach_a_text_names_the_setting_and_shows_no_preview(
    fleet, shared_home, two_machines
):
    for home, name in zip(two_machines, ("east", "west"), strict=True):
        fleet.worker(home, "--serve", name)
    script = shared_home.script({"*": {"pad": 20_000, "text": says("yes")}})
    seats = [*script.seats("a", "east"), *script.seats("b", "west")]
    config = DebateConfig(topic="Q?", agents=seats, choices=YES_NO, consensus="off")

    record = await client_in(fleet.home()).run(config)

    assert (record.status, "Set DEBATE_STORE" in record.error_message) == ("failed", True)
    assert not script.calls(round=1)


async def test_a_debate_waits_for_its_store_and_outlasts_its_history_there(
    fleet, shared_home, temporal, tmp_path
):
    fleet.env["DEBATE_STORE"] = str(store := tmp_path / "store")
    worker, script = fleet.worker(fleet.home()), shared_home.script({"*": says("yes")})
    store.touch()
    client = client_in(fleet.home())
    debate_id = await start(client, script)

    async for event in client.watch(debate_id):
        if "cannot be used" in str(getattr(event, "work", "")):
            store.unlink(missing_ok=True)
    record = event.record
    worker.kill()
    await delete_history(temporal, record.workflow_id, record.run_id)

    stranger = fleet.home()
    assert stranger.json("watch", debate_id)["answer"] == record.answer == "yes"
    stranger.debate("delete", debate_id)
    assert not list(store.glob("*/*"))


async def test_a_snapshot_frozen_through_a_worker_outlasts_the_deletion_of_an_earlier_debate(
    fleet, shared_home, tmp_path
):
    script = shared_home.script({"*": says("yes", '<quote path="a.py">fee = 3</quote>')})
    client = client_in(fleet.home())
    for folder in ("s3", "repo"):
        (tmp_path / folder).mkdir()
    (tmp_path / "repo/a.py").write_text("fee = 3\n")

    async def frozen():
        snapshot = await client.freeze(tmp_path / "repo")
        return DebateConfig(topic="Q?", agents=script.seats("ab"), repo=snapshot, rounds=0)

    with s3_server(await seaweedfs(), tmp_path / "s3") as bucket:
        fleet.worker(fleet.home(**bucket))
        old = await client.run(await frozen(), debate_id="議" * 40)
        await asyncio.sleep(1)  # S3 tells the time in whole seconds.
        config = await frozen()
        await client.delete(old.debate_id)
        new = await client.run(config)

        assert new.turns[0].citations[0].verified
        blobs = Store(Settings(bucket)).blobs
        assert len([folder for folder in blobs.folders() if blobs.entries(folder)]) == 2
        await client.delete(new.debate_id)
        assert [folder for folder in blobs.folders() if blobs.entries(folder)] == []
