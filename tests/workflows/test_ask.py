"""Questions to the moderator about a finished debate."""

import asyncio
import json
import os
import signal
from unittest import mock

import pytest

from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.models.errors import DebateError, OpenDebateError
from durable_debate.records import deleted_runs
from durable_debate.records.store import Records
from durable_debate.reports.export import document
from durable_debate.rpc.errands import delete_history
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from durable_debate.testing import scripted_debates
from support.homes import says, until
from support.records import KEPT_RECORDS, ended

STEPS = {
    "*/ask/*": ["Because of the locks.", "About a week."],
    "c/*": says("no", "The migration locks the table."),
    "*": says("yes", "The tests pass."),
}
VOTE = {"choices": ["yes", "no"], "rounds": 0}
GATED = STEPS | {"*/ask/*": {"gate": "go", "text": "At last."}}
RELEASED = [path for path in KEPT_RECORDS if not json.loads(path.read_text())["config"].get("repo")]
"""An ask about a repository needs its snapshot too, which is not kept with the record."""


async def test_an_ask_is_one_call_that_is_costed_and_kept_and_changes_nothing_else(debate):
    files = [{"name": "plan.md", "text": "Step one. " * 3000 + "The last step."}]
    record, script = await debate(STEPS, agent="priced", files=files, **VOTE)
    client = DebateClient()

    first = await client.ask(record.debate_id, "Why did {{ c }} object?")
    await client.prune()
    second = await client.ask(record.debate_id, "How long?")

    assert (first.answer, second.answer) == ("Because of the locks.", "About a week.")
    assert first.cost_usd > 0
    _, call = script.calls(stage="ask")
    for shown in ("The last step.", "The tests pass.", "locks the table", record.headline):
        assert shown in call.prompt
    order = [call.prompt.index(text) for text in (first.question, first.answer, "How long?")]
    assert order == sorted(order)
    kept = await client.get(record.debate_id)
    assert kept == record.copy_with(asks=[first, second])
    assert first.question in Store(Settings()).texts(record.debate_id).get(first.prompt_ref)
    for format in ("markdown", "html", "text", "json", "decision"):
        assert "About a week." in document(kept, format)

    fork = await ended(await client.fork(record.debate_id, ForkOptions(rounds=1)))
    assert not fork.asks
    assert not any("About a week" in call.prompt for call in script.calls(stage="rebuttal"))


async def test_no_later_save_drops_an_ask(debate, tmp_path):
    record, _ = await debate(STEPS, **VOTE)
    ask = await DebateClient().ask(record.debate_id, "Why?")
    store = Store(Settings({"DEBATE_HOME": str(tmp_path), "DEBATE_STORE": str(tmp_path)}))
    one, other = (Records(tmp_path / name, store=store) for name in "ab")

    one.publish_asks(record, [ask])
    for records in (one, other):
        records.publish(record)
        records.publish_asks(record, [ask.copy_with(status="running", answer=None)])
        records.publish(record.copy_with(status="running"))

    assert one.load(record.debate_id).asks == other.find_anywhere(record.debate_id).asks == [ask]


async def test_the_moderator_is_the_one_that_served(shared_home):
    steps = {"a/*": {"stderr": "Invalid API key", "exit": 2}, **STEPS}
    script = shared_home.script(steps)
    seats = [*script.seats("a"), *script.seats("bc", "priced")]
    record = await DebateClient().run(DebateConfig(topic="Ship?", agents=seats, rounds=0))

    assert record.turns[-1].agent == "priced"
    assert (await DebateClient().ask(record.debate_id, "Why?")).agent == "priced"


async def test_a_long_answer_is_whole_and_an_id_is_one_call(debate):
    record, script = await debate(STEPS | {"*/ask/*": "Well. " * 5000 + "Done."}, **VOTE)

    asks = await asyncio.gather(
        *(DebateClient().ask(record.debate_id, "Why?", ask_id="one") for _ in range(3))
    )

    assert asks[0].answer.endswith("Done.")
    assert asks == (await DebateClient().get(record.debate_id)).asks * 3
    assert len(script.calls(stage="ask")) == 1
    with pytest.raises(ValueError, match="another question"):
        await DebateClient().ask(record.debate_id, "How?", ask_id="one")


async def test_a_call_that_fails_is_an_error_and_is_kept(debate):
    record, _ = await debate(STEPS | {"*/ask/*": {"stderr": "Invalid API key", "exit": 2}}, **VOTE)

    with pytest.raises(DebateError, match="the moderator did not answer"):
        await DebateClient().ask(record.debate_id, "Why?")

    assert [ask.status for ask in (await DebateClient().get(record.debate_id)).asks] == ["failed"]


async def test_an_open_debate_cannot_be_asked(begin):
    debate_id, script = await begin({"*": {"gate": "go", "text": says("yes")}})

    with pytest.raises(OpenDebateError, match="debate watch"):
        await DebateClient().ask(debate_id, "Why?")
    script.open_gate("go")
    await ended(debate_id)


async def test_a_moderator_that_is_gone_is_named_and_nothing_is_kept(debate, shared_home):
    record, _ = await debate(STEPS, **VOTE)
    config = record.config.copy_with(moderator=record.config.agents[0].copy_with(agent="gone"))
    # Under another id, as the worker may store the debate's own record once more.
    record = record.copy_with(debate_id=f"copy-of-{record.debate_id}", config=config)
    Records(shared_home.path).save(record)

    said = shared_home.debate("ask", record.debate_id, "Why?", code=2).err

    assert "moderator cannot be asked: unknown agent 'gone'" in said
    assert "is empty" in shared_home.debate("ask", record.debate_id, " ", code=2).err
    assert not (await DebateClient().get(record.debate_id)).asks


async def test_deleting_a_debate_deletes_the_histories_of_its_asks(debate):
    record, _ = await debate(STEPS, **VOTE)
    asks = [await DebateClient().ask(record.debate_id, question) for question in ("A?", "B?")]

    # Temporal takes up to a minute to carry it out.
    with mock.patch.object(deleted_runs, "delete_history", wraps=delete_history) as deleted:
        await DebateClient().delete(record.debate_id)

    runs = {call.args[2] for call in deleted.call_args_list}
    assert runs == {record.run_id, *(ask.run_id for ask in asks)}


async def test_a_clusters_client_sees_what_another_asked(debate, temporal, tmp_path):
    record, _ = await debate(STEPS, **VOTE)
    elsewhere = DebateClient(temporal, settings=Settings({"DEBATE_HOME": str(tmp_path)}))
    assert not (await elsewhere.get(record.debate_id)).asks

    first = await DebateClient().ask(record.debate_id, "Why?")
    assert (await elsewhere.get(record.debate_id)).asks == [first]
    second = await elsewhere.ask(record.debate_id, "How long?")
    assert (await DebateClient().get(record.debate_id)).asks == [first, second]


def test_a_closed_terminal_and_a_killed_worker_lose_nothing(home):
    script = home.script(GATED)
    debate_id = home.json("Ship?", "-a", script.agent, "--rounds", "0")["debate_id"]
    with home.popen("ask", debate_id, "Why?") as terminal:
        until(lambda: script.calls(stage="ask"), "the call")
        terminal.kill()
    assert "Not answered yet" in home.debate("view", debate_id).out
    home.debate("prune", "--prompts")

    os.kill(ServiceFolder(home.path).read().pids.worker, signal.SIGKILL)
    until(lambda: script.calls(stage="ask")[1:], "the call that was cut off to be made again")
    with home.popen("ask", debate_id, "Why?", "--json") as again:
        assert "still being answered" in again.stderr.readline()
        script.open_gate("go")
        assert json.loads(again.stdout.read())["answer"] == "At last."

    assert [ask["answer"] for ask in home.json("view", debate_id)["asks"]] == ["At last."]
    assert len(script.calls(stage="ask")) == 2


async def test_the_releases_records_can_be_asked_though_temporal_never_had_them(temporal):
    async with scripted_debates(["It held."], client=temporal) as env:
        for path in RELEASED:
            stored = json.loads(path.read_text())
            env.debates._records.path(path.stem).parent.mkdir(exist_ok=True)
            env.debates._records.path(path.stem).write_text(path.read_text())

            assert (await env.debates.ask(path.stem, "Why?")).answer == "It held."
            said = stored["final_position"] or stored["topic"]["title"]  # It may have no verdict.
            assert said.splitlines()[0] in env.calls[-1].prompt

    assert len(env.calls) == len(RELEASED)


async def test_an_answers_quotes_from_the_repository_are_checked(temporal, tmp_path):
    (tmp_path / "limits.py").write_text("MAX_RETRIES = 3\n")
    answer = 'See:\n<quote path="limits.py">MAX_RETRIES = 3</quote>'
    async with scripted_debates(
        lambda call: answer if call.stage == "ask" else "yes", client=temporal
    ) as env:
        record = await env.debates.run(DebateConfig(topic="Ship?", repo=tmp_path, **VOTE))
        ask = await env.debates.ask(record.debate_id, "How many retries?")

    assert [citation.verified for citation in ask.citations] == [True]
    assert "<quote" not in document(record.copy_with(asks=[ask]), "text")
