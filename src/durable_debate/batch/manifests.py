"""Says which question each row of a batch asked, so that another batch can find its result.

A manifest holds digests and ids, and no text. The results stay in the debates' records.
"""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from durable_debate.models.batch import RowId
from durable_debate.models.frozen import Frozen
from durable_debate.system.files import write_atomically


class Manifest(Frozen):
    keys: dict[int, str] = {}
    """The digest of each row, by its number."""
    discarded: list[str] = []
    """The debates on these rows that `--fresh` has set aside."""
    reused: list[str] | None = None
    """The debates of other batches that stand for its rows. None if version 0.2.0 wrote it."""
    deleted: bool = False
    """The batch was deleted. This stays, to find those of its debates that others reuse."""


class Manifests:
    """The manifests of a home's batches that have the same options. Its methods block."""

    def __init__(self, home: Path, options_key: str) -> None:
        self._folder = home / "batches" / options_key

    def load(self) -> dict[str, Manifest]:
        """Returns them by batch id, without any that is damaged."""
        found = {}
        for path in sorted(self._folder.glob("batch-*.json")):
            with suppress(OSError, ValidationError):
                found[path.stem] = Manifest.model_validate_json(path.read_bytes())
        return found

    def save(self, batch_id: str, manifest: Manifest) -> None:
        write_atomically(self._folder / f"{batch_id}.json", manifest.model_dump_json())

    def of_other_options(self) -> set[str]:
        """Returns the ids of the batches that are known to have other options."""
        paths = self._folder.parent.glob("*/batch-*.json")
        return {path.stem for path in paths if path.parent != self._folder}


def has_manifest(home: Path, batch_id: str) -> bool:
    return any(home.glob(f"batches/*/{batch_id}.json"))


def batches_with(home: Path, rows: Sequence[RowId]) -> set[str]:
    """Returns the ids of the batches that have any of these rows, whatever their options."""
    manifests: dict[str, Manifest] = {}
    for folder in home.glob("batches/*") if rows else ():
        manifests |= Manifests(home, folder.name).load()
    keys = {manifests.get(row.batch_id, Manifest()).keys.get(row.number) for row in rows}
    return {name for name, one in manifests.items() if not keys.isdisjoint(one.keys.values())}


class SharedRows:
    """Which debates a batch shares with the others that have its options. Its methods block."""

    def __init__(self, home: Path, batch_id: str) -> None:
        path = next(home.glob(f"batches/*/{batch_id}.json"), None)
        self._batch_id, self._store = batch_id, path and Manifests(home, path.parent.name)
        # A batch of version 0.1.0 has no manifest, but those of others may name its debates.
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
        """Notes that the batch needs no debate any more. Returns whether that is news."""
        if not (self._store and self._own) or self._own.deleted:
            return False
        self._store.save(self._batch_id, self._own.copy_with(reused=[], deleted=True))
        return True

    def _reused_by(self, name: str, manifest: Manifest, debate_ids: Collection[str]) -> set[str]:
        if manifest.reused is not None:
            return set(manifest.reused) & set(debate_ids)
        # It does not say, so it is taken to need each row that it has no debate of its own for.
        keys = {debate_id: self._key_of(debate_id) for debate_id in debate_ids}
        held = {key for debate_id, key in keys.items() if debate_id.startswith(name)}
        needed = set(manifest.keys.values()) - held
        return {d for d, key in keys.items() if key in needed} - set(manifest.discarded)

    def _key_of(self, debate_id: str) -> str | None:
        if not (row := RowId.parse(debate_id)):
            return None
        manifest = self._own if row.batch_id == self._batch_id else self._others.get(row.batch_id)
        return manifest.keys.get(row.number) if manifest else None
