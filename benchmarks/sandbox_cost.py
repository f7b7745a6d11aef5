"""What the sandbox adds to a command, on a snapshot of 10,000 files and 100 MB.

    ./uv run python benchmarks/sandbox_cost.py

Each command runs outside and inside by turns. A run inside is timed from opening the sandbox to
closing it. The first one makes the shared copy of the snapshot, and is given apart. Then a review
proves a finding with the short command, and its history gives the time from each run to the next.
It exits with 1 if the sandbox adds over 0.5 s to the median of either command.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from snapshot import make_repository

from durable_debate import ReviewRequest
from durable_debate.models import wire
from durable_debate.sandbox.bubblewrap import get_bubblewrap
from durable_debate.sandbox.sandbox import Sandbox
from durable_debate.settings import Settings
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.storage.blobs import Folder
from durable_debate.testing import Call, Reply, scripted_debates

REPEATS, MOST_ADDED_SECONDS = 15, 0.5
READS_ONE, READS_ALL = "grep -q wrong value.txt", "! grep -rqF no_such_name ."
DIFF = "--- a/value.txt\n+++ b/value.txt\n@@ -1 +1 @@\n-right\n+wrong\n"


def seconds_outside(command: str, folder: Path) -> float:
    began = time.monotonic()
    subprocess.run(["/bin/sh", "-c", command], cwd=folder, env={"PATH": os.defpath}, check=True)
    return time.monotonic() - began


async def seconds_inside(command: str, sandbox: Sandbox, snapshot: Snapshot, folder: Path) -> float:
    """Puts a file into the copy first, as a proof does."""
    began = time.monotonic()
    async with sandbox.opened(snapshot, folder, {"test.txt": "A test.\n"}) as session:
        result = await session.run(command)
    assert result.has_passed, result
    return time.monotonic() - began


def seats(call: Call) -> Reply:
    finding = {"title": "It is wrong", "severity": "high", "path": "value.txt", "quote": "wrong"}
    test = {"id": "F1", "files": {"test.txt": "A test.\n"}, "command": f"! {READS_ONE}"}
    replies: dict[str, Reply] = {"find": {"findings": [finding]}, "prove": {"proofs": [test]}}
    return replies.get(call.stage, {"checks": []})


async def seconds_through_temporal(folder: Path) -> list[float]:
    """Returns the times from one of a proof's runs to the next, without the first."""
    async with scripted_debates(seats) as env:
        request = ReviewRequest(diff=DIFF, repo=await env.debates.freeze(folder), run_code=True)
        config = await env.debates.review_config(request)
        debate_id = await env.debates.start(config, checkout=folder)
        record = await env.debates.run(config, debate_id=debate_id)
        assert record.findings[0].is_reproduced, record.findings
        history = await env.client.get_workflow_handle(debate_id).fetch_history()
    times = [
        event.event_time.ToMilliseconds() / 1_000
        for event in history.events
        if event.activity_task_scheduled_event_attributes.activity_type.name == wire.RUN_SCRIPT
    ]
    return [later - earlier for earlier, later in pairwise(times[1:])]


def spread(seconds: Sequence[float]) -> str:
    return f"{statistics.median(seconds):.3f} s ({min(seconds):.3f} to {max(seconds):.3f})"


async def main(scratch: Path) -> int:
    make_repository(folder := scratch / "repository")
    (folder / "value.txt").write_text("wrong\n")
    cache = os.environ.get("DEBATE_CACHE", "")
    settings = Settings({"DEBATE_HOME": str(scratch / "home"), "DEBATE_CACHE": cache})
    await get_bubblewrap(settings, lambda progress: None)
    blobs = Folder(scratch / "store")
    snapshot = Snapshot(blobs, freeze(folder, blobs).snapshot.hash)
    inside = Sandbox(settings, scratch / "copies"), snapshot, folder
    print(f"the first run: {await seconds_inside(READS_ONE, *inside):.2f} s")
    added = []
    for name, command in ("reads one file", READS_ONE), ("reads every file", READS_ALL):
        pairs = [
            (seconds_outside(command, folder), await seconds_inside(command, *inside))
            for _ in range(REPEATS)
        ]
        out, within = zip(*pairs, strict=True)
        added.append(statistics.median(within) - statistics.median(out))
        print(f"{name}: outside {spread(out)}, inside {spread(within)}, adds {added[-1]:.3f} s")
    print(f"reads one file, through Temporal: {spread(await seconds_through_temporal(folder))}")
    print(f"load average: {os.getloadavg()[0]:.1f}")
    return int(max(added) > MOST_ADDED_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(Path(temporary))))
