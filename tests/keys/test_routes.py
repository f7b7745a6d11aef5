"""By no route does a key reach a model, the home, or an export."""

import csv
from typing import get_args

import pytest

from durable_debate import DebateConfig, ForkOptions
from durable_debate.batch.job import Job
from durable_debate.models.errors import BadInputError
from durable_debate.models.record import DebateRecord
from durable_debate.reports.export import Format, document
from durable_debate.testing import scripted_debates
from support.homes import Home, marks_in, says
from support.made_up_keys import leaked, made_up_keys, settings_with_keys
from support.mcp_host import Host
from support.servers import Server

TEXT, SECRETS = settings_with_keys(seed=2)
TOKEN = made_up_keys(seed=2)["github"][1]
QUESTION = f"Is {TOKEN} safe?"
FILES = [{"name": "settings.py", "text": TEXT}]
CONFIG = {"topic": {"title": QUESTION, "description": TEXT}, "files": FILES, "rounds": 0}
QUOTE = '<quote path="settings.py">value = "[masked:github-pat]"</quote>'
LAST_LINE = "ratio = hits / 0"


@pytest.fixture(scope="module")
def keys_home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("keys"))
    home.configure('[repos]\nshop = "~/shop"\n')
    (home.user / "shop").mkdir()
    (home.user / "shop/settings.py").write_text(TEXT)
    yield home
    home.close()


@pytest.fixture
def script(keys_home):
    """Afterwards, it searches the calls and the whole home, with Temporal's database."""
    yield (script := keys_home.script({"*": says("yes", QUOTE)}))
    sent = "".join(call.prompt for call in script.calls())
    assert LAST_LINE in sent
    assert not leaked(SECRETS, sent)
    assert marks_in(keys_home, *(secret[-12:] for secret in SECRETS)) == {}


def exports(record):
    formats = {*get_args(Format)} - (set() if record.is_review else {"sarif", "github", "patch"})
    return "".join(document(record, format) for format in formats)


def test_the_command(keys_home, script):
    diff = "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n-A=hidden-before\n+A=hidden-after\n"
    material = ("-f", "shop", "-f", "-", "--repo", "./shop")

    run = keys_home.debate(QUESTION, *material, "-a", script.agent, "--json", stdin=diff)
    asked = keys_home.debate("ask", "last", TEXT)
    forked = keys_home.debate("fork", "last", QUESTION, "-f", "shop/settings.py")

    record = DebateRecord.model_validate_json(run.out)
    shown = exports(record) + repr([run, asked, forked])
    assert not leaked([*SECRETS, "hidden-before", "hidden-after"], shown)
    for place in (
        "the question:1 (",
        "shop/settings.py:5 (github-pat)",
        "stdin:4-5",
        " settings.py:5",
    ):
        assert place in " ".join(run.err.split())
        assert place in " ".join(record.notices)
    assert [(c.verified, c.start_line) for c in record.turns[0].citations] == [(True, 5)]


def test_a_batch(keys_home, script):
    with (keys_home.user / "rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("question", "context"), (QUESTION, TEXT)])
    command = ("batch", "rows.csv", "-f", "shop", "--repo", "./shop", "-a", script.agent)

    first = keys_home.debate(*command)
    calls = len(script.calls())
    again = keys_home.debate(*command)

    assert not leaked(SECRETS, repr([first, again]))
    assert "Rows in which a key is masked: 1." in first.err
    assert (len(script.calls()), again.out) == (calls, first.out)


def test_a_batch_keeps_its_id_whatever_is_masked(monkeypatch):
    masked = Job.of([], {"files": FILES})
    monkeypatch.setattr("durable_debate.batch.job.screened", lambda config: config)
    unmasked = Job.of([], {"files": FILES})

    assert (masked.batch_id, masked.options_key) == (unmasked.batch_id, unmasked.options_key)
    assert masked.options != unmasked.options


def test_http(keys_home, script):
    with Server(keys_home) as server:
        config = CONFIG | {"agents": script.seats(), "repo": "shop", "review": True}
        path = server.http.post("/debates", json=config).headers["Location"]
        server.http.post(f"{path}/say", json={"text": TEXT}).raise_for_status()
        next(event for event in server.events(path) if vars(event).get("waiting") == "review")
        server.http.post(f"{path}/resume").raise_for_status()
        events = list(server.events(path))
        record = server.http.get(path).json()

    assert record["status"] == "completed"
    assert not leaked(SECRETS, repr([path, events, record]))


async def test_mcp(keys_home, script):
    topic = made_up_keys(seed=2)["slack"][1]  # An id would quote its first parts.
    async with Host.over_stdio(keys_home.env) as host:
        started = await host.ask("start_debate", topic=topic, files=FILES, agents=[script.agent])
        result = await host.verdict(started["debate_id"])

    assert "xoxb" not in started["debate_id"]
    assert not leaked(SECRETS, repr(result))


@pytest.mark.parametrize("padding", [0, 30_000], ids=["inline", "by reference"])
async def test_what_is_sent_straight_to_temporal(temporal, padding):
    """Temporal's own history has what the sender put there. Nothing of ours does."""
    files = [{"name": "settings.py", "text": TEXT + "pass  # 1\n" * padding}]
    async with scripted_debates(["yes"], client=temporal) as env:
        queue = {"task_queue": (name := env.task_queue)}
        config = CONFIG | {"files": files}
        await env.client.execute_workflow(
            "Pattern", {"query": QUESTION, "context": {"a": TEXT}}, id=f"{name}-p", **queue
        )
        handle = await env.client.start_workflow(
            "Debate", config, id=name, start_signal="say", start_signal_args=[TEXT], **queue
        )
        result = await handle.result()
        ask = {"debate_id": name, "ask_id": "1", "question": TEXT}
        answer = await env.client.execute_workflow("DebateAsk", ask, id=f"{name}-a", **queue)
        record = await env.debates.get(name)
        home = [p.read_bytes() for p in env.debates._settings.home.rglob("*") if p.is_file()]

    assert not leaked(SECRETS, repr([env.calls, result, answer, home]) + exports(record))
    opening = next(call for call in env.calls if call.debate_id == name)
    assert opening.prompt.count(LAST_LINE) == 3, "the description, the file and the remark"
    assert record.config.files[0].text.count("\n") == files[0]["text"].count("\n")


async def test_show_keys_holds_for_remarks_asks_and_forks(temporal, tmp_path):
    (tmp_path / "settings.py").write_text(TEXT)
    async with scripted_debates(["yes"], client=temporal) as env:
        repo = await env.debates.freeze(tmp_path, show_keys=True)
        with pytest.raises(BadInputError, match="frozen with `show_keys`"):
            await env.debates.run(DebateConfig(topic="Safe?", repo=repo))
        config = DebateConfig(**CONFIG, repo=repo, show_keys=True)
        started = await env.debates.start(config.copy_with(review=True))
        await env.debates.say(started, QUESTION)
        async for event in env.debates.watch(started):
            if getattr(event, "waiting", None) == "review":
                await env.debates.resume(started)
        ask = await env.debates.ask(started, QUESTION)
        fork = await env.debates.fork(started, ForkOptions(rounds=1))
        *_, finished = [event async for event in env.debates.watch(fork)]

    assert ask.question == QUESTION
    assert finished.record.config.files[0].text == TEXT
    assert not any("[masked" in call.prompt for call in env.calls)


async def test_a_fork_repays_no_call_that_was_made_before_a_key_was_masked(temporal, monkeypatch):
    async with scripted_debates(["yes"], client=temporal) as env:
        with monkeypatch.context() as patch:
            patch.setattr("durable_debate.planning.screening._masked", lambda text, *_, **__: text)
            parent = await env.debates.run(DebateConfig(topic="Safe?", files=FILES, rounds=0))
        calls = len(env.calls)

        fork = await env.debates.fork(parent.debate_id, ForkOptions(rounds=0))
        *_, finished = [event async for event in env.debates.watch(fork)]

    assert (parent.turns[-1].role, parent.config.files[0].text) == ("moderator", TEXT)
    assert (finished.record.status, len(env.calls)) == ("completed", calls)
    assert not leaked(SECRETS, exports(finished.record))
