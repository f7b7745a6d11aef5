"""The form that starts a debate, in a headless Chromium."""

import re

from playwright.sync_api import expect

from support.homes import says
from support.pages import press, record_shown, seat_scripted, submits_on_enter

START = {"role": "button", "name": "Start the debate"}


def test_a_refusal_is_shown_beside_what_was_typed(server, page):
    page.goto(server.url)
    page.get_by_label("Question").fill("Kept?")
    page.get_by_label("Choices").fill("only")
    page.get_by_role("button", name="Start").click()

    expect(page.get_by_role("alert")).to_contain_text("Choices: give at least two")
    expect(page.get_by_label("Question")).to_have_value("Kept?")


def test_a_second_click_while_the_next_page_loads_pays_for_no_second_debate(server, page):
    page.goto(server.url)
    page.get_by_label("Question").fill("Paid for twice?")
    # With no content, the browser stays where it is, as it does while it waits.
    page.route("**/view/*", lambda route: route.fulfill(status=204))
    start = page.get_by_role("button", name="Start")

    with page.expect_response("**/view/*"):
        start.click()

    assert start.get_attribute("aria-busy") == "true"
    page.evaluate("() => { window.asked = []; window.fetch = (path) => asked.push(path); }")
    start.click()
    assert set(page.evaluate("asked")) <= {"/estimate.html"}  # That one follows the typing.


def test_seats_cost_and_unready_agents_are_shown_before_the_start(server, page):
    script = server.home.script({"*": says("yes")})
    page.goto(server.url)
    page.get_by_label("Question").fill("Worth a dollar?")
    page.get_by_role("checkbox", name="priced").check()
    page.get_by_role("textbox", name="Model", exact=True).fill(script.folder.name)
    page.get_by_label("Reasoning").select_option("low")
    page.get_by_label("Budget in dollars").fill("1.5")

    estimate = page.locator("#estimate")
    expect(estimate).to_contain_text(re.compile(r"calls.*tokens.*cost \$\d", re.S))
    seat = f"skeptical priced {script.folder.name}, reasoning low"
    expect(estimate.get_by_role("row", name=seat)).to_be_visible()
    absent = next(a for a in server.http.get("/agents").json() if a["name"] == "absent")
    expect(page.locator(".unready")).to_contain_text(f"{absent['problem']}. {absent['remedy']}")
    assert not script.calls()

    page.get_by_role(**START).click()
    config = record_shown(server, page)["config"]
    assert (config["reasoning"], config["budget_usd"]) == ("low", 1.5)


def test_files_are_picked_dropped_and_removed_and_a_repository_is_chosen(server, page):
    script = server.home.script({"*": says("yes")})
    picked = {"plan.md": "Größe first.".encode("utf-16"), "old.md": b"Stale.", "blank.md": b""}
    page.goto(server.url)
    page.get_by_label("Question").fill("With files?")
    seat_scripted(page, script)

    with page.expect_file_chooser() as chooser:
        press(page, "Space", page.get_by_label("Attach files"))
    chooser.value.set_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in picked.items()]
    )
    expect(page.locator(".problem")).to_contain_text("blank.md is empty")
    dropped = page.evaluate_handle(
        """() => {
            const transfer = new DataTransfer();
            transfer.items.add(new File(["It fell over."], "<b>.log"));
            return transfer;
        }"""
    )
    page.dispatch_event("h1", "drop", {"dataTransfer": dropped})
    page.get_by_role("button", name="Remove old.md").click()
    expect(page.locator(".drop li span")).to_contain_text(["plan.md is not UTF-8", "<b>.log"])
    page.get_by_label("Repository").select_option("shop")
    page.get_by_role(**START).click()

    files = record_shown(server, page)["config"]["files"]
    assert [(file["name"], file["text"]) for file in files] == [
        ("plan.md", "Größe first."),
        ("<b>.log", "It fell over."),
    ]
    assert "DEBATE_REPO" in script.calls(stage="opening")[0].env
    assert server.http.get("/repos").json() == ["shop"]


def test_choices_are_shown_as_read_and_one_can_hold_a_comma(server, page):
    page.goto(server.url)
    page.get_by_label("Question").fill("How much?")
    seat_scripted(page, server.home.script({"*": says("$2,500")}))

    for typed, read in {
        "1,2,3": ["1", "2", "3"],
        "yes, but later\nno": ["yes, but later", "no"],
        "$1,000, $2,500": ["$1,000", "$2,500"],
    }.items():
        page.get_by_label("Choices").fill(typed)
        expect(page.locator("#choices li")).to_have_text(read)
    page.get_by_role(**START).click()

    record = record_shown(server, page)
    assert (record["config"]["choices"], record["answer"]) == (read, "$2,500")


def test_what_was_typed_outlasts_a_reload_and_back(server, page):
    page.goto(server.url)
    page.get_by_label("Question").fill("Still here?")
    page.get_by_label("codex").check()
    file = {"name": "plan.md", "mimeType": "text/plain", "buffer": b"A plan."}
    page.get_by_label("Attach files").set_input_files(file)

    def check():
        expect(page.get_by_label("Question")).to_have_value("Still here?")
        expect(page.get_by_label("codex")).to_be_checked()
        expect(page.locator(".drop li span")).to_have_text(["plan.md"])

    check()
    page.reload()
    check()
    page.get_by_role(**START).click()
    expect(page.locator(".verdict")).to_be_visible()
    page.go_back()
    check()
    page.goto(f"{server.url}/past")
    page.get_by_role("link", name="Ask", exact=True).click()
    expect(page.get_by_label("codex")).not_to_be_checked()
    expect(page.get_by_label("Question")).to_be_empty()


def test_a_start_whose_answer_was_lost_is_one_debate_when_pressed_again(server, page):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    page.goto(server.url)
    page.get_by_label("Question").fill("Unacknowledged?")
    page.get_by_label("codex").check()
    page.route("**/debates", lose_the_answer, times=1)
    page.get_by_role(**START).click()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.reload()
    page.get_by_role(**START).click()

    debate_id = record_shown(server, page)["debate_id"]
    listed = server.http.get("/debates", params={"search": "Unacknowledged"}).json()["debates"]
    assert [debate["debate_id"] for debate in listed] == [debate_id]


def test_an_error_names_the_pages_fields_and_over_http_the_keys(server, page):
    page.goto(server.url)
    page.get_by_label("Question").fill("At what price?")
    page.get_by_role("checkbox", name="scripted").check()
    page.get_by_label("Budget in dollars").fill("1")
    page.get_by_role(**START).click()

    names = "^Budget in dollars: the price of scripted .* use “Budget in tokens”"
    expect(page.get_by_role("alert")).to_have_text(re.compile(names))
    page.get_by_text("More options").click()
    expect(page.get_by_label("Budget in tokens")).to_be_visible()
    config = {"topic": "At what price?", "agents": ["scripted"], "budget_usd": 1}
    assert "use budget_tokens" in server.http.post("/estimate", json=config).json()["detail"]


def test_enter_in_a_field_starts_nothing_and_ctrl_enter_does(server, page):
    script = server.home.script({"*": says("yes")})
    page.goto(server.url)
    page.get_by_label("Question").fill("Only when meant?")
    seat_scripted(page, script)
    page.get_by_text("More options").click()

    assert not submits_on_enter(page, "#ask")
    page.get_by_role("textbox", name="Model", exact=True).press("Control+Enter")

    assert record_shown(server, page)["topic"]["title"] == "Only when meant?"


def test_the_page_and_the_command_read_choices_alike(server, page):
    page.goto(server.url)

    for typed, read in {
        "250,500,750": ["250", "500", "750"],
        '"Perth, Scotland", Oslo': ["Perth, Scotland", "Oslo"],
        "now, if ever\nnever": ["now, if ever", "never"],
    }.items():
        page.get_by_label("Choices").fill(typed)
        expect(page.locator("#choices li")).to_have_text(read)
        record = server.home.json("Which?", "-a", "codex", "--rounds", "0", "--choices", typed)
        assert record["config"]["choices"] == read
    page.get_by_label("Choices").fill("$1,250,$2,750")
    expect(page.get_by_role("alert")).to_contain_text("Choices: this would split $1,250")


def test_reflection_asks_for_the_result_to_examine(server, page):
    script = server.home.script({"*": says("yes")})
    result = page.get_by_label("Give the result")
    page.goto(server.url)
    page.get_by_label("Question").fill("Is the haiku sound?")
    seat_scripted(page, script)
    expect(result).to_be_hidden()
    page.get_by_label("Protocol").select_option("reflection")

    page.get_by_role(**START).click()
    expect(page.get_by_role("alert")).to_contain_text("Give the result")
    expect(result).to_be_focused()
    assert not script.calls()

    file = {"name": "haiku.txt", "mimeType": "text/plain", "buffer": b"A frog."}
    page.get_by_label("Attach files").set_input_files(file)
    expect(page.locator("#estimate")).to_contain_text("calls")
    page.get_by_role("button", name="Remove haiku.txt").click()
    result.fill("An old silent pond.")
    page.get_by_role(**START).click()

    assert record_shown(server, page)["status"] == "completed"
    assert ["An old silent pond." in c.prompt for c in script.calls(stage="critique")] == [True] * 3


def test_a_standby_is_named_on_the_form_and_in_the_result(server, page):
    down, spare = server.home.script({"*": {"exit": 2}}), server.home.script({"*": says("yes")})
    page.goto(server.url)
    page.get_by_label("Question").fill("Who speaks?")
    page.get_by_role("checkbox", name="priced").check()
    page.get_by_role("textbox", name="Model", exact=True).fill(down.folder.name)
    page.get_by_text("More options").click()
    page.get_by_label("Standby").fill(f"{spare.agent}, single")

    expect(page.get_by_role("row", name="(standby) single")).to_be_visible()
    page.get_by_label("Standby").fill(spare.agent)
    page.get_by_role(**START).click()

    expect(page.locator("body")).to_contain_text(
        f"The standby {spare.agent} took over seat skeptical"
    )
