"""The form of a snapshot in the store: three kinds of object, each named by its SHA-256.

A *pack* is the texts of neighbouring files, end to end. An *index* lists some packs, with the
path and size of each file in them. The *root* lists the indexes, and its hash is the snapshot's.
Where a pack or an index ends depends on the files at that place, not on all that came before.
So an edit changes about one object of each kind.
"""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import Literal, NamedTuple, Protocol

from pydantic import NonNegativeInt, TypeAdapter

from durable_debate.models.frozen import Frozen

SNAPSHOT_PREFIX = "%snapshots"
"""All snapshots share it, and so share objects. No debate's id has this file name."""

_LEAST_BYTES, _USUAL_BYTES, _MOST_BYTES = 64_000, 256_000, 1_000_000
_PACKS_PER_INDEX = 16


class ObjectStore(Protocol):
    """The part of the store that snapshots need. It is called from several threads."""

    def read(self, key: str) -> str | None: ...

    def has(self, key: str) -> bool: ...

    def write(self, key: str, text: str, *, sync: bool = True) -> None: ...


class Pack(NamedTuple):
    hash: str
    files: list[tuple[str, NonNegativeInt]]
    """The path of each file, and its size in bytes of UTF-8."""


class Root(Frozen):
    snapshot_format: Literal[1]
    indexes: list[str]


INDEX = TypeAdapter(list[Pack])


def object_key(object_hash: str) -> str:
    return f"{SNAPSHOT_PREFIX}/{object_hash}"


def is_plain_path(path: str) -> bool:
    """Returns whether a path stays inside its folder, and can be shown on one line."""
    return not {"", ".", ".."} & set(path.split("/")) and not any(
        char < " " or "\ud800" <= char <= "\udfff" or char in "\x85\u2028\u2029"
        for char in ("" if path.isprintable() else path)
    )


def cut_into_packs(files: Iterable[tuple[str, bytes]]) -> Iterator[tuple[Pack, bytes]]:
    """Yields each pack with its content. A file ends one with a chance that grows with its size."""
    sizes: list[tuple[str, int]] = []
    content = bytearray()
    for path, data in files:
        sizes.append((path, len(data)))
        content += data
        is_boundary = len(content) >= _LEAST_BYTES and _draw(path, _USUAL_BYTES) < len(data)
        if is_boundary or len(content) >= _MOST_BYTES:
            yield Pack(sha256(content).hexdigest(), sizes), bytes(content)
            sizes, content = [], bytearray()
    if sizes:
        yield Pack(sha256(content).hexdigest(), sizes), bytes(content)


def cut_into_indexes(packs: Iterable[Pack]) -> Iterator[str]:
    """Yields the text of each index."""
    listed: list[Pack] = []
    for pack in packs:
        if listed and _draw(f"index {pack.files[0][0]}", _PACKS_PER_INDEX) == 0:
            yield INDEX.dump_json(listed).decode()
            listed = []
        listed.append(pack)
    if listed:
        yield INDEX.dump_json(listed).decode()


def _draw(name: str, below: int) -> int:
    """Returns a number that looks random, but is always the same for a name."""
    return int.from_bytes(sha256(name.encode()).digest()[:8]) % below
