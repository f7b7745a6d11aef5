import pytest

from durable_debate.engine.proposals import Proposals
from durable_debate.models.turn import StanceReply, Turn
from durable_debate.parsing.comparison import comparison_key
from durable_debate.parsing.labels import backed, read_groups, read_ranking

TABLE = Proposals(["Use Redis", "Use Postgres", "Use files"]).all


def answering(*answers):
    stances = [StanceReply(answer=each, answer_key=comparison_key(each)) for each in answers]
    return [Turn.model_construct(stance=stance) for stance in stances]


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        ("P2", "Use Postgres"),
        ("p2 (Use Postgres)", "Use Postgres"),
        ("Proposal P2, because it is simpler", "Use Postgres"),
        ("Still P2", "Use Postgres"),
        ("Use Postgres (P2)", "Use Postgres"),
        ("P2 (modified): not Postgres", "“Use Postgres” (modified): not Postgres"),
        ("use postgres", "Use Postgres"),
        ("P4: Use SQLite", "Use SQLite"),
        ("P1 and P2", "“Use Redis” and “Use Postgres”"),
        ("P9", None),
    ],
)
def test_an_answer_backs_a_label_or_stands_in_words(answer, text):
    assert backed(answer, TABLE, may_be_new=True) == text


@pytest.mark.parametrize(
    "answers",
    [
        ("Use Redis", "Don't use Redis"),
        ("3", "4"),
        ("$20", "£20"),
        ("Yes, move now", "No, move later"),
        ("Yes", "No"),
    ],
)
def test_opposites_are_never_merged(answers):
    proposals = Proposals()
    new = proposals.add(answering(*answers))
    proposals.merge([answers], new)

    assert len(proposals.distinct) == 2


def test_only_new_wordings_are_merged_and_labels_are_permanent():
    proposals = Proposals()
    proposals.add(answering("Keep it", "Split it"))
    new = proposals.add(answering("Break it up", "keep it"))
    proposals.merge([["Keep it", "Split it"], ["Break it up", "Split it"]], new)

    assert [proposals.of(a).label for a in ("Keep it", "Split it", "Break it up")] == [
        "P1",
        "P2",
        "P2",
    ]
    assert proposals.add(answering("Sell it"))[0].label == "P4"


@pytest.mark.parametrize(
    "text",
    [
        "RANKING: <label > label > ...>\n**RANKING:** P2 > P1",
        *[
            f"RANKING: {line}"
            for line in ("P2 -> P1", "<P2 > P1>", "P2 \\> P1", "P2 → P1", "P2; P1")
        ],
        "RANKING: P2 Postgres > P1 (Redis)",
        "RANKING: Use Postgres, Use Redis",
        '{"argument": "x", "ranking": ["P2", "P1"]}',
    ],
)
def test_a_ranking_names_each_known_proposal_once(text):
    assert read_ranking(text, TABLE) == [["Use Postgres"], ["Use Redis"]]


@pytest.mark.parametrize("line", ["P2 > P7 > P1", "P2 > P1 > P2", "P2 or P3 > P1", "none"])
def test_a_ranking_with_an_unclear_place_is_not_counted_in_part(line):
    assert read_ranking(f"RANKING: {line}", TABLE) is None


@pytest.mark.parametrize(
    "text", ["SAME: P1 = P3\nSAME: none, P1 and P2 differ\nSAME: P2 != P3", "SAME: <P1 = P3>"]
)
def test_a_grouping_merges_only_what_it_plainly_says(text):
    assert read_groups(text, TABLE) == [["Use Redis", "Use files"]]


def test_no_label_is_also_an_answer():
    assert [proposal.label for proposal in Proposals(["P2", "P1"]).all] == ["P3", "P4"]
