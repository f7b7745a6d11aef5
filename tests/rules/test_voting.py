import json

import pytest

from durable_debate import tally


def ballots(*orders):
    return [[list(tied) for tied in order.split(">")] for order in orders]


def winners(rule, *orders):
    return tally(ballots(*orders), candidates=list("ABC"), rule=rule).winners


def test_a_cycle_has_no_condorcet_winner_and_schulze_resolves_an_uneven_one():
    cycle = ("A>B>C", "B>C>A", "C>A>B")

    assert winners("condorcet", *cycle) == []
    assert winners("schulze", *cycle) == winners("borda", *cycle) == list("ABC")
    assert winners("schulze", *cycle, *cycle, "A>B>C") == ["A"]


def test_tied_and_unranked_candidates_share_points():
    scores = tally(ballots("AB>C", "C"), candidates=list("ABC"), rule="borda").scores

    assert scores == {"A": 2, "B": 2, "C": 2}
    assert winners("plurality", "AB", "A", "C") == ["A"]


def test_no_ballot_elects_nobody():
    assert winners("borda") == []


@pytest.mark.parametrize(
    ("ballot", "rule", "message"),
    [
        ([["A"], ["A"]], "borda", "twice"),
        ([["Z"]], "borda", "unknown candidate 'Z'"),
        (["A", "B"], "borda", "list of lists"),
        ([["A"]], "bord", "Did you mean 'borda'"),
    ],
)
def test_a_bad_ballot_or_rule_is_named(ballot, rule, message):
    with pytest.raises(ValueError, match=message):
        tally([ballot], candidates=["A", "B"], rule=rule)


@pytest.mark.parametrize("file", ["ballots_published", "ballots_real"])
@pytest.mark.parametrize("method", ["borda", "condorcet", "schulze_winning"])
def test_real_elections_have_their_known_winners(data, file, method):
    for election in map(json.loads, (data / f"{file}.jsonl").read_text().splitlines()):
        if method in election["winners"]:
            cast = [b["ranking"] for b in election["ballots"] for _ in range(b["count"])]
            found = tally(cast, candidates=election["candidates"], rule=method.split("_")[0])
            assert sorted(found.winners) == sorted(election["winners"][method]), election["id"]
