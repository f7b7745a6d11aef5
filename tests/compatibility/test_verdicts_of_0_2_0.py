"""What version 0.2.0 began or stored gets today's verdict rules, and no call is paid for again."""

import json

import pytest
from temporalio.client import Client
from temporalio.worker import Replayer

from durable_debate import DebatePlugin
from support.homes import says, until
from support.releases import Release

FIELDS = {"severity": {"enum": ["low", "high"]}, "page": {"type": "boolean"}}
SCHEMA = {"type": "object", "properties": FIELDS, "required": list(FIELDS)}
TYPED = ("--schema", "schema.json", "--debaters", "2", "--rounds", "0")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"), "0.2.0")


@pytest.fixture
def released(release, home):
    (home.user / "schema.json").write_text(json.dumps(SCHEMA))
    return release.installed_in(home)


def test_an_open_debate_that_had_stopped_at_an_amendment_gets_no_further_round(released, home):
    script = home.script({"*": f"{says('yes')}\nAMENDMENT: after the backup"})
    flags = ("-a", script.agent, "--choices", "yes,no", "--resolution", "moderator", "--review")
    debate_id = released.debate("Ship it?", *flags, "--detach").out.strip()
    until(lambda: released.json("view", debate_id)["waiting"] == "review", "the review")
    released.debate("down", "--now")

    home.debate("resume", debate_id)
    record = home.json("watch", debate_id, "--expect", "yes", code=4)

    assert (record["status"], record["rounds"], record["settled_answer"]) == ("completed", 0, None)
    assert [call.stage for call in script.calls()] == ["opening"] * 3 + ["conclusion"]


def test_stored_batches_get_todays_columns_and_exit_codes(released, home):
    def gives(severity):
        return json.dumps({"severity": severity, "page": True})

    (home.user / "rows.txt").write_text("Is it down?\n")
    steps = ({"*": gives("high")}, {"skeptical/*": gives("low"), "*": gives("high")}, {"*": "No."})
    scripts = [home.script(each) for each in steps]
    commands = [("batch", "rows.txt", "-a", script.agent, *TYPED) for script in scripts]
    for command in commands:
        released.debate(*command)
    released.debate("down")
    paid = [script.keys() for script in scripts]

    agreed, tied, invalid = (
        home.json(*command, code=code)["rows"][0]
        for command, code in zip(commands, (0, 3, 1), strict=True)
    )

    assert agreed["settled_answer"] == "severity: high, page: true"
    assert (tied["severity"], tied["page"], tied["needs_review"]) == (None, True, True)
    assert (invalid["status"], invalid["needs_review"]) == ("failed", True)
    assert "No seat gave a valid object" in home.debate("watch", invalid["debate_id"], code=1).err
    assert [script.keys() for script in scripts] == paid


async def test_a_debate_that_completed_with_no_valid_object_still_replays(released, home):
    record = released.json("How bad?", "-a", home.script({"*": "No."}).agent, *TYPED)
    temporal = await Client.connect(released.json("status")["temporal_address"])
    history = await temporal.get_workflow_handle(record["workflow_id"]).fetch_history()

    replay = await Replayer(workflows=[], plugins=[DebatePlugin()]).replay_workflow(history)

    assert (record["status"], replay.replay_failure) == ("completed", None)


def test_an_open_review_finishes_with_its_gaps_and_repays_no_call(released, home):
    def finds(*quotes):
        entries = [{"title": q, "severity": "low", "path": "a.py", "quote": q} for q in quotes]
        return json.dumps({"findings": entries})

    (home.user / "a.diff").write_text("--- /dev/null\n+++ b/a.py\n@@ -0,0 +1 @@\n+x = 1 / 0\n")
    script = home.script(
        {
            "correctness/find/*": finds("x = 1 / 0", "y = 1 / 0"),
            "safety/find/*": "It divides by zero.",
            "safety/repair/*": finds("y = 1 / 0"),
            "safety/check/*": {"gate": "go", "text": '{"checks": []}'},
            "*/check/*": '{"checks": []}',
            "*": finds(),
        }
    )
    flags = ("--diff", "a.diff", "-a", script.agent, "--budget-tokens", "60000", "--detach")
    debate_id = released.debate("review", *flags).out.strip()
    until(lambda: len(released.json("view", debate_id)["turns"]) == 6, "all but the last check")
    released.debate("down", "--now")
    paid = script.keys()
    script.open_gate("go")

    home.debate("resume", debate_id)
    record = home.json("watch", debate_id, "--fail-on", "high", code=3)

    assert [gap["kind"] for gap in record["gaps"]] == ["finding"]
    assert script.keys() == sorted([*paid, "safety/check/1"])
