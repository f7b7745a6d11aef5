"""The routes, against a real server, Temporal and worker."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from urllib.parse import quote

import pytest

from durable_debate.records.store import Records
from support.homes import OUTSIDE, ROOT, says, until
from support.records import record_of
from support.servers import events_in, of_type, read_until, turns_in


def test_curl_alone_starts_and_follows_a_debate(server):
    if not (program := shutil.which("curl", path=OUTSIDE.get("PATH"))):
        pytest.skip("curl is not installed")

    def curl(path, *options):
        command = [program, "-sSfN", "--noproxy", "*", *options, server.url + path]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    script = server.home.script({"c/*": says("no"), "*": says("yes")})
    config = {"topic": "Ship?", "agents": script.seats(), "choices": ["yes", "no"], "rounds": 1}

    started = json.loads(
        curl("/debates", "-H", "Content-Type: application/json", "-d", json.dumps(config))
    )
    events = list(events_in(curl(f"/debates/{started['debate_id']}/events").splitlines()))

    record = json.loads(curl(f"/debates/{started['debate_id']}"))
    assert started["status"] == "queued"
    assert [event.title for event in of_type(events, "stage.started")] == ["opening", "round 1"]
    assert sorted(turns_in(events), key=lambda turn: turn["number"]) == record["turns"]
    assert len(of_type(events, "consensus.checked")) == 2
    assert (events[-1].type, events[-1].result["answer"]) == ("debate.completed", "yes")
    usage = events[-1].usage
    assert usage["input_tokens"] + usage["output_tokens"] == record["total_tokens"] > 0
    assert "turns" not in events[-1].result


def test_an_idempotency_key_pays_for_one_debate(server):
    script = server.home.script({"*": says("yes")})
    config = {"topic": "Once?", "agents": script.seats(), "choices": ["yes", "no"]}

    def post(body, key=b"order 17/\xe4"):
        return server.http.post("/debates", json=body, headers={"Idempotency-Key": key})

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(post, [config] * 5))
    server.closed(answers[0].headers["Location"])
    answers.append(post(dict(reversed(config.items()))))
    other = post(config | {"topic": "Twice?"})

    assert {(answer.status_code, answer.text) for answer in answers} == {(202, answers[0].text)}
    assert len(script.calls()) == 3
    assert other.status_code == 422
    assert other.json()["detail"].startswith("Idempotency-Key: it was used for another request")
    assert post(config, "another").json() != answers[0].json()


def test_a_debate_is_steered_cancelled_forked_and_deleted(server):
    http = server.http
    steps = {"*/rebuttal/*": {"gate": "go", "text": says("yes")}, "c/*": says("no")}
    path, script = server.debate(steps | {"*": says("yes")}, rounds=1)
    until(lambda: script.calls(round=1), "round 1")

    assert http.post(f"{path}/say", json={"text": "Mind the load."}).json()["message"]
    assert http.post(f"{path}/say", json={"text": "Hi", "to": "z"}).status_code == 422
    assert http.delete(path).status_code == 409
    assert http.post(f"{path}/cancel").json()["status"] == "cancelled"
    assert list(server.events(path))[-1].type == "debate.cancelled"
    assert http.post(f"{path}/say", json={"text": "Too late"}).status_code == 409

    script.open_gate("go")
    forks = [http.post(f"{path}/fork", headers={"Idempotency-Key": "fork"}) for _ in range(2)]
    assert [(fork.status_code, fork.text) for fork in forks] == [(202, forks[0].text)] * 2
    events = list(server.events(forks[0].headers["Location"]))
    fork = server.closed(forks[0].headers["Location"])
    assert sorted(turns_in(events), key=lambda turn: turn["number"]) == fork["turns"]
    assert fork["outcome"] == "consensus"
    assert "Mind the load." in [turn["text"] for turn in fork["turns"]]
    assert len(script.calls(round=0)) == 3

    assert http.delete(path).status_code == 204
    assert http.get(path).status_code == 404


def test_a_review_is_announced_and_resumed(server):
    path, _ = server.debate({"*": says("yes")}, review=True)
    events = server.events(path)

    held = read_until(events, lambda read: read[-1].type == "debate.waiting")[-1]

    assert held.waiting == "review"
    assert "waiting for a review" in server.http.get("/past").text
    assert server.http.post(f"{path}/resume").json()["message"]
    assert list(events)[-1].type == "debate.completed"


def test_the_list_is_paged_and_searched(server):
    for day in range(1, 6):
        when = f"2020-01-0{day}T00:00:00+00:00"
        Records(server.home.path).save(record_of(f"paged-{day}", topic="Ölpest?", created_at=when))

    pages, offset = [], 0
    while offset is not None:
        query = {"search": "ölpest", "limit": 2, "offset": offset}
        page = server.http.get("/debates", params=query).json()
        pages.append([debate["debate_id"][-1] for debate in page["debates"]])
        offset = page["next_offset"]

    assert pages == [["5", "4"], ["3", "2"], ["1"]]


@pytest.mark.parametrize("debate_id", ["a/events", "../up", 'ü 100%25?#"\r\n<b>', "x" * 900])
def test_any_workflow_id_can_be_asked_for(server, debate_id):
    Records(server.home.path).save(record_of(debate_id))
    path = quote(debate_id, safe="")

    assert server.http.get(f"/debates/{path}").json()["debate_id"] == debate_id
    assert server.http.get(f"/debates/{path}/export?format=json").json()["debate_id"] == debate_id
    assert [event.type for event in server.events(f"/debates/{path}")] == ["debate.cancelled"]
    assert f'href="/debates/{path}/export' in server.http.get(f"/view/{path}").text


@pytest.mark.parametrize("format", ["markdown", "json", "html", "text"])
def test_an_export_is_the_commands(server, format):
    Records(server.home.path).save(record_of("exported"))

    response = server.http.get("/debates/exported/export", params={"format": format})

    assert response.text == server.home.debate("export", "exported", "--format", format).out
    assert response.headers["Content-Disposition"].startswith('attachment; filename="exported.')


@pytest.mark.parametrize(
    "route",
    ["GET ", "DELETE ", "GET /events", "GET /export", "POST /cancel", "POST /pause", "POST /fork"],
)
def test_an_unknown_debate_is_not_found(server, route):
    method, ending = route.split(" ")

    response = server.http.request(method, f"/debates/nothing{ending}")

    assert response.status_code == 404
    assert "there is no debate 'nothing'" in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "detail"),
    [
        ('{"topic": "Q", "rounds": "x"}', "rounds: should be a valid integer"),
        ('{"topic": "Q", "round": 1}', "round: unknown key. Did you mean 'rounds'?"),
        (
            '{"topic": "Q", "agents": [{"agent": "local", "temperature": 9}]}',
            "agents.0.temperature",
        ),
        ('{"topic": "Q", "agents": ["nobody"]}', "unknown agent 'nobody'"),
        ('{"topic": "\\ud800"}', "topic: "),
        ('{"topic": "Q", "timeout": NaN}', "timeout: "),
        ('{"topic": "Q", "\\ud800": 1}', "\\ud800: unknown key"),
        ("{}", "topic: is required"),
        ("", "body: is required"),
        ('{"topic": ', "the body is not JSON"),
    ],
)
def test_an_error_names_the_field(server, body, detail):
    json_type = {"Content-Type": "application/json"}

    response = server.http.post("/debates", content=body, headers=json_type)

    assert response.status_code == 422
    assert response.json()["detail"].startswith(detail)


@pytest.mark.parametrize(("route", "status"), [("GET /debate", 404), ("PUT /debates", 405)])
def test_a_mistyped_route_is_told_where_the_routes_are(server, route, status):
    response = server.http.request(*route.split())

    assert response.status_code == status
    assert response.json()["detail"].startswith(f"there is no route {route}. /docs lists")


def test_a_probe_may_ask_for_the_head_alone(server):
    assert server.http.head("/healthz").status_code == 200


def test_a_form_is_told_to_be_json(server):
    response = server.http.post("/debates", data={"topic": "Q"})

    assert response.status_code == 415
    assert "Content-Type: application/json" in response.json()["detail"]


@pytest.mark.parametrize("route", ["/debates", "/estimate"])
def test_a_request_names_no_path_command_or_url(server, route):
    protocol = server.home.user / "mine.toml"
    shutil.copy(ROOT / "examples" / "red-blue.toml", protocol)
    server.home.debate("protocols", str(protocol))
    requests = {
        "protocol": [str(protocol), "mine.toml", "~/mine.toml"],
        "files": [
            [str(protocol)],
            [{"name": "n", "path": str(protocol)}],
            [{"name": "n", "text": "", "text_ref": str(protocol)}],
            [{"name": "n", "text": "", "text_ref": sha256(b"").hexdigest()}],
        ],
        "agents": [
            [{"agent": "local", "command": ["/bin/true"]}],
            [{"agent": "local", "base_url": server.url}],
            [f"local:{protocol}"],
        ],
    }

    for key, values in requests.items():
        for value in values:
            response = server.http.post(route, json={"topic": "Q?", key: value})
            assert response.status_code == 422, (value, response.text)


def test_an_attachment_is_the_text_that_was_sent(server):
    (secret := server.home.user / "secret.txt").write_text("of the server's")

    path, script = server.debate({"*": says("yes")}, files=[{"name": str(secret), "text": "mine"}])

    assert server.closed(path)["status"] == "completed"
    assert "1| mine" in script.calls()[0].prompt
    assert "of the server's" not in script.calls()[0].prompt


def test_a_missing_extra_names_a_command_that_installs_it_without_pip(home):
    without = (
        "import sys; sys.modules.update(fastapi=None, pip=None); "
        "from durable_debate.cli import main; main()"
    )

    result = home.debate("serve", program=(sys.executable, "-c", without), code=2)

    assert f"./uv pip install --python {sys.executable} 'fastapi" in result.err
    assert "[web]" in result.err


def test_the_last_event_and_the_record_carry_the_settled_answer(server):
    def last_event_and_record(steps, **options):
        path = server.debate(steps, rounds=0, **options)[0]
        record = server.closed(path)
        return list(server.events(path))[-1], record

    schema = {"properties": {"safe": {"type": "boolean"}}, "required": ["safe"]}
    plain = last_event_and_record({"*": says("yes")})
    conditional = last_event_and_record({"*": f"{says('yes')}\nAMENDMENT: after the backup"})
    invalid = last_event_and_record({"*": says("yes")}, output_schema=schema, choices=None)

    assert [
        (event.type, event.result["settled_answer"], record["settled_answer"])
        for event, record in (plain, conditional, invalid)
    ] == [
        ("debate.completed", "yes", "yes"),
        ("debate.completed", None, None),
        ("debate.failed", None, None),
    ]
