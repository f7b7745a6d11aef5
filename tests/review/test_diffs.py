"""Diffs are read as git and people write them."""

import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.placing.excerpts import ExcerptFinder
from support.reviewing import finding

BEFORE = "".join(f"n{number} = {number}\n" for number in range(20))
PATHS = ["top b/cost.py", "données/é t.py", "c/main.py", "a/a.py", 'q"uote.py', "x and y.py"]
HUNK = "@@ -1,3 +1,3 @@\n one\n\n--- two\n+++ three\n"


@pytest.mark.parametrize(
    "command",
    [
        "diff HEAD~1",
        "diff --no-prefix HEAD~1",
        "diff --color=always HEAD~1",
        "diff -U0 HEAD~1",
        "diff --src-prefix=old/ --dst-prefix=new/ HEAD~1",
        "-c diff.mnemonicPrefix=true -c core.quotePath=false diff HEAD~1",
        "format-patch --stdout HEAD~1",
        "show --stat --patch",
    ],
)
def test_every_form_gives_the_real_names(repo, command):
    repo.commit(dict.fromkeys(PATHS, BEFORE) | {"old name.py": "moved\n" * 9, "gone b/é": "x\n"})
    repo.git("mv", "old name.py", "top b/new name.py")
    repo.git("rm", "-q", "gone b/é")
    repo.commit(dict.fromkeys(PATHS, f"{BEFORE}bug()\n") | {"new b/ü.py": "bug()", "w/empty": ""})

    files = {file.path: file for file in parse_diff(repo.git(*command.split()))}

    assert files.keys() == {*PATHS, "top b/new name.py", "gone b/é", "new b/ü.py", "w/empty"}
    assert {files[path].new_lines[21] for path in PATHS} == {"bug()"}
    assert files["top b/new name.py"].old_path == "old name.py"
    assert (files["gone b/é"].is_deleted, files["w/empty"].is_added) == (True, True)


@pytest.mark.parametrize(
    "diff",
    [
        f"--- a/x y.py\n+++ b/x y.py\n{HUNK}",
        f"--- a/x y.py\n+++ b/x y.py\n{HUNK}".replace("\n", "\r\n"),
        f"--- old/x y.py\t2026-01-02 10:00:00\n+++ new/x y.py\t2026-01-03 10:00:00\n{HUNK}",
        f"--- x y.py.orig  2026-01-02 10:00:00.0 +0100\n+++ x y.py  2026-01-03 10:00:00\n{HUNK}",
        f"--- a/x y.py \n+++ b/x y.py \n{HUNK}",
        f"Index: x y.py\n====\n--- x y.py\t(revision 4)\n+++ x y.py\t(working copy)\n{HUNK}",
        f"Here it is:\n```diff\n--- a/x y.py\n+++ b/x y.py\n{HUNK}```\nThanks.",
        f"--- a/x y.py\n+++ b/x y.py\n{HUNK}".replace("-1,3 +1,3", "-1 +1"),
        f"--- a/x y.py\n+++ b/x y.py\n{HUNK}-- \n2.39.5\n\n",
    ],
)
def test_other_tools_and_hands_give_the_same_lines(diff):
    (file,) = parse_diff(diff)

    assert (file.path, file.new_lines) == ("x y.py", {1: "one", 2: "", 3: "++ three"})
    assert parse_diff(file.text) == [file]


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        ("--- a/x\n+++ b/x\n@@ -1,5 +1,5 @@\n-a\n+b\n", "fewer lines than its heading"),
        ("--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n a\n--- a/y\n+++ b/y\n@@ -1 +1 @@\n a\n", "fewer"),
        ("--- a/x\n+++ b/x\n@@\n-a\n+b\n", "At line 3, a hunk should start here"),
        ("diff --git a/x b/x\n@@ -1 +1 @@\n-a\n+b\n", "belongs to no file"),
        ("diff --cc x\n--- a/x\n+++ b/x\n@@@ -1 -1 +1 @@@\n++a\n", "combined diff"),
        ("Please review.", "not a unified diff"),
    ],
)
def test_a_diff_that_may_have_lost_lines_is_refused_with_the_cause(diff, cause):
    with pytest.raises(BadInputError, match=cause):
        parse_diff(diff)


@pytest.mark.parametrize("command", ["format-patch --stdout HEAD~3", "log --patch -3"])
def test_a_series_that_touches_a_file_again_has_the_lines_of_its_end(repo, command):
    repo.commit({"app.py": BEFORE})
    repo.commit({"app.py": f"{BEFORE}first()\nbrief()\n"})
    repo.commit({"app.py": f"second()\n\n{BEFORE}first()\n"})
    repo.git("mv", "app.py", "main.py")
    repo.commit({"main.py": f"third()\nsecond()\n\n{BEFORE}first()\n"})
    finder = ExcerptFinder(None, {"change.diff": repo.git(*command.split())})

    places = [finder.find("app.py", f"{name}()") for name in ("first", "second", "third", "brief")]

    assert [(p.path, p.start_line) for p in places[:3]] == [("main.py", n) for n in (24, 2, 1)]
    assert [place.removed for place in places] == [False, False, False, True]


@pytest.mark.parametrize("options", [[], ["--no-prefix"]])
async def test_a_finding_stands_under_the_real_name_as_the_prompt_spells_it(reviews, repo, options):
    def seats(call):
        names = [line[6:] for line in call.prompt.split("\n") if line.startswith("> +++ ")]
        return {"findings": [finding(name, "1 / 0") for name in names]} if not call.round else None

    repo.commit(dict.fromkeys(PATHS, 'BAR = "50%\rdone"\n'))
    repo.write(dict.fromkeys(PATHS, 'BAR = "50%\rdone"\n1 / 0\n'))
    repo.git("diff", *options, f"--output={repo.path}/../out")

    review = await reviews(seats, diff=(repo.path.parent / "out").read_bytes().decode())

    assert (review.code, review.gaps) == (4, [])
    assert sorted(place for _, *place in review.standing) == [[path, 2] for path in sorted(PATHS)]
