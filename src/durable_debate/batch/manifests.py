"""Says which question each row of a batch asked, so that another batch can find its result.

A manifest holds digests and ids, and no text. The results stay in the debates' records.
"""

from collections.abc import Sequence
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
