"""Proofs, and the choice to run code, in a headless Chromium."""

from playwright.sync_api import expect

from durable_debate.records.store import Records
from support.proofs import COMMAND, ERROR, not_reproduced, proved, reproduced, review_with


def test_a_reproduced_finding_is_filtered_for_and_exported_with_its_test(server, page):
    record = review_with(proved(reproduced()), proved(not_reproduced(), "F2", has_fix=False))
    Records(server.home.path).save(record)
    page.goto(f"{server.url}/view/{record.debate_id}")

    page.get_by_role("combobox", name="Status").select_option("reproduced")

    shown = page.locator(".finding:visible")
    expect(shown.locator("summary")).to_have_text("F1 · Divides by zero high confirmed reproduced")
    expect(shown.locator("pre")).to_contain_text(["def test_nobody", COMMAND, ERROR])
    address = page.get_by_role("link", name="Patch with tests").get_attribute("href")
    assert "+++ b/test_share.py\n" in server.http.get(address).text
    assert server.http.get(address.replace("patch", "html")).status_code == 422
    Records(server.home.path).delete(record.debate_id)


def test_the_form_offers_to_run_code_only_if_the_config_allows_it(server, page):
    config = server.home.path / "config.toml"
    before, tick = config.read_text(), page.get_by_role("checkbox", name="Run code")
    page.goto(server.url)
    expect(tick).to_have_count(0)
    config.write_text(f"{before}\n[sandbox]\nallow = true\n")
    try:
        page.reload()
    finally:
        config.write_text(before)

    page.get_by_role("combobox", name="Repository").select_option("shop")
    tick.check()
    with page.expect_request("**/estimate.html") as asked:
        page.get_by_role("textbox", name="Question").fill("Does it work?")

    assert asked.value.post_data_json["run_code"] is True
