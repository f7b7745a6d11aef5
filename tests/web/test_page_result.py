"""How a debate that has ended reads, in a headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from durable_debate.records.store import Records
from support.homes import says, until
from support.pages import open_ended, view
from support.records import record_of

SPLIT = {
    "b/opening/*": says("no"),
    "c/*": says("no", "Nobody is on call."),
    "*": says("yes", "Ship it.\n\nIt is **ready**."),
}


@pytest.fixture(scope="module")
def split(_server):
    """The path of a finished debate in which one seat came round and one did not."""
    path, _ = _server.debate(SPLIT, rounds=1)
    _server.closed(path)
    return path


@pytest.mark.parametrize("where", ["page", "export"])
def test_the_verdict_comes_first_with_the_dissent_beside_it(server, page, split, where, tmp_path):
    page.goto(view(server, split))
    assert "/workflows/" in page.get_by_role("link", name="Temporal UI").get_attribute("href")
    if where == "export":
        with page.expect_download() as download:
            page.get_by_role("link", name="HTML").click()
        download.value.save_as(tmp_path / "debate.html")
        page.goto((tmp_path / "debate.html").as_uri())
        assert not page.locator("script, link, [src], [href]").count()

    verdict, dissent = page.locator(".verdict"), page.locator(".dissent")
    expect(page.locator("h2").first).to_have_text("Verdict")
    expect(verdict.locator("strong")).to_have_text("ready")
    expect(dissent).to_contain_text("Nobody is on call.")
    assert verdict.bounding_box()["y"] == dissent.bounding_box()["y"]
    lanes = page.locator(".backing tr:has(.bar)").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(c => `${c.colSpan}×${c.innerText}`))"
    )
    assert lanes == [["1×a", "2×yes"], ["1×b", "1×no", "1×yes"], ["1×c", "2×no"]]
    expect(page.locator(".figures").first).to_contain_text(re.compile("Votes.*cost", re.S))


def test_the_question_is_as_typed_and_the_dissent_and_reservations_are_whole(server, page):
    dissent = " ".join(f"word{number}" for number in range(400))
    steps = {
        "a/*": f"{says('yes')}\nAMENDMENT: with a backup",
        "c/*": f"{says('no', dissent)}\nMISSING: the load",
        "*": says("yes"),
    }
    open_ended(server, page, steps, topic="Is *this* safe?\n# __init__\n  2*3*4", rounds=1)

    expect(page.locator("h1")).to_have_text("Is *this* safe?")
    assert page.locator(".background p").inner_text() == "# __init__\n  2*3*4"
    titles = ["Verdict", "Dissent", "Amendments", "Missing information"]
    expect(page.locator(".ruling h2")).to_have_text(titles)
    expect(page.locator(".reservations li")).to_have_text(["a: with a backup", "c: the load"])
    speech = page.locator(".dissent .speech")
    expect(speech).to_have_text(dissent)
    assert speech.evaluate("speech => speech.scrollHeight <= speech.clientHeight")


def test_a_duel_is_named_and_an_answer_follows_its_challenge(server, page):
    parts = "\n".join(f"{part}: some words here" for part in ("STEELMAN", "REPLY", "BLIND SPOT"))
    steps = {
        "a/exchange/*": f"{parts}\nCHALLENGE: who pays for it?",
        "b/exchange/*": parts,
        "*": says("yes"),
    }
    open_ended(server, page, steps, seats="ab", protocol="duel", rounds=1)

    expect(page.locator(".protocol")).to_contain_text(re.compile(r"Protocol: duel \w+"))
    turns = page.locator("#stage-2 .turn")
    order = ["a scripted", "a challenge to b", "b answers the challenge of a", "b scripted"]
    expect(turns.locator("header")).to_contain_text(order)
    tops = [turn.bounding_box()["y"] for turn in turns.all()]
    assert tops == sorted(set(tops))


def test_a_panels_points_are_explained(server, page):
    steps = {
        "*/judging/*": {"rate": {"Now": 8, "Later": 3}},
        "c/*": says("no", "Later."),
        "*": says("yes", "Now."),
    }
    open_ended(server, page, steps, protocol="panel")

    expect(page.locator(".protocol")).to_contain_text("Protocol: panel")
    expect(page.get_by_text("Borda")).to_contain_text("a point for every rival that it ranks lower")


def test_a_cancelled_debate_has_no_final_vote_and_no_failed_turn(server, page):
    steps = {"*/rebuttal/*": {"gate": "never"}, "c/*": says("no"), "*": says("yes")}
    path, script = server.debate(steps)
    until(lambda: len(script.calls(round=1)) == 3, "the first round")
    server.http.post(f"{path}/cancel")
    page.goto(view(server, path))

    expect(page.locator(".stopped")).to_contain_text(["cancelled before it had replied"] * 3)
    expect(page.get_by_role("columnheader", name="So far")).to_be_visible()
    assert not re.search("Final|[Ff]ailed", page.locator("main").inner_text())


def test_typed_fields_show_their_votes(server, page):
    schema = {"properties": {"rollback": {"type": "boolean"}}, "required": ["rollback"]}
    steps = {"c/*": '{"rollback": false}', "*": '{"rollback": true}'}
    open_ended(server, page, steps, choices=None, output_schema=schema, rounds=0)

    expect(page.get_by_role("row", name="rollback majority true (2), false (1)")).to_be_visible()


def test_a_calibrated_verdict_shows_its_probability(server, page):
    seats = server.home.script({"*": says("yes")}).seats()
    weighted = [seat | {"weight": 1, "scale": 1, "nobody_right": 0} for seat in seats]
    calibration = {"form": "two_choices", "labels": 200, "digest": "", "seats": weighted}
    path, _ = open_ended(server, page, {}, agents=seats, calibration=calibration)

    probability = server.closed(path)["probability"]
    expect(page.locator(".verdict")).to_contain_text(f"probability of {probability:.0%}")


def test_times_are_in_the_readers_zone(server, browser):
    record = record_of("zoned", topic="Zoned?", created_at="2001-01-01T20:30:00+00:00")
    Records(server.home.path).save(record)

    with browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB") as context:
        page = context.new_page()
        for address in ("/view/zoned", "/past?search=zoned"):
            page.goto(server.url + address)
            expect(page.locator("time")).to_have_text(
                re.compile(r"2 Jan 2001, 0?5:30 (GMT\+9|JST)")
            )


@pytest.mark.parametrize(
    ("headline", "text", "rest"),
    [
        ("no: It is late.", "It is **late**.\n\nWait.", "Wait."),
        ("no: It is late.", "It is late. Wait.", "Wait."),
        ("no", "nothing is ready.", "nothing is ready."),
    ],
)
def test_the_verdict_does_not_repeat_its_headline(server, page, headline, text, rest):
    verdict = {"answer": "no", "headline": headline, "final_position": text}
    Records(server.home.path).save(record_of("headed", status="completed", **verdict))
    page.goto(f"{server.url}/view/headed")

    expect(page.locator(".verdict > :is(.lead, .speech)")).to_have_text([headline, rest])
