"""The snapshots in a store: opening one, and freeing what no record needs."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from datetime import datetime
from pathlib import Path

from durable_debate.models.errors import DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.records.store import Records, shared_record_in
from durable_debate.snapshots.claims import SWEEP, SWEEP_KEY, claim_name
from durable_debate.snapshots.copies import remove_copies
from durable_debate.snapshots.packs import SNAPSHOT_PREFIX, object_key
from durable_debate.snapshots.snapshot import Snapshot, SnapshotError
from durable_debate.storage.blobs import BlobEntry, Folder
from durable_debate.storage.texts import Store
from durable_debate.system.files import make_private_folder
from durable_debate.system.locks import locked

_UNCLAIMED_SECONDS = 86_400
"""A client freezes before it starts, so a snapshot with a younger claim may yet get a record."""


class Snapshots:
    """Its methods block."""

    def __init__(self, store: Store, home: Path) -> None:
        self._store, self._home = store, home
        self._cache = Folder(home / "snapshot-cache")
        self.copies = home / "snapshot-copies"
        """Where command agents' read-only copies are."""

    def open(self, snapshot_hash: str) -> Snapshot:
        blobs = self._store.reachable_blobs
        return Snapshot(blobs, snapshot_hash, self._cache if blobs.is_remote else None)

    def free_after(self, *deleted: DebateRecord | None) -> None:
        """Removes what only records that have just been deleted needed."""
        ends: dict[str, float] = {}
        for record in deleted:
            if record and (snapshot := record.config.snapshot):
                ends[snapshot.hash] = max(ends.get(snapshot.hash, 0), _end_of(record))
        own: set[str] = set()
        for root in ends:
            with suppress(DebateError):  # It is gone already.
                own |= self.open(root).objects
        if not own:
            return
        with self._sweeping(), suppress(DebateError):  # A damaged record may need it.
            # A claim from after the debate's end is that of another, which is about to start.
            claims = {claim_name(root): end for root, end in ends.items()}
            entries = self._store.blobs.entries(SNAPSHOT_PREFIX)
            used = [e for e in entries if e.name in claims and e.written_at <= claims[e.name]]
            self._remove(used)
            unneeded = self._unneeded([entry for entry in entries if entry not in used])
            self._remove([entry for entry in unneeded if entry.name in own])

    def drop_cache(self) -> None:
        """Removes this home's copies of what the store has, or had. Turns fetch them anew."""
        self._cache.remove_folder(SNAPSHOT_PREFIX)
        remove_copies(self.copies)

    def prune(self, *, dry_run: bool) -> list[BlobEntry]:
        """Removes the old objects that no record needs, and returns them."""
        old: list[BlobEntry] = []
        # What a damaged record needs is not known.
        with nullcontext() if dry_run else self._sweeping(), suppress(DebateError):
            old = [
                e
                for e in self._unneeded(self._store.blobs.entries(SNAPSHOT_PREFIX))
                if not _is_recent(e)
            ]
            if not dry_run:
                self._remove(old)
        return old

    @contextmanager
    def _sweeping(self) -> Iterator[None]:
        """Has freezes wait, and then check their snapshots. See `snapshots/claims.py`."""
        make_private_folder(self._home)
        with locked(self._home / "snapshots.lock"):  # Sweeps share one marker.
            with suppress(OSError):  # Deleting is also the way out of a full disk.
                self._store.blobs.write(SWEEP_KEY, SWEEP, sync=False)
            try:
                yield
            finally:
                self._store.blobs.remove(SWEEP_KEY)
        remove_copies(self.copies)

    def _remove(self, entries: list[BlobEntry]) -> None:
        for entry in entries:
            self._store.blobs.remove(object_key(entry.name))
            self._cache.remove(object_key(entry.name))

    def _unneeded(self, entries: list[BlobEntry]) -> list[BlobEntry]:
        """Returns those that are in no record's snapshot, and in none with a recent claim."""
        if not (entries := [entry for entry in entries if object_key(entry.name) != SWEEP_KEY]):
            return []
        recent = {entry.name for entry in entries if _is_recent(entry)}
        roots = {entry.name for entry in entries if claim_name(entry.name) in recent}
        roots |= {s.hash for record in self._records() if (s := record.config.snapshot)}
        needed: set[str] = set()
        for root in roots:
            with suppress(SnapshotError):
                needed |= self.open(root).objects
        return [entry for entry in entries if entry.name not in needed]

    def _records(self) -> Iterator[DebateRecord]:
        store, records = self._store, Records(self._home, on_damage=_refuse)
        yield from (records.load(summary.debate_id) for summary in records.newest())
        if store.is_shared:
            yield from filter(None, (shared_record_in(store, f) for f in store.debate_folders()))


def _end_of(record: DebateRecord) -> float:
    """Returns when it ended. Its times are in whole milliseconds, so this rounds up."""
    start = datetime.fromisoformat(record.created_at).timestamp()
    return start + (record.total_execution_time_ms + 1) / 1_000


def _is_recent(entry: BlobEntry) -> bool:
    return entry.written_at > time.time() - _UNCLAIMED_SECONDS


def _refuse(damage: str) -> None:
    raise DebateError(damage)
