"""Reads a snapshot from the store."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from pydantic import ValidationError

from durable_debate.models.errors import DamagedTextError, DebateError
from durable_debate.models.messages import flag
from durable_debate.models.stored_text import ref_of
from durable_debate.snapshots.packs import INDEX, ObjectStore, Root, is_plain_path, object_key

_READERS = 4
_HASH = re.compile("[0-9a-f]{64}")
_EMPTY = ref_of("")


class SnapshotError(DebateError):
    """A snapshot is not in the store, or not whole."""


class _Place(NamedTuple):
    pack: str
    start: int
    size: int


class Snapshot(Mapping[str, str]):
    """The texts of a frozen folder, by path. A path is only a key: no file is opened by it.

    Opening and reading block, and raise `SnapshotError` or the store's `OSError`. It keeps only
    the list of files in memory, and threads may share it.
    """

    def __init__(
        self, blobs: ObjectStore, snapshot_hash: str, cache: ObjectStore | None = None
    ) -> None:
        """`cache`: a local place for copies, so that a remote store is asked for each once."""
        self.hash, self._blobs, self._cache = snapshot_hash, blobs, cache
        self._places: dict[str, _Place] = {}
        try:
            indexes = Root.model_validate_json(self._object(snapshot_hash)).indexes
            packs = [
                pack for index in self._objects(indexes) for pack in INDEX.validate_json(index)
            ]
        except ValidationError:
            raise self._error("is damaged, or needs a newer durable-debate") from None
        for pack in packs:
            start = 0
            for path, size in pack.files:
                if not is_plain_path(path):  # Any client can have written it.
                    raise self._error("has a path that leads outside it")
                self._places[path] = _Place(pack.hash, start, size)
                start += size
        self.objects = frozenset({snapshot_hash, *indexes, *(p.hash for p in packs)} - {_EMPTY})
        """The names, in the store's folder for snapshots, of all that this one needs."""

    def __getitem__(self, path: str) -> str:
        pack, start, size = self._places[path]
        return self._object(pack)[start : start + size].decode(errors="replace")

    def __contains__(self, path: object) -> bool:
        return path in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def size(self, path: str) -> int:
        """Returns the size of a file in bytes."""
        return self._places[path].size

    def contents(self, paths: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yields files in UTF-8. Given in order, they cost one read for each pack."""
        runs = [(pack, list(run)) for pack, run in groupby(paths, lambda p: self._places[p].pack)]
        for (_, run), content in zip(runs, self._objects(pack for pack, _ in runs), strict=True):
            for path in run:
                _, start, size = self._places[path]
                yield path, content[start : start + size]

    def _objects(self, hashes: Iterable[str]) -> Iterator[bytes]:
        """Yields objects in order, reading a few ahead."""
        with ThreadPoolExecutor(_READERS) as pool:
            reads: deque[Future[bytes]] = deque()
            for object_hash in hashes:
                reads.append(pool.submit(self._object, object_hash))
                if len(reads) >= _READERS:
                    yield reads.popleft().result()
            while reads:
                yield reads.popleft().result()

    def _object(self, object_hash: str) -> bytes:
        if object_hash == _EMPTY:
            return b""
        if not _HASH.fullmatch(object_hash):
            raise self._error("is not named by a SHA-256 hash")
        key = object_key(object_hash)
        with suppress(DamagedTextError):
            if self._cache and (copy := self._cache.read(key)) and ref_of(copy) == object_hash:
                return copy.encode()
        try:
            text = self._blobs.read(key)
        except DamagedTextError:
            text = ""  # It fails the check of its hash.
        if text is None:
            raise self._error(
                "is not in the store. Give all workers the same DEBATE_STORE, or, if it was "
                "pruned, start again with " + flag("repo")
            )
        if ref_of(text) != object_hash:
            raise self._error(f"is damaged. Remove {key} from the store, and start again")
        if self._cache:
            with suppress(OSError):
                self._cache.write(key, text, sync=False)
        return text.encode()

    def _error(self, problem: str) -> SnapshotError:
        return SnapshotError(f"the snapshot {self.hash[:12]} " + problem + ".")
