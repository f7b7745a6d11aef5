"""A review of one of this project's commits, on the vendors' CLIs against the loopback API."""

import json
import os
import signal
import subprocess
import threading
from collections import Counter

import pytest

from support import real_clis
from support.homes import ROOT, until
from support.loopback_api import as_object, using_tools
from support.releases import COMMITS

COMMIT = COMMITS["0.1.0"]

PLACE = {"path": "docs/crashes.md", "quote": "(50 ms at least)", "explanation": "Why 50?"}
FINDING = {"title": "The floor is not explained", "severity": "medium", **PLACE}


@pytest.fixture
def release(repo):
    """A checkout of the released commit."""
    try:
        repo.git("fetch", "-q", ROOT, "HEAD")
        repo.git("checkout", "-q", COMMIT)
        repo.git("rev-parse", "--verify", "HEAD~1")
    except subprocess.CalledProcessError:
        pytest.skip(f"this checkout lacks the released commit {COMMIT}")
    return repo


def test_a_real_commit_is_reviewed_through_a_kill_with_no_finished_call_repaid(release, home, api):
    real_clis.install(home, api)
    (home.bin / "git").symlink_to(release.program)
    calls, killed = Counter(), threading.Event()

    def answer(request):
        stage = "check" if "Try to refute each finding above" in request.text else "find"
        if not request.tool_results:
            calls[request.vendor, stage] += 1
        if (request.vendor, stage) == ("codex", "check"):
            killed.wait()
        reply = {
            "find": {"findings": [FINDING] if request.vendor == "claude" else []},
            "check": {"checks": [{"id": "F1", "verdict": "confirm", **PLACE}]},
        }[stage]
        can_read = any(tool.endswith("read_file") for tool in request.tools)
        reads = [("read_file", {"path": PLACE["path"]})] if can_read else []
        return using_tools(request, reads, as_object(request, {"analysis": "I looked."} | reply))

    def stored_turns():
        return sum(
            len(json.loads(f.read_text())["turns"]) for f in home.path.glob("debates/*.json")
        )

    api.answer = answer
    seats = [f"--agent={cli.program}" for cli in real_clis.CLIS]
    debate_id = home.json("review", "--base=HEAD~1", *seats, "--detach", cwd=release.path)[
        "debate_id"
    ]
    try:
        until(lambda: calls["codex", "check"], "the checks")
        until(lambda: stored_turns() == 4, "the other seats to finish")
        os.kill(home.json("status")["pids"]["worker"], signal.SIGKILL)
    finally:
        killed.set()
    record = home.json("watch", debate_id, "--fail-on", "medium", code=4)

    (finding,) = record["findings"]
    assert (finding["status"], finding["start_line"]) == ("confirmed", 42)
    assert [check["verdict"] for check in finding["checks"]] == ["confirm", "confirm"]
    assert all(request.schema for request in api.requests)
    assert calls.pop(("codex", "check")) <= 2
    assert (len(calls), set(calls.values())) == (4, {1})
