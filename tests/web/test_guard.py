"""Who may ask, and for how much."""

import pytest

from durable_debate.web.guard import MAX_BODY_BYTES
from support.servers import Server

ROUTES = ["POST /debates", "GET /debates", "GET /debates/any/events", "GET /", "GET /docs"]
TOKEN = "a-made-up-token-for-tests"


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.invalid"},
        {"Host": "127.0.0.1.rebound.invalid:80", "Origin": "http://127.0.0.1.rebound.invalid:80"},
        {"Origin": "https://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_web_page_cannot_start_or_read_a_debate(server, route, headers):
    response = server.http.request(*route.split(), headers=headers, json={"topic": "Q?"})

    assert response.status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "localhost:9000", "Origin": "http://localhost:9000"},
        {"Host": "[::1]:9000"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_a_tunnel_or_a_link_reaches_the_page(server, headers):
    assert server.http.get("/", headers=headers).status_code == 200


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_has_a_size_limit(server, chunked):
    body = b'{"topic": "Q?"' + b" " * MAX_BODY_BYTES + b"}"

    response = server.http.post(
        "/debates",
        content=iter([body]) if chunked else body,
        headers={"Content-Type": "application/json"},
    )

    assert ("Content-Length" in response.request.headers) != chunked
    assert response.status_code == 413
    assert f"{MAX_BODY_BYTES:,} bytes" in response.json()["detail"]


def test_another_address_needs_a_token_that_is_hard_to_guess(home):
    assert "DEBATE_TOKEN" in home.debate("serve", "--host", "0.0.0.0", code=2).err
    assert "16 or more" in home.debate("serve", env={"DEBATE_TOKEN": "abc"}, code=2).err


def test_a_taken_port_is_named(server):
    result = server.home.debate("serve", "--port", str(server.port), code=1)

    assert f"port {server.port}: Address already in use" in result.err


def test_with_a_token_nothing_of_a_debate_is_served_without_it(home):
    wrong = [{}, {"Authorization": f"Bearer {TOKEN}x"}, {"Authorization": "Bearer ü".encode()}]
    wrong.append({"Cookie": "debate_session=guess"})
    right = {"Authorization": f"Bearer {TOKEN}", "Host": "debates.example"}

    with Server(home, env={"DEBATE_TOKEN": TOKEN}) as server:
        http = server.http
        for route in [*ROUTES, "POST /session", "GET /view/any/patches", "GET /openapi.json"]:
            assert {http.request(*route.split(), headers=h).status_code for h in wrong} == {401}
        assert http.get("/healthz").json() == {"status": "ok"}
        assert http.get("/debates", headers=right).status_code == 200
        foreign = right | {"Origin": "https://elsewhere.invalid"}
        assert http.get("/debates", headers=foreign).status_code == 403
