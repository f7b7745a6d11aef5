"""Masks the keys in a snapshot that was frozen before there was masking."""

from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from durable_debate.models.evidence import SnapshotSummary
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.packs import ObjectStore


def masked_copy(
    summary: SnapshotSummary, texts: Mapping[str, str], blobs: ObjectStore
) -> SnapshotSummary:
    """Freezes a snapshot's texts again, by today's rules. It blocks."""
    with TemporaryDirectory() as empty:
        contents = {path: text.encode() for path, text in texts.items()}
        frozen = freeze(Path(empty), blobs, overlay=contents, encoding="utf-8")
    return frozen.snapshot.copy_with(commit=summary.commit)
