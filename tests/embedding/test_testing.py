"""`durable_debate.testing`, as a host's own tests use it."""

import os
import sys

import pytest
from temporalio.client import Client

from durable_debate import DebateConfig, DebatePlugin
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.errors import BadInputError
from durable_debate.protocols import catalog
from durable_debate.settings import Settings
from durable_debate.testing import scripted_debates
from support.homes import ROOT

VOTE = DebateConfig(topic="Ship?", choices=["yes", "no"], rounds=1)


def test_the_examples_test_passes_and_leaves_the_users_machine_alone(home):
    (home.path / "config.toml").write_text("not a config")
    (home.path / ".env").write_text("DEBATE_STORE=nonsense:")
    before = {*home.user.rglob("*"), *home.path.rglob("*")}

    ran = home.debate(
        *("-q", "-c", os.devnull, "-p", "no:cacheprovider", "-p", "pytest_asyncio.plugin"),
        ROOT / "examples/test_triage.py",
        program=(sys.executable, "-B", "-m", "pytest"),
        env={"TEMPORAL_ADDRESS": "127.0.0.1:0", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
    )

    assert "1 passed" in ran.out
    assert {*home.user.rglob("*"), *home.path.rglob("*")} == before


@pytest.mark.parametrize("name", ["triage.py", "test_triage.py"])
def test_the_docs_show_the_examples_code(name):
    code = (ROOT / "examples" / name).read_text().partition("\n\n")[2]

    assert f"```python\n{code}```" in (ROOT / "docs/embedding.md").read_text()


async def test_a_list_has_a_reply_for_each_seat_whatever_its_agent(temporal):
    config = VOTE.copy_with(agents=["claude", "codex:any", "mine"], budget_usd=1.0)
    async with scripted_debates(["yes", "no", "yes"], client=temporal) as env:
        record = await env.debates.run(DebateConfig(**dict(config)))

    assert (record.answer, record.cost_usd, len(env.calls)) == ("yes", 0, 6)
    assert [position.seat for position in record.dissent] == ["skeptical"]
    assert {call.agent for call in env.calls} == {"claude", "codex", "mine"}


async def test_plain_answers_carry_every_protocol_with_no_repair(temporal):
    configs = [{"protocol": name} for name in catalog.built_in_files()] + [{"vote_rule": "borda"}]
    async with scripted_debates(["Postgres", "SQLite", "Postgres"], client=temporal) as env:
        for config in configs:
            topic = {"title": "Which?", "description": "We chose Postgres."}
            record = await env.debates.run(DebateConfig(topic=topic, rounds=1, **config))
            assert (record.status, record.error_message) == ("completed", None), config

    assert "repair" not in {call.stage for call in env.calls}


async def test_a_function_can_change_a_mind_and_fail_a_seat(temporal):
    async def reply(call):
        if call.seat == "practical":
            return RuntimeError("it is down")
        return "no" if (call.seat, call.round) == ("skeptical", 0) else "Fine.\nANSWER: yes"

    async with scripted_debates(reply, client=temporal) as env:
        record = await env.debates.run(VOTE)

    assert (record.opening_votes, record.votes) == ({"yes": 1, "no": 1}, {"yes": 2})
    assert record.degraded


async def test_a_fault_in_the_function_fails_the_test(temporal):
    replies = {"optimistic": "yes", "skeptical": "yes"}
    with pytest.raises(KeyError, match="practical"):
        async with scripted_debates(lambda call: replies[call.seat], client=temporal) as env:
            await env.debates.run(VOTE)


async def test_a_client_with_the_real_plugin_gets_scripted_seats_and_a_files_panels(
    temporal, tmp_path
):
    client = Client(**temporal.config() | {"plugins": [DebatePlugin()]})
    (path := tmp_path / "config.toml").write_text('[panels.two]\nagents = ["claude", "codex"]')
    async with scripted_debates(["no"], client=client, config_file=path) as env:
        record = await env.debates.run(VOTE.copy_with(panel="two"))

    assert record.votes == {"no": 2}


async def test_replies_that_are_no_list_are_refused():
    with pytest.raises(TypeError, match="a list"):
        async with scripted_debates("yes"):
            pass


def test_nothing_seats_a_scripted_agent_unasked(home):
    (home.path / "config.toml").unlink()
    with pytest.raises(BadInputError, match="unknown agent"):
        AgentRegistry(Settings())["scripted"]


async def test_a_pattern_takes_a_standby_which_makes_no_other_request(temporal):
    def reply(call):
        return RuntimeError("down") if call.agent == "first" else "yes"

    async with scripted_debates(reply, client=temporal) as env:

        async def run(*standby):
            config = {"agents": ["first", "second"], "standby": standby}
            input = {"query": "Q?", "config": config, "debate_id": env.task_queue}
            where = {"id": f"{env.task_queue}-{len(standby)}", "task_queue": env.task_queue}
            return await env.client.execute_workflow("Pattern", input, **where)

        first, calls = await run("spare"), len(env.calls)
        again = await run("spare", "other")

    assert (first["metadata"]["settled_answer"], first["metadata"]["outcome"]) == (
        "yes",
        "consensus",
    )
    assert "The standby spare took over" in first["metadata"]["notices"][0]
    assert (again["metadata"], len(env.calls)) == (first["metadata"], calls)
