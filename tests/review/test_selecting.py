"""A review of one commit, or of some paths."""

import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.review.change.diffs import parse_diff
from support.reviewing import finding, read_change


def paths(change):
    return [file.path for file in parse_diff(change.diff)]


async def test_a_commit_is_read_as_it_was_and_the_working_tree_is_left_alone(repo, reviews):
    repo.commit({"pay.py": "a = 1\n", "rate.py": "RATE = 0\n"})
    commit = repo.commit({"pay.py": "a = 1 / RATE\n"})
    repo.commit({"rate.py": "RATE = 2\n"})
    repo.write({"pay.py": "later = True\n", "new.py": "untracked\n"})
    before = repo.git("status", "--porcelain"), (repo.path / ".git/index").read_bytes()
    found = {"findings": [finding("rate.py", "RATE = 0")]}

    review = await reviews(lambda call: found if call.stage == "find" else None, "--commit", "@~")

    scope = review.record.config.review_scope
    assert (review.standing, scope.head, scope.uncommitted) == ([("F1", "rate.py", 1)], commit, [])
    assert ("later = True" in review.sent, "new.py" in review.sent) == (False, False)
    assert (repo.path / ".git/index").read_bytes() == before[1]
    assert repo.git("status", "--porcelain") == before[0]


def test_the_first_commit_and_a_merge_can_be_reviewed(repo):
    first = repo.commit({"a.py": "1\n"})
    repo.git("switch", "-qc", "work")
    work = repo.commit({"b.py": "1\n"})
    repo.git("switch", "-q", "main")
    repo.commit({"c.py": "1\n"})
    repo.git("merge", "-q", "--no-edit", "work")

    assert paths(read_change(repo.path, commit=first)) == ["a.py"]
    assert paths(read_change(repo.path, commit="HEAD")) == ["b.py"]
    assert paths(read_change(repo.clone("--no-checkout").path, "HEAD^", commit=work)) == ["b.py"]


def test_a_commit_whose_parent_a_shallow_clone_lacks_is_refused(repo):
    repo.commit({"a.py": "1\n"})
    repo.commit({"a.py": "2\n"})

    with pytest.raises(BadInputError, match="shallow"):
        read_change(repo.clone("--depth=1").path, commit="HEAD")


def test_a_commit_in_a_partial_clone_gets_advice_that_works(repo):
    repo.commit({"a.py": "1\n", "b.py": "old\n"})
    commit = repo.commit({"a.py": "2\n"})
    repo.commit({"a.py": "3\n", "b.py": "new\n"})
    repo.git("config", "uploadpack.allowFilter", "true")
    clone = repo.clone("--filter=blob:none")

    with pytest.raises(BadInputError, match="partial clone") as refusal:
        read_change(clone.path, commit=commit)
    for command in str(refusal.value).split("`")[1].split(" && "):
        clone.git(*command.split()[1:])

    assert "-1\n+2\n" in read_change(clone.path, commit=commit).diff


def test_checking_a_commit_out_starts_no_filter(repo, tmp_path, monkeypatch):
    repo.commit({".gitattributes": "*.txt filter=mark\n", "a.txt": "1\n"})
    repo.commit({"b.py": "1\n"})
    (config := tmp_path / "gitconfig").write_text(f'[filter "mark"]\nsmudge = >{tmp_path}/ran\n')
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(config))

    assert paths(read_change(repo.path, commit="HEAD")) == ["b.py"]
    assert not (tmp_path / "ran").exists()


async def test_paths_limit_the_change_with_no_gap_and_a_later_review_keeps_them(repo, reviews):
    repo.commit({"api/a.py": "1\n", "api/gone.py": "old\n", "api2/b.py": "1\n"})
    repo.write({"api/a.py": "2\n", "api2/b.py": "elsewhere\n"})
    (repo.path / "api/gone.py").unlink()

    first = await reviews(lambda call: None, "api/")
    second = await reviews(lambda call: None, *first.since, "--whole")

    assert (first.code, "+elsewhere" in first.sent + second.sent) == (0, False)
    assert paths(read_change(repo.path / "api", paths=["gone.py"])) == ["api/gone.py"]
    assert paths(read_change(repo.path / "api", paths=["../api2"])) == ["api2/b.py"]
    assert len(paths(read_change(repo.path, paths=["."]))) == 3


def test_a_path_through_a_link_means_the_file_behind_it(repo, tmp_path):
    repo.commit({"api/a.py": "1\n"})
    repo.write({"api/a.py": "2\n"})
    (repo.path / "in").symlink_to("api")
    (repo.path / "out").symlink_to(tmp_path)

    assert paths(read_change(repo.path, paths=["in/a.py"])) == ["api/a.py"]
    with pytest.raises(BadInputError, match="not in"):
        read_change(repo.path, paths=["out/tools"])


@pytest.mark.parametrize(
    ("path", "cause"), [("a.pi", "no file"), ("main", "--base"), ("..", "not in"), ("", "not in")]
)
def test_a_path_that_names_nothing_is_refused_and_is_no_pass(repo, path, cause):
    repo.commit({"a.py": "1\n"})

    with pytest.raises(BadInputError, match=cause):
        read_change(repo.path, paths=[path])


def test_the_scope_says_which_files_a_forge_has_not_seen(repo):
    base = repo.commit({"a.py": "1\n", "b.py": "1\n"})
    repo.commit({"a.py": "2\n", "b.py": "2\n"})
    repo.write({"b.py": "3\n", "c.py": "1\n"})

    assert read_change(repo.path, base).uncommitted == ["b.py", "c.py"]
