"""Debates whose verdict is an object."""

import json
from typing import Literal

import pytest
from pydantic import BaseModel

from durable_debate import DebateClient, DebateConfig, ForkOptions
from support.records import ended


class Triage(BaseModel):
    severity: Literal["low", "medium", "high"]
    rollback: bool
    summary: str


SCHEMA = Triage.model_json_schema()


def gives(severity, rollback, summary="In the words of {seat}."):
    value = {"severity": severity, "rollback": rollback, "summary": summary}
    return f"The logs show it.\n```json\n{json.dumps(value)}\n```\nThat is all."


async def test_a_class_gets_an_instance_and_free_text_blocks_no_consensus(debate):
    record, script = await debate({"*": gives("high", True)}, output_schema=Triage)

    assert record.output == Triage(severity="high", rollback=True, summary="In the words of a.")
    assert (record.outcome, record.headline) == ("consensus", "severity: high, rollback: true")
    assert script.keys() == ["a/opening/0", "b/opening/0", "c/opening/0"]
    assert (await DebateClient().get(record.debate_id)).output == record.output.model_dump()


@pytest.mark.parametrize(
    ("note", "conditional", "is_settled"),
    [("after the backup", "ab", False), ("after it", "a", True), ("None adopted.", "abc", True)],
)
async def test_an_object_that_most_seats_give_on_a_condition_is_not_settled(
    debate, note, conditional, is_settled
):
    value = json.dumps({"severity": "high", "rollback": True, "summary": "Bad."})
    steps = {f"[{conditional}]/*": f"It is bad.\nAMENDMENT: {note}\n{value}", "*": value}

    record, _ = await debate(steps, output_schema=SCHEMA, rounds=0)

    assert (record.output["severity"], bool(record.settled_answer)) == ("high", is_settled)


async def test_rounds_are_about_what_is_disputed_and_the_text_is_a_winners(debate):
    steps = {"a/*": gives("low", True), "*": gives("high", True)}
    record, script = await debate(steps, output_schema=SCHEMA, rounds=1)

    assert record.output == {"severity": "high", "rollback": True, "summary": "In the words of b."}
    assert record.model_dump()["fields"] == {
        "severity": {"outcome": "majority", "votes": {"high": 2, "low": 1}},
        "rollback": {"outcome": "consensus", "votes": {"true": 3}},
    }
    assert [position.seat for position in record.dissent] == ["a"]
    prompt = script.calls(key="b/rebuttal/1")[0].prompt
    assert 'The seats agree on {"rollback": true}' in prompt
    assert "all that is to be argued: severity." in prompt

    fork = await ended(await DebateClient().fork(record.debate_id, ForkOptions(rounds=1)))
    assert (fork.output, len(script.calls())) == (record.output, 9)


async def test_an_invalid_object_is_repaired_and_never_a_position(debate):
    steps = {
        "a/opening/0": gives("urgent", True),
        "b/*": gives("high", "yes"),
        "*": gives("high", True),
    }
    record, script = await debate(steps, output_schema=SCHEMA, rounds=0)

    assert "'urgent' is not one of" in script.calls(key="a/repair/0")[0].prompt
    assert [position.seat for position in record.positions] == ["a", "c"]
    assert record.fields["rollback"].votes == {"true": 2}


@pytest.mark.parametrize("resolution", ["voting", "synthesis"])
async def test_a_tie_on_a_required_field_gives_no_output(debate, resolution):
    steps = {"a/*": gives("low", True), "*": gives("high", True)}
    record, script = await debate(
        steps, "ab", output_schema=SCHEMA, rounds=0, resolution=resolution
    )

    assert (record.output, record.answer) == (None, None)
    assert (record.headline, len(script.calls())) == ("It is a tie on `severity`.", 2)


@pytest.mark.parametrize(("written", "summary"), [("high", "By moderator."), ("low", None)])
async def test_values_that_no_seat_holds_together_get_their_text_from_the_moderator(
    debate, written, summary
):
    steps = {
        "[ab]/*": gives("high", False),
        "c/*": gives("high", False),
        "moderator/*": gives(written, True, "By {seat}."),
        "[de]/*": gives("low", True),
        "*": gives("medium", True),
    }
    record, _ = await debate(steps, "abcdefg", output_schema=SCHEMA, rounds=0)

    assert record.output == (summary and {"severity": "high", "rollback": True, "summary": summary})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"output_schema": {"type": "objekt"}}, "no valid JSON Schema"),
        ({"output_schema": {"type": "array"}}, "should describe an object"),
        ({"output_schema": {}}, "should describe an object"),
        ({"output_schema": {"properties": {"a": {"$ref": "other.json"}}}}, "never fetched"),
        ({"output_schema": {"properties": {"a": {"$ref": "#/$defs/A"}}}}, "names nothing"),
        ({"output_schema": {"$ref": "#"}}, "refers to itself"),
        ({"output_schema": SCHEMA, "protocol": "duel"}, "cannot take a schema"),
        ({"output_schema": SCHEMA, "protocol": "panel"}, "cannot take a schema"),
        ({"output_schema": SCHEMA, "choices": ["a", "b"]}, "cannot go with choices"),
    ],
)
async def test_what_cannot_work_is_refused_before_any_call(shared_home, options, message):
    script = shared_home.script({})

    with pytest.raises(ValueError, match=f"output_schema: .*{message}"):
        await DebateClient().start(DebateConfig(topic="Q?", agents=script.seats("ab"), **options))

    assert not script.calls()


@pytest.mark.parametrize(
    ("expected", "code"),
    [("rollback=true", 0), ("rollback=false", 4), ("severity=low", 4), ("low", 2)],
)
def test_a_script_can_gate_on_one_field(shared_home, tmp_path, expected, code):
    (schema := tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    script = shared_home.script({"skeptical/*": gives("low", True), "*": gives("high", True)})
    flags = ("-a", script.agent, "--schema", schema, "--rounds=0", "--expect", expected)

    said = shared_home.debate("How bad?", *flags, code=code)

    assert code == 2 or "The seats voted on each field" in said.out
    assert code == 2 or said.out.partition("DISSENT")[0].count('"summary"') == 1


@pytest.mark.parametrize(
    ("steps", "flags", "code"),
    [
        ({"*": gives("urgent", True)}, (), 1),
        ({"*": "It is bad."}, ("--expect", "rollback=true", "--require", "majority"), 1),
        ({"*/opening/*": "It is bad.", "*/repair/*": "Bad.", "*": gives("high", True)}, (), 0),
        ({"skeptical/*": gives("low", True), "*": gives("high", True)}, (), 3),
        (
            {"skeptical/*": gives("low", True), "*": gives("high", True)},
            ("--expect", "rollback=true"),
            3,
        ),
        (
            {"skeptical/*": gives("low", True), "*": gives("high", True)},
            ("--expect", "rollback=false"),
            4,
        ),
    ],
    ids=["invalid", "1 beats 4", "valid later", "tied", "tied elsewhere", "4 beats 3"],
)
def test_a_debate_without_an_object_does_not_exit_with_0(shared_home, tmp_path, steps, flags, code):
    (schema := tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    options = ("-a", shared_home.script(steps).agent, "--debaters=2", "--rounds=1")

    record = shared_home.json("How bad?", *options, "--schema", schema, *flags, code=code)

    assert record["status"] == ("failed" if code == 1 else "completed")
    assert bool(record["output"]) == bool(record["settled_answer"]) == (code == 0)


async def test_with_no_valid_object_the_error_says_why_and_a_fork_asks_again(debate):
    bad = gives("urgent", True)
    steps = {"*/opening/0": [bad, gives("high", True)], "*": bad}
    record, _ = await debate(steps, "ab", output_schema=SCHEMA, rounds=0)

    fork = await ended(await DebateClient().fork(record.debate_id, ForkOptions()))

    assert record.error_message.startswith("No seat gave a valid object.\na (opening): In severity")
    assert (record.status, fork.status, fork.output["severity"]) == ("failed", "completed", "high")
