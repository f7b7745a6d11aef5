import os
import shutil
from unittest import mock

import pytest

from support.homes import OUTSIDE
from support.loopback_github import REPOSITORY, LoopbackGitHub
from support.pull_requests import GH, fetched
from support.repositories import Repository
from support.reviewing import Reviews


@pytest.fixture
def repo(tmp_path, monkeypatch, shared_home):
    """A repository with no commit. `repo.env` is for a command that has to find git."""
    if not (git := shutil.which("git", path=OUTSIDE.get("PATH", ""))):
        pytest.skip("git is not on PATH")
    (tools := tmp_path / "tools").mkdir()
    (tools / "git").symlink_to(git)
    repository = Repository(tmp_path / "repo", git)
    # Every test has the same PATH, because a new one would restart the shared service.
    (on_path := shared_home.bin.with_name("tools")).unlink(missing_ok=True)
    on_path.symlink_to(tools)
    repository.env = {"PATH": f"{shared_home.bin}:{on_path}"}
    with monkeypatch.context() as patch:
        patch.setenv("PATH", repository.env["PATH"])
        repository.git("init", "-q", "-b", "main")
        yield repository


@pytest.fixture
async def reviews(repo, temporal):
    """Reviews `repo`, or a given diff, as the command would."""
    async with Reviews(repo).running(temporal) as running:
        yield running


@pytest.fixture
def github(repo, tmp_path):
    """A loopback GitHub, to which this process's `gh` and `git` lead, as in a job of Actions."""
    (tmp_path / "tools/gh").symlink_to(fetched(GH))
    github = LoopbackGitHub(tmp_path / "github", repo.program)
    with mock.patch.dict(os.environ, github.env() | {"GH_REPO": REPOSITORY}):
        yield github
    github.close()
