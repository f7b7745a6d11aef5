"""The two markers by which a freeze and a removal of snapshots keep out of each other's way.

A bucket has no locks. So each side writes its marker first, and then looks for the other's. A
freeze *claims* its snapshot, waits for any *sweep* to end, and checks that all is still there. A
sweep spares what is claimed. Like any object, a marker is named by the hash of its text.
"""

import time

from durable_debate.models.stored_text import ref_of
from durable_debate.snapshots.packs import ObjectStore, object_key

SWEEP = "Snapshots are being removed."
SWEEP_KEY = object_key(ref_of(SWEEP))

_LONGEST_WAIT_SECONDS = 30
"""A sweep that was killed leaves its marker until the next one ends."""


def claim_name(snapshot_hash: str) -> str:
    return ref_of(_claim_text(snapshot_hash))


def claim(blobs: ObjectStore, snapshot_hash: str) -> None:
    """Keeps later sweeps from a snapshot, and waits for one that began earlier."""
    blobs.write(object_key(claim_name(snapshot_hash)), _claim_text(snapshot_hash), sync=False)
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while blobs.has(SWEEP_KEY) and time.monotonic() < deadline:
        time.sleep(0.1)


def _claim_text(snapshot_hash: str) -> str:
    return f"A debate is about to read {snapshot_hash}."
