"""Starting, watching and cancelling, as a user types it."""

import json
import os
import pty
import re
import signal
import threading

import pytest

from support.homes import says, until

YES_NO = ("--choices", "yes,no")
TWO_TO_ONE = {"practical/*": says("no", "Nobody is on call."), "*": says("yes", "The tests pass.")}


@pytest.fixture
def user(shared_home):
    return shared_home


def test_the_verdict_goes_to_stdout_and_plain_progress_to_stderr(user):
    run = user.debate("Ship?", "-a", user.script(TWO_TO_ONE).agent, *YES_NO, "--rounds", "1")

    assert run.out.startswith("VERDICT\nyes: The tests pass.\n")
    assert run.out.count("The tests pass.") == 1
    assert "DISSENT\npractical: no (confidence 80%)\n  Nobody is on call.\n" in run.out
    assert re.search(r"6 turns, about [\d,]+ tokens, cost unknown", run.out)
    assert re.search(
        r"Temporal UI: http://127.0.0.1:\d+/namespaces/default/workflows/[0-9a-f]+/", run.out
    )
    assert "ROUND 1 OF AT MOST 1" in run.err
    assert "Standings: majority (optimistic, skeptical against practical)" in run.err
    assert "\x1b" not in run.out + run.err
    assert "Nobody is on call" not in user.log()


def test_a_choice_may_hold_a_comma_and_is_shown_as_read_before_the_start(user):
    agent = user.script({"*": says("$2,500")}).agent

    run = user.debate("Budget", "-a", agent, "--choices", "$1,000, $2,500", "--json")

    assert run.err.startswith("choices: “$1,000” “$2,500”\n")
    assert json.loads(run.out)["votes"]["$2,500"] == 3


@pytest.mark.parametrize(("rounds", "is_heard"), [("0", False), ("1", True)])
def test_a_review_invites_a_remark_only_if_an_agent_would_hear_it(user, rounds, is_heard):
    agent = user.script({"*": says("yes")}).agent
    with user.popen("Ship?", "-a", agent, *YES_NO, "--rounds", rounds, "--review") as watcher:
        shown = ""
        for line in watcher.stderr:
            shown += line
            if "debate resume" in line:
                user.debate("resume", line.split()[-1])

    assert ("debate say" in shown) == is_heard
    assert ("none would hear a remark" in shown) != is_heard


def test_json_prints_the_stored_record(user):
    agent = user.script(TWO_TO_ONE).agent
    record = user.json("--topic", "Ship?", "--description", "Friday.", "-a", agent, *YES_NO)

    assert record == json.loads((user.path / "debates" / f"{record['debate_id']}.json").read_text())
    assert (
        record["topic"] == record["config"]["topic"] == {"title": "Ship?", "description": "Friday."}
    )
    assert (record["format_version"], record["config"]["resolution"]) == (1, "voting")


def test_require_and_failure_have_exit_codes_of_their_own(user):
    agent = user.script(TWO_TO_ONE).agent
    debate_id = user.json("Q?", "-a", agent, *YES_NO, "--require", "consensus", code=3)["debate_id"]
    user.debate("watch", debate_id, "--require", "majority")

    broken = user.script({"optimistic/*": says("yes"), "*": {"exit": 2, "stderr": "Please log in"}})
    failed = user.debate("Q?", "-a", broken.agent, "--json", code=1)

    assert json.loads(failed.out)["outcome"] == "no_quorum"
    assert re.search(r"error: no quorum.*\n.*Please log in", failed.err)
    assert (
        "3 turns (2 with no reply)" in user.debate("view", json.loads(failed.out)["debate_id"]).out
    )


def test_a_question_may_start_with_a_dash_or_be_too_long_for_an_argument(user):
    script = user.script({"*": says("yes")})
    long = "Is this long? " * 10_000 + "END"

    dashed = user.json("-a is a flag, is it not?", "-a", script.agent, *YES_NO)
    user.json("-", "-a", script.agent, *YES_NO, stdin=long)

    assert dashed["topic"]["title"] == "-a is a flag, is it not?"
    assert long in script.calls()[-1].prompt


def test_a_debate_goes_on_without_its_watcher_and_watching_again_shows_it_all(user):
    script = user.script(
        {
            "*/rebuttal/2": {"gate": "go", "text": says("yes", "said in two")},
            "*/rebuttal/1": says("yes", "said in one"),
            "*": says("yes", "said first"),
        }
    )
    watcher = user.popen("Q?", "-a", script.agent, *YES_NO, "--consensus", "off")
    until(lambda: len(script.calls(round=2)) == 3, "round 2")
    watcher.send_signal(signal.SIGINT)
    _, farewell = watcher.communicate()

    assert watcher.returncode == 130
    debate_id = re.search(r"goes on.*\n.*debate watch (\S+)\n.*debate cancel \1", farewell)[1]
    again = user.popen("watch", debate_id[:6], "--transcript")
    seen = "".join(iter(again.stderr.readline, "ROUND 2 OF AT MOST 2\n"))
    assert (seen.count("said first"), seen.count("said in one")) == (3, 3)
    script.open_gate("go")
    assert "said in two" in again.communicate()[0]
    assert (again.returncode, len(script.calls())) == (0, 9)


def test_a_detached_debate_is_listed_and_can_be_cancelled_but_not_deleted(user):
    script = user.script({"*": {"gate": "never"}})
    started = user.json("Q?", "-a", script.agent, "--detach")

    assert list(started) == ["debate_id"]
    assert user.json("list", "--limit", "1")[0]["status"] == "running"
    assert "still running" in user.debate("delete", "last", code=2).err
    assert user.json("cancel", "last")["status"] == "cancelled"
    assert user.json("watch", started["debate_id"], code=1)["stop_reason"] == "user"


def test_a_terminal_shows_text_as_it_arrives_and_obeys_none_of_it(user):
    early = "Half a \x1b]0;title\x07 [bold]thought"
    writing = {"early": early, "gate": "go", "text": says("yes", " that **matters**")}
    script = user.script({"practical/*": {"gate": "go", "text": says("yes")}, "*": writing})
    screen, terminal = pty.openpty()
    env = {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    watcher = user.popen(
        "Q?", "-a", script.agent, *YES_NO, env=env, stdout=terminal, stderr=terminal
    )
    os.close(terminal)
    shown = bytearray()

    def read():
        try:
            while data := os.read(screen, 4096):
                shown.extend(data)
        except OSError:
            os.close(screen)

    reader = threading.Thread(target=read)
    reader.start()
    until(lambda: b"[bold]thought" in shown, "the live text")
    until(lambda: re.search(rb"practical \S+ [1-9]\d* s \S+ thinking", bytes(shown)), "its time")
    assert b"VERDICT" not in shown
    script.open_gate("go")
    watcher.communicate()
    reader.join()

    assert b"VERDICT" in shown
    assert b"\x1b[1mmatters\x1b[0m" in shown
    assert b"\x1b]0;" not in shown
