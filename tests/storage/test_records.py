import os
import sqlite3
from contextlib import closing

import pytest

from durable_debate import DebateClient, DebateConfig
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.records.store import Records, shared_record
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from support.records import record_of


@pytest.fixture
def records(tmp_path):
    records = Records(tmp_path)
    for day, debate_id in enumerate(["ab-one", "ac-two", "b-three"], start=1):
        records.save(record_of(debate_id, created_at=f"2026-01-0{day}T00:00:00.000+00:00"))
    return records


def ids(records, limit=None):
    return [summary.debate_id for summary in records.newest(limit)]


def spoil_rows(index):
    with closing(sqlite3.connect(index)) as db, db:
        db.execute("UPDATE summaries_1 SET summary = 'x'")


@pytest.mark.parametrize(
    "damage", [os.remove, lambda index: index.write_text("not a database" * 99), spoil_rows]
)
def test_a_missing_or_damaged_index_is_rebuilt(records, tmp_path, damage):
    assert ids(records, 2) == ["b-three", "ac-two"]

    damage(tmp_path / "index.sqlite")

    assert ids(records) == ["b-three", "ac-two", "ab-one"]


def test_a_damaged_record_is_named_and_harms_no_other(records, tmp_path):
    ids(records)
    records.path("ac-two").write_text('{"debate_id": "ac-t')
    complaints = []

    assert ids(Records(tmp_path, complaints.append)) == ["b-three", "ab-one"]
    assert "ac-two.json is damaged" in complaints[0]


@pytest.mark.parametrize("is_shared", [False, True], ids=["in the home", "in a shared store"])
def test_a_record_with_one_bad_byte_is_refused_and_not_garbled(tmp_path, is_shared):
    store = Store(Settings({"DEBATE_STORE": str(tmp_path / "store")}))
    records = Records(tmp_path / "home", store=store)
    records.publish(record_of("menu", topic="Crème or café?"))
    path = next(tmp_path.glob("store/**/record.json")) if is_shared else records.path("menu")
    path.write_bytes(path.read_bytes().replace(b" or ", b" \xefr ", 1))

    with pytest.raises(DebateError, match=rf"{path.name} is damaged"):
        shared_record(store, "menu") if is_shared else records.load("menu")


def test_a_stored_reply_with_a_bad_byte_counts_as_not_stored(tmp_path):
    store = Store(Settings({"DEBATE_HOME": str(tmp_path)}))
    for name in ("run-1", "run-2"):
        store.texts("d").finish_call(name, '"Yes."')
        store.texts("d").finish_turn(name, '"Yes."')
    for path in tmp_path.glob("texts/d/*-1"):
        path.write_bytes(b'"Y\xffs."')

    assert [store.texts("d").finished_call(f"run-{n}") for n in (1, 2)] == [None, '"Yes."']
    assert store.finished_turns("d", "run") == ['"Yes."']


def test_a_record_from_a_later_release_asks_for_an_upgrade(records):
    records.save(record_of("new", format_version=99))

    with pytest.raises(DebateError, match="Upgrade"):
        records.load("new")


async def test_an_id_may_be_a_unique_prefix_or_last(records, tmp_path, monkeypatch):
    monkeypatch.setenv("DEBATE_HOME", str(tmp_path))
    client = DebateClient()

    assert (await client.full_id("ac"), await client.full_id("last")) == ("ac-two", "b-three")
    with pytest.raises(BadInputError, match="several ids: ac-two, ab-one"):
        await client.full_id("a")


def test_a_write_that_fails_leaves_the_old_record_whole(records, monkeypatch):
    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        records.save(record_of("ab-one", answer="new"))

    assert records.load("ab-one").answer is None
    assert len(list(records.path("ab-one").parent.iterdir())) == 3


def test_a_slow_client_does_not_replace_the_record_that_its_worker_planned(records):
    queued = record_of("new", status="queued")
    planned = queued.copy_with(config=DebateConfig(topic="Which?", agents=["claude", "codex"]))
    records.publish(planned)

    records.save_queued(queued)
    assert records.load("new").config.agents == planned.config.agents

    records.save_queued(queued.copy_with(run_id="the next run"))
    assert records.load("new").run_id == "the next run"


def test_a_late_writer_cannot_reopen_a_closed_record(records):
    records.save(record_of("ab-one", status="running"))

    assert records.load("ab-one").status == "cancelled"


@pytest.mark.parametrize("debate_id", ["../../escape", "..", "orders/17", "x" * 900])
def test_any_workflow_id_is_stored_inside_the_home(records, tmp_path, debate_id):
    records.save(record_of(debate_id))

    assert records.path(debate_id).parent == tmp_path / "debates"
    assert debate_id in ids(records)
    records.delete(debate_id)
    assert len(ids(records)) == 3


def test_a_late_update_does_not_bring_a_deleted_record_back(records):
    record = records.load("ab-one")
    records.delete("ab-one")

    records.save(record, create=False)

    assert records.find("ab-one") is None
