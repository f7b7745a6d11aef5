"""Which folders a host's calls can reach."""

from pathlib import Path

import pytest
from mcp.types import ListRootsResult, Root

from durable_debate import DebateClient
from durable_debate.mcp.project import Project
from durable_debate.mcp.server import server
from durable_debate.models.errors import BadInputError
from support.homes import says
from support.mcp_host import Host, with_roots


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """The folder that the server starts in. `shop 2` is beside it."""
    for name in ("shop/app.py", "shop/src/pay.py", "shop/.aws/config", "shop 2/other.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("pass\n")
    (tmp_path / "shop/out").symlink_to(tmp_path / "shop 2")
    (tmp_path / "shop/link.py").symlink_to(tmp_path / "shop 2/other.py")
    (tmp_path / "shop/loop").symlink_to(tmp_path / "shop/loop")
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "shop"


def rooted(*folders):
    return Project.of([], ListRootsResult(roots=[Root(uri=one.as_uri()) for one in folders]))


async def files_read(host, home, **arguments):
    """Holds a debate, and returns the files that its seats could read."""
    agents = [home.script({"*": says("yes")}).agent]
    asked = {"topic": "Go?", "choices": ["yes", "no"], "rounds": 0, "agents": agents}
    started = await host.ask("start_debate", **asked, **arguments)
    await host.verdict(started["debate_id"])
    client = DebateClient()
    return sorted(await client.snapshot(await client.get(started["debate_id"])))


def test_a_path_must_lead_to_a_folder_of_the_project(shop):
    project = Project.of([], None)

    assert project.folder(".") == project.folder("./src/..") == project.folder(str(shop)) == shop
    assert project.folder("./src") == shop / "src"
    outside = ("..", "../shop 2", "./out", "./out/..", f"{shop} 2", "/", "~/")
    for repo in (*outside, "./.aws", "./app.py", "./missing", "./loop", "./a\0"):
        with pytest.raises(BadInputError, match="is not a folder of the project"):
            project.folder(repo)


def test_the_home_and_what_holds_it_are_no_project(shop, shared_home, monkeypatch):
    (shop / "home").symlink_to(Path.home())
    for folder in (Path("/"), Path.home(), Path.home().parent, shop / "home", shop / ".aws"):
        monkeypatch.chdir(folder)
        for project in (Project.of([], None), rooted(folder), rooted(shared_home.path)):
            with pytest.raises(BadInputError, match="no project is open"):
                project.folder(str(shop))


def test_roots_take_the_place_of_the_start_folder(shop):
    other = shop.with_name("shop 2")
    elsewhere = ListRootsResult(roots=[Root(uri=f"file://another-machine{shop}")])

    assert (rooted().folder("."), rooted(other).folder(".")) == (shop, other)
    for project in (rooted(other), Project.of([], elsewhere), Project.of([other], elsewhere)):
        with pytest.raises(BadInputError):
            project.folder(str(shop))


def test_of_several_roots_the_project_is_the_one_that_the_server_started_in(shop, monkeypatch):
    other = shop.with_name("shop 2")
    monkeypatch.chdir(shop / "src")
    assert rooted(other, shop).folder(".") == shop

    monkeypatch.chdir("/")
    assert rooted(other, shop).folder(str(other)) == other
    with pytest.raises(BadInputError, match=f"name one of the folders {other}, {shop}"):
        rooted(other, shop).folder(".")


async def test_a_debate_reads_the_project_only_when_asked_to(shop, shared_home):
    async with Host(server()) as host:
        assert await files_read(host, shared_home, repo=None) == []
        assert await files_read(host, shared_home, repo=".") == ["app.py", "src/pay.py"]
        assert await files_read(host, shared_home, repo=".", exclude=["src"]) == ["app.py"]
        for repo, cause in {"..": "not a folder of the project", "src": "[repos]"}.items():
            asked = {"topic": "Go?", "agents": ["scripted"], "repo": repo}
            assert cause in await host.refusal("start_debate", **asked)


@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_the_host_is_asked_for_its_roots_in_each_version_of_mcp(shop, shared_home, mode):
    async with Host(server(), mode=mode, **with_roots(shop.with_name("shop 2"))) as host:
        assert await files_read(host, shared_home, repo=".") == ["other.py"]


async def test_the_users_choice_comes_before_the_hosts(shop, shared_home):
    flags = ("--project", "src")
    async with Host.over_stdio(shared_home.env, *flags, cwd=shop, **with_roots(shop)) as host:
        assert await files_read(host, shared_home, repo=".") == ["pay.py"]
