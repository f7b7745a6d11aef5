"""Finding one's way on the page."""

from playwright.sync_api import expect


def view(server, path):
    return server.url + path.replace("/debates/", "/view/")


def tab_to(page, control):
    expect(control).to_be_visible()
    for _ in range(100):
        if control.evaluate("control => control === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {control}")


def press(page, key, control):
    tab_to(page, control)
    page.keyboard.press(key)


def record_shown(server, page):
    """The record of the debate that the page has gone to, once that has ended."""
    page.wait_for_url("**/view/*")
    return server.closed(f"/debates/{page.url.rpartition('/')[2]}")


def open_ended(server, page, steps, **options):
    """Holds a debate, opens its page, and returns its path and its script."""
    path, script = server.debate(steps, **options)
    server.closed(path)
    page.goto(view(server, path))
    return path, script


def seat_scripted(page, script):
    page.get_by_role("checkbox", name="scripted").check()
    page.get_by_role("textbox", name="Model", exact=True).fill(script.folder.name)


def submits_on_enter(page, form):
    """Presses Enter in each of a form's one-line fields, and returns those that sent it."""
    page.evaluate(
        "() => { window.sent = []; onsubmit = () => sent.push(document.activeElement.name); }"
    )
    fields = page.locator(f"{form} :is(input:not([type=file]), select):visible").all()
    assert fields
    for field in fields:
        field.press("Enter")
    return page.evaluate("sent")
