"""Debates whose vote is weighed by a calibration."""

import json

import pytest
from temporalio.worker import Replayer

from durable_debate import DebateClient, DebateConfig, DebatePlugin, ForkOptions
from durable_debate.reports.export import document
from support.homes import says
from support.records import ended


def calibration(script, weights, form="two_choices"):
    who = {"agent": "scripted", "model": script.folder.name, "scale": 1, "nobody_right": 0}
    seats = [{"name": name, "weight": weight, **who} for name, weight in weights.items()]
    return {"version": 1, "form": form, "seats": seats, "labels": 200, "digest": "d"}


@pytest.fixture
def run(shared_home):
    async def run(steps, weights, **options):
        script = shared_home.script(steps)
        config = {"agents": script.seats(), "choices": ["yes", "no"], **options}
        config = DebateConfig(topic="Q?", calibration=calibration(script, weights), **config)
        return await DebateClient().run(config), script

    return run


async def test_a_weighted_vote_can_overrule_a_majority_and_keeps_its_dissent(run):
    record, _ = await run({"c/*": says("no"), "*": says("yes")}, {"c": 3, "a": 1, "b": 1})

    assert (record.answer, record.overruled, record.votes) == ("no", True, {"no": 3, "yes": 2})
    assert (record.probability, record.rounds) == (0.7311, 0)
    assert [position.seat for position in record.dissent] == ["a", "b"]


@pytest.mark.parametrize(
    ("steps", "weights", "asked", "outcome"),
    [
        ({}, {"c": 3, "a": 1, "b": 1}, "c", "plurality"),
        ({}, {"b": 1.2, "c": 1.1, "a": 1}, "bc", "consensus"),
        ({"c/*": says("no")}, {"b": 1.2, "c": 1.1, "a": 1}, "abc", "majority"),
        ({"c/*": {"exit": 2}}, {"c": 3, "a": 1.5, "b": 1}, "ac", "plurality"),
    ],
)
async def test_escalation_stops_once_the_rest_cannot_change_the_winner(
    run, steps, weights, asked, outcome
):
    record, script = await run(steps | {"*": says("yes")}, weights, escalate=True)

    assert "".join(sorted(call.seat for call in script.calls())) == asked
    assert (record.answer, record.outcome, bool(record.probability)) == ("yes", outcome, True)


async def test_a_seat_that_settles_the_vote_alone_is_not_paid_to_rebut_nobody(run):
    weights = {"a": 3, "b": 1, "c": 1}
    record, script = await run({"*": says("yes")}, weights, escalate=True, rounds=1)

    assert (script.keys(), record.probability) == (["a/opening/0"], 0.9526)


async def test_no_probability_is_made_up_for_what_was_not_measured(run):
    weights = {"a": 1, "b": 1, "c": 1}
    record, _ = await run({"c/*": says("no"), "*": says("yes")}, weights, rounds=1)

    assert (record.answer, record.probability) == ("yes", None)
    assert "have since heard each other" in record.notices[0]
    with pytest.raises(ValueError, match="another panel"):
        await run({}, {"a": 1, "b": 1})
    with pytest.raises(ValueError, match="fitted on questions with two choices"):
        await run({}, weights, choices=["x", "y", "z"])


async def test_it_gates_replays_and_forks_after_its_file_is_deleted(
    shared_home, temporal, tmp_path
):
    script, file = shared_home.script({"*": says("yes")}), tmp_path / "panel.json"
    file.write_text(json.dumps(calibration(script, {"x": 3, "y": 1, "z": 1})))
    flags = ("--choices", "yes,no", "--calibration", file, "--escalate")
    record = shared_home.json("Q?", *flags, "--min-probability", "0.96", code=3)
    file.unlink()

    history = await temporal.get_workflow_handle(record["workflow_id"]).fetch_history()
    await Replayer(workflows=[], plugins=[DebatePlugin()]).replay_workflow(history)
    fork = await ended(await DebateClient().fork(record["debate_id"], ForkOptions(rounds=0)))

    assert fork.probability == record["probability"] == 0.9526
    assert len(script.calls()) == 1


@pytest.mark.parametrize("escalate", [False, True])
async def test_a_standby_does_not_inherit_a_weight(run, shared_home, escalate):
    standby = shared_home.script({"*": says("no")})
    steps, weights = {"c/*": {"exit": 2}, "*": says("yes")}, {"c": 3, "a": 1, "b": 1}
    record, _ = await run(steps, weights, standby=[standby.agent], escalate=escalate)

    assert (record.answer, record.votes, record.probability) == ("yes", {"yes": 2, "no": 1}, None)
    assert any("no weight for a standby" in notice for notice in record.notices)
    assert "Decided by plurality vote" in document(record, "text")
