"""Moderator, voting and synthesis."""

import pytest

from support.homes import says

TWO_TO_ONE = {
    "a/*": says("Ship it", "The tests pass.", 0.3),
    "b/*": says("Ship it", "Customers wait.", 0.4),
    "c/*": says("Wait", "Nobody is on call.", 0.9),
}
THREE_WAYS = {"a/opening/*": says("A"), "b/opening/*": says("B"), "c/opening/*": says("C")}


def closing(step):
    return TWO_TO_ONE | {"*/conclusion/*": step, "*/repair/*": step}


async def test_the_dissent_survives_a_moderator_who_leaves_it_out(debate):
    steps = closing(says("P1", "Everyone agreed."))
    record, script = await debate(steps, resolution="moderator", rounds=1)

    assert (record.answer, record.final_position) == ("Ship it", "Everyone agreed.")
    assert (record.decided_by, record.outcome, record.overruled) == ("moderator", "majority", False)
    assert [(d.seat, d.answer, d.text) for d in record.dissent] == [
        ("c", "Wait", TWO_TO_ONE["c/*"])
    ]
    assert record.winning_argument == "Customers wait."
    assert script.calls(stage="conclusion")[0].prompt.count("Nobody is on call.") == 2


async def test_a_moderator_who_rules_for_the_minority_is_said_to_overrule(debate):
    record, _ = await debate(closing(says("P2")), resolution="moderator", rounds=0)

    assert (record.answer, record.overruled, record.confidence) == ("Wait", True, 0.3333)
    assert [position.seat for position in record.dissent] == ["a", "b"]


async def test_a_moderator_must_rule_for_a_position_that_exists(debate):
    record, script = await debate(closing(says("Resign")), resolution="moderator", rounds=0)

    assert (record.decided_by, record.answer) == ("fallback", "Ship it")
    assert len(script.calls(stage="repair")) == 1


async def test_a_moderator_who_cannot_log_in_costs_no_round(debate):
    steps = closing({"exit": 2, "stderr": "401 Invalid API key"})
    record, script = await debate(steps, resolution="moderator", rounds=1)

    assert (record.status, record.decided_by, record.answer) == ("completed", "fallback", "Ship it")
    assert "Composed from the seats' last positions" in record.final_position
    assert "The tests pass." in record.final_position
    assert "401" in record.error_message
    assert "401" not in record.final_position
    assert len(script.calls(stage="conclusion")) == 1
    assert sum(turn.success and turn.role == "debater" for turn in record.turns) == 6


async def test_synthesis_is_the_default_and_runs_after_a_consensus_too(debate):
    record, _ = await debate({"*/conclusion/*": says("P1", "In sum."), "*": says("Ship it")})

    assert (record.decided_by, record.outcome) == ("synthesis", "consensus")
    assert (record.answer, record.final_position) == ("Ship it", "In sum.")


async def test_a_synthesis_that_no_seat_held_claims_no_support(debate):
    record, _ = await debate(closing(says("Ship on Monday")), rounds=0)

    assert (record.answer, record.confidence, len(record.dissent)) == ("Ship on Monday", 0, 3)


async def test_a_synthesis_in_new_words_keeps_the_support_of_those_it_agrees_with(debate):
    steps = closing(says("Release now")) | {"*/grouping/*": ["SAME: none", "SAME: P1 = P3"]}
    record, _ = await debate(steps, rounds=0)

    assert (record.answer, record.confidence, record.overruled) == ("Ship it", 0.6667, False)


@pytest.mark.parametrize(
    ("rule", "answer", "votes"),
    [
        ("plurality", "Ship it", {"Ship it": 2, "Wait": 1}),
        ("confidence", "Wait", {"Wait": 0.9, "Ship it": 0.7}),
    ],
)
async def test_stances_are_counted_without_another_call(debate, rule, answer, votes):
    record, script = await debate(TWO_TO_ONE, resolution="voting", vote_rule=rule, rounds=0)

    assert (record.decided_by, record.answer, record.votes) == ("voting", answer, votes)
    assert {call.stage for call in script.calls()} == {"opening", "grouping"}


async def test_an_estimated_confidence_breaks_no_tie(debate):
    steps = {
        "a/*": "Data and studies, because, however.\nANSWER: yes",
        "b/*": says("no", "No.", 0.6),
    }
    record, _ = await debate(steps, seats="ab", choices=["yes", "no"], vote_rule="confidence")

    assert (record.answer, record.winning_argument) == (None, None)


@pytest.mark.parametrize(
    ("rule", "votes"),
    [("borda", {"B": 4, "A": 3, "C": 2}), ("condorcet", {"B": 2, "A": 1, "C": 0})],
)
async def test_ranked_ballots_find_the_compromise(debate, rule, votes):
    ballots = {"a": "P1 > P2 > P3", "b": "P2 > P1 > P3", "c": "P3 > P2 > P1"}
    steps = THREE_WAYS | {f"{s}/ballot/*": f"RANKING: {order}" for s, order in ballots.items()}
    record, script = await debate(steps, vote_rule=rule, rounds=0)

    assert (record.answer, record.votes, record.outcome) == ("B", votes, "split")
    assert len(script.calls(stage="ballot")) == 3


@pytest.mark.parametrize("rule", ["borda", "condorcet"])
@pytest.mark.parametrize(
    "ballots",
    [
        {
            "a/ballot/*": "RANKING: P1 > P2 > P3",
            "b/ballot/*": "RANKING: P2 > P3 > P1",
            "c/ballot/*": "RANKING: P3 > P1 > P2",
        },
        {"*/ballot/*": {"rank": "shown"}},
        {"*/ballot/*": {"rank": "own"}},
    ],
    ids=["cycle", "as shown", "own first"],
)
async def test_a_cycle_or_a_bias_of_position_is_a_declared_tie(debate, rule, ballots):
    record, _ = await debate(
        THREE_WAYS | ballots, choices=["C", "A", "B"], vote_rule=rule, rounds=0
    )

    assert (record.answer, record.decided_by) == (None, "voting")
    assert "tie" in record.final_position


async def test_orders_that_cannot_be_balanced_are_each_asked_both_ways(debate):
    steps = {"*/ballot/*": {"rank": "shown"}} | TWO_TO_ONE
    record, script = await debate(steps, vote_rule="borda", rounds=0)

    assert len(script.calls(stage="ballot")) == 6
    assert record.votes == {"Ship it": 1.5, "Wait": 1.5}


async def test_a_lost_ballot_does_not_hand_the_vote_to_the_order(debate):
    steps = THREE_WAYS | {"c/ballot/*": {"exit": 2}, "*/ballot/*": {"rank": "shown"}}
    record, _ = await debate(steps, vote_rule="borda", rounds=0)

    assert (record.answer, record.decided_by) == (None, "voting")


async def test_without_readable_ballots_the_result_is_marked_as_a_fallback(debate):
    record, _ = await debate(TWO_TO_ONE, vote_rule="borda", rounds=0)

    assert (record.decided_by, record.answer) == ("fallback", "Ship it")
    assert "readable ballot" in record.error_message
