import pytest

from durable_debate.models.record import DebateSummary
from durable_debate.records.search import matches
from durable_debate.records.store import Records
from support.records import record_of
from support.releases import Release

DISSENT = {
    "seat": "c",
    "round": 1,
    "answer": "DynamoDB",
    "confidence": None,
    "text": "Łódź doesn\u2019t write\nC++, and がっこう has 1,500 users.",
}
BILLING = record_of(
    "one",
    topic={"title": "Which database suits billing?", "description": "We sell in Straßburg."},
    status="completed",
    answer="Postgres",
    headline="Stay relational",
    final_position="Ledgers need transactions, even at the café. " + "More. " * 200 + "Zebra 5%",
    positions=[DISSENT],
    dissent=[DISSENT],
)


def found(home, search):
    return [summary.debate_id for summary in Records(home).newest(search=search)]


@pytest.mark.parametrize(
    ("search", "wanted"),
    [
        ("billing database", ["one"]),
        ("  DATABASE\tBill ", ["one"]),
        ("transactions billing postgres relational", ["one"]),
        ("zebra", ["one"]),
        ("STRASSBURG CAFE\u0301", ["one"]),
        ("%", ["one"]),
        ("which", ["one", "two"]),
        (" ", ["one", "two"]),
        ('"suits billing"', ["one"]),
        ("“Which  database” ledgers", ["one"]),
        ('"billing suits"', []),
        ('"suits billing', ["one"]),
        ("billing, database.", ["one"]),
        ("(ledgers);postgres,'zebra'?", ["one"]),
        ("cafe LODZ", ["one"]),
        ("dätabase", ["one"]),
        ("dynamodb", ["one"]),
        ('"doesn\'t write c++" 1,500 がっこう', ["one"]),
        ("かっこう", []),
        ("c#", []),
        ("!", []),
        ("billing cache", []),
        ("b_lling", []),
        ("' OR 1 -- \" \udc80", []),
    ],
)
def test_a_search_finds_all_its_words_in_the_question_or_the_verdict(tmp_path, search, wanted):
    for record in (BILLING, record_of("two", topic="Which cache?")):
        Records(tmp_path).save(record)

    assert sorted(found(tmp_path, search)) == wanted


def test_a_clusters_summaries_are_searched_by_the_same_rule():
    summary = DebateSummary.of(BILLING)

    assert matches("RELATIONAL billing database", summary)
    assert matches('"suits billing", dynamodb', summary)
    assert not matches("billing cache", summary)


@pytest.fixture
def release(tmp_path):
    return Release(tmp_path / "release")


def test_the_released_code_shares_the_index(home, release):
    Records(home.path).save(record_of("one", topic="Which database?", final_position="Ledgers"))
    released = release.installed_in(home)

    assert len(released.json("list")) == 1
    assert found(home.path, "ledgers which") == ["one"]
    assert len(released.json("list", "--search", "which database")) == 1


def test_what_0_2_0_stored_and_indexed_is_found_by_todays_rule(home, tmp_path):
    stored = BILLING.copy_with(forked_from="zero")
    Records(home.path).save(stored)
    released = Release(tmp_path / "release", "0.2.0").installed_in(home)
    assert len(released.json("list", "--search", "billing")) == 1
    assert released.json("list", "--search", "cafe") == []

    assert found(home.path, "cafe, dynamo") == ["one"]
    assert [summary["forked_from"] for summary in home.json("list")] == ["zero"]
