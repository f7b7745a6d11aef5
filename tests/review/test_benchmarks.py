"""The benchmarks of reviews count as they say."""

import importlib
import json
import random
import re
import runpy
import sys
from types import SimpleNamespace

import pytest

from durable_debate import DebateClient, ReviewRequest
from durable_debate.models.proof import WrittenTest
from durable_debate.models.review import Claim
from durable_debate.snapshots.git_command import Git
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


HALF = "half() {{\n{}  echo $(($1 / {}))\n}}\n"
TWICE = "twice() { echo $(($1 * 2)); }\n"


@pytest.fixture
def mined(monkeypatch):
    """The modules of benchmarks/mined, which import each other by their plain names."""
    monkeypatch.syspath_prepend(folder := ROOT / "benchmarks/mined")
    names = [file.stem for file in folder.glob("*.py")]
    modules = SimpleNamespace(**{name: importlib.import_module(name) for name in names})
    monkeypatch.setattr(modules.mining, "LATER_COMMITS", 1)
    yield modules
    for name in names:
        del sys.modules[name]


@pytest.fixture
def past(repo):
    """The ids of a history with one bug and one clean change, and commits that are neither."""

    def commit(subject, files):
        repo.commit(files)
        repo.git("commit", "--amend", "-qm", subject)
        return repo.git("rev-parse", "HEAD")

    commit("Start", {"notes.sh": "x=1\n"})
    commit("Add half, which is later mended", {"half.sh": HALF.format("", 3), "tests/a.sh": ":\n"})
    clean = commit("Add twice", {"twice.sh": TWICE, "tests/twice.sh": ":\n"})
    commit("Fix something with no test", {"notes.sh": "x=2\n"})
    bug = commit(
        "Fix the SPOILER",
        {
            "half.sh": HALF.format("  # A SPOILER\n", 2),
            "tests/half.sh": '. ./half.sh # SPOILER\n[ "$(half 6)" = 3 ]\n',
            "CHANGELOG.md": "The SPOILER is gone.\n",
        },
    )
    commit("Add what is too new to be trusted", {"new.sh": "y=1\n", "tests/new.sh": ":\n"})
    return SimpleNamespace(bug=bug, clean=clean)


async def test_a_mined_fix_is_reviewed_in_reverse_with_nothing_that_tells_of_it(mined, past, repo):
    history = mined.mining.History(git := Git(repo.path))
    [bug], [clean] = history.fixes(), history.presumably_clean()
    case = mined.cases.Case(git, bug, is_bug=True)

    config = await case.config(client := DebateClient(), ReviewRequest())

    assert (bug.id, clean.id) == (past.bug, past.clean)
    assert "-  echo $(($1 / 2))\n+  echo $(($1 / 3))\n" in config.reviewed_diff.text
    files = await client.snapshot(SimpleNamespace(config=config))
    assert files["half.sh"] == HALF.format("", 3)
    shown = config.model_dump_json() + json.dumps(dict(files))
    assert not re.search(f"SPOILER|{bug.id[:7]}|{bug.parent[:7]}|Fix something", shown)


def test_a_version_note_that_a_fix_adds_is_left_out_and_an_older_one_stays(mined, repo):
    code = 'def f():\n    """It counts.\n\n{}    """\n    return {}\n'
    old, new = (f"    .. versionchanged:: {n}\n        Since {n}.\n" for n in (1, 2))
    repo.commit({"a.py": code.format(old, 1)})
    repo.commit({"a.py": code.format(new + old, 2), "test_a.py": "pass\n"})
    [fix] = mined.mining.History(git := Git(repo.path), fix_words="Change").fixes()

    assert mined.cases.Case(git, fix, is_bug=True).base("a.py").decode() == code.format(old, 2)


def test_a_quote_counts_only_if_it_is_at_the_bug_and_short(mined):
    def is_at(first, last, path="a.py"):
        place = {"path": path, "start_line": first, "end_line": last, "verified": True}
        claim = Claim(seat="a", title="T", severity="low", **place)
        return mined.scoring.is_at(claim, {"a.py": {20, 21}})

    assert [is_at(21, 21), is_at(16, 25)] == [True, True]
    assert [is_at(22, 22), is_at(15, 25), is_at(20, 20, "b.py")] == [False, False, False]


def finds(path, *quotes):
    entries = [{"title": q, "severity": "high", "path": path, "quote": q} for q in quotes]
    return json.dumps({"findings": entries})


def test_the_panel_and_each_seat_are_scored_from_the_same_calls(
    mined, past, repo, shared_home, capsys
):
    refutation = {"id": "F1", "verdict": "refute", "path": "twice.sh", "quote": TWICE}
    raised = [finds("half.sh", "echo $(($1 / 3))", "half() {"), finds("twice.sh", TWICE)]
    checks = ['{"checks": []}', json.dumps({"checks": [refutation]})]
    steps = {"correctness/find/0": raised, "*/find/0": finds(""), "*/check/1": checks}
    script = shared_home.script(steps)
    flags = [str(repo.path), *["--agent", script.agent] * 3]
    repo.write({"half.sh": "Unsaved work\n"})
    before = {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}

    assert mined.run.main([*flags, "--dry-run"]) == 0
    assert "At least: 6 calls" in capsys.readouterr().out
    assert not script.calls()

    assert mined.run.main(flags) == 0
    report = re.sub(" +", " ", capsys.readouterr().out)
    assert f"panel 1/1 0 1 0 {len(script.calls())} " in report
    assert "correctness alone 1/1 1 1 0 2 " in report
    assert "safety alone 0/1 0 0 0 2 " in report
    assert before == {path: path.read_bytes() for path in repo.path.rglob("*") if path.is_file()}


@pytest.mark.usefixtures("bubblewrap")
async def test_a_fixs_own_test_reproduces_its_bug_and_a_useless_one_is_dropped(
    mined, past, repo, temporal
):
    git = Git(repo.path)
    case = mined.cases.Case(git, next(mined.mining.History(git).fixes()), is_bug=True)
    test, tally = mined.own_test.own_test(case, "sh {files}"), mined.proofs.Tally()

    def why_unusable(command):
        return mined.own_test.why_unusable(case, test.copy_with(command=command), [], 60)

    async with mined.proofs.scripted_reviewer([], 60, temporal) as reviewer:
        found = await reviewer.findings(case, {"real": test, "weak": WrittenTest(command="true")})

    assert why_unusable(test.command) is None
    assert "passes before" in why_unusable("true")
    assert "fails after" in why_unusable("false")
    tally.add_bug(case, found["real"])
    assert (tally.counts["whose fix was seen to work"], tally.faults) == (1, [])
    tally.add_bug(case, found["weak"])
    assert (tally.counts["reproduced"], len(tally.faults)) == (1, 2)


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
