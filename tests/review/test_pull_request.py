"""A pull request from its first push to its last, through the command and the real `gh`."""

import json
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from click.testing import CliRunner

from durable_debate.agents.cli.acp.profile import SHIPPED, shipped_profile
from durable_debate.cli.app import debate
from durable_debate.service.dev_server import TEMPORAL
from durable_debate.system.programs import Program
from support.homes import OUTSIDE, ROOT, Home
from support.loopback_github import ACTIONS, HOST, NUMBER, REPOSITORY
from support.pull_requests import checkout, fetched, push
from support.real_clis import CLIS
from support.reviewing import finding

ACTIONLINT = Program("actionlint", "actionlint 1.*", pinned=True)
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())

DIVIDES, GUARDED = "    return total / people", "    return total / max(people, 1)"
ROUNDS = "    return int(amount)"
SHARE, TIP = f"def share(total, people):\n{DIVIDES}\n", f"def tip(amount):\n{ROUNDS}\n"


def script(*findings, **verdicts):
    checks = [{"id": id, "verdict": verdict} for id, verdict in verdicts.items()]
    return {
        "correctness/find/*": json.dumps({"findings": findings}),
        "*/find/*": '{"findings": []}',
        "*/check/*": json.dumps({"checks": checks}),
    }


@pytest.fixture
def temporal_at_hand():
    """Fetches it before the loopback GitHub becomes the proxy."""
    fetched(TEMPORAL)


@pytest.fixture
def runner(temporal_at_hand, repo, github, tmp_path):
    """Starts a new machine, with a shallow clone and no record. It stops the one before."""
    homes = []

    def start():
        if homes:
            homes[-1].close()
        (folder := tmp_path / f"runner-{len(homes)}").mkdir()
        homes.append(home := Home(folder))
        home.env |= github.env() | {"PATH": f"{home.bin}:{tmp_path / 'tools'}"}
        home.clone = checkout(repo, github, folder / "work", "--depth=1").path
        return home

    yield start
    if homes:
        homes[-1].close()


def review(home, steps, *flags, code):
    seats = home.script(steps)
    command = ("review", "--pr", str(NUMBER), "-a", seats.agent, "--fail-on", "high", *flags)
    return home.json(*command, cwd=home.clone, code=code), seats


def run_the_action(home, code, **inputs):
    """Runs the action's last step as a runner would, with no checkout."""
    step = ACTION["runs"]["steps"][-1]
    context = {f"inputs.{name}": given["default"] for name, given in ACTION["inputs"].items()}
    context |= {f"inputs.{name.replace('_', '-')}": value for name, value in inputs.items()}
    context |= {"github.server_url": f"https://{HOST}", "github.repository": REPOSITORY}
    context |= {"inputs.github-token": f"made-up-{ACTIONS}"}
    env = {
        name: re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], value)
        for name, value in step["env"].items()
    }
    if not (program := home.bin / "debate").exists():
        program.write_text(f'#!/bin/sh\nexec {sys.executable} -m durable_debate "$@"\n')
        program.chmod(0o755)
        (home.bin / "od").symlink_to(shutil.which("od", path=OUTSIDE["PATH"]))
    bash = [shutil.which("bash", path=OUTSIDE["PATH"]), "--noprofile", "--norc", "-eo", "pipefail"]
    return home.debate("-c", step["run"], program=bash, env=env | {"GH_HOST": ""}, code=code).out


def test_four_pushes_each_on_a_new_runner(runner, repo, github):
    github.page_size = 1
    repo.commit({"README": "Splits bills.\n"})
    repo.git("switch", "-qc", "topic")

    # Two findings.
    menu = "".join(
        f"Dish {n} costs {n} dollars.\n" for n in range(1_000)
    )  # It travels by reference.
    first = push(repo, github, {"share.py": SHARE, "tip.py": TIP, "menu.txt": menu})
    found = finding("share.py", DIVIDES, fix=GUARDED), finding("tip.py", ROUNDS, "Drops cents")
    _, seats = review(runner(), script(*found, F1="confirm", F2="confirm"), "--post", code=4)

    (summary,), (divides, rounds) = github.comments, github.threads
    assert [(t.place["path"], t.place["line"], t.commit) for t in github.threads] == [
        ("share.py", 2, first),
        ("tip.py", 2, first),
    ]
    assert all(text in summary.shown for text in ("2 findings: 2 high.", "The gate did not pass."))
    assert f"```suggestion\n{GUARDED}\n```" in divides.text
    assert all(text in seats.calls()[0].prompt for text in (github.title, github.text))

    # A dismissal, by one who may and one who may not.
    divides.reply("stranger", "/dismiss Nobody eats alone.")
    rounds.reply("maintainer", "/dismiss Tips are whole dollars.")
    push(repo, github, {"tax.py": "RATE = 0.2\n"})
    record, seats = review(runner(), script(F1="confirm"), "--post", code=4)

    assert [(f["id"], f["dismissed"]) for f in record["findings"]] == [("F1", False), ("F2", True)]
    assert (divides.is_resolved, rounds.is_resolved) == (False, True)
    assert "by stranger was not followed" in summary.shown
    assert "Only what has changed since the last whole review" in summary.shown
    asked = seats.calls(stage="find")[0].prompt
    assert ("Tips are whole dollars." in asked, "Nobody eats" in asked) == (True, False)
    assert ("RATE = 0.2" in asked, "def tip" in asked) == (True, False)

    # A fix. A review that is not posted writes nothing, and one that cannot be is no pass.
    push(repo, github, {"share.py": SHARE.replace(DIVIDES, GUARDED)})
    home, writes = runner(), len(github.writes)
    record, _ = review(home, script(F1="fixed"), "share.py", code=0)
    assert record["config"]["review_scope"]["paths"] == ["share.py"]
    github.permissions["pull-requests"] = "read"
    review(home, script(F1="fixed"), "--post", code=1)
    assert ([f["id"] for f in record["fixed"]], len(github.writes)) == (["F1"], writes)
    github.permissions["pull-requests"] = "write"
    review(home, script(F1="fixed"), "--post", code=0)

    assert (divides.is_resolved, divides.text.split()[0]) == (True, "**Fixed")

    # A rebase, reviewed by the action. The change is the same, so no seat is asked.
    repo.git("switch", "-q", "main")
    repo.commit({"README": "Splits bills fairly.\n"})
    repo.git("rebase", "-q", "main", "topic")
    last, home = push(repo, github), runner()
    seats, text = home.script(script()), "$(exit 9) `exit 9` *"
    inputs = {"pr": str(NUMBER), "agents": seats.agent, "budget_usd": ""}
    log = run_the_action(home, 0, **inputs).splitlines()

    assert log[-1] == f"::{log[0].removeprefix('::stop-commands::')}::"
    assert seats.calls() == []
    assert (last[:10] in summary.shown, "No findings." in summary.shown) == (True, True)
    assert "The gate passed." in summary.shown
    assert (github.comments, github.threads) == ([summary], [divides, rounds])
    assert (len(github.reviews), len(divides.comments), len(rounds.comments)) == (1, 2, 2)
    assert (divides.is_resolved, rounds.is_resolved) == (True, True)
    assert "unknown agent 'nobody'" in run_the_action(home, 2, **inputs, standby="scripted nobody")
    assert text in run_the_action(home, 2, **inputs, arguments=f"\n--rounds={text}\n")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--post", "--post needs --pr"),
        ("--pr 7 --base main", "give only one of"),
        ("--pr 7 --post --detach", "--detach"),
        ("--pr 7 --post --since last", "--since"),
        ("--pr 7 --post --show-keys", "--show-keys"),
        ("--pr 0", "--pr"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(flags, said):
    result = CliRunner().invoke(debate, ["review", *flags.split()])

    assert (result.exit_code, said in result.output) == (2, True)


def test_the_action_takes_inputs_only_through_its_environment_and_installs_the_tested_clis():
    scripts = "".join(step["run"] for step in ACTION["runs"]["steps"])

    assert "${{" not in scripts
    for cli in (*CLIS, *map(shipped_profile, SHIPPED)):
        assert f"{cli.package}@{cli.tested} " in scripts


def test_actionlint_takes_the_action_and_the_workflows(tmp_path):
    """It reads an action's inputs where a workflow uses it, and steps only in a workflow."""
    pages = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
    documented = re.findall(r"```yaml\n(on:\s.*?)```", pages, re.S)
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    texts = [
        *(re.sub(r"\S+/durable-debate@\S+", "./", text) for text in documented),
        *(file.read_text() for file in ROOT.glob(".github/workflows/*.yml")),
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}),
    ]
    for folder in (".git", ".github/workflows"):
        (tmp_path / folder).mkdir(parents=True)
    for number, text in enumerate(texts):
        (tmp_path / f".github/workflows/{number}.yml").write_text(text)
    shutil.copy(ROOT / "action.yml", tmp_path)

    done = subprocess.run([fetched(ACTIONLINT)], cwd=tmp_path, capture_output=True, text=True)

    assert documented
    assert done.returncode == 0, done.stdout + done.stderr
