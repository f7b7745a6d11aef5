"""What holds on every screen of the page, in a headless Chromium."""

import re

from playwright.sync_api import expect

from durable_debate.records.store import Records
from support.homes import says
from support.pages import press, tab_to, view
from support.records import record_of

HOSTILE = (
    "\x1b[2J [red]x[/] <script>window.ran = 1</script> <img src=/leak onerror='window.ran = 1'> "
    "![i](/leak) [l](javascript:window.ran=1) =1+1"
)


def test_a_debate_is_asked_estimated_reviewed_and_read_by_keyboard_alone(server, page):
    page.goto(server.url)
    tab_to(page, page.get_by_label("Question"))
    page.keyboard.type("Ship by keyboard?")
    tab_to(page, page.get_by_label("Choices"))
    page.keyboard.type("yes, no")
    press(page, "Space", page.get_by_label("claude"))
    press(page, "Space", page.get_by_label("codex"))
    press(page, "r", page.get_by_label("Protocol"))
    page.keyboard.press("o")
    press(page, "1", page.get_by_role("spinbutton", name="Rounds"))
    expect(page.locator("#estimate")).to_contain_text("2 to 4 calls")
    press(page, "Enter", page.get_by_text("More options"))
    press(page, "Space", page.get_by_label("Wait for my review"))
    press(page, "Enter", page.get_by_role("button", name="Start"))

    expect(page.get_by_role("status")).to_contain_text("Waiting for your review")
    tab_to(page, page.get_by_label("Say something"))
    page.keyboard.type("Mind the load.\n")
    expect(page.locator("#told")).not_to_be_empty()
    press(page, "Enter", page.get_by_role("button", name="Resume"))

    expect(page.locator(".verdict .lead")).to_have_text("yes")
    expect(page.locator(".person.turn")).to_contain_text("Mind the load.")
    config = server.http.get(f"/debates/{page.url.rpartition('/')[2]}").json()["config"]
    assert [seat["agent"] for seat in config["agents"]] == ["claude", "codex"]
    assert (config["protocol"], config["rounds"]) == ("rounds", 1)


def test_hostile_text_stays_text(server, page):
    steps = {"*": {"early": HOSTILE, "gate": "go", "text": says(HOSTILE, " And so:")}}
    name = "<img src=/leak>"
    path, script = server.debate(
        steps, seats=[name, "b"], topic=f"Hostile {HOSTILE}", choices=None, resolution="voting"
    )

    def check(selector, escape="\\x1b[2J"):
        for piece in (escape, "[red]x[/]", "<script>window.ran = 1</script>", "![i](/leak)"):
            expect(page.locator(selector).first).to_contain_text(piece)
        assert not page.locator("main :is(script, img, a[href^=javascript])").count()
        assert page.evaluate("window.ran") is None

    page.goto(view(server, path))
    check(".writing .speech")
    expect(page.locator(".turn h3").first).to_have_text(name)
    script.open_gate("go")
    check(".verdict .speech")
    check(".verdict .lead", escape="")  # An answer is read without a terminal's codes.
    check(".backing .bar", escape="")
    check("h1")
    page.goto(f"{server.url}/past?search=hostile")
    check(".debates a")


def test_past_debates_are_browsed_and_searched(server, page):
    for number in range(10, 35):
        when = f"19{number}-01-01T00:00:00+00:00"
        record = record_of(f"old-{number}", topic=f"Vintage {number}?", created_at=when)
        Records(server.home.path).save(record)
    page.goto(server.url)

    page.get_by_role("link", name="Past debates", exact=True).click()
    page.get_by_label("Search").fill('"vïntage",')
    page.keyboard.press("Enter")
    page.wait_for_url("**search=*")
    expect(page.locator(".debates li")).to_have_count(20)
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".debates li")).to_have_count(5)
    page.get_by_role("link", name="Vintage 10?").click()

    expect(page.locator("h1")).to_have_text("Vintage 10?")


def test_the_page_fits_a_phone_and_follows_the_colour_scheme(server, page):
    long = f"{'unbroken' * 20}\n\n```\n{'code ' * 60}\n```\n\n|{' wide |' * 20}\n|{'-|' * 20}\n"
    steps = {"b/*": says("no", long), "*": says("yes", long)}
    path, _ = server.debate(steps, seats=["a" * 60, "b"], topic="Q" * 90, rounds=4)
    server.closed(path)
    page.set_viewport_size({"width": 360, "height": 700})

    for url in (server.url, f"{server.url}/past", view(server, path)):
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, url
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
        assert (int(re.search(r"\d+", paper)[0]) < 128) == (scheme == "dark")


def test_the_openapi_page_needs_no_network(server, page):
    page.goto(f"{server.url}/docs")

    expect(page.get_by_text("/debates/{debate_id}/events")).to_be_visible()


def test_a_message_shows_its_commands_as_code_and_the_rest_as_text(server, page):
    message = "Run `debate doctor` on <b>it</b>."
    failed = record_of("ticks", status="failed", error_message=message, notices=["See `a<b`."])
    Records(server.home.path).save(failed)
    page.goto(f"{server.url}/view/ticks")
    expect(page.locator(".failures")).to_have_text("Run debate doctor on <b>it</b>.")
    expect(page.locator("main code")).to_have_text(["debate doctor", "a<b"])

    page.route("**/ask", lambda route: route.fulfill(status=503, json={"detail": message}))
    page.get_by_label("Your question").fill("Why?")
    page.get_by_role("button", name="Ask the moderator").click()
    expect(page.locator("#question .error")).to_have_text("Run debate doctor on <b>it</b>.")
    expect(page.locator("#question .error code")).to_have_text("debate doctor")

    page.goto(server.url)
    expect(page.locator(".unready")).to_be_visible()
    assert "`" not in page.locator("#ask").inner_text()
