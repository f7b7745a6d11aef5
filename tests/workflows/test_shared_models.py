"""The user is told, once, when seats turn out to have the same model."""

import json

import pytest

from durable_debate import DebateClient, DebateConfig, ReviewRequest
from durable_debate.mcp.results import result_of
from durable_debate.models.shared_models import shared_models_in
from durable_debate.models.turn import Turn
from durable_debate.records.format import parse_record
from durable_debate.reports.export import document
from durable_debate.review.reports.github import as_github_review
from durable_debate.review.reports.sarif import as_sarif
from support.homes import says
from support.records import kept_record

SAID = "their agreement is worth less"
YES = {"*": says("yes")}


def turn(seat, model, **fields):
    usual = {"number": 1, "stage": "opening", "round": 0, "title": "opening", "role": "debater"}
    return Turn(seat=seat, model=model, **usual | {"agent": f"agent of {seat}"} | fields)


def sharing(*models):
    """Returns the groups of the seats a, b, c... that share one of these models."""
    return ["".join(each.seats) for each in shared_models_in(map(turn, "abcdef", models))]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("claude-opus-5-6", "claude-opus-5.6"),
        ("claude-opus-5-6", "Claude-Opus-5-6[1m]"),
        ("anthropic/claude-opus-5-6", "openrouter/anthropic/claude-opus-5.6"),
        ("github-copilot/claude-opus-5.6", "anthropic/claude-opus-5-6"),
        ("claude-haiku-4-5-20251001", "claude-haiku-4.5"),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", "claude-haiku-4-5@20251001"),
        ("anthropic.claude-3-5-sonnet-20241022-v2:0", "claude-3-5-sonnet-20241022"),
        ("global.anthropic.claude-opus-5-6-v1", "claude-opus-5-6@default"),
        ("models/gemini-3.1-pro", "google/gemini-3.1-pro"),
        ("gemini-3.1-pro-preview-customtools", "gemini-3.1-pro-preview"),
        ("gpt-6-sol-2026-09-01", "openai/gpt-6-sol"),
        ("qwen3:8b", "Qwen/Qwen3-8B:free"),
        ("team/tuned", "tuned:latest"),
    ],
)
def test_two_spellings_of_a_model_are_one_model(one, other):
    assert sharing(one, other) == ["ab"]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("qwen3:8b", "qwen3:32b"),
        ("qwen3:1.7b", "qwen3.1:7b"),
        ("gpt-6-sol", "gpt-6.2-sol"),
        ("gpt-6.2-sol", "gpt-62-sol"),
        ("claude-opus-5", "claude-opus-5-6"),
        ("gemini-3-flash", "gemini-3-flash-lite"),
        ("deepseek-v3", "deepseek-v2"),
        ("amazon.titan-text-v1", "amazon.titan-text-v2:0"),
        ("claude-3-5-sonnet-20240620", "claude-3-5-sonnet-20241022"),
        ("alice/tuned", "bob/tuned"),
        (None, None),
        ("auto", "Auto"),
        ("openrouter/auto", "openrouter/auto"),
        ("auto-gemini-3", "auto-gemini-3"),
    ],
)
def test_different_or_unknown_models_are_not_shared(one, other):
    assert sharing(one, other) == []


def test_a_name_without_a_date_does_not_join_two_that_have_different_ones():
    assert sharing("gpt-4o-2024-05-13", "gpt-4o", "gpt-4o-2024-08-06", "gpt-4o") == ["bd"]


def test_each_shared_model_is_listed_with_its_seats():
    assert sharing("m1", "m2", "m3", "m2", "m1", "m1") == ["aef", "bd"]


def test_only_a_debaters_replies_count():
    others = [turn("moderator", "m", role="moderator"), turn("b", "m", success=False)]

    assert shared_models_in([turn("a", "m"), turn("a", "m", round=1), *others]) == []


def test_a_seat_that_changed_its_model_shares_the_later_one_too():
    turns = [turn("a", "m1"), turn("b", "m2"), turn("b", "/private/m1", round=1)]

    assert [shared.notice for shared in shared_models_in(turns)] == [
        "The seats a and b used the same model (m1), so their agreement is worth less."
    ]


async def test_every_form_of_a_verdict_says_so_once_and_the_outcome_stays(shared_home):
    shared, other = shared_home.script(YES), shared_home.script(YES)
    seats = [*shared.seats("a"), *other.seats("b"), *shared.seats("c", agent="priced")]

    record = await DebateClient().run(DebateConfig(topic="Ship?", agents=seats))

    assert (record.outcome, record.settled_answer) == ("consensus", "yes")
    assert record.model_dump()["shared_models"] == [
        {"model": shared.folder.name, "seats": ["a", "c"]}
    ]
    exports = [document(record, format) for format in ("text", "markdown", "html", "decision")]
    watched = shared_home.debate("watch", record.debate_id)
    for text in (*exports, watched.out + watched.err, str(result_of(record)), str(record.notices)):
        assert " ".join(text.split()).count(SAID) == 1


async def test_seats_with_models_of_their_own_get_no_notice(shared_home):
    seats = [shared_home.script(YES).seats(name)[0] for name in "abc"]

    record = await DebateClient().run(DebateConfig(topic="Ship?", agents=seats))

    assert (record.outcome, record.shared_models, record.notices) == ("consensus", [], [])


async def test_every_form_of_a_review_says_so_once(shared_home):
    client, script = DebateClient(), shared_home.script({"*": '{"findings": []}'})
    diff = "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"

    config = await client.review_config(ReviewRequest(diff=diff, agents=script.seats()))
    record = await client.run(config)

    assert (record.status, record.gaps) == ("completed", [])
    exports = [document(record, format) for format in ("text", "markdown", "html")]
    for text in (*exports, as_github_review(record)["body"], json.dumps(as_sarif(record))):
        assert " ".join(text.split()).count(SAID) == 1


def test_a_batch_says_so_once_for_all_its_rows(shared_home):
    script = shared_home.script(YES)

    said = shared_home.debate("batch", "-", "-a", script.agent, "--json", stdin="A?\nB?\nC?\n")

    (notice,) = json.loads(said.out)["notices"]
    assert " ".join(said.err.split()).count(SAID) == 1
    assert f"In 3 rows, several seats used the same model ({script.folder.name})" in notice


def test_a_record_of_an_earlier_release_opens_as_it_did():
    record = parse_record(kept_record("rounds").read_text(), "rounds")

    assert shared_models_in(record.turns)
    assert SAID not in document(record, "markdown") + document(record, "decision")
