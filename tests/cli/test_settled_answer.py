"""`settled_answer` is the answer exactly when `--expect` passes, in old records too."""

import json
import shutil

import pytest

from durable_debate.mcp.server import server
from support.homes import says
from support.mcp_host import Host
from support.records import kept_record

YES, NO = says("yes"), says("no")
ONLY_AFTER = f"{YES}\nAMENDMENT: only after the backup is verified"
BROKEN = {"exit": 2, "stderr": "401 Invalid API key"}


@pytest.mark.parametrize(
    ("steps", "options", "settled"),
    [
        ({"*": YES}, {}, "yes"),
        ({"*": ONLY_AFTER}, {}, None),
        ({"c/*": ONLY_AFTER, "*": YES}, {}, "yes"),
        ({"[bc]/*": NO, "*": YES}, {"resolution": "moderator"}, None),
        ({"moderator/*": BROKEN, "*": YES}, {"resolution": "moderator"}, "yes"),
        ({"moderator/*": BROKEN, "*": ONLY_AFTER}, {"resolution": "moderator"}, None),
        ({"*": YES}, {"protocol": "duel"}, "yes"),
        ({"*": ONLY_AFTER}, {"protocol": "duel"}, None),
    ],
    ids=[
        *("plain", "conditional", "one condition", "overruled", "fallback"),
        *("conditional fallback", "sides", "conditional sides"),
    ],
)
async def test_the_record_the_result_and_expect_go_by_one_rule(
    shared_home, debate, temporal, steps, options, settled
):
    seats = "ab" if "protocol" in options else "abc"
    record, _ = await debate(steps, seats, choices=["yes", "no"], rounds=0, **options)
    result = await temporal.get_workflow_handle(record.workflow_id).result()

    assert record.answer == "yes"
    assert (record.settled_answer, result["settled_answer"]) == (settled, settled)
    shared_home.debate("watch", record.debate_id, "--expect", "yes", code=0 if settled else 4)


async def test_a_debate_that_failed_has_no_settled_answer(debate):
    record, _ = await debate({"a/*": YES, "*": BROKEN}, choices=["yes", "no"])

    assert (record.status, record.votes, record.settled_answer) == ("failed", {"yes": 1}, None)


@pytest.mark.parametrize(
    ("reply", "settled"), [(YES, "yes"), (ONLY_AFTER, None)], ids=["plain", "conditional"]
)
async def test_mcp_carries_it(shared_home, reply, settled):
    asked = {"topic": "Go?", "agents": [shared_home.script({"*": reply}).agent], "rounds": 0}
    async with Host(server()) as host:
        result = await host.verdict((await host.ask("start_debate", **asked))["debate_id"])

    assert (result["answer"], result["settled_answer"]) == ("yes", settled)


def kept(home, name, **changes):
    """Puts a kept record into a home, with some of its keys changed."""
    path = kept_record(name)
    (home.path / "debates").mkdir(exist_ok=True)
    copy = shutil.copy(path, home.path / "debates" / path.name)
    copy.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return name


CONDITION = {"amendments": [{"seat": "b", "answer": "yes", "text": "after the backup"}]}
PLURALITY = {"fields": {"severity": {"outcome": "plurality", "votes": {"high": 2, "low": 1}}}}


@pytest.mark.parametrize(
    ("name", "changes", "expect", "settled"),
    [
        ("council", {}, "Ship it", "Ship it"),
        ("classic", {}, "Ship it", "Ship it"),
        ("rounds", {}, "Ship it", None),
        ("evidence", {}, "no", "no"),
        ("calibrated-settled", {}, "yes", "yes"),
        ("calibrated-settled", CONDITION, "yes", None),
        ("typed", {}, "severity=high", "severity: high, rollback: true"),
        ("typed", PLURALITY, "severity=high", None),
        ("review", {}, "2 findings", None),
    ],
)
def test_a_record_of_an_earlier_version_gets_one(home, name, changes, expect, settled):
    record = home.json(
        "watch", kept(home, name, **changes), "--expect", expect, code=0 if settled else 4
    )

    assert record["settled_answer"] == settled
