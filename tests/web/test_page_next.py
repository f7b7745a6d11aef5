"""Going on from a debate that has ended, in a headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support.homes import says, until
from support.pages import open_ended, press, record_shown, submits_on_enter, tab_to, view


def go_on(server, page, button):
    """Presses a button that starts another debate, and returns that one's record."""
    before = page.url
    press(page, "Enter", page.get_by_role("button", name=button))
    page.wait_for_url(lambda url: url != before)
    return record_shown(server, page)


def test_the_moderator_is_asked_and_more_rounds_are_held_by_keyboard(server, page):
    steps = {"*/ask/*": "The <b>tests</b> pass.", "c/*": says("no"), "*": says("yes")}
    path, script = open_ended(server, page, steps, rounds=0)

    tab_to(page, page.get_by_label("Your question"))
    page.keyboard.type("Why *so*?")
    press(page, "Enter", page.get_by_role("button", name="Ask the moderator"))
    expect(page.locator(".asks .speech")).to_have_text("The <b>tests</b> pass.")
    expect(page.locator(".asks").get_by_text("Why *so*?")).to_be_focused()
    expect(page.get_by_label("Your question")).to_be_empty()

    press(page, "2", page.get_by_label("Rounds"))
    record = go_on(server, page, "Go on")

    assert path == f"/debates/{record['forked_from']}"
    assert [len(script.calls(stage=stage)) for stage in ("opening", "rebuttal")] == [3, 6]


def test_a_cancelled_debate_takes_a_follow_up_with_a_file(server, page):
    path, script = server.debate({"*": {"gate": "go", "text": says("yes")}})
    until(lambda: len(script.calls()) == 3, "the opening")
    server.http.post(f"{path}/cancel")
    script.open_gate("go")
    page.goto(view(server, path))

    page.get_by_label("Your question").fill("And on Monday?")
    file = {"name": "rota.txt", "mimeType": "text/plain", "buffer": b"Nobody is on call."}
    page.get_by_label("Attach files").set_input_files(file)
    record = go_on(server, page, "Debate a follow-up")

    assert (record["topic"]["title"], record["status"]) == ("And on Monday?", "completed")
    assert "Nobody is on call." in script.calls(stage="opening")[-1].prompt


def test_a_failed_seat_stands_out_in_the_verdict_and_is_replaced(server, page):
    steps = {"c/*": {"exit": 2, "stderr": "It broke."}, "*": says("yes")}
    open_ended(server, page, steps, rounds=0)
    failure = page.locator(".verdict .failures")
    expect(failure).to_contain_text(re.compile("c failed.*It broke."))
    for style in ("color", "font-size"):
        of_the_body = page.evaluate("s => getComputedStyle(document.body)[s]", style)
        expect(failure).to_have_css(style, of_the_body)

    page.get_by_label("Replace").select_option("c")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("#go-on .error")).to_contain_text("fill in both")
    page.get_by_label("With").fill("absent")
    page.get_by_role("button", name="Go on").click()
    expect(page.locator("#go-on .error")).to_contain_text("no-such-program")
    page.get_by_label("With").fill("codex")
    record = go_on(server, page, "Go on")

    assert [seat["agent"] for seat in record["config"]["agents"]] == [*["scripted"] * 2, "codex"]
    assert record["votes"] == {"yes": 3}


def test_a_bad_field_that_is_folded_away_is_shown(server, page):
    open_ended(server, page, {"*": says("yes")})
    page.get_by_text("More options").click()
    page.get_by_label("Tokens for a reply").fill("0")
    page.get_by_text("More options").click()

    page.get_by_role("button", name="Go on").click()

    expect(page.get_by_label("Tokens for a reply")).to_be_focused()


def test_a_fork_that_was_refused_leads_back_to_its_parent(server, page):
    path, _ = open_ended(server, page, {"*": says("yes")})
    fork = server.http.post(f"{path}/fork", json={"replace": {"c": "absent"}}).headers["Location"]
    assert server.closed(fork)["status"] == "failed"

    page.goto(view(server, fork))
    page.get_by_role("link", name="The debate before").click()

    page.wait_for_url(view(server, path))


def test_a_failed_debate_is_deleted_only_after_a_confirmation(server, page):
    path, _ = open_ended(server, page, {"*": {"exit": 2}})
    expect(page.locator(".verdict .lead")).to_have_text("The debate failed.")
    delete = page.get_by_role("button", name="Delete")

    page.once("dialog", lambda dialog: dialog.dismiss())
    delete.click()
    expect(delete).to_have_attribute("aria-busy", "false")
    assert server.http.get(path).status_code == 200
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Enter", delete)

    page.wait_for_url("**/past")
    assert server.http.get(path).status_code == 404


def test_going_on_shows_an_estimate_and_refuses_a_budget_that_is_too_small(server, page):
    steps = {"c/*": says("no"), "*": says("yes")}
    _, script = open_ended(server, page, steps, rounds=0, resolution="moderator")
    form, paid = page.locator("#go-on"), len(script.calls())
    form.scroll_into_view_if_needed()
    expect(form.get_by_role("status")).to_contain_text("4 calls")
    page.get_by_label("Rounds").fill("3")
    expect(form.get_by_role("status")).to_contain_text("4 to 10 calls")
    page.get_by_text("More options").click()
    assert not submits_on_enter(page, "#go-on")

    page.get_by_label("Budget in tokens").fill("25")
    expect(form.get_by_role("alert")).to_contain_text("Budget in tokens: 25 is too small")
    (button := page.get_by_role("button", name="Go on")).click()
    expect(button).to_have_attribute("aria-busy", "false")
    needed = re.search(r"room for about ([\d,]+)", form.get_by_role("alert").inner_text())[1]
    assert len(script.calls()) == paid

    page.get_by_label("Budget in tokens").fill(needed.replace(",", ""))
    record = go_on(server, page, "Go on")
    assert (record["status"], record["rounds"] > 0) == ("completed", True)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("A long point. " * 500, {"resolution": "moderator"}),
        ("A long point. " * 500, {"vote_rule": "borda", "choices": None}),
        ("Brief.", {"protocol": "council", "choices": None}),
    ],
    ids=["long replies", "ballots", "council"],
)
def test_the_budget_that_is_said_to_be_needed_pays_for_a_round(server, text, options):
    steps = {"c/*": says("no", text), "*": says("yes", text)}
    path, _ = server.debate(steps, rounds=1, **options)
    server.closed(path)
    needed = server.http.post(f"{path}/estimate", json={"rounds": 1}).json()["needed"]

    fork = server.http.post(f"{path}/fork", json={"rounds": 1, "budget_tokens": needed["tokens"]})

    record = server.closed(fork.headers["Location"])
    assert (record["status"], record["rounds"]) == ("completed", 2)


def test_an_inherited_budget_is_checked_too_and_zero_lifts_it(server):
    path, _ = server.debate({"c/*": says("no"), "*": says("yes")}, budget_tokens=2_600)
    server.closed(path)
    address = f"{view(server, path)}/estimate.html"

    assert "2,600 is too small" in server.http.post(address, json={"rounds": 1}).json()["detail"]
    assert "calls" in server.http.post(address, json={"rounds": 1, "budget_tokens": 0}).text


def test_a_follow_up_that_was_sent_leaves_its_form_and_is_listed_as_a_fork(server, page):
    path, _ = open_ended(server, page, {"*": says("yes")}, topic="Quinces first?")
    page.get_by_label("Your question").fill("And quinces later?")
    file = {"name": "rota.txt", "mimeType": "text/plain", "buffer": b"Nobody is on call."}
    page.get_by_label("Attach files").set_input_files(file)
    go_on(server, page, "Debate a follow-up")

    page.get_by_role("link", name="The debate before").click()

    page.wait_for_url(view(server, path))
    expect(page.get_by_label("Your question")).to_be_empty()
    expect(page.locator(".drop li")).to_have_count(0)
    expect(page.locator("#go-on")).to_contain_text("another agent. It continues")
    page.goto(f"{server.url}/past?search=quinces")
    expect(page.locator(".debates .tag")).to_have_text(["consensus", "fork", "consensus"])


def test_a_deleted_parent_is_not_linked(server, page):
    path, _ = open_ended(server, page, {"*": says("yes")})
    go_on(server, page, "Go on")
    assert server.http.delete(path).status_code == 204

    page.reload()

    expect(page.get_by_text("The debate before was deleted")).to_be_visible()
    expect(page.get_by_role("link", name="The debate before")).to_have_count(0)
