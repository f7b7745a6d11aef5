"""What a test's runs come to, the code of each side, and how a test is read from a reply."""

import json
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from durable_debate.models.proof import Proof, ProofRun
from durable_debate.models.review import Finding
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.proving.sides import sides_of, without_change
from durable_debate.review.replies.proofs import ProofEntry
from durable_debate.review.replies.reading import read_entries
from durable_debate.review.rules.proofs import judged, next_side
from durable_debate.review.rules.shortening import fitting_a_payload

CODES = {"p": 0, "f": 1, "t": None}


def proof_of(**ends):
    """Runs a test whose ends on each side go round: it passes, fails or times out."""
    proof = Proof(status="inconclusive")
    while side := next_side(proof.runs, [side for side in ends if side != "change"]):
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
TEXTS = st.builds(
    lambda lines, end, last: end.join(lines) + end * last,
    LINES,
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
)


@settings(max_examples=40)
@given(data=st.data())
def test_undoing_a_diff_from_git_gives_the_files_of_the_base(repo_of_the_module, data):
    repo, names = repo_of_the_module, st.sampled_from(["a.py", "b c.py", "d/e.py", "f.py"])
    end = data.draw(st.sampled_from(["\n", "\r\n"]))
    texts = TEXTS.map(lambda text: text.replace("\r\n", "\n").replace("\n", end))
    before, after = (data.draw(st.dictionaries(names, texts)) for _ in range(2))
    diff = repo.diff_between(before, after, f"-U{data.draw(st.sampled_from([0, 3]))}")

    undone = after | without_change(after, parse_diff(diff), every_file=True)

    def comparable(files):  # A diff does not keep the line breaks of a file that is gone.
        return {n: t.replace("\r\n", "\n") for n, t in files.items() if t is not None}

    assert comparable(undone) == comparable(before)


@pytest.fixture(scope="module")
def repo_of_the_module(tmp_path_factory):
    import shutil
    import subprocess
    from types import SimpleNamespace

    from support.homes import OUTSIDE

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

    assert sides_of({"a.py": "\ufeffnew\r\nz"}, finding, diff) == {
        "change": {},
        "fix": {"a.py": "\ufeffmended\r\nz"},
        "base": {"a.py": "\ufeffold\r\nz"},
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
