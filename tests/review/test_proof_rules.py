"""What a test's runs come to, the code of each side, and how a test is read from a reply."""

import json
import shutil
import subprocess
from itertools import product
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durable_debate.models.proof import Proof, ProofRun
from durable_debate.models.review import Finding
from durable_debate.models.review_scope import ReviewPlan
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.proving.sides import sides_of, without_change
from durable_debate.review.replies.proofs import ProofEntry
from durable_debate.review.replies.reading import read_entries
from durable_debate.review.rules.proof_doubts import doubt_about
from durable_debate.review.rules.proofs import judged, next_side
from durable_debate.review.rules.shortening import fitting_a_payload
from support.homes import OUTSIDE

CODES = {"p": 0, "f": 1, "t": None}


def proof_of(**ends):
    """Runs a test whose ends on each side go round: it passes, fails or times out."""
    proof = Proof(status="inconclusive")
    while side := next_side(proof, [side for side in ends if side != "change"]):
        code = CODES[ends[side][len(proof.runs_on(side)) % len(ends[side])]]
        run = ProofRun(side=side, exit_code=code, stopped_by="time" if code is None else None)
        proof = proof.copy_with(runs=[*proof.runs, run])
    return judged(proof)


@pytest.mark.parametrize(
    ("ends", "status", "fix_works", "runs"),
    [
        ({"change": "f", "fix": "p", "base": "p"}, "reproduced", True, 10),
        ({"change": "f", "fix": "f", "base": "p"}, "reproduced", False, 12),
        ({"change": "f", "fix": "t", "base": "p"}, "reproduced", None, 11),
        ({"change": "f", "base": "p"}, "reproduced", None, 10),
        ({"change": "p", "fix": "p", "base": "f"}, "not_reproduced", None, 2),
        ({"change": "f", "fix": "f", "base": "f"}, "inconclusive", None, 6),
        ({"change": "f"}, "inconclusive", None, 2),
        ({"change": "t", "fix": "p"}, "inconclusive", None, 1),
        ({"change": "pt", "fix": "p"}, "inconclusive", None, 2),
        ({"change": "fp", "fix": "p"}, "inconclusive", None, 2),
        ({"change": "f", "fix": "pf", "base": "p"}, "inconclusive", None, 4),
        ({"change": "ffp", "fix": "p"}, "inconclusive", None, 5),
        ({"change": "f", "base": "ppppt"}, "inconclusive", None, 10),
    ],
)
def test_the_runs_decide_the_status(ends, status, fix_works, runs):
    proof = proof_of(**ends)

    assert (proof.status, proof.fix_works, len(proof.runs)) == (status, fix_works, runs)
    assert bool(proof.reason) == (status == "inconclusive")


def test_a_test_that_tosses_a_coin_is_reproduced_about_once_in_a_thousand():
    tosses = list(map("".join, product("pf", repeat=5)))
    # It must fail five times on the change, which one toss in 32 does.
    lucky = [proof_of(change="f", fix=a, base=b).status for a, b in product(tosses, tosses)]

    assert {proof_of(change=toss, fix="p").status for toss in tosses[:-1]} <= {
        "inconclusive",
        "not_reproduced",
    }
    assert lucky.count("reproduced") / len(lucky) / len(tosses) < 0.0013


LINES = st.lists(st.sampled_from(["a", "b", "", "  c\t", "-- ", "+x", "é\f"]), max_size=12)
TEXTS = st.builds(lambda lines, last: "\n".join(lines) + "\n" * last, LINES, st.booleans())


@settings(max_examples=40)
@given(data=st.data())
def test_undoing_a_diff_from_git_gives_the_files_of_the_base(repo_of_the_module, data):
    repo, names = repo_of_the_module, st.sampled_from(["a.py", "b c.py", "d/e.py", "f.py"])
    before, after = (data.draw(st.dictionaries(names, TEXTS)) for _ in range(2))
    diff = repo.diff_between(before, after, f"-U{data.draw(st.sampled_from([0, 3]))}")

    undone = after | without_change(after, parse_diff(diff), every_file=True)

    assert {name: text for name, text in undone.items() if text is not None} == before


@pytest.fixture(scope="module")
def repo_of_the_module(tmp_path_factory):
    git = shutil.which("git", path=OUTSIDE.get("PATH", "")) or pytest.skip("git is not on PATH")
    folder = tmp_path_factory.mktemp("sides")

    def run(*arguments):
        return subprocess.check_output([git, *arguments], cwd=folder, env={}).decode()

    def tree(files):
        run("rm", "-rqf", "--ignore-unmatch", ".")
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(text.encode())
        run("add", "-A")
        return run("write-tree").strip()

    run("init", "-q")
    return SimpleNamespace(diff_between=lambda a, b, *o: run("diff", "-C", *o, tree(a), tree(b)))


def test_a_side_whose_lines_are_not_in_the_snapshot_is_not_made():
    diff = parse_diff("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-old\n+new\n")
    fix = {"fix": "mended", "replaced": {"lines": ["new"]}, "start_line": 1, "path": "a.py"}
    finding = Finding(id="F1", seat="a", title="T", severity="low", raised_by=["a"], **fix)

    assert sides_of({"a.py": "new\nz"}, finding, diff) == {
        "change": {},
        "fix": {"a.py": "mended\nz"},
        "base": {"a.py": "old\nz"},
    }
    assert sides_of({"a.py": "other\n"}, finding, diff) == {"change": {}}


TEST = "def test():\n\tassert \"</think>\" != '```'\n"


@pytest.mark.parametrize(
    "files", [{"t.py": TEST}, {"./t.py": TEST}, [{"path": "t.py", "text": TEST}]]
)
def test_a_test_is_read_as_it_was_written(files):
    entry = {"id": "f1", "files": files, "command": "pytest t.py"}
    reply = f"Here it is.\n```json\n{json.dumps({'proofs': [entry]})}\n```\nGood luck."

    (read,) = read_entries(reply, "proofs", ProofEntry, may_mend=False).read

    assert (read.id, read.files, read.command) == ("F1", {"t.py": TEST}, "pytest t.py")


@pytest.mark.parametrize(
    "files",
    [
        '{"/tmp/t.py": ""}',
        '{"../t.py": ""}',
        '{".Git/hooks/pre-commit": ""}',
        '{"a": "", "a/b": ""}',
        '{"t.py": "\\u0000"}',
        '{"t.py": "say "hi""}',
        json.dumps({"t.py": "x" * 200_001}),
    ],
    ids=range(7),
)
def test_a_test_that_cannot_be_used_as_written_is_not_read(files):
    reply = f'{{"proofs": [{{"id": "F1", "files": {files}, "command": "true"}}]}}'

    entries = read_entries(reply, "proofs", ProofEntry, may_mend=False)

    assert (entries.read, bool(entries.problem)) == (None, True)


def test_the_largest_proofs_fit_a_payload_and_keep_no_command_without_its_files():
    runs = [ProofRun(side="change", exit_code=1, output="x" * 6_000) for _ in range(12)]
    proof = Proof(status="reproduced", files={"t.py": "y" * 200_000}, command="run", runs=runs)
    finding = Finding(id="F1", seat="a", title="T", severity="low", raised_by=["a"], proof=proof)

    fitted = fitting_a_payload([finding] * 20)

    assert sum(len(each.model_dump_json()) for each in fitted) < 800_000
    assert (fitted[0].proof.command, fitted[0].proof.runs[0].output) == ("", "x" * 6_000)


@pytest.mark.parametrize(
    ("command", "is_read"),
    [
        ("pytest -q 2>&1 | tail -20", False),
        ("npm test |& tee log", False),
        (" ", False),
        ("set -o pipefail; pytest | tail", True),
        ("python t.py | head -1 | grep -q 3", True),
        ('[ "$(python t.py | tail -1)" = 3 ]', True),
        ("python t.py || cat log", True),
    ],
)
def test_a_command_must_tell_by_its_exit_code(command, is_read):
    reply = json.dumps({"proofs": [{"id": "F1", "command": command}]})

    assert bool(read_entries(reply, "proofs", ProofEntry, may_mend=False).read) == is_read


@pytest.mark.parametrize(
    ("failing", "passing", "path", "doubted"),
    [
        ("AssertionError: 2 != 3", "1 passed", "a.py", (False, False)),
        ("1 failed, 2 skipped", "1 passed, 2 skipped", "a.py", (False, False)),
        ("1 failed, 5 passed", "40 passed, 2 skipped", "a.py", (False, False)),
        ("1 failed, 5 passed", "5 passed, 1 skipped", "a.py", (True, True)),
        ("ModuleNotFoundError: No module named 'new'", "", "a.py", (False, True)),
        ("ModuleNotFoundError: No module named 'pay.fees'", "", "a.py", (False, False)),
        ("Error: Cannot find module 'new'", "", "a.py", (False, True)),
        ("FileNotFoundError: 'logo.png'", "", "a.py", (False, True)),
        ("FAILED (failures=1)", "OK (skipped=1)", "a.py", (True, True)),
        ("AssertionError", "", "login.py", (True, True)),
    ],
)
def test_a_difference_that_the_sandbox_may_have_made_is_doubted(failing, passing, path, doubted):
    review = ReviewPlan(
        parts=[], lacking=["art/logo.png"], masked=["login.py"], removed=["pay/fees.py"]
    )

    def is_doubted(side):
        runs = [
            ProofRun(side="change", exit_code=1, output=failing),
            ProofRun(side=side, exit_code=0, output=passing),
        ]
        proof = Proof(status="reproduced", runs=runs, fix_works=side == "fix" or None)
        return bool(doubt_about(proof, path, review))

    assert (is_doubted("fix"), is_doubted("base")) == doubted
