"""The page of an open debate, in a headless Chromium."""

from playwright.sync_api import expect

from support.homes import says, until
from support.pages import press, view
from support.servers import Server

HEADLINE = "yes: It follows from the facts."


def test_a_say_that_is_slow_holds_up_no_cancel_and_wipes_no_typing(server, page):
    path, _ = server.debate({"*": {"gate": "never"}})
    page.goto(view(server, path))
    expect(page.locator(".stage")).to_be_visible()  # A stage that begins clears what was told.
    box, says = page.get_by_label("Say something"), []
    page.route("**/say", lambda route: says.append(route))
    page.on("dialog", lambda dialog: dialog.accept())

    box.press_sequentially("One.\nTwo.")
    says[0].continue_()
    expect(page.locator("#told")).not_to_be_empty()
    assert box.input_value() == "Two."
    box.press("Enter")
    page.get_by_role("button", name="Cancel").click()

    expect(page.locator(".verdict")).to_contain_text("The debate is cancelled.")


def test_tabs_out_of_sight_leave_connections_for_the_others_and_catch_up(server, page):
    def show(tab, visible):
        tab.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            not visible,
        )

    path, script = server.debate({"*": {"gate": "go", "text": says("yes")}})
    for tab in (page, *(page.context.new_page() for _ in range(6))):
        tab.goto(view(server, path))
        expect(tab.locator(".turn")).to_have_count(3)
        show(tab, False)
    script.open_gate("go")
    show(page, True)

    expect(page.locator(".verdict .lead")).to_have_text(HEADLINE)


def test_a_page_that_has_stopped_offers_a_way_on_and_no_dead_buttons(server, page):
    path, script = server.debate({"*": {"gate": "go", "text": says("yes")}})
    stopped = 'event: stopped\ndata: "the local service was stopped."\n\n'
    page.route(
        "**/patches",
        lambda route: route.fulfill(body=stopped, content_type="text/event-stream"),
        times=1,
    )
    page.goto(view(server, path))

    expect(page.get_by_role("alert")).to_have_text("the local service was stopped.")
    assert not page.get_by_role("button").count()
    page.get_by_role("link", name="Resume this debate").click()
    script.open_gate("go")
    expect(page.locator(".verdict .lead")).to_have_text(HEADLINE)


def test_seats_write_side_by_side_until_the_debate_is_cancelled(server, page):
    retried = [{"early": "A false start", "gate": "fail", "exit": 1}, {"gate": "never"}]
    path, script = server.debate({"a/*": retried, "*": {"early": "Well", "gate": "never"}})
    page.goto(view(server, path))
    seats = page.locator(".turns .turn")

    expect(seats).to_contain_text(["A false start", "Well", "Well"])
    boxes = [seat.bounding_box() for seat in seats.all()]
    assert len({box["y"] for box in boxes}) == 1
    script.open_gate("fail")
    expect(page.get_by_text("A false start")).to_have_count(0)
    page.get_by_role("button", name="Pause").click()
    expect(page.get_by_role("button", name="Resume")).to_be_focused()

    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".verdict")).to_contain_text("The debate is cancelled.")


def test_the_second_click_of_a_double_one_does_not_undo_a_pause(server, page):
    path, script = server.debate({"b/*": {"gate": "go", "text": says("no")}, "*": says("yes")})
    page.goto(view(server, path))
    expect(page.locator(".outcome")).to_have_count(2)
    page.get_by_role("button", name="Pause").click()

    (resume := page.get_by_role("button", name="Resume")).dispatch_event("click", {"detail": 2})
    script.open_gate("go")

    until(lambda: len(server.http.get(path).json()["turns"]) >= 3, "the opening")
    until(lambda: server.http.get(path).json()["waiting"] == "paused", "the pause")
    resume.click()
    assert server.closed(path)["status"] == "completed"


def test_the_page_signs_in_catches_up_after_a_restart_and_signs_out(web_home, page):
    token = "a-made-up-token-for-tests"
    steps = {
        "a/opening/*": {"gate": "first", "text": says("no")},
        "*/rebuttal/*": {"gate": "second", "text": says("yes")},
        "*": says("yes"),
    }
    with Server(web_home, env={"DEBATE_TOKEN": token}) as server:
        server.http.headers["Authorization"] = f"Bearer {token}"
        path, script = server.debate(steps)
        page.goto(view(server, path))
        page.get_by_label("DEBATE_TOKEN").fill("a-guess")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_text("That is not the token.")
        page.get_by_label("DEBATE_TOKEN").fill(f" {token} ")
        page.keyboard.press("Enter")
        expect(page.locator(".outcome")).to_have_count(2)

        server.stop()
        expect(page.get_by_role("alert")).to_contain_text("The debate goes on")
        alerts = []
        page.once("dialog", lambda dialog: (alerts.append(dialog.message), dialog.accept()))
        with page.expect_event("dialog"):
            page.get_by_role("button", name="Sign out").click()
        assert alerts[0].startswith("You are still signed in.")
        script.open_gate("first")
        server.start()

        expect(page.locator(".turn h3")).to_have_text([*"abcabc"])
        expect(page.locator(".outcome")).to_have_count(3)
        expect(page.locator(".backing .bar")).to_contain_text(["no", "yes", "yes"])
        script.open_gate("second")
        expect(page.locator(".verdict .lead")).to_have_text(HEADLINE)
        assert page.evaluate("document.cookie") == ""

        page.get_by_label("Your question").fill("Private?")
        press(page, "Enter", page.get_by_role("button", name="Sign out"))
        expect(page.get_by_label("DEBATE_TOKEN")).to_be_visible()
        assert (page.context.cookies(), page.evaluate("sessionStorage.length")) == ([], 0)


def test_a_half_typed_remark_outlasts_a_reload_and_the_debates_end(server, page):
    path, script = server.debate({"*": {"gate": "go", "text": says("yes")}})
    page.goto(view(server, path))
    page.get_by_label("Say something").fill("What about")
    page.reload()
    expect(page.get_by_label("Say something")).to_have_value("What about")
    page.get_by_label("Say something").focus()

    script.open_gate("go")

    expect(page.get_by_text("The debate ended before you had sent this.")).to_be_visible()
    expect(page.get_by_label("Your question")).to_have_value("What about")
    expect(page.get_by_label("Your question")).to_be_focused()


def test_a_remark_in_a_review_is_heard_and_shown_as_typed(server, page):
    remark = "__init__ 2*3*4"
    path, script = server.debate({"*": says("yes")}, review=True, rounds=1)
    page.goto(view(server, path))
    expect(page.get_by_role("status")).to_contain_text("Waiting for your review. Say something")
    page.get_by_label("Say something").fill(remark)
    page.keyboard.press("Enter")
    expect(page.locator(".person .speech")).to_have_text(remark)
    page.get_by_role("button", name="Resume").click()

    expect(page.locator(".verdict")).to_be_visible()
    expect(page.locator(".person .speech")).to_have_text(remark)
    assert [remark in call.prompt for call in script.calls(round=1)] == [True] * 3


def test_no_remark_is_invited_that_nobody_would_hear(server, page):
    path, _ = server.debate({"*": says("yes")}, review=True, rounds=0)
    page.goto(view(server, path))

    expect(page.get_by_role("status")).to_contain_text("No agent has a turn left")
    expect(page.get_by_label("Say something")).to_be_hidden()
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".verdict .lead")).to_have_text(HEADLINE)


def test_the_word_on_who_will_hear_a_remark_goes_when_that_round_begins(server, page):
    steps = {"*/opening/*": {"gate": "go", "text": says("yes")}, "*": {"gate": "never"}}
    path, script = server.debate(steps)
    page.goto(view(server, path))
    expect(page.locator(".turn")).to_have_count(3)
    page.get_by_label("Say something").press_sequentially("Mind the load.\n")
    expect(page.locator("#told")).to_contain_text("in the next round")

    script.open_gate("go")

    expect(page.locator(".stage")).to_have_count(2)
    expect(page.locator("#told")).to_be_empty()
    server.http.post(f"{path}/cancel")
