"""Finds the debates of a batch that other batches reuse, and that must outlive it."""

from collections.abc import Collection
from pathlib import Path

from durable_debate.batch.manifests import Manifest, Manifests
from durable_debate.batch.migration import inferred_reuse
from durable_debate.models.batch import RowId


class SharedRows:
    """Which debates a batch shares with the others that have its options. Its methods block."""

    def __init__(self, home: Path, batch_id: str) -> None:
        path = next(home.glob(f"batches/*/{batch_id}.json"), None)
        self._batch_id, self._store = batch_id, path and Manifests(home, path.parent.name)
        # A batch may have no manifest here, though those of others name its debates.
        folders = [path.parent] if path else list(home.glob("batches/*"))
        self._others: dict[str, Manifest] = {}
        for folder in folders:
            self._others |= Manifests(home, folder.name).load()
        self._own = self._others.pop(batch_id, None)

    def related_batches(self) -> dict[str, Manifest]:
        """Returns the other batches that have any of its rows, by id."""
        keys = set(self._own.keys.values()) if self._own else set()
        return {n: one for n, one in self._others.items() if not keys.isdisjoint(one.keys.values())}

    def users(self, debate_ids: Collection[str]) -> dict[str, set[str]]:
        """Returns, by the id of each other batch that reuses any of these debates, which ones.

        `debate_ids` must include the debates of the related batches.
        """
        found = {
            name: self._reused_by(name, manifest, debate_ids)
            for name, manifest in self._others.items()
            if not manifest.deleted
        }
        return {name: reused for name, reused in found.items() if reused}

    def mark_deleted(self) -> bool:
        """Notes that the batch needs no debate any more. Returns False if it was noted before."""
        if not (self._store and self._own) or self._own.deleted:
            return False
        self._store.save(self._batch_id, self._own.copy_with(reused=[], deleted=True))
        return True

    def _reused_by(self, name: str, manifest: Manifest, debate_ids: Collection[str]) -> set[str]:
        if manifest.reused is not None:
            return set(manifest.reused) & set(debate_ids)
        return inferred_reuse(name, manifest, {d: self._key_of(d) for d in debate_ids})

    def _key_of(self, debate_id: str) -> str | None:
        if not (row := RowId.parse(debate_id)):
            return None
        manifest = self._own if row.batch_id == self._batch_id else self._others.get(row.batch_id)
        return manifest.keys.get(row.number) if manifest else None
