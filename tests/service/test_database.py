"""Temporal's local database is damaged or lost, and homes that are out of the ordinary."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from uuid import uuid4

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.records.store import Records
from durable_debate.service.database import Database
from durable_debate.service.dev_server import TEMPORAL
from durable_debate.service.recovery import recover
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from support.homes import CACHE, OUTSIDE, says, until
from support.records import record_of

STEPS = {
    "a/opening/*": says("yes"),
    "b/opening/*": "I cannot be read.",
    "b/repair/*": says("no"),
    "*": {"gate": "go", "text": says("yes")},
}


async def left_open(home):
    """Returns a debate that has paid for its openings and a repair, and waits in round 1."""
    script = home.script(STEPS)
    config = DebateConfig(topic="Q?", agents=script.seats("ab"), choices=["yes", "no"], rounds=1)
    debate_id = await DebateClient().start(config)
    await script.reached(2, round=1)
    return debate_id, script


def goes_on(home, debate_id, script):
    script.open_gate("go")
    fork = home.json("fork", debate_id)
    assert (fork["status"], fork["answer"]) == ("completed", "yes")
    assert [call.stage for call in script.calls(round=0)].count("opening") == 2
    assert len(script.calls(stage="repair")) == 1


async def test_after_the_database_is_deleted_the_record_closes_and_a_fork_goes_on(home):
    debate_id, script = await left_open(home)
    home.debate("down", "--now")
    records = Records(home.path)
    behind = records.load(debate_id).copy_with(turns=[])
    records.path(debate_id).write_text(behind.model_dump_json())
    shutil.rmtree(home.path / "service")

    assert "database was deleted" in home.debate("list").err

    record = home.json("cancel", debate_id)
    assert (record["status"], len(record["turns"])) == ("failed", 3)
    assert f"`debate fork {debate_id}`" in record["error_message"]
    goes_on(home, debate_id, script)

    records.save(record_of("forgotten", status="running", run_id=str(uuid4())))
    assert "`debate cancel` closes its record" in home.debate("watch", "forgotten", code=1).err
    assert home.json("cancel", "forgotten")["status"] == "failed"


async def test_a_database_that_is_damaged_in_use_is_set_aside(home):
    debate_id, script = await left_open(home)
    folder = ServiceFolder(home.path)
    server = folder.read().pids.temporal
    os.kill(server, signal.SIGSTOP)
    for file in folder.path.glob("temporal.sqlite*"):
        with file.open("r+b") as opened:
            opened.write(b"garbage " * (file.stat().st_size // 8))
    os.kill(server, signal.SIGCONT)
    until(lambda: not Records(home.path).still_open(), "the record to close")

    done = home.debate("Q?", "-a", home.script({"*": says("yes")}).agent, "--rounds", "0")

    (aside,) = folder.path.glob("damaged-*")
    assert f"set aside in {aside}" in done.err
    assert "database was damaged" in home.json("view", debate_id)["error_message"]
    goes_on(home, debate_id, script)


def test_a_database_that_only_the_server_refuses_is_set_aside(home):
    ServiceFolder(home.path).changing()
    with closing(sqlite3.connect(Database(home.path / "service").path)) as db:
        db.execute("CREATE TABLE of_another_program (x)")

    done = home.debate("Q?", "-a", home.script({"*": says("yes")}).agent, "--rounds", "0")

    assert "Temporal cannot start on it" in done.err


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"garbage" + data,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + bytes(4096) + data[12288:],
    ],
)
def test_each_kind_of_damage_is_found_and_a_sound_database_is_left(home, spoil):
    settings, folder = Settings(home.env), ServiceFolder(home.path)
    folder.changing()
    Records(home.path).save(record_of("open", status="running"))
    recover(settings)  # No database was ever here, so the debate is a cluster's.
    with closing(sqlite3.connect(path := Database(folder.path).path)) as db, db:
        db.execute("CREATE TABLE t (x)")
        db.executemany("INSERT INTO t VALUES (?)", [("x" * 500,)] * 100)
    recover(settings)
    assert (Records(home.path).load("open").status, folder.take_notice()) == ("running", None)

    path.write_bytes(damaged := spoil(path.read_bytes()))
    recover(settings)

    assert (Records(home.path).load("open").status, path.exists()) == ("failed", False)
    assert [file.read_bytes() for file in folder.path.glob("damaged-*/*")] == [damaged]
    assert "was damaged" in folder.take_notice()


async def test_a_user_without_a_name_gets_a_service_and_files_that_only_they_can_read(home):
    program = [sys.executable, "-m", "durable_debate"]
    nameless = [shutil.which("unshare", path=OUTSIDE.get("PATH")), "--map-user=54321"]
    if nameless[0] and not subprocess.run([*nameless, *program, "--version"]).returncode:
        program = nameless + program
    else:  # There are no user namespaces. This refuses what Go would refuse such a user.
        temporal = await TEMPORAL.get(None, {}, CACHE, lambda progress: None)
        (wrapper := home.bin / "temporal").write_text(
            f'#!/bin/sh\n[ "$USER" ] && exec "{temporal}" "$@"\n'
        )
        wrapper.chmod(0o700)
    home.path.chmod(0o755)
    (home.user / "rows.txt").write_text("Is it?\n")
    agent = home.script({"*": says("yes")}).agent

    home.debate("batch", "rows.txt", "-a", agent, "--rounds", "0", program=program, umask=0o022)
    home.debate("delete", "last", umask=0o022)

    assert all((home.path / name).exists() for name in ("index.sqlite", "texts", "batches"))
    assert open_to_others(home) == {"config.toml", "scripts"}


def test_what_an_earlier_release_left_readable_is_closed(home):
    (home.path / "texts").mkdir()
    (home.path / "index.sqlite").touch()
    for name in ("texts", "index.sqlite"):
        (home.path / name).chmod(0o755)

    Records(home.path).newest()

    assert open_to_others(home) <= {"config.toml"}


def test_a_lost_database_is_noticed_in_a_home_where_only_the_log_shows_that_there_was_one(home):
    Records(home.path).save(record_of("open", status="running"))
    (folder := ServiceFolder(home.path)).changing()
    folder.server_log.write_text("Temporal Server:  localhost:7233\n")

    recover(Settings(home.env))

    assert Records(home.path).load("open").status == "failed"
    assert "database was deleted" in folder.take_notice()


def open_to_others(home):
    return {path.name for path in home.path.iterdir() if stat.S_IMODE(path.stat().st_mode) & 0o077}
