"""After `delete`, and once the service has stopped, no byte of a debate is left in the home."""

import csv
import io
import json
import os
import re
import signal
import sqlite3
from contextlib import closing
from types import SimpleNamespace
from unittest import mock

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.records.store import Records
from durable_debate.service.database import Database
from durable_debate.service.purge import delete_through_temporal, purge
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from support.homes import marks_in, says, until
from support.records import ended, event_of, record_of

YES_NO = ("--choices", "yes,no")
SINGLE = ("zqquestion", "zqreply", "zqfile", "zqremark", "zqask", "zqrepo")


def attached(home, mark):
    (file := home.user / "notes.txt").write_text(f"{mark} matters.\n" * 3_000)
    return "-f", str(file)


def seats(script):
    return "-a", script.agent, "-a", script.agent


def service(home):
    return ServiceFolder(home.path)


async def test_a_debate_and_its_fork_leave_nothing_and_the_others_lose_nothing(home):
    client = DebateClient()
    other = home.script({"*": says("yes", "keptreply")})
    kept = home.json("keptquestion?", *seats(other), *YES_NO)
    paused = home.script({"*/opening/*": says("{seat}", "openreply"), "*": says("a")})
    config = DebateConfig(topic="openquestion?", agents=paused.seats("ab"), review=True, rounds=0)
    open_id = await client.start(config)
    await event_of(open_id, "turn.finished")

    (repo := home.user / "repo").mkdir()
    (repo / "zqrepo.py").write_text("zqrepo = 1\n")
    script = home.script(
        {
            "a/opening/*": {"gate": "go", "pad": 20_000, "text": says("yes", "zqreply")},
            "*/opening/*": says("no", "zqreply"),
            "*/ask/*": "About zqask: yes.",
            "*": says("yes", "zqreply"),
        }
    )
    files = [{"name": "zqfile.txt", "text": "zqfile matters.\n" * 3_000}]
    config = {"topic": "zqquestion?", "agents": script.seats("ab"), "rounds": 1, "files": files}
    first = await client.start(DebateConfig(**config, repo=str(repo)))
    await script.reached(2)
    await client.say(first, "Mind zqremark.")
    script.open_gate("go")
    await ended(first)
    await client.ask(first, "And zqask?")
    fork = home.json("fork", first, "zqfollow up?")["debate_id"]
    second_fork = home.json("fork", first, "--rounds", "1")["debate_id"]
    (other_repo := home.user / "other").mkdir()
    (other_repo / "main.py").write_text("zqrefused = 1\n")
    home.debate("zqrefused?", "-a", "claude", "--repo", "other", code=2)
    home.debate("list")
    assert marks_in(home, *SINGLE, "zqfollow").keys() == {*SINGLE, "zqfollow"}

    assert "until the local service next stops" in home.debate("delete", fork).err
    home.debate("delete", first)
    home.debate("down")

    assert marks_in(home, "zqfollow", "zqask", "zqrefused") == {}
    whole = home.json("view", second_fork)
    assert (len(whole["turns"][0]["text"]), whole["turns"][0]["text_ref"]) > (19_000, None)
    last_fork = home.json("fork", second_fork, "--rounds", "1")
    assert last_fork["status"] == "completed"

    for debate_id in (second_fork, last_fork["debate_id"]):
        home.debate("delete", debate_id)
    home.debate("down", "--now")

    assert marks_in(home, *SINGLE) == {}
    assert not list(home.path.glob("deleted/*"))
    assert kept["debate_id"] in home.log()
    await client.resume(open_id)
    assert (await ended(open_id)).status == "completed"
    assert len(paused.calls(stage="opening")) == 2
    assert home.json("view", kept["debate_id"]) == kept
    temporal = await home.temporal()
    assert {run.id async for run in temporal.list_workflows()} == {kept["debate_id"], open_id}
    assert (await temporal.get_workflow_handle(kept["debate_id"]).result())["answer"] == "yes"


def test_a_row_leaves_its_batch_and_a_batch_leaves_nothing(home):
    rows = [f"zqrow{n:02} is it?" for n in range(1, 27)]  # More than one page of results.
    (home.user / "rows.txt").write_text("\n".join(rows))
    script = home.script({"*": [says("zqanswer", "zqreply")] * 2 + [says("yes", "zqother")]})
    command = ("batch", "rows.txt", *seats(script), *attached(home, "zqfile"), "--rounds", "0")
    command += ("--resolution", "voting", "--concurrency")
    first = home.debate(*command, "1", "--limit", "2", "--budget-tokens", "9000000")
    script.folder.joinpath("script.json").write_text('{"*": "zqother\\nANSWER: yes"}')
    results = list(csv.DictReader(io.StringIO(home.debate(*command, "8").out)))
    ids, calls = [row["debate_id"] for row in results], len(script.calls())
    batch_id = ids[0].rpartition("-")[0]
    assert "zqanswer" in first.out

    for debate_id in ids[:2]:
        home.debate("delete", debate_id)
    assert "there is no debate" in home.debate("delete", ids[0], code=2).err
    home.debate("down")

    assert marks_in(home, "zqrow01", "zqrow02", "zqanswer", "zqreply") == {}
    assert len(home.json("list", "--limit", "99")) == 24
    assert "Paid now: 4 calls" in home.debate(*command, "8").err
    assert len(script.calls()) == calls + 4

    home.debate("delete", batch_id)
    assert "Paid now: 2 calls" in home.debate(*command, "8", "--limit", "1").err
    home.debate("delete", batch_id)
    home.debate("down")

    assert marks_in(home, "zqrow", "zqother", "zqfile") == {}
    assert home.json("list") == []


def batch_of(home, script, text):
    """Runs a batch on these lines, and returns its id and what it said."""
    (rows := home.user / "rows.txt").write_text(text)
    told = home.debate("batch", str(rows), *seats(script), *YES_NO).err
    return re.search(r"batch-[0-9a-f]{12}", told)[0], told


@pytest.mark.parametrize("released", [False, True])
def test_a_deleted_batch_leaves_the_rows_that_later_ones_reuse_until_those_go(home, released):
    script = home.script({"*": says("yes")})
    first, _ = batch_of(home, script, "zqshared?\nzqtypo?")
    second, _ = batch_of(home, script, "zqshared?\nzqmended?")
    third, _ = batch_of(home, script, "zqshared?")
    for path in home.path.glob("batches/*/*.json") if released else ():
        manifest = json.loads(path.read_text())
        path.write_text(json.dumps({key: manifest[key] for key in ("keys", "discarded")}))

    told = home.debate("delete", first).err
    batch_of(home, script, "zqshared?\nzqmended?")
    home.debate("delete", second)
    batch_of(home, script, "zqshared?")
    home.debate("down")

    assert len(script.calls()) == 6
    assert f"because {second} reuses them: 1" in told
    assert marks_in(home, "zqshared", "zqtypo", "zqmended").keys() == {"zqshared"}

    home.debate("delete", third)
    assert "there is no debate" in home.debate("delete", third, code=2).err
    home.debate("down")
    assert marks_in(home, "zqshared") == {}


def test_deleting_a_later_batch_spares_the_first_and_one_debate_goes_whoever_reuses_it(home):
    script = home.script({"*": says("yes")})
    first, _ = batch_of(home, script, "One?\nTow?")
    second, _ = batch_of(home, script, "One?\nTwo?")
    third, _ = batch_of(home, script, "One?\nThree?")

    home.debate("delete", third)
    assert {row["topic"]["title"] for row in home.json("list")} == {"One?", "Tow?", "Two?"}
    assert second in home.debate("delete", f"{first}-1").err
    assert "Paid now: 2 calls" in batch_of(home, script, "One?\nTwo?")[1]


async def test_it_is_purged_however_the_service_stops_and_with_its_pattern(home):
    script = home.script({"*": says("yes", "zqreply")})
    home.debate("delete", killed := home.json("zqkilled?", *seats(script), *YES_NO)["debate_id"])
    os.kill(service(home).read().pids.supervisor, signal.SIGKILL)
    until(lambda: not service(home).is_alive(), "the supervisor to die")
    assert "service/temporal.sqlite" in str(marks_in(home, "zqkilled"))

    home.configure("[service]\nidle_timeout = 2\n")
    waiting = home.script({"*": {"gate": "go", "text": says("yes")}})
    home.debate("Keep it up?", *seats(waiting), *YES_NO, "--detach")
    assert marks_in(home, killed, "zqkilled", "zqreply") == {}

    temporal = await home.temporal()
    given = {"query": "zqidle?", "context": {"pattern": "debate"}}
    given["config"] = {"agents": script.seats("ab")}
    await temporal.execute_workflow("Pattern", given, id="pipeline", task_queue="debates")
    home.debate("delete", home.json("list", "--search", "zqidle")[0]["debate_id"])
    waiting.open_gate("go")
    until(lambda: not service(home).is_alive(), "the idle service to stop")

    assert marks_in(home, "zqidle", "zqreply") == {}


@pytest.fixture
def deleted(home):
    """A stopped service's folder, in a home from which a debate has just been deleted."""
    service(home).changing()
    Records(home.path).deletions.add("run", "0123abcd-zqquestion")
    return service(home).path


def test_the_log_loses_its_tracebacks_and_the_store_its_late_texts(home, deleted):
    others = "2026-01-01T10:00:01Z started debate=0123abcde-other\n  on two lines\n"
    theirs = "2026-01-01T10:00:00Z failed 'debate-ask-0123abcd-zqquestion'\nTraceback\n  zqreply\n"
    (deleted / "worker.old.log").write_text(theirs + others + theirs)
    for folder in ("texts/0123abcd-zqquestion", "texts/0123abcd-other", "service/damaged-1"):
        (home.path / folder).mkdir(parents=True)
        (home.path / folder / "text").write_text("A text" if "other" in folder else "zqreply")

    assert purge(Settings(home.env)) is None

    assert marks_in(home, "zqquestion", "zqreply") == {}
    assert (deleted / "worker.old.log").read_text() == others
    assert (home.path / "texts/0123abcd-other/text").exists()


def test_a_purge_that_fails_says_so_and_is_tried_again(home, deleted):
    (deleted / "temporal.sqlite").write_text("This is not a database.")

    assert "could not be purged" in purge(Settings(home.env))
    assert Records(home.path).deletions.has("run")


async def test_a_database_with_an_untested_schema_is_not_edited_and_the_user_is_told(home):
    script = home.script({"*": says("yes", "zqreply")})
    deleted_id = home.json("zqquestion?", *seats(script), *YES_NO)["debate_id"]
    kept = home.json("Kept?", *seats(home.script({"*": says("no")})), *YES_NO)
    home.debate("down")
    database = Database(service(home).path)
    assert not database.has_untested_schema()
    with closing(sqlite3.connect(database.path)) as db:
        db.execute("CREATE TABLE of_a_later_version (run_id)")

    told = " ".join(home.debate("delete", deleted_id).err.split())
    home.debate("down", "--now")
    with closing(sqlite3.connect(database.path)) as db:
        before = list(db.iterdump())
    assert purge(Settings(home.env)) is None
    with closing(sqlite3.connect(database.path)) as db:
        assert list(db.iterdump()) == before

    assert "not tested with" in told
    assert "temporal.sqlite" in told
    assert deleted_id not in home.log()
    assert "there is no debate" in home.debate("view", deleted_id, code=2).err
    for file in database.path.parent.glob("temporal.sqlite*"):  # As the notice says.
        file.unlink()
    home.debate("down")
    assert marks_in(home, "zqquestion", "zqreply", deleted_id) == {}
    assert home.json("view", kept["debate_id"]) == kept


async def test_temporal_is_asked_to_delete_the_runs_of_an_untested_database(home, deleted):
    async def listed(query, limit):
        yield SimpleNamespace(id="workflow", run_id=re.search("'(.+)'", query)[1])

    client = SimpleNamespace(list_workflows=listed)
    with closing(sqlite3.connect(deleted / "temporal.sqlite")) as db:
        db.execute("CREATE TABLE unknown (schema)")

    with mock.patch("durable_debate.service.purge.delete_history") as delete_history:
        await delete_through_temporal(client, Settings(home.env))

    delete_history.assert_awaited_once_with(client, "workflow", "run")


def test_no_late_writer_brings_a_deleted_record_back(home, deleted):
    Records(home.path).save(record_of("0123abcd-zqquestion", run_id="run"))

    assert marks_in(home, "zqquestion") == {}
