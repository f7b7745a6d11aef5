"""The reader keeps their focus and their place, in a headless Chromium."""

import pytest
from playwright.sync_api import expect

from support.homes import says
from support.pages import open_ended, press, tab_to, view

LONG = "\n\n".join(f"Point {number} of {{seat}}." for number in range(40))
QUOTE = '<quote path="plan.md">Ship it</quote>'
FILES = [{"name": "plan.md", "text": "Test it\nShip it\n"}]
CITING = f"{LONG}\n\n{QUOTE}\n\n{LONG}"
HELD_IN_ROUND_1 = {
    "c/opening/*": says("no", CITING),
    "*/opening/*": says("yes", CITING),
    "*": {"early": "Well", "gate": "go", "text": says("yes", f".\n\n{LONG}")},
}


def top_of(locator):
    return pytest.approx(locator.bounding_box()["y"], abs=2)


def scroll_to(locator):
    locator.evaluate("element => element.scrollIntoView({block: 'center'})")
    return top_of(locator)


def open_live(server, page):
    path, script = server.debate(HELD_IN_ROUND_1, files=FILES)
    page.goto(view(server, path))
    expect(page.locator(".writing .speech")).to_have_text(["Well"] * 3)
    return script


def test_focus_and_selection_stay_in_a_turn_that_is_being_written(server, page):
    table = f"|{' wide |' * 90}\n|{'-|' * 90}\n\nFirst words."  # It scrolls, so Tab stops at it.
    steps = {"*": {"early": table, "gate": "go", "text": says("yes", " More words.")}}
    path, script = server.debate(steps, review=True, rounds=0)
    page.goto(view(server, path))
    expect(page.locator(".writing table")).to_have_count(3)
    speech = page.locator(".turn .speech").nth(1)
    tab_to(page, speech)
    speech.get_by_text("First words.").select_text()

    script.open_gate("go")

    expect(page.locator(".outcome")).to_have_count(3)
    expect(speech).to_contain_text("More words.")
    expect(speech).to_be_focused()
    assert page.evaluate("getSelection().toString()").startswith("First words.")
    server.http.post(f"{path}/cancel")


@pytest.mark.parametrize("width", [390, 1280])
def test_the_end_of_a_debate_leaves_the_reader_where_they_are(server, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    script = open_live(server, page)
    link = page.get_by_role("link", name="plan.md:2").and_(page.locator("#turn-2 a"))
    tab_to(page, link)
    before = scroll_to(link)

    script.open_gate("go")

    expect(page.get_by_text("The debate has ended.")).to_be_in_viewport()
    expect(link).to_be_focused()
    assert link.bounding_box()["y"] == before
    page.get_by_role("button", name="Read the verdict").click()
    expect(page.locator(".verdict")).to_be_in_viewport()
    expect(page.locator(".verdict")).to_be_focused()
    expect(page.get_by_text("The debate has ended.")).to_be_hidden()


def test_a_reader_without_a_focus_keeps_their_place_too(server, page):
    script = open_live(server, page)
    words = page.locator("#turn-1").get_by_text("Point 30 of a.").first
    before = scroll_to(words)

    script.open_gate("go")

    expect(page.locator(".verdict")).to_be_attached()
    assert words.bounding_box()["y"] == before


@pytest.mark.parametrize("is_open", [True, False])
def test_either_way_back_from_a_source_leads_to_the_link_that_was_followed(server, page, is_open):
    script = open_live(server, page)
    if not is_open:
        script.open_gate("go")
        expect(page.locator(".verdict")).to_be_attached()
    link = page.locator("#turn-3").get_by_role("link", name="plan.md:2")

    for go_back in (page.get_by_role("link", name="Back to the debate").click, page.go_back):
        before = scroll_to(link)
        link.click()
        expect(page.locator("mark")).to_have_text("Ship it")
        go_back()

        expect(page.locator(".turn")).to_have_count(6)
        expect(link).to_be_focused()
        assert link.bounding_box()["y"] == before
    script.open_gate("go")


def test_a_later_visit_starts_at_the_top(server, page):
    path, _ = open_ended(server, page, {"*": says("yes", CITING)}, files=FILES)
    press(page, "Enter", page.locator("#turn-3").get_by_role("link"))
    expect(page.locator("mark")).to_have_text("Ship it")

    page.goto(view(server, path))

    assert page.evaluate("scrollY") == 0
