"""Citations and a review's findings, in a headless Chromium."""

import json
import random

from playwright.sync_api import expect

from support.code_samples import some_code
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


def test_two_quotes_from_one_page_of_a_pdf_each_open_their_own_lines(server, page):
    files = [{"name": "paper.pdf", "text": "Costs fell.\nSales rose.\n\fThe end.\n\f"}]
    quotes = ["Costs fell.", "Sales rose."]
    text = " and ".join(f'<quote path="paper.pdf">{quote}</quote>' for quote in quotes)
    open_ended(server, page, {"*": says("yes", text)}, files=files, resolution="voting")

    for part in (page.locator(".turn").first, page.locator(".verdict")):
        expect(part.get_by_role("link")).to_have_text(["paper.pdf, page 1"] * 2)
        for number, quote in enumerate(quotes):
            part.get_by_role("link").nth(number).click()
            expect(page.locator("mark")).to_have_text(quote)
            page.go_back()


def test_a_fix_shows_as_a_diff_and_downloads_as_a_patch(server, page):
    old, new = "\treturn name", '\treturn "<b>" + name'
    diff = f"--- /dev/null\n+++ b/a.js\n@@ -0,0 +1 @@\n+{old}\n"
    found = {"title": "Not bold", "severity": "low", "path": "a.js", "quote": old, "fix": new}
    steps = {"*/find/*": json.dumps({"findings": [found]})}
    agents = [server.home.script(steps).agent]
    started = server.http.post("/reviews", json={"diff": diff, "agents": agents})
    server.closed(started.headers["Location"])
    page.goto(view(server, started.headers["Location"]))

    assert page.locator(".diff > *").all_text_contents() == [f"-{old}\n", f"+{new}\n"]
    patch = server.http.get(page.get_by_role("link", name="Patch").get_attribute("href"))
    assert patch.text.endswith(f"@@ -1,1 +1,1 @@\n-{old}\n+{new}\n")


def test_a_finding_links_to_its_file_whatever_that_is_called(server, page):
    paths = ["docs/release notes.md", "app/(shop)/page.tsx", "src/__init__.py", "a/*b*/`c`&d.py"]
    lines = {path: f"\tstep({number})" for number, path in enumerate(paths)}
    diff = "".join(f"--- /dev/null\n+++ b/{p}\t\n@@ -0,0 +1 @@\n+{lines[p]}\n" for p in paths)
    aside = f"Unlike {paths[2]}:1 here."  # A model's words make no link.
    found = [
        {"title": "Bad", "severity": "low", "path": path, "quote": line, "explanation": aside}
        for path, line in lines.items()
    ]
    steps = {"correctness/find/*": json.dumps({"findings": found}), "*/check/*": '{"checks": []}'}
    script = server.home.script(steps | {"*": '{"findings": []}'})
    started = server.http.post("/reviews", json={"diff": diff, "agents": [script.agent]})
    server.closed(started.headers["Location"])
    page.goto(view(server, started.headers["Location"]))

    leads = page.locator(".finding .lead").all_text_contents()
    assert sorted(leads) == sorted(f"{path}:1 · unchecked" for path in paths)
    assert sorted(page.locator(".finding pre").all_text_contents()) == [*lines.values()]
    for part in (page.locator("#findings"), page.locator(".turn", has_text="Raised: 4")):
        expect(part.get_by_role("link")).to_have_count(len(paths))
        for path, line in lines.items():
            part.get_by_role("link", name=f"{path}:1", exact=True).click()
            expect(page.locator("mark")).to_have_text(line)
            page.go_back()


def test_code_and_quotes_reach_the_page_as_they_were_written(server, page):
    rng = random.Random(0)
    samples = [some_code(rng) for _ in range(8)]
    quotes = [f"\t{some_code(rng)}" for _ in range(8)]
    text = "\n\n".join(
        [
            *(f"````\n{code}\n````" for code in samples),
            *(f'<quote path="a.py">{code}</quote>' for code in quotes),
        ]
    )
    files = [{"name": "a.py", "text": "\n".join(quotes)}]
    steps = {"*": says("yes", f"It wakes someone.\n\n{text}")}
    open_ended(server, page, steps, files=files, resolution="voting")

    expect(page.locator(".verdict .lead")).to_have_text("yes: It wakes someone.")
    for part in (page.locator(".turn").first, page.locator(".verdict")):
        assert part.locator("pre").all_inner_texts() == [f"{c}\n" for c in (*samples, *quotes)]
        expect(part.get_by_role("link")).to_have_count(len(quotes))
