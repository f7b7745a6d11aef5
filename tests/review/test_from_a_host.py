"""A coding agent has its own project reviewed, through MCP."""

import json

import pytest

from durable_debate import DebateClient
from durable_debate.mcp.compact import tool_result
from durable_debate.mcp.results import result_of
from durable_debate.mcp.server import server
from support.mcp_host import Host, with_roots

BUG = "return total / people"
FINDING = {"title": "Zero", "severity": "high", "path": "pay.py", "quote": BUG, "explanation": "0."}
NOTHING = {"*/find/*": '{"findings": []}', "*/check/*": '{"checks": []}'}
FINDS = {"correctness/find/*": json.dumps({"findings": [FINDING]}), **NOTHING}


@pytest.fixture
def branch(repo, monkeypatch):
    """The server starts in a repository with a commit, a staged file and an untracked one."""
    repo.commit(
        {"pay.py": "pass\n", "docs/old.md": "It was here before.\n", "REVIEW.md": "Be exact."}
    )
    repo.git("switch", "-qc", "split")
    repo.commit({"pay.py": f"{BUG}\n"})
    repo.write({"staged.py": "staged = 1\n", "docs/new.md": "It is new.\n"})
    repo.git("add", "staged.py")
    monkeypatch.chdir(repo.path)
    return repo


async def reviewed(host, script, **arguments):
    started = await host.ask("start_review", agents=[script.agent], **arguments)
    return await host.verdict(started["debate_id"])


async def test_the_current_branch_is_reviewed_in_one_call_and_one_wait(branch, home):
    script = home.script(FINDS)
    home.configure(f'[defaults]\nagents = ["{script.agent}"]\n')
    status = branch.git("status", "--porcelain")

    async with Host.over_stdio(home.env | branch.env, cwd=branch.path) as host:
        started = await host.ask("start_review", base="main")
        await script.reached(stage="check")  # A busy machine may take longer than one wait.
        result = await host.ask("wait_for_debate", debate_id=started["debate_id"])

    assert (started["findings"], result["status"], result["gaps"]) == (None, "completed", [])
    assert "repo on split: the working tree against main" in result["topic"]
    assert "REVIEW.md" in result["team_rules"]
    (finding,) = result["findings"]
    assert (finding["path"], finding["start_line"], finding["stands"]) == ("pay.py", 1, True)
    assert not [key for key, value in finding.items() if value in (None, "", [])]
    client = DebateClient()
    assert "docs/old.md" in await client.snapshot(await client.get(result["debate_id"]))
    assert branch.git("status", "--porcelain") == status


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({}, [BUG, "staged = 1", "It is new."]),
        ({"commit": "HEAD"}, [BUG]),
        ({"staged": True}, ["staged = 1"]),
        ({"paths": ["."]}, [BUG, "staged = 1", "It is new."]),
        ({"paths": ["docs"]}, ["It is new."]),
        ({"documents": [{"name": "plan.md", "text": "A plan."}]}, ["A plan."]),
        ({"documents": [{"name": "a", "text": "A plan."}], "commit": "HEAD"}, [BUG, "A plan."]),
    ],
)
async def test_the_arguments_choose_the_change(branch, shared_home, arguments, shown):
    script = shared_home.script(NOTHING)
    async with Host(server()) as host:
        result = await reviewed(host, script, **arguments)

    prompt = script.calls()[0].prompt
    assert [
        text for text in (BUG, "staged = 1", "It is new.", "A plan.") if text in prompt
    ] == shown
    assert (result["findings"], result["gaps"]) == ([], [])


async def test_a_finding_is_dismissed_with_a_reason(branch, shared_home, monkeypatch):
    script = shared_home.script(FINDS)
    monkeypatch.chdir("/")
    async with Host(server(), **with_roots(branch.path)) as host:
        first = await reviewed(host, script)
        again = {"since": first["debate_id"][:8], "dismiss": ["F1: There is always one person."]}
        (finding,) = (await reviewed(host, script, **again))["findings"]

    assert (finding["stands"], finding["dismissed"]) == (False, True)
    assert finding["dismissed_because"] == "There is always one person."


async def test_a_fix_is_given_whole(branch, shared_home):
    async with Host(server()) as host:
        debate_id = (await reviewed(host, shared_home.script(FINDS)))["debate_id"]
    record = await DebateClient().get(debate_id)

    def sent(fix):
        changed = record.copy_with(findings=[record.findings[0].copy_with(fix=fix)])
        (finding,) = tool_result(result_of(changed)).structured_content["findings"]
        return {key: value for key, value in finding.items() if key.startswith("fix")}

    assert sent(None) == {}
    assert sent("") == {"fix": ""}
    assert sent("pass\n" * 200) == {"fix": "pass\n" * 200}


async def test_a_review_reaches_nothing_outside_the_project(branch, shared_home, tmp_path):
    other, script = branch.clone(), shared_home.script(NOTHING)
    (branch.path / "out").symlink_to(other.path)
    async with Host(server()) as host:
        record = await DebateClient().get((await reviewed(host, script, staged=True))["debate_id"])
        (exported := tmp_path / "record.json").write_text(record.model_dump_json())
        calls = len(script.calls())
        for arguments, cause in [
            ({"repo": str(other.path)}, "is not a folder of the project"),
            ({"repo": "./out"}, "is not a folder of the project"),
            ({"repo": "./.git", "diff": ""}, "is not a folder of the project"),
            ({"repo": "shop"}, "needs a `diff`"),
            ({"paths": ["../clone"]}, "is not in the project"),
            ({"paths": ["out/pay.py"]}, "is not in the project"),
            ({"since": str(exported)}, "list_debates"),
            ({"since": "../record.json"}, "list_debates"),
            ({"base": "--output=written"}, "is not a commit"),
            ({"base": "main", "diff": ""}, "diff: give it without base"),
        ]:
            assert cause in await host.refusal("start_review", agents=[script.agent], **arguments)

    assert len(script.calls()) == calls


async def test_a_part_of_a_repository_does_not_open_the_rest(branch, shared_home, monkeypatch):
    script, diff = shared_home.script(NOTHING), branch.git("diff", "main") + "\n"
    monkeypatch.chdir(branch.path / "docs")
    async with Host(server()) as host:
        assert "--project" in await host.refusal("start_review", agents=[script.agent])
        result = await reviewed(host, script, diff=diff, repo=".")

    client = DebateClient()
    assert list(await client.snapshot(await client.get(result["debate_id"]))) == [
        "new.md",
        "old.md",
    ]


async def test_gits_config_cannot_move_the_project(branch, tmp_path):
    branch.git("config", "core.worktree", str(tmp_path))
    async with Host(server()) as host:
        assert "not open to this server" in await host.refusal("start_review", agents=["scripted"])
