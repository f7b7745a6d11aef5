"""The seats hear an amendment before they stop, and the verdict says what became of it."""

import pytest

from durable_debate.reports.export import document
from support.homes import says

PLAN, KEEP = "Copy the data, then delete the old bucket", "keep the old bucket for good"
PLAIN = says(PLAN)


def amended(text, answer=PLAN):
    return f"{says(answer)}\nAMENDMENT: {text}"


@pytest.mark.parametrize(
    ("steps", "rounds"),
    [
        ({}, 0),
        ({"c/*": amended(KEEP)}, 1),
        ({"c/opening/*": amended(KEEP)}, 1),
        ({"c/opening/*": amended(KEEP), "*/rebuttal/*": amended(f"{KEEP.capitalize()}.")}, 1),
        ({"c/*": amended(KEEP), "b/rebuttal/*": amended("tell the customers")}, 2),
        ({"c/*": amended("wait {round} days")}, 3),
    ],
    ids=["none", "kept", "dropped", "taken up", "a second one", "always new"],
)
async def test_each_new_amendment_uses_a_remaining_round(debate, steps, rounds):
    record, script = await debate(steps | {"*": PLAIN}, rounds=3, resolution="voting")

    assert (record.rounds, record.outcome) == (rounds, "consensus")
    assert len(script.calls()) == 3 * (rounds + 1)


async def test_the_seats_and_the_moderator_are_asked_about_an_amendment(debate):
    _, script = await debate({"c/*": amended(KEEP), "*": PLAIN})

    (opening,), (round,) = script.calls(key="a/opening/0"), script.calls(key="a/rebuttal/1")
    assert "whether you accept" not in opening.prompt
    assert f"> AMENDMENT: {KEEP}" in round.prompt
    assert "whether you accept each amendment" in round.prompt
    assert "If you adopt a debater's amendment" in script.calls(stage="conclusion")[0].prompt


@pytest.mark.parametrize(("seat", "rounds"), [("a", 0), ("c", 1)])
async def test_seats_that_speak_in_turn_have_heard_the_earlier_speakers(debate, seat, rounds):
    stages = [
        {"kind": "speak", "name": "opening", "order": "in_turn", "instruction": "Open."},
        {"kind": "rounds", "name": "rebuttal", "instruction": "Answer."},
    ]
    protocol = {"name": "in-turn", "description": "In turn.", "stages": stages}
    steps = {f"{seat}/*": amended(KEEP), "*": PLAIN}
    record, _ = await debate(steps, protocol=protocol, resolution="voting")

    assert record.rounds == rounds


@pytest.mark.parametrize(
    ("conclusion", "answer"),
    [
        (
            f"{says('P1', 'Copy it, and delete nothing.')}\nAMENDMENT: delete nothing",
            f"{PLAN}, with the amendment: delete nothing",
        ),
        (says("P1", f"Copy the data, but {KEEP}. It is cheap."), f"Copy the data, but {KEEP}."),
        (says("Copy the data and delete nothing"), "Copy the data and delete nothing"),
    ],
    ids=["on its line", "in its ruling", "in new words"],
)
async def test_an_adopted_amendment_is_in_the_answer_and_the_others_dissent(
    debate, conclusion, answer
):
    steps = {"c/*": amended(KEEP), "*/conclusion/*": conclusion, "*/grouping/*": "SAME: P1 = P2"}
    record, _ = await debate(steps | {"*": PLAIN})

    assert (record.answer, record.settled_answer) == (answer, None)
    assert PLAN not in record.headline
    assert [position.seat for position in record.dissent] == ["a", "b"]
    assert (record.confidence, record.overruled) == (0.3333, True)
    assert f"DISSENT\na: {PLAN}" in document(record, "text")
    assert "Status: decided, with amendments" in document(record, "decision")


async def test_an_amendment_that_every_seat_took_up_leaves_no_dissent(debate):
    record, _ = await debate({"[ab]/opening/*": PLAIN, "*": amended(KEEP)})

    assert record.answer == f"{PLAN}, with the amendment: {KEEP}"
    assert (record.dissent, record.confidence, record.overruled) == ([], 1, False)


@pytest.mark.parametrize(
    "ruling", ["Storage is cheap, so nothing goes.", f"We reject the wish to {KEEP}."]
)
async def test_a_ruling_that_states_no_adoption_has_a_headline_made_from_its_answer(debate, ruling):
    steps = {"c/*": amended(KEEP), "*/conclusion/*": says("P1", ruling), "*": PLAIN}
    record, _ = await debate(steps)

    assert (record.answer, record.dissent) == (PLAN, [])
    assert record.headline == f"{PLAN}; c asked for an amendment: {KEEP}"
    for format in ("text", "decision", "html"):
        assert "but it has an amendment by c." in document(record, format)


async def test_a_choice_stays_a_choice_but_is_not_settled_once_an_amendment_is_adopted(debate):
    steps = {
        "c/*": amended("after the backup", "yes"),
        "*/conclusion/*": says("yes", "Go ahead after the backup."),
        "*": says("yes"),
    }
    record, _ = await debate(steps, choices=["yes", "no"], resolution="moderator")

    assert (record.answer, record.settled_answer) == ("yes", None)
    assert [amendment.seat for amendment in record.amendments] == ["c", "moderator"]
