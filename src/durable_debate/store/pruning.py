"""Finds the stored texts that no record needs any more."""

import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from durable_debate.models.errors import DebateError
from durable_debate.store.blobs import Entry
from durable_debate.store.names import id_of
from durable_debate.store.records import Records
from durable_debate.store.texts import RECORD, Store

_ABANDONED_SECONDS = 86_400
"""A client uploads before it starts, so younger texts with no record may be about to get one."""


@dataclass(frozen=True)
class Pruned:
    texts: int
    bytes: int


def prune(
    store: Store, records: Records, in_use: Collection[str] | None, *, prompts: bool, dry_run: bool
) -> Pruned:
    """`in_use`: the folders of workflows that may need theirs. None if Temporal could not say."""
    sizes = []
    for folder in store.blobs.folders():
        if folder in (in_use or ()):
            continue
        entries = store.blobs.entries(folder)
        with suppress(DebateError):  # What a damaged record needs is not known.
            needless = list(_needless(store, records, folder, entries, in_use is not None, prompts))
            sizes += [entry.size for entry in needless]
            if not dry_run and len(needless) == len(entries):
                store.blobs.remove_folder(folder)
            elif not dry_run:
                for entry in needless:
                    store.blobs.remove(f"{folder}/{entry.name}")
    return Pruned(texts=len(sizes), bytes=sum(sizes))


def _needless(
    store: Store,
    records: Records,
    folder: str,
    entries: list[Entry],
    is_unused: bool,
    prompts: bool,
) -> Iterator[Entry]:
    if not (debate_id := id_of(folder)):
        return
    # In a shared store, a record that only this home has is of no use to the others.
    record = store.texts(debate_id).record() if store.is_shared else records.find(debate_id)
    if record and not record.is_open:
        kept = {
            RECORD,
            *record.references,
            *(() if prompts else (t.prompt_ref for t in record.turns)),
        }
        yield from (entry for entry in entries if entry.name not in kept)
    elif not record and is_unused and not records.path(debate_id).exists():
        abandoned = all(entry.written_at < time.time() - _ABANDONED_SECONDS for entry in entries)
        yield from entries if abandoned and all(map(_is_ours, entries)) else ()


def _is_ours(entry: Entry) -> bool:
    """DEBATE_STORE may have been pointed at a folder that holds other things too."""
    return bool(re.fullmatch(r"[0-9a-f]{64}(\.\d+)?|call-.*|\..*\.tmp", entry.name))
