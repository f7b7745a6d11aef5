"""Freezes a folder into a snapshot."""

import os
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from durable_debate.files.reading import (
    MAX_FILE_BYTES,
    UnusableError,
    decode_in_a_repository,
    read_found,
)
from durable_debate.masking.marks import marked_places, with_marks
from durable_debate.masking.scan_cache import ScanCache
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.evidence import MOST_MASKED_PLACES, SnapshotSummary
from durable_debate.models.left_out import LINK, ODD_NAME
from durable_debate.models.messages import flag
from durable_debate.models.stored_text import ref_of
from durable_debate.snapshots.claims import claim, claim_name
from durable_debate.snapshots.git_files import head_commit
from durable_debate.snapshots.git_ignores import walk_as_git_would
from durable_debate.snapshots.packs import (
    ObjectStore,
    Pack,
    Root,
    cut_into_indexes,
    cut_into_packs,
    is_plain_path,
    object_key,
)
from durable_debate.snapshots.walk import Exclusions, printable

MAX_SNAPSHOT_FILES, MAX_SNAPSHOT_BYTES = 100_000, 1_000_000_000

_WRITERS = 4
_MOST_TRIES = 3

_Sources = dict[str, str | bytes]
"""For each path in the snapshot: the file to read, or the content that was given for it."""


class FreezeResult(NamedTuple):
    snapshot: SnapshotSummary
    left_out: dict[str, str]
    """By path: why, in words that complete a sentence that starts with the path."""
    notices: list[str]
    """One for each file whose encoding was guessed, or that has stray bytes."""


def freeze(
    folder: Path,
    blobs: ObjectStore | None,
    exclude: Sequence[str] = (),
    overlay: Mapping[str, bytes | None] | None = None,
    encoding: str | None = None,
    *,
    show_keys: bool = False,
) -> FreezeResult:
    """Stores the text files of a folder, and returns their snapshot. It blocks.

    Args:
        blobs: None for a dry run, which gives the same result and stores nothing.
        exclude: Globs in the syntax of .gitignore.
        overlay: Contents by relative path, in place of the folder's. None removes a file.
            They pass the same filters, except .gitignore.
        encoding: That of the files that are not UTF-8. Default: a guess for each.
        show_keys: Mask no keys. Files for credentials are left out all the same.
    """
    if not folder.is_dir():
        raise BadInputError(f"{printable(folder)} is not a folder.")
    left_out: dict[str, str] = {}
    sources = _find(folder, exclude, left_out)
    _apply_overlay(sources, overlay or {}, Exclusions(exclude, folder), left_out)
    _require_within_limits(folder, sources)
    scans = None if show_keys else ScanCache(folder)
    for _ in range(_MOST_TRIES):
        unusable: dict[str, str] = {}
        notices: list[str] = []
        masked: list[str] = []
        texts = _read(sources, encoding, unusable, notices)
        root, packs, objects = _store(_masked(texts, scans, masked) if scans else texts, blobs)
        if scans and blobs is not None:
            scans.save()
        if not (sizes := [size for pack in packs for _, size in pack.files]):
            raise BadInputError(f"{printable(folder)} holds no text that seats could read.")
        if blobs is None or _is_kept(blobs, root, objects):
            summary = SnapshotSummary(
                hash=root,
                commit=head_commit(folder),
                files=len(sizes),
                bytes=sum(sizes),
                masked=masked[: MOST_MASKED_PLACES + 1] or None,
                shows_keys=show_keys,
            )
            return FreezeResult(summary, dict(sorted((left_out | unusable).items())), notices)
    raise DebateError(
        f"the store keeps losing parts of the snapshot of {printable(folder)}. Give all workers "
        "the same DEBATE_STORE, and try again."
    )


def _store(
    files: Iterable[tuple[str, str]], blobs: ObjectStore | None
) -> tuple[str, list[Pack], list[str]]:
    """Stores what the store lacks. Returns the root's hash, the packs, and every object's key."""
    packs, keys = [], []
    with ThreadPoolExecutor(_WRITERS) as pool:
        writes: deque[Future[None]] = deque()

        def put(object_hash: str, text: str) -> str:
            if blobs is not None and text:
                keys.append(key := object_key(object_hash))
                writes.append(pool.submit(_store_if_new, blobs, key, text))
            if len(writes) > _WRITERS:  # Reading waits for a slow store, which bounds memory.
                writes.popleft().result()
            return object_hash

        for pack, content in cut_into_packs((path, text.encode()) for path, text in files):
            put(pack.hash, content.decode())
            packs.append(pack)
        indexes = [put(ref_of(index), index) for index in cut_into_indexes(packs)]
        for write in writes:
            write.result()
    root = Root(snapshot_format=1, indexes=indexes).model_dump_json()
    if blobs is not None and packs:  # Last, so that a root stands for a whole snapshot.
        keys.append(key := object_key(ref_of(root)))
        _store_if_new(blobs, key, root)
    return ref_of(root), packs, keys


def _is_kept(blobs: ObjectStore, root: str, keys: list[str]) -> bool:
    """Claims a snapshot. Returns whether it is whole: until now, a deletion could remove parts."""
    claim(blobs, root)
    with ThreadPoolExecutor(_WRITERS) as pool:
        return all(pool.map(blobs.has, [*keys, object_key(claim_name(root))]))


def _find(folder: Path, exclude: Sequence[str], left_out: dict[str, str]) -> _Sources:
    """Returns the files to read. A link counts as a copy of its file, if that is one of them."""
    real = folder.resolve()
    sources: _Sources = {}
    links = []
    for path, why in walk_as_git_would(folder, exclude):
        if not is_plain_path(path):
            left_out[repr(printable(path))] = why or ODD_NAME
        elif why == LINK:
            links.append(path)
        elif why:
            left_out[path] = why
        else:
            sources[path] = f"{real}/{path}"
            if len(sources) > MAX_SNAPSHOT_FILES:
                raise _too_large(folder, Counter(name.partition("/")[0] for name in sources))
    for path in links:
        target = Path(os.path.realpath(real / path))
        if not target.is_relative_to(real):
            left_out[path] = "is a link that leads outside"
        elif source := sources.get(target.relative_to(real).as_posix()):
            sources[path] = source
        else:
            left_out[path] = "is a link to a folder, or to something that is left out"
    return sources


def _apply_overlay(
    sources: _Sources,
    overlay: Mapping[str, bytes | None],
    exclusions: Exclusions,
    left_out: dict[str, str],
) -> None:
    given = {}
    for path, content in overlay.items():
        sources.pop(path, None)
        left_out.pop(path, None)
        if content is None:
            continue
        if not is_plain_path(path):
            left_out[repr(printable(path))] = ODD_NAME
        elif why := exclusions.why_left_out(path):
            left_out[path] = why
        else:
            given[path] = content
    # A given file may take the place of a folder, or lie in a folder that takes a file's.
    folders = {folder for path in given for folder in _folders_of(path)}
    for path in list(sources) if given else ():
        if path in folders or not given.keys().isdisjoint(_folders_of(path)):
            del sources[path]
    sources.update(given)


def _folders_of(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def _require_within_limits(folder: Path, sources: _Sources) -> None:
    """Refuses by the files' sizes, before any is read."""
    sizes: Counter[str] = Counter()
    for path, source in sources.items():
        with suppress(OSError):
            size = len(source) if isinstance(source, bytes) else os.lstat(source).st_size
            sizes[path.partition("/")[0]] += size if size <= MAX_FILE_BYTES else 0
    if len(sources) > MAX_SNAPSHOT_FILES or sizes.total() > MAX_SNAPSHOT_BYTES:
        raise _too_large(folder, sizes)


def _too_large(folder: Path, amounts: Counter[str]) -> BadInputError:
    largest = ", ".join(name for name, _ in amounts.most_common(3))
    return BadInputError(
        f"{printable(folder)} is over the limit of {MAX_SNAPSHOT_FILES:,} files and "
        f"{MAX_SNAPSHOT_BYTES // 10**6:,} MB. Name a folder inside it, or leave some out with "
        + flag("exclude")
        + f". The largest parts: {largest}."
    )


def _read(
    sources: _Sources, encoding: str | None, left_out: dict[str, str], notices: list[str]
) -> Iterator[tuple[str, str]]:
    def decoder(data: bytes) -> str:
        return decode_in_a_repository(data, encoding, guesses.append)

    for path, source in sorted(sources.items()):
        guesses: list[str] = []
        try:
            text = read_found(path, source, decoder)
        except UnusableError as error:
            left_out[path] = str(error)
        else:
            notices += [f"{path} " + guess for guess in guesses]
            yield path, text


def _masked(
    texts: Iterable[tuple[str, str]], scans: ScanCache, places: list[str]
) -> Iterator[tuple[str, str]]:
    """Masks the keys in files, and adds where they stood to `places`."""
    for path, text in texts:
        if keys := scans.keys_in(text, path):
            text = with_marks(text, keys)
            places += marked_places(path, text)
        yield path, text


def _store_if_new(blobs: ObjectStore, key: str, text: str) -> None:
    if not blobs.has(key):
        blobs.write(key, text)
