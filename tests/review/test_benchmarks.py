"""The benchmarks of reviews count as they say."""

import json
import random
import re
import runpy
from types import SimpleNamespace

import pytest

from durable_debate.models.review import Claim
from durable_debate.review.placing.excerpts import ExcerptFinder
from durable_debate.testing import scripted_debates
from support.homes import ROOT


@pytest.fixture(scope="module")
def merging():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/review_merging.py")))


@pytest.fixture(scope="module")
def planted():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/planted/run.py")))


def test_a_majority_filter_loses_the_bug_that_one_tool_saw(merging):
    raised = [("a", 0, [0]), ("b", 0, []), ("c", 1, [1]), ("c", 1, [1]), ("c", 2, [])]
    findings = [
        {"tool": tool, "text": f"Text {n}", "group": group, "gold": gold}
        for n, (tool, group, gold) in enumerate(raised)
    ]

    assert list(merging.filtering([{"findings": findings}]))[:2] == [
        ["1 or more of 3", "66.7% (2 of 3)", "0.0% (0 of 2)"],
        ["2 or more of 3", "100.0% (1 of 1)", "50.0% (1 of 2)"],
    ]


def test_merging_loses_no_real_finding(merging, data):
    lines = (data / "reviews_martian.jsonl").read_text().strip().split("\n")

    for counts in merging.merging(list(map(json.loads, lines))).values():
        assert (counts["given"] > 0, counts["lost"], counts["added"]) == (True, 0, 0)


def test_each_planted_bug_is_found_by_quoting_it_and_not_by_quoting_everything(planted):
    changes = planted.read_changes()

    assert [bool(change.bug) for change in changes].count(True) == 5
    for change in changes:
        finder = ExcerptFinder(None, {"change.diff": change.diff})
        assert bool(change.bug) == bool(change.bug_lines)
        for text in (*change.bug_lines, *change.removed_lines):
            line = next(row for row in (change.after + change.before).split("\n") if text in row)
            assert change.is_found_by(finder.find(change.path, line)), (change.name, text)
        assert not change.is_found_by(finder.find(change.path, change.after))


def finds(path, *quotes):
    entries = [{"title": q, "severity": "high", "path": path, "quote": q} for q in quotes]
    return json.dumps({"findings": entries})


def test_the_panel_and_each_seat_are_scored_from_the_same_calls(planted, shared_home, capsys):
    guard = {"id": "F1", "verdict": "refute", "path": "latency.py", "quote": "if not times_ms:"}
    alarm = finds("latency.py", "mean = sum(ordered) / len(ordered)")
    bug = finds("listing.py", "return len(items) // PAGE_SIZE", "if number < 1:")
    checks = [json.dumps({"checks": [guard]}), '{"checks": []}']
    steps = {"correctness/find/0": [alarm, bug], "*/find/0": finds(""), "*/check/1": checks}
    script = shared_home.script(steps)
    flags = [*["--agent", script.agent] * 3, "--only", "clean_guarded_mean", "--only", "last_page"]

    assert planted.main([*flags, "--dry-run"]) == 0
    assert "At least: 6 calls" in capsys.readouterr().out
    assert not script.calls()

    assert planted.main(flags) == 0
    report = re.sub(" +", " ", capsys.readouterr().out)
    assert "panel 1/1 0 1 0 10 " in report
    assert "correctness alone 1/1 1 1 0 2 " in report
    assert "safety alone 0/1 0 0 0 2 " in report
    assert len(script.calls()) == 10
    assert not any(re.search("rounds down|last_page|clean_", c.prompt) for c in script.calls())


async def test_the_placing_benchmark_counts_a_wrong_line_and_a_refusal(repo, temporal):
    placing = SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/placing.py")))
    repo.commit({"a.py": "go()\nstop()\n"})
    repo.commit({"a.py": "go()\ngo()\ngo()\n"})
    seats, line = placing.Seats(), placing.Changed("a.py", "+", "go()", 2, 2)
    claim = Claim(seat="a", title="T", severity="low", path="a.py", start_line=1, verified=True)

    async with scripted_debates(seats, client=temporal) as env:
        counts = await placing.measure(repo.path, 9, random.Random(1), env, seats)

    assert counts == {"commits": 1, "quotes": 3, "placed": 3, "with a line": 2}
    assert placing.outcome_of(claim, line) == "misplaced"
    assert placing.outcome_of(claim.copy_with(verified=False), line) == "refused"
