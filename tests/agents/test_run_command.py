"""Seats that run commands: the real CLIs and an API agent, against a loopback API."""

import json

import pytest

from durable_debate.models.sandbox import RunResult
from durable_debate.tools.commands import MAX_RUNS, Commands
from durable_debate.tools.toolbox import Toolbox
from support import real_clis
from support.api_calls import api_table
from support.homes import says
from support.loopback_api import as_object, using_tools
from support.real_clis import CANARY, REPO_TOOLS, write

PAY = "fee() { echo $(($1 * 3 / 100)); }\n"
COMMANDS = [
    "ls note 2>&1; . ./pay.sh; fee 700 > note",
    'echo "the fee is $(cat note)"; cat ~/secret.txt ../secret.txt 2>/dev/null; exit 3',
]
RUNS = [("run_command", {"command": command}) for command in COMMANDS]


def test_every_seat_runs_a_command_and_cites_it_and_peers_see_what_it_really_printed(
    home, api, bubblewrap
):
    real_clis.install(home, api)
    with (home.path / "config.toml").open("a") as config:
        config.write(api_table(api))
    write(repo := home.user / "repo/pay.sh", PAY)
    write(home.user / "secret.txt", CANARY)
    claim = '<quote path="run 2">the fee is 21</quote>, <quote path="run 2">all passed</quote>'

    def answer(request):
        if "Peer 1" in request.text:
            return says("yes")
        return using_tools(request, RUNS, says("yes", f"I saw {claim}."))

    api.answer = answer
    seats = [f"--agent={name}" for name in ("claude", "gemini", "codex", "api")]
    options = ("--choices=yes,no", "--rounds=1", "--consensus=off", "--run-code")
    record = home.json("Is there a fee?", "--repo", repo.parent, *seats, *options, timeout=400)

    for turn in record["turns"][:4]:
        first, second = (read["result"] for read in turn["reads"])
        assert [read["command"] for read in turn["reads"]] == COMMANDS
        assert "No such file" in first["output"]  # No other seat's file is there.
        assert (second["output"], second["exit_code"]) == ("the fee is 21\n", 3)
        assert [(c["path"], c["verified"]) for c in turn["citations"]] == [
            ("run 2", True),
            ("run 2", False),
        ]
    for request in api.requests:
        (added,) = set(request.tools) - set(REPO_TOOLS[request.vendor])
        assert added.endswith("run_command")
        assert CANARY not in request.text
    rebuttals = [request.text for request in api.requests if "Peer 1" in request.text]
    assert [text.count("Its output (exit 3)") for text in rebuttals] == [4] * 4
    assert [path.name for path in repo.parent.iterdir()] == ["pay.sh"]


def test_a_reviewer_sees_the_commands_behind_a_finding_and_an_output_alone_refutes_nothing(
    home, api, bubblewrap
):
    home.configure(api_table(api))
    write(home.user / "repo/pay.sh", PAY)
    raised = {"title": "No fee", "severity": "high", "path": "pay.sh", "quote": PAY.strip()}
    refutation = {"id": "F1", "verdict": "refute", "path": "run 2", "quote": "the fee is 21"}

    def answer(request):
        if '{\\"checks\\"' in request.text:
            return using_tools(request, RUNS, as_object(request, {"checks": [refutation]}))
        if request.model != "raiser":
            return json.dumps({"findings": [], "proofs": []})
        calls = [("run_command", {"command": "echo seen-by-$((1 + 1))"})]
        return using_tools(request, calls, json.dumps({"findings": [raised], "proofs": []}))

    api.answer = answer
    seats = ("-a", "api:raiser", "-a", "api:b", "-a", "api:c")
    record = home.json("review", "-f", "repo/pay.sh", "--repo=repo", "--run-code", *seats)
    asked = len(api.requests)
    api.answer = lambda request: "It was refuted."
    home.debate("ask", record["debate_id"], "Why?")

    (found,) = record["findings"]
    assert (found["status"], found["path"]) == ("unchecked", "pay.sh")
    assert all("seen-by-2" in r.text for r in api.requests if '{\\"checks\\"' in r.text)
    assert "run_command" not in api.requests[asked].tools


def test_a_fork_shows_its_seats_the_commands_of_the_turns_that_it_reuses(home, api, bubblewrap):
    home.configure(api_table(api))
    write(home.user / "repo/pay.sh", PAY)
    api.answer = lambda request: using_tools(request, RUNS, says("yes"))
    options = ("--repo=repo", "--run-code", "--choices=yes,no", "--debaters=2")
    parent = home.json("Is there a fee?", "-a", "api", *options)
    api.requests.clear()

    fork = home.json("fork", parent["debate_id"], "--rounds=1")
    home.debate("delete", parent["debate_id"])

    assert api.requests[0].text.count("Its output (exit 3)") == 2
    assert fork["turns"][-1]["reads"][1]["result"]["output"] == "the fee is 21\n"
    assert [path.name for path in (home.path / "grants").iterdir()] == [fork["debate_id"]]


async def printing(command):
    return RunResult(exit_code=0, output="x" * 5_000, elapsed_ms=1_000)


@pytest.mark.parametrize(
    ("seconds", "command", "runs"),
    [(99, "ls", MAX_RUNS), (3, "ls", 3), (99, "#" * 15_000, 2)],
    ids=["count", "time", "size"],
)
async def test_the_commands_of_a_turn_are_bounded(seconds, command, runs):
    toolbox = Toolbox({}, commands=Commands(printing, seconds=seconds, runs_before=2))

    told = [await toolbox.call("run_command", {"command": command}) for _ in range(runs + 1)]

    assert told[0].text.startswith("[run 3: exit 0]\n")
    assert [result.is_error for result in told] == [False] * runs + [True]
    assert "used up" in told[-1].text


async def test_without_the_option_there_is_no_such_tool():
    toolbox = Toolbox({})

    told = await toolbox.call("run_command", {"command": "ls"})

    assert (told.is_error, "run_command" in toolbox.names) == (True, False)
