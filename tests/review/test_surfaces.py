"""Reviews through the command, a pattern, HTTP and MCP."""

import json
import re
import shlex
import sys
import uuid
from functools import partial

import pytest

from durable_debate.patterns import Pattern, PatternRegistry, registry
from support.homes import ROOT
from support.mcp_host import Host
from support.servers import Server

BUG = "return total / people"
FINDING = {"title": "Zero", "severity": "high", "path": "pay.py", "quote": BUG, "explanation": "0."}
NOTHING = {"*/find/*": '{"findings": []}', "*/check/*": '{"checks": []}'}
FINDS = {"correctness/find/*": json.dumps({"findings": [FINDING]}), **NOTHING}
BROKEN = {"*": "Looks good to me."}
DIFF = (
    "".join(
        f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1 @@\n+{line}\n"
        for name, line in {"pay.py": BUG, "uv.lock": "hidden"}.items()
    )
    + "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-TOKEN=old\n+TOKEN=hidden\n"
)
GAP = {"kind": "file", "path": ".env"}


@pytest.fixture
def command(repo, shared_home):
    repo.commit({"pay.py": "pass\n", "README": "Pays."})
    repo.write({"pay.py": f"{BUG}\n", "uv.lock": "hidden\n"})
    return partial(shared_home.json, cwd=repo.path, env=repo.env)


def test_a_finding_fails_the_check_until_it_is_dismissed(command, repo, shared_home):
    script = shared_home.script(FINDS)
    review = ("review", "-a", script.agent, "--fail-on", "high")

    first = command(*review, "--description", "Splits a bill.", code=4)
    command("watch", first["debate_id"], "--fail-on", "critical")
    repo.commit({})
    second = command(*review, "--since", first["debate_id"][:8], "--dismiss", "F1")

    assert [(f["path"], f["start_line"]) for f in first["findings"]] == [("pay.py", 1)]
    assert first["config"]["review_scope"]["skipped"] == {"uv.lock": "is generated"}
    assert [(f["earlier_id"], f["dismissed"]) for f in second["findings"]] == [("F1", True)]
    assert second["topic"]["description"] == "Splits a bill."
    assert not any("hidden" in call.prompt for call in script.calls())


def test_a_gap_exits_with_3_until_a_fork_closes_it(command, repo, shared_home):
    logged_out = {"stderr": "Not logged in. Run /login", "exit": 1}
    script = shared_home.script({"safety/find/*": logged_out} | NOTHING)
    review = ("review", "-a", script.agent, "--fail-on", "high")

    said = shared_home.debate(*review, "--json", cwd=repo.path, env=repo.env, code=3)
    record = json.loads(said.out)
    command("watch", record["debate_id"])
    command("watch", record["debate_id"], "--fail-on", "high", "--allow-gaps")
    mended = shared_home.script(NOTHING)
    fork = command(
        "fork", record["debate_id"], f"--replace=safety={mended.agent}", "--fail-on=high"
    )

    assert [(gap["kind"], gap["seat"]) for gap in record["gaps"]] == [("seat", "safety")]
    assert f"debate fork {record['debate_id']} --fail-on high" in " ".join(said.err.split())
    assert (fork["gaps"], fork["headline"], mended.keys()) == (
        [],
        "No findings.",
        ["safety/find/0"],
    )


def test_the_advice_for_an_unread_file_closes_its_gap(command, repo, shared_home):
    repo.write({"app/[id]/.envrc": "use flake\n"})
    review = ("review", "-a", shared_home.script(NOTHING).agent, "--fail-on", "high")

    said = shared_home.debate(*review, cwd=repo.path, env=repo.env, code=3)

    command(*review, *shlex.split(re.search(r"`(--exclude\s[^`]*)`", said.err)[1]))


def test_a_review_that_did_not_finish_exits_with_1(command, repo, shared_home):
    repo.git("add", "pay.py")
    agent = shared_home.script(BROKEN).agent

    record = command("review", "--staged", "-a", agent, "--fail-on", "low", code=1)

    assert "did not finish" in record["error_message"]


def test_an_empty_change_needs_no_agent(command):
    record = command("review", "--staged", "-a", "claude", "--fail-on", "low")

    assert (record["headline"], record["turns"]) == ("There is nothing to review.", [])


def test_a_document_is_reviewed_alone(command, repo, shared_home):
    repo.write({"design.md": "We never retry."})
    script = shared_home.script(NOTHING)

    record = command("review", "-f", "design.md", "-a", script.agent)

    assert (record["headline"], record["config"].get("repo")) == ("No findings.", None)
    assert BUG not in script.calls()[0].prompt


def test_a_finding_in_a_file_that_is_now_left_out_is_not_fixed(command, shared_home):
    review = ("review", "-a", shared_home.script(FINDS).agent, "--fail-on", "high")
    first = command(*review, code=4)

    second = command(*review, "--since", first["debate_id"], "--exclude", "/*.py", code=4)

    assert (second["headline"], second["fixed"]) == ("1 finding: 1 high.", [])


def test_a_dry_run_says_what_was_chosen_and_bad_flags_cost_nothing(command, repo, shared_home):
    script = shared_home.script(FINDS)
    review = partial(shared_home.debate, "review", "-a", script.agent, cwd=repo.path, env=repo.env)
    repo.git("add", "pay.py")

    assert "Reviewing the staged changes against HEAD" in review("--staged", "--dry-run").err
    assert "secrets: .env" in review("--diff", "-", "--dry-run", stdin=DIFF).err
    for flags in ("--staged --base=main", "--dismiss=F1", "--base=", "--detach --fail-on=low"):
        review(*flags.split(), code=2)
    assert script.calls() == []


def test_the_documented_hook_stops_a_push(repo, shared_home):
    hook = re.search(r"#!/bin/sh\n.*?(?=```)", (ROOT / "docs/review.md").read_text(), re.S)[0]
    repo.commit({"pay.py": "pass\n"})
    (clone := repo.clone()).commit({"pay.py": f"{BUG}\n"})
    debate = f'{sys.executable} -m durable_debate "$@" -a {shared_home.script(FINDS).agent}'
    programs = {".git/hooks/pre-push": hook, "../tools/debate": f"#!/bin/sh\nexec {debate}\n"}
    clone.write(programs)
    for name in programs:
        (clone.path / name).chmod(0o755)

    push = ("push", "origin", "HEAD:topic")
    said = shared_home.debate(*push, program=["git"], cwd=clone.path, env=repo.env, code=1)

    assert "high or worse: F1" in said.err

    clone.git("branch", "unreviewed")
    clone.git("checkout", "-q", "HEAD~1")
    push = ("push", "origin", "unreviewed")
    said = shared_home.debate(*push, program=["git"], cwd=clone.path, env=repo.env, code=1)

    assert "Check out what you push" in said.err


def test_a_hosts_own_review_pattern_wins():
    class Own(Pattern):
        type, estimate_tokens, execute = "review", None, None

    patterns = PatternRegistry()
    patterns.register_fallback(registry.get("review"))
    patterns.register(own := Own())

    assert patterns.list() == [own]


async def test_the_pattern_reviews_and_follows_a_review(shared_home, temporal):
    script = shared_home.script(FINDS)

    async def review(**context):
        input = {"query": "Splits a bill.", "config": {"agents": [script.agent]}}
        input["context"] = {"pattern": "review", **context}
        ids = {"id": uuid.uuid4().hex, "task_queue": "debates"}
        return (await temporal.execute_workflow("Pattern", input, **ids))["metadata"]

    first = await review(diff=DIFF)
    second = await review(diff=DIFF, since=first["debate_id"], dismiss=["F1"])

    assert (first["standing"], list(first["skipped"])) == (["F1"], ["uv.lock", ".env"])
    assert [gap.items() >= GAP.items() for gap in first["gaps"]] == [True]
    assert (second["standing"], len(second["findings"])) == ([], 1)
    assert not any("hidden" in call.prompt for call in script.calls())


def test_the_route_takes_a_diff_and_no_path(shared_home, tmp_path):
    asked = {"diff": DIFF, "agents": [shared_home.script(FINDS).agent]}
    with Server(shared_home) as server:
        started = server.http.post("/reviews", json=asked)
        record = server.closed(started.headers["Location"])
        for wrong in ({"repo": str(tmp_path)}, {"diff": "prose"}, {"diff": None}):
            assert server.http.post("/reviews", json=asked | wrong).is_client_error

    assert record["headline"] == "The review is incomplete, with 1 gap. 1 finding: 1 high."
    assert [gap.items() >= GAP.items() for gap in record["gaps"]] == [True]


async def test_the_tool_gives_findings_only_for_a_review_that_finished(shared_home):
    async with Host.over_stdio(shared_home.env) as host:

        async def review(steps):
            agents = [shared_home.script(steps).agent]
            result = await host.ask("start_review", diff=DIFF, agents=agents)
            while result.get("next"):
                result = await host.ask("wait_for_debate", debate_id=result["debate_id"])
            return result

        found, failed = await review(FINDS), await review(BROKEN)

    assert [(f["id"], f["quote"], f["stands"]) for f in found["findings"]] == [("F1", BUG, True)]
    assert ".env" in found["not_reviewed"][0]
    assert [gap.items() >= GAP.items() for gap in found["gaps"]] == [True]
    assert (failed.get("findings"), "did not finish" in failed["headline"]) == (None, True)


def test_the_list_names_each_reviews_repository_and_branch(command, repo, shared_home):
    review = partial(command, "review", "-a", shared_home.script(NOTHING).agent)
    repo.git("switch", "-qc", "fix/größe")
    first = review()["debate_id"]
    repo.git("switch", "-q", "--detach")
    review()
    fork = command("fork", first)["debate_id"]

    listed = shared_home.debate("list", "--limit", "3").out

    assert listed.count("Review repo on fix/größe: the working tree against main") == 2
    assert f"Review repo at {repo.git('rev-parse', 'HEAD')[:10]}: the working tree" in listed
    assert re.findall(r"^(\S+) .* fork of (\S+)$", listed, re.M) == [(fork, first)]
