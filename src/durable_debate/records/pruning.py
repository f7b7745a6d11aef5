"""Removes the stored texts that no record needs any more."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from durable_debate.models.errors import DebateError
from durable_debate.records.store import Records, shared_record_in
from durable_debate.storage.blobs import BlobEntry
from durable_debate.storage.texts import BATCH_STATE, Store

if TYPE_CHECKING:
    from durable_debate.snapshots.store import Snapshots

_ABANDONED_SECONDS = 86_400
"""A client uploads before it starts, so younger texts with no record may be about to get one."""
_TEXT = re.compile(r"[0-9a-f]{64}(?:\.\d+)?|(?:call|turn)-[0-9a-f-]{36}-.+|\.\w+\.tmp")


@dataclass
class Pruned:
    store: str
    texts: int = 0
    bytes: int = 0


class Pruning:
    def __init__(self, store: Store, records: Records, *, prompts: bool, dry_run: bool) -> None:
        self._store, self._records, self._prompts, self._dry_run = store, records, prompts, dry_run
        self.result = Pruned(store.where)

    def closed_debates(self) -> list[str]:
        """Prunes closed debates. Returns the folders that have only old texts, and no record."""
        strays, long_ago = [], time.time() - _ABANDONED_SECONDS
        for folder in self._store.debate_folders():
            with suppress(DebateError):  # What a damaged record needs is not known.
                entries, own = self._entries(folder), self._records.find_by_file_name(folder)
                # In a shared store, a record that only this home has is of no use to the others.
                record = shared_record_in(self._store, folder) if self._store.is_shared else own
                if record and any(ask.status == "running" for ask in record.asks):
                    continue
                if record and not record.is_open:
                    prompts = [] if self._prompts else [turn.prompt_ref for turn in record.turns]
                    prompts += [] if self._prompts else [ask.prompt_ref for ask in record.asks]
                    kept = {*record.references, *prompts}
                    self._remove(folder, [entry for entry in entries if entry.name not in kept])
                elif (
                    entries
                    and not (record or own)
                    and all(e.written_at < long_ago for e in entries)
                    # A closed batch needs its results, however long ago Temporal forgot it.
                    and not self._store.blobs.has(f"{folder}/{BATCH_STATE}")
                ):
                    strays.append(folder)
        return strays

    def abandoned(self, folders: Iterable[str]) -> None:
        for folder in folders:
            self._remove(folder, self._entries(folder))

    def snapshots(self, snapshots: "Snapshots") -> None:
        self._count(snapshots.prune(dry_run=self._dry_run))

    def _count(self, entries: list[BlobEntry]) -> None:
        self.result.texts += len(entries)
        self.result.bytes += sum(entry.size for entry in entries)

    def _entries(self, folder: str) -> list[BlobEntry]:
        return [e for e in self._store.blobs.entries(folder) if _TEXT.fullmatch(e.name)]

    def _remove(self, folder: str, entries: list[BlobEntry]) -> None:
        self._count(entries)
        for entry in [] if self._dry_run else entries:
            self._store.blobs.remove(f"{folder}/{entry.name}")
