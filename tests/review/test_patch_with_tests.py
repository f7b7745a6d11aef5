"""`export --format patch --with-tests` gives a patch that git applies, and that loses no work."""

import asyncio
import subprocess

import pytest
from click.testing import CliRunner

from durable_debate import DebateClient
from durable_debate.cli.app import debate
from durable_debate.records.store import Records
from durable_debate.review.reports.patch import as_patch
from support.proofs import FIXED, LINE, PAY, TEST, not_reproduced, proved, reproduced, review_with

OLD = "def test_old():\n    pass\n"
REVIEWED = {"pay.py": PAY, "old.py": OLD}


def writing(files, id="F1", **fields):
    replaces = [path for path in files if path in REVIEWED]
    return proved(reproduced(files=files, replaces=replaces, **fields), id, has_fix=id == "F1")


def applied(repo, text):
    command = [repo.program, "apply", "--whitespace=nowarn"]
    done = subprocess.run(command, input=text.encode(), cwd=repo.path, capture_output=True)
    assert not done.returncode, f"{done.stderr.decode()}\n{text}"
    files = (file for file in repo.path.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {str(file.relative_to(repo.path)): file.read_bytes().decode() for file in files}


WITH_THE_FIX = REVIEWED | {"pay.py": PAY.replace(LINE, FIXED)}


@pytest.fixture
def checkout(repo):
    repo.write(REVIEWED)
    return repo


def test_files_are_added_and_replaced_exactly_as_written(checkout):
    new = {"a b/__init__.py": "", 'a b/é "x".py': "--- a/x\n\\ y\r\n\tno end", "old.py": OLD + TEST}

    patch = as_patch(review_with(writing(new)), checkout.path, REVIEWED)

    assert applied(checkout, patch.text) == WITH_THE_FIX | new
    assert patch.notices == [
        'The test of F1 adds a b/__init__.py, and adds a b/é "x".py, and replaces old.py.'
    ]
    assert "# F1 (pay.py:2, seen to work)" in patch.text


def test_a_replaced_file_keeps_its_line_breaks(checkout):
    checkout.write({"old.py": "\ufeff" + OLD.replace("\n", "\r\n")})

    patch = as_patch(review_with(writing({"old.py": TEST})), checkout.path, REVIEWED)

    assert applied(checkout, patch.text)["old.py"] == "\ufeff" + TEST.replace("\n", "\r\n")


def test_of_tests_that_collide_the_first_is_kept_and_a_fix_beats_a_test(checkout):
    record = review_with(
        writing({"t.py": TEST}),
        writing({"t.py": TEST, "same.py": OLD, "pay.py": PAY}, "F2"),
        writing({"other.py": OLD, "t.py": OLD}, "F3"),
        writing({"T.py/x.py": OLD}, "F4"),
        writing({"pay.py": PAY + TEST}, "F5"),
    )

    patch = as_patch(record, checkout.path, REVIEWED)

    assert applied(checkout, patch.text) == WITH_THE_FIX | {"t.py": TEST, "same.py": OLD}
    assert patch.notices[-3:] == [
        "Left out the test of F3: the test of F1 also writes t.py.",
        "Left out the test of F4: the test of F1 also writes t.py.",
        "Left out the test of F5: a fix also changes pay.py.",
    ]


@pytest.mark.parametrize(
    "path",
    [
        *(".git/hooks/pre-commit", "a/.GIT/config", ".git./x", "git~1/x", ".g\u200cit/x"),
        *("../x", "/x", "a/../../x", "a\\..\\x", "C:x", "a\ndiff --git", "a\x9b2J", "x" * 300),
    ],
)
def test_no_test_is_written_into_git_or_outside_the_folder(path):
    patch = as_patch(review_with(writing({"t.py": TEST, path: TEST}, "F2")), None, {})

    assert "is not a plain path within the folder and outside .git" in patch.notices[1]
    assert all(line.startswith("# ") and line.isprintable() for line in patch.text.splitlines())


def test_a_test_never_takes_the_place_of_what_the_seats_did_not_see(checkout):
    checkout.write(edits := {"old.py": f"{OLD}# Mine\n", "ignored.py": "# Mine\n"})
    (checkout.path / "link").symlink_to("nowhere")
    reviewed = REVIEWED | {"keys.py": "KEY = '[masked:jwt]'\n"}
    left_out = {
        "old.py has changed since the review": writing({"old.py": TEST}),
        "ignored.py is already there": writing({"ignored.py": TEST}, "F2"),
        "link is a link or a file": writing({"link/t.py": TEST}, "F3"),
        "keys.py has a masked key": writing({"keys.py": TEST}, "F4"),
        "an earlier version of old.py": writing({"old.py": TEST}, "F5", is_outdated=True),
        "too large for the record": writing({"t.py": ""}, "F6", command=""),
        "has a control character": writing({"t.py": "\x1b[2J"}, "F7"),
        "is not in the store": proved(reproduced(files={"x": TEST}, replaces=["x"]), "F8"),
    }

    patch = as_patch(review_with(*left_out.values()), checkout.path, reviewed)

    assert applied(checkout, patch.text) == WITH_THE_FIX | edits
    for why, notice in zip(left_out, patch.notices[1:], strict=True):
        assert why in notice


def test_only_what_was_reproduced_stands_and_works_is_in_the_patch():
    record = review_with(
        proved(reproduced(False), dismissed=True),
        proved(reproduced(False, files={}), "F2"),
        proved(not_reproduced(), "F3", has_fix=False),
    )

    assert as_patch(record, None, {}).notices == [
        "Left out the fix of F2 (pay.py:2): its test did not pass with it.",
        "No fix was given for F3.",
        "The test of F2 is only a command, with no file to write.",
        "The patch is empty: there is no fix to apply.",
    ]


def test_the_command_adds_tests_only_when_asked(home, checkout, monkeypatch):
    frozen = asyncio.run(DebateClient().freeze(checkout.path))
    Records(home.path).save(review_with(writing({"old.py": TEST}), config={"repo": frozen}))
    monkeypatch.chdir(checkout.path)

    def export(*flags):
        return CliRunner().invoke(debate, ["export", "review-1", *flags])

    assert "old.py" not in export("--format", "patch").output
    assert export("--with-tests").exit_code == 2
    result = export("--format", "patch", "--with-tests")
    assert result.stderr == "The test of F1 replaces old.py.\n"
    assert applied(checkout, result.stdout) == WITH_THE_FIX | {"old.py": TEST}
