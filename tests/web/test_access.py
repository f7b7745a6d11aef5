"""The server answers its owner or its token, and a session that has ended is of no use."""

import json
import os
import re
import socket
import time

import httpx
import pytest
from playwright.sync_api import expect

from durable_debate.web import api
from durable_debate.web import page as page_routes
from durable_debate.web.access import Access
from durable_debate.web.app import create_app
from durable_debate.web.sessions import COOKIE, LIFETIME_SECONDS, Sessions
from support.homes import PATIENCE, says
from support.other_user import OtherUser
from support.pages import view
from support.servers import Server, events_in, read_until, turns_in

TOKEN = "a-made-up-token-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
IN_WSL = {"WSL_DISTRO_NAME": "Ubuntu"}
AS_JSON = ("-H", "Content-Type: application/json")
ONE_SEAT_WAITS = {"a/opening/*": {"gate": "go", "text": says("yes", "zqlate")}, "*": says("yes")}


@pytest.fixture
def other():
    with OtherUser() as other:
        yield other


@pytest.fixture(scope="module")
def with_token(web_home):
    with Server(web_home, env={"DEBATE_TOKEN": TOKEN}) as server:
        server.http.headers.update(BEARER)
        yield server


def routes():
    """Every method and path that the app has, so that a new route is tested too."""
    own = [route for route in create_app(None, Access()).routes if hasattr(route, "methods")]
    found = [*own, *api.router.routes, *page_routes.router.routes]
    return sorted({(method, route.path) for route in found for method in route.methods - {"HEAD"}})


def test_another_user_gets_no_word_and_causes_no_call_on_any_route(server, other):
    path, script = server.debate({"*": says("yes", "zqreply")}, topic="zqquestion?")
    record, calls = server.closed(path), len(script.calls())
    listed = server.http.get("/debates").json()
    bodies = {"ask": {"question": "Why?"}, "fork": {"rounds": 1}}
    start, answered = {"topic": "Mine?", "agents": script.seats()}, set()

    for method, route in routes():
        url = server.url + route.replace("{debate_id}", record["debate_id"])
        body = json.dumps(bodies.get(route.rpartition("/")[2], start))
        for accept in ("text/html", "*/*"):
            sent = ("-X", method, "-H", f"Accept: {accept}", *AS_JSON, "-d", body)
            status, text = other.curl(url, *sent)
            assert "zq" not in text, route
            if status == 403:
                assert "only the user who started it" in text
            else:
                answered.add((route, status))

    assert {("POST", "/debates"), ("GET", "/docs"), ("GET", "/past")} < set(routes())
    assert answered == {("/healthz", 200), ("/static/page.css", 200)}
    assert len(script.calls()) == calls
    assert server.http.get("/debates").json() == listed
    assert "zqreply" in server.http.get(path).text


def test_forwarding_headers_neither_let_another_user_in_nor_keep_the_owner_out(server, other):
    with socket.create_connection(("127.0.0.1", server.port)) as owners:
        address = f"127.0.0.1:{owners.getsockname()[1]}"
        headers = (f"X-Forwarded-For: {address}", f'Forwarded: for="{address}"')
        assert {other.curl(f"{server.url}/debates", "-H", h)[0] for h in headers} == {403}

    assert server.http.get("/debates", headers={"X-Forwarded-For": "192.0.2.1"}).is_success


def test_the_owner_is_recognised_over_ipv6(web_home, other):
    with Server(web_home, "--host", "::1") as server:
        url = f"http://[::1]:{server.port}/debates"
        assert httpx.get(url, trust_env=False, timeout=PATIENCE).status_code == 200
        assert other.curl(url)[0] == 403


def test_a_token_lets_another_user_in(with_token, other):
    url = f"{with_token.url}/debates"

    assert other.curl(url)[0] == 401
    assert other.curl(url, "-H", f"Authorization: Bearer {TOKEN}")[0] == 200


def test_where_the_owner_cannot_be_told_only_the_links_token_lets_others_in(web_home, other):
    with Server(web_home, env=IN_WSL) as server:
        page, _, token = server.sign_in_link().partition("#token=")
        url, right = f"{page}debates", ("-H", f"Authorization: Bearer {token}")

        status, text = other.curl(url)
        assert (status, "sign-in link" in text) == (401, True)
        assert token not in other.curl(page, "-H", "Accept: text/html")[1]
        assert other.curl(url, *right)[0] == 200
        assert other.curl(url, *right, "-H", "Host: rebound.invalid")[0] == 403

        server.stop()
        server.start()
        assert other.curl(url, *right)[0] == 401


@pytest.mark.skipif(os.geteuid() != 0, reason="only root's browser looks like one on Windows")
def test_the_sign_in_link_opens_the_page_and_leaves_the_address_bar(web_home, page):
    with Server(web_home, env=IN_WSL) as server:
        link = server.sign_in_link()
        page.goto(f"{server.url}/#token=of-an-earlier-start")
        expect(page.get_by_role("alert")).to_contain_text("That is not the link.")

        page.goto(link)
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        assert page.url == f"{server.url}/"

        page.goto("about:blank")
        page.goto(link)
        expect(page).to_have_url(f"{server.url}/")
        page.get_by_role("button", name="Sign out").click()
        page.get_by_label("Sign-in link").fill(link)
        page.wait_for_load_state()  # The form's script comes after the form.
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def send(server, route, headers):
    method, path = route.split()
    return httpx.request(
        method, server.url + path, headers=headers, trust_env=False, timeout=PATIENCE
    )


def signed_in(server):
    return {"Cookie": f"{COOKIE}={send(server, 'POST /session', BEARER).cookies[COOKIE]}"}


def test_signing_out_ends_that_session_for_good_and_no_other(with_token):
    server = with_token
    copied, another = signed_in(server), signed_in(server)
    assert send(server, "GET /debates", copied).status_code == 200
    assert not send(server, "POST /session", copied).cookies

    send(server, "DELETE /session", copied)

    for _ in ("before a restart", "after it"):
        assert send(server, "GET /debates", copied).status_code == 401
        assert send(server, "GET /debates", another).status_code == 200
        server.stop()
        server.start()


@pytest.mark.parametrize("a_turn_follows", [False, True])
def test_signing_out_ends_a_stream_of_events(with_token, a_turn_follows):
    path, script = with_token.debate(ONE_SEAT_WAITS)
    cookie, url = signed_in(with_token), f"{with_token.url}{path}/events"

    with httpx.stream("GET", url, headers=cookie, trust_env=False, timeout=PATIENCE) as response:
        events = events_in(response.iter_lines())
        read_until(events, lambda read: len(turns_in(read)) == 2)
        send(with_token, "DELETE /session", cookie)
        if a_turn_follows:
            script.open_gate("go")
        assert turns_in(list(events)) == []

    script.open_gate("go")
    assert "zqlate" in json.dumps(with_token.closed(path))


def test_an_open_page_gets_no_turn_after_signing_out_in_another_tab(with_token, page):
    path, script = with_token.debate(ONE_SEAT_WAITS)
    page.goto(view(with_token, path))
    page.get_by_label("DEBATE_TOKEN").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".outcome")).to_have_count(2)

    tab = page.context.new_page()
    tab.goto(with_token.url)
    tab.get_by_role("button", name="Sign out").click()
    expect(tab.get_by_label("DEBATE_TOKEN")).to_be_visible()
    script.open_gate("go")
    with_token.closed(path)

    expect(page.get_by_role("alert")).to_have_text(re.compile("^You are signed out"))
    assert "zqlate" not in page.content()


def test_a_session_ends_with_its_token_or_with_age(tmp_path):
    sessions = Sessions(tmp_path / "sessions", TOKEN)
    cookie = sessions.begin()
    file = sessions.find(cookie).path
    assert cookie not in file.name
    assert not Sessions(tmp_path / "sessions", f"new-{TOKEN}").find(cookie)

    os.utime(file, (0, time.time() - LIFETIME_SECONDS - 1))

    assert not sessions.find(cookie)
    sessions.begin()
    assert not file.exists()
