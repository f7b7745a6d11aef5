"""Deleting a debate leaves no run of its asks in the local database, however they came about."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from temporalio.exceptions import WorkflowAlreadyStartedError

from durable_debate import DebateClient, DebateConfig
from durable_debate.models import wire
from durable_debate.models.errors import BadInputError
from durable_debate.rpc.queries import described
from durable_debate.service.database import Database
from durable_debate.service.state import ServiceFolder
from support.homes import says, until

STEPS = {"*/ask/*": {"gate": "go", "text": "Because."}, "*": says("yes")}


def asks_in_database(home):
    """Counts the asks' rows by table. Ids are not sealed, so this holds with any payload codec."""
    queries = {
        "executions": "SELECT workflow_id FROM executions",
        "executions_visibility": "SELECT workflow_id FROM executions_visibility",
        "history_tree": "SELECT data FROM history_tree",
    }
    with closing(sqlite3.connect(Database(ServiceFolder(home.path).path).path)) as db:
        found = {
            table: sum("debate-ask-" in str(row) for row in db.execute(query))
            for table, query in queries.items()
        }
        (found["history_node"],) = db.execute(
            "SELECT count(*) FROM history_node "
            "WHERE tree_id NOT IN (SELECT tree_id FROM history_tree)"
        ).fetchone()
    return {table: count for table, count in found.items() if count}


def left_after_deleting(home, debate_id):
    assert asks_in_database(home)
    home.debate("delete", debate_id)
    home.debate("down")
    return asks_in_database(home)


async def held(home, client):
    script = home.script(STEPS)
    record = await client.run(DebateConfig(topic="Which?", agents=script.seats("ab"), rounds=0))
    return record.debate_id, script


@pytest.mark.parametrize("keys", [("one", "one"), ("one", "two"), (None, None)])
async def test_a_question_that_is_asked_again_while_it_is_answered(home, keys):
    """A reloaded page sends the same key, another tab a new one, and the command none."""
    told = []
    client = DebateClient(on_notice=told.append)
    debate_id, script = await held(home, client)
    first = asyncio.create_task(client.ask(debate_id, "Why?", ask_id=keys[0]))
    await script.reached(stage="ask")
    again = asyncio.create_task(client.ask(debate_id, "Why?", ask_id=keys[1]))
    await asyncio.to_thread(until, lambda: "still being answered" in str(told), "it to wait")
    script.open_gate("go")
    await asyncio.gather(first, again)

    assert left_after_deleting(home, debate_id) == {}


async def test_a_start_that_temporal_refused_as_when_two_ask_at_once(home):
    client = DebateClient()
    debate_id, script = await held(home, client)
    first = asyncio.create_task(client.ask(debate_id, "Why?"))
    await script.reached(stage="ask")
    temporal = await client._lookup.connection.client()
    with pytest.raises(WorkflowAlreadyStartedError):
        await temporal.start_workflow(
            wire.ASK_WORKFLOW, {}, id=f"debate-ask-{debate_id}", task_queue="debates"
        )
    script.open_gate("go")
    await first

    assert left_after_deleting(home, debate_id) == {}


async def test_a_run_that_the_record_lacks_after_the_last_run_has_gone(home, monkeypatch):
    client = DebateClient()
    debate_id, script = await held(home, client)
    script.open_gate("go")
    await client.ask(debate_id, "Why?", ask_id="one")
    temporal, workflow_id = await client._lookup.connection.client(), f"debate-ask-{debate_id}"
    repeated = {"question": "Why?", "debate_id": debate_id, "ask_id": "one"}
    await temporal.execute_workflow(
        wire.ASK_WORKFLOW, repeated, id=workflow_id, task_queue="debates"
    )
    while (await temporal.count_workflows(f"WorkflowId = '{workflow_id}'")).count < 2:
        await asyncio.sleep(0.05)

    async def without_the_last(client, name, run_id=None):
        """As once Temporal has deleted a refused ask, which takes it a minute."""
        return None if name == workflow_id else await described(client, name, run_id)

    for module in ("client.ask_runs", "rpc.queries"):
        monkeypatch.setattr(f"durable_debate.{module}.described", without_the_last)
    await client.delete(debate_id)
    home.debate("down")

    assert asks_in_database(home) == {}


async def test_a_refused_ask_is_gone_once_the_service_stops(home):
    client = DebateClient()
    debate_id, _ = await held(home, client)
    (home.path / "config.toml").write_text(
        '[agents.scripted]\nkind = "command"\ncommand = ["no-such-program"]\n'
    )
    with pytest.raises(BadInputError, match="moderator cannot be asked"):
        await DebateClient().ask(debate_id, "Why?")

    home.debate("down")

    assert asks_in_database(home) == {}
    assert home.json("view", debate_id)["status"] == "completed"
