"""Citations and a review's findings, in a headless Chromium."""

import json

from playwright.sync_api import expect

from support.homes import says
from support.pages import open_ended, press, view

DIFF = "".join(
    f"--- /dev/null\n+++ b/{name}\n@@ -0,0 +1,2 @@\n+{first}\n+{second}\n"
    for name, first, second in [
        ("pay.py", "x = a / b", "eval(x)"),
        ("log.py", "pass", "print(key)"),
    ]
)


def test_a_citation_opens_its_source_at_its_lines(server, page):
    quotes = {"pay.py": "if people:\n    share(total)", "plan.md": "<b>Ship</b>", "gone.md": "No."}
    text = " and ".join(f'<quote path="{path}">{text}</quote>' for path, text in quotes.items())
    files = [{"name": "plan.md", "text": "Test\n<b>Ship</b>\n"}]
    path, _ = open_ended(server, page, {"*": says("yes", text)}, files=files, repo="shop")
    turn = page.locator(".turn").first
    expect(turn.get_by_role("link")).to_have_text(["pay.py:201-202", "plan.md:2"])
    expect(turn.locator(".lost")).to_contain_text("not found")

    press(page, "Enter", turn.get_by_role("link", name="pay.py"))
    expect(page.locator("mark")).to_have_text(["if people:", "share(total)"])
    expect(page.locator("#quoted")).to_be_in_viewport()
    page.get_by_role("link", name="Back to the debate").click()
    turn.get_by_role("link", name="plan.md").click()
    expect(page.locator("mark")).to_have_text("<b>Ship</b>")

    def source(name):
        return server.http.get(f"{path}/source", params={"path": name})

    assert source("plan.md").json()["lines"] == {"1": "Test", "2": "<b>Ship</b>"}
    assert source(str(server.home.path / "config.toml")).status_code == 404


def test_a_review_shows_findings_by_file_with_their_argument_and_is_filtered(server, page):
    found = [
        {"title": title, "severity": severity, "path": path, "quote": quote, "explanation": "Bad."}
        for title, severity, path, quote in [
            ("Runs input", "critical", "pay.py", "eval(x)"),
            ("Leaks a key", "high", "log.py", "print(key)"),
            ("Divides by zero", "low", "pay.py", "x = a / b"),
        ]
    ]
    evidence = {"path": "pay.py", "quote": "x = a / b", "explanation": "I read it."}
    verdicts = {"F1": "confirm", "F2": "confirm", "F3": "refute"}
    checks = [{"id": id, "verdict": verdict, **evidence} for id, verdict in verdicts.items()]
    script = server.home.script(
        {
            "correctness/find/*": json.dumps({"findings": found}),
            "*/find/*": '{"findings": []}',
            "*/check/*": json.dumps({"checks": checks}),
        }
    )
    started = server.http.post("/reviews", json={"diff": DIFF, "agents": [script.agent]})
    page.goto(view(server, started.headers["Location"]))
    shown = page.locator(".finding:visible summary")
    runs, divides, leaks = (
        "F1 · Runs input critical confirmed",
        "F3 · Divides by zero low refuted",
        "F2 · Leaks a key high confirmed",
    )

    expect(shown).to_have_text([runs, divides, leaks])
    expect(page.locator(".file h2")).to_have_text(["pay.py", "log.py"])
    expect(page.locator(".statuses")).to_contain_text("Refuted: more seats refuted it")
    press(page, "Enter", shown.nth(1))
    expect(page.locator("#findings").get_by_text("safety refutes it")).to_be_visible()

    with page.expect_download() as download:
        page.get_by_role("link", name="GitHub review").click()
    comments = json.loads(download.value.path().read_text())["comments"]
    assert [comment["path"] for comment in comments] == ["pay.py", "log.py"]

    page.get_by_label("Status").select_option("refuted")
    expect(shown).to_have_text([divides])
    page.get_by_label("Status").select_option("any")
    page.get_by_label("Severity").select_option("high or worse")
    expect(shown).to_have_text([runs, leaks])
    page.get_by_label("File or words").fill("log.py")
    page.locator("#findings").get_by_role("link", name="log.py:2").click()
    expect(page.locator("mark")).to_have_text("print(key)")
    page.go_back()
    expect(shown).to_have_text([leaks])
    expect(page.locator("#filter")).to_contain_text("1 of 3 shown")
