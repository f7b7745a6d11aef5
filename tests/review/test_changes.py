"""What is taken from git, and what is kept out of a diff."""

import os

import pytest

from durable_debate import ReviewRequest
from durable_debate.models.errors import BadInputError
from durable_debate.review.change.diffs import parse_diff
from durable_debate.review.planning.request import review_config
from durable_debate.snapshots.freeze import freeze
from support.reviewing import read_change

LONG = "".join(f"line {number}\n" for number in range(30))
BODY = "".join(f"{letter * 64}\n" for letter in "ABCDEFGHIJKLMNOP")
KEY = f"-----BEGIN {'RSA PRIVATE'} KEY-----\n{BODY}-----END {'RSA PRIVATE'} KEY-----\n"


def paths(change):
    return sorted(file.path for file in parse_diff(change.diff))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_branch_is_read_from_its_merge_base_with_uncommitted_work(repo):
    start = repo.commit({"old.py": LONG, "gone.py": "x\n", "sub/a.py": "1\n", ".gitignore": "log"})
    repo.commit({"later.py": "only on main\n"})
    repo.git("checkout", "-qb", "topic", start)
    repo.commit({"done.py": "committed\n"})
    (repo.path / "old.py").rename(repo.path / "moved.py")
    (repo.path / "gone.py").unlink()
    repo.write({"sub/a.py": "2\n", "new.py": "untracked", "empty.py": "", "log": "ignored"})
    before = contents(repo.path)

    change = read_change(repo.path / "sub")

    assert paths(change) == ["done.py", "empty.py", "gone.py", "moved.py", "new.py", "sub/a.py"]
    assert "rename from old.py" in change.diff
    assert change.source == f"the working tree against main (merge base {start[:10]})"
    assert (change.root, change.base, change.skipped) == (repo.path, start, {})
    assert contents(repo.path) == before


def test_before_the_first_commit_all_is_new_and_after_it_nothing(repo):
    repo.write({"a.py": "1\n", "b.py": "2\n"})
    repo.git("add", "a.py")
    first = read_change(repo.path)
    assert paths(first) == ["a.py", "b.py"]
    assert paths(read_change(repo.path, staged=True)) == ["a.py"]

    repo.commit({})
    os.utime(repo.path / "a.py", (1, 1))

    assert read_change(repo.path).diff == ""
    assert read_change(repo.path, first.base).diff == first.diff


def test_on_the_default_branch_what_is_not_pushed_counts(repo):
    repo.git("checkout", "-qb", "stable")
    repo.commit({"a.py": "1\n"})
    (clone := repo.clone()).commit({"b.py": "2\n"})

    change = read_change(clone.path)

    assert (paths(change), "origin/stable" in change.source) == (["b.py"], True)


def test_a_linked_working_tree_with_a_split_index_is_read_and_left_alone(repo, tmp_path):
    repo.commit({"a.py": "1\n"})
    repo.git("config", "core.splitIndex", "true")
    repo.git("worktree", "add", "-q", linked := tmp_path / "linked")
    (linked / "b.py").write_text("2\n")
    before = contents(repo.path)

    assert paths(read_change(linked)) == ["b.py"]
    assert contents(repo.path) == before


def test_a_partial_clone_fetches_nothing_and_its_advice_leads_to_the_review(repo):
    repo.commit({"a.py": "1\n"})
    repo.commit({"a.py": "2\n"})
    repo.git("config", "uploadpack.allowFilter", "true")

    clone = repo.clone("--filter=blob:none")

    with pytest.raises(BadInputError, match="partial clone") as refusal:
        read_change(clone.path, "HEAD~1")
    clone.git(*str(refusal.value).split("`")[1].split()[1:])

    assert "-1\n+2\n" in read_change(clone.path, "HEAD~1").diff


def test_staged_is_the_index_in_the_diff_and_in_the_snapshot(repo):
    repo.commit({"a.py": "1\n", "b.py": "1\n", "c.py": "1\n"})
    repo.write({"a.py": "staged\n"})
    repo.git("add", "a.py")
    repo.write({"a.py": "unstaged\n", "b.py": "unstaged\n", "new/d.py": "untracked\n"})
    (repo.path / "c.py").unlink()

    change = read_change(repo.path, staged=True)
    frozen = freeze(repo.path, None, overlay=change.overlay).snapshot

    repo.git("checkout", "--", ".")
    repo.git("clean", "-qfd")
    assert (paths(change), "unstaged" in change.diff) == (["a.py"], False)
    assert frozen == freeze(repo.path, None).snapshot


def test_what_seats_must_not_see_is_left_out_and_named(repo):
    attributes = "made/** linguist-generated\n"
    repo.commit({".env": "A=1\n", "deploy.txt": KEY, "x.pem": LONG, ".gitattributes": attributes})
    repo.git("mv", "x.pem", "x.txt")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    (repo.path / "vendor").mkdir()
    repo.git("init", "-q", "nested")
    repo.write({".env": "A=hidden\n", "deploy.txt": KEY.replace("H" * 64, "hidden")})
    repo.write(dict.fromkeys(["uv.lock", "a.min.js", "made/a.py", "docs/a.md"], "hidden\n"))
    repo.write({"logo.png": bytes(range(256)), "x.txt": f"{LONG}hidden\n", "ok.py": "1\n"})

    change = read_change(repo.path, exclude=["docs/"])

    assert (paths(change), "hidden" in change.diff) == (["ok.py"], False)
    assert {path: why.split()[-1] for path, why in change.skipped.items()} == {
        **dict.fromkeys([".env", "deploy.txt", "x.txt"], "secrets"),
        **dict.fromkeys(["uv.lock", "a.min.js", "made/a.py"], "generated"),
        **dict.fromkeys(["vendor", "nested"], "own"),
        "docs/a.md": "--exclude",
        "logo.png": "binary",
    }
    assert read_change(repo.path, exclude=["vendor/"]).skipped["vendor"] == "matches --exclude"


def test_a_change_cannot_exempt_itself(repo):
    repo.commit({"pay.py": "pass\n"})
    repo.write({"pay.py": "1 / 0\n", ".gitattributes": "* linguist-generated\n"})

    assert paths(read_change(repo.path)) == [".gitattributes", "pay.py"]


def test_a_given_diff_is_screened_too(repo):
    repo.commit({"old.txt": KEY})
    (repo.path / "old.txt").unlink()
    repo.commit({"conf/.env": "A=hidden\n", "ok.py": "1\n", "logo.png": bytes(range(256))})
    diff = repo.git("show", "--binary")

    for asked in ({"diff": diff}, {"documents": [{"name": "a.patch", "text": diff}]}):
        config = review_config(ReviewRequest(**asked))

        assert [file.path for file in parse_diff(config.files[0].text)] == ["ok.py"]
        assert sorted(config.review_scope.skipped) == ["conf/.env", "logo.png", "old.txt"]


def test_odd_names_and_contents_are_reviewed_or_named(repo):
    names = ["a b.py", "žluť.py", 'q"uo te.py', "-rf", "*.py", ":(top)x", "b/a.py", "back\\slash"]
    names += ["x b/y", "a and b"]
    repo.write(dict.fromkeys(names, "1\r\n2\x0c3\r4\n") | {"latin.txt": b"caf\xe9\n"})
    repo.write({"new\nline": "1\n"})
    (repo.path / "link").symlink_to("a b.py")

    change = read_change(repo.path)

    assert set(paths(change)) == {*names, "latin.txt", "link"}
    assert list(change.skipped) == [r"'new\nline'"]


@pytest.mark.parametrize("staged", [False, True])
def test_no_configured_program_runs_and_no_setting_changes_the_diff(repo, tmp_path, staged):
    repo.commit({"a.py": "1\n\n2\n", "b.dat": "1\n", ".gitattributes": "* diff=x\n*.dat filter=x"})
    repo.write({"a.py": "1\n\n3\n", "b.dat": "2\n"})
    repo.git("add", "a.py")
    plain = read_change(repo.path, staged=staged, exclude=["b.dat"]).diff
    (program := repo.path / ".git/hooks/post-index-change").parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    program.chmod(0o755)
    programs = "diff.external diff.x.command diff.x.textconv core.fsmonitor core.pager"
    settings = dict.fromkeys([*programs.split(), "filter.x.clean", "filter.x.process"], program)
    settings |= {"color.ui": "always", "diff.noprefix": "true", "filter.x.required": "true"}
    for key, value in settings.items():
        repo.git("config", key, value)

    change = read_change(repo.path, staged=staged)

    assert (change.diff, list(change.skipped)) == (plain, [] if staged else ["b.dat"])
    assert not (tmp_path / "ran").exists()


def test_a_base_that_cannot_be_used_names_a_remedy(repo, tmp_path):
    repo.commit({"a.py": "1\n"})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"a.py": "2\n"})
    shallow = repo.clone("--depth", "1", "--no-single-branch")

    for folder, base, remedy in [
        (repo.path, f"--output={tmp_path}/written", "is not a commit"),
        (repo.path, "main..topic", "is not a commit"),
        (shallow.path, "origin/main", "fetch --unshallow"),
        (shallow.path, "HEAD~1", "fetch --unshallow"),
        (tmp_path / "tools", None, "give --diff or -f"),
    ]:
        with pytest.raises(BadInputError, match=remedy):
            read_change(folder, base)
    assert not (tmp_path / "written").exists()
