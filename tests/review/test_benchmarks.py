"""The benchmarks of reviews count as they say."""

import json
import random
import runpy
from types import SimpleNamespace

import pytest

from durable_debate.models.review import Claim
from durable_debate.testing import scripted_debates
from support.homes import ROOT


@pytest.fixture(scope="module")
def merging():
    return SimpleNamespace(**runpy.run_path(str(ROOT / "benchmarks/review_merging.py")))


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
