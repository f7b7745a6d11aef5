"""Freeing snapshots, while others freeze the same repository."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import UTC, datetime

import pytest

from durable_debate.records.pruning import Pruning
from durable_debate.records.store import Records
from durable_debate.settings import Settings
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.packs import SNAPSHOT_PREFIX
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.blobs import Folder
from durable_debate.storage.texts import Store
from support.records import record_of

FILES = {f"{n}.txt": f"{n}" * 1_000_000 for n in range(3)}
LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)


class World:
    """A store with the snapshot of a debate that ended long ago, and has no record any more."""

    def __init__(self, path):
        self.repo, self.home = path / "repo", path / "home"
        self.repo.mkdir()
        for name, text in FILES.items():
            (self.repo / name).write_text(text)
        self.store = Store(Settings({"DEBATE_STORE": str(path / "store")}))
        self.snapshots = Snapshots(self.store, self.home)
        self.frozen = self.freeze()
        for file in path.glob("store/**/*"):
            os.utime(file, (LONG_AGO.timestamp() - 1,) * 2)

    def freeze(self):
        return freeze(self.repo, self.store.blobs).snapshot

    def record(self, debate_id, at=LONG_AGO):
        config = {"topic": "Q?", "repo": self.frozen}
        return record_of(debate_id, config=config, created_at=at.isoformat())

    def delete(self):
        self.snapshots.free_after(self.record("old"))

    def prune(self):
        Pruning(self.store, Records(self.home), prompts=False, dry_run=False).snapshots(
            self.snapshots
        )

    def is_whole(self):
        return dict(self.snapshots.open(self.frozen.hash)) == FILES


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture(params=["delete", "prune"])
def free(request, world):
    return getattr(world, request.param)


def test_with_no_freeze_under_way_all_is_freed(world, free):
    free()

    assert world.store.blobs.entries(SNAPSHOT_PREFIX) == []


def test_a_snapshot_is_kept_from_its_freeze_until_its_own_debate_is_deleted(world, free):
    world.freeze()
    free()
    assert world.is_whole()

    world.snapshots.free_after(world.record("new", at=datetime.now(UTC)))
    assert world.store.blobs.entries(SNAPSHOT_PREFIX) == []


@pytest.mark.parametrize("nth", [1, 2, 3, 4])
def test_a_freeze_stores_again_what_was_freed_after_it_looked(world, free, monkeypatch, nth):
    has, looks = Folder.has, []

    def has_and_then_loses(self, key):
        found = has(self, key)
        with lock:
            looks.append(key)
            if len(looks) == nth:
                free()
        return found

    lock = threading.RLock()
    monkeypatch.setattr(Folder, "has", has_and_then_loses)
    world.freeze()

    assert len(looks) >= nth
    assert world.is_whole()


def test_a_freeze_outlasts_a_removal_that_was_decided_before_it(world, free, monkeypatch):
    remove, freezes = Folder.remove, []

    def remove_slowly(self, key):
        if not freezes:
            freezes.append(pool.submit(world.freeze))
            wait(freezes, timeout=1)
        remove(self, key)

    monkeypatch.setattr(Folder, "remove", remove_slowly)
    with ThreadPoolExecutor(1) as pool:
        free()

    assert freezes[0].result() == world.frozen
    assert world.is_whole()


def test_a_shared_record_with_a_long_id_keeps_its_snapshot(world, free, tmp_path):
    Records(tmp_path / "other home", store=world.store).publish(world.record("議" * 40))

    free()

    assert world.is_whole()
