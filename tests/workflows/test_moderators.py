"""When the moderator's agent fails and none was named, another seat's agent takes over."""

import json

import pytest

from durable_debate import DebateClient, DebateConfig, ForkOptions
from durable_debate.models.errors import DebateError
from durable_debate.records.store import Records
from support.homes import says
from support.records import ended

DEAD = {"exit": 2, "stderr": "Invalid API key"}
HEALTHY = {"*/ask/*": "For the locks.", "*/grouping/*": "SAME: none", "*": says("Postgres")}


@pytest.fixture
def mixed(shared_home):
    """Runs a debate whose first seat follows one script, and the other two a healthy one."""

    async def run(steps, agent="priced", **options):
        first, others = shared_home.script(steps), shared_home.script(HEALTHY)
        seats = [*first.seats("a"), *others.seats("bc", agent)]
        config = DebateConfig(topic="Which store?", agents=seats, **options)
        return await DebateClient().run(config), first, others

    return run


@pytest.mark.parametrize(
    ("opening", "agent", "failed_at"),
    [("Postgres", "priced", "conclusion"), ("Files", "scripted", "grouping")],
)
async def test_an_agent_that_opens_and_then_fails_neither_concludes_nor_is_asked(
    mixed, opening, agent, failed_at
):
    record, first, others = await mixed({"a/opening/*": says(opening), "*": DEAD}, agent)
    ask = await DebateClient().ask(record.debate_id, "Why?")

    assert (record.decided_by, record.error_message) == ("synthesis", None)
    assert [call.stage for call in first.calls(seat="moderator")] == [failed_at]
    assert len(others.calls(stage="conclusion")) == 1
    assert any("agent of seat b took over" in notice for notice in record.notices)
    assert (ask.answer, ask.model) == ("For the locks.", others.folder.name)


async def test_an_agent_whose_retries_run_out_hands_over_too(mixed):
    record, _, others = await mixed({"a/*": says("Postgres"), "*": {"exit": 1}})

    assert (record.decided_by, len(others.calls(stage="conclusion"))) == ("synthesis", 1)


async def test_a_framing_is_handed_over_and_a_fork_repeats_neither_call(mixed):
    record, first, others = await mixed({"a/*": says("Postgres"), "*": DEAD}, protocol="council")
    client = DebateClient()
    fork = await ended(await client.fork(record.debate_id, ForkOptions(rounds=1)))

    assert record.framing.text == fork.framing.text != ""
    assert (record.decided_by, fork.decided_by) == ("synthesis", "synthesis")
    assert len(first.calls(stage="framing")) == len(others.calls(stage="framing")) == 1


async def test_a_moderator_that_was_named_is_not_replaced(mixed, shared_home):
    named = shared_home.script({"*": DEAD})
    record, _, others = await mixed(HEALTHY, moderator=named.agent)

    with pytest.raises(DebateError, match="did not answer"):
        await DebateClient().ask(record.debate_id, "Why?")
    assert (record.decided_by, others.calls(seat="moderator")) == ("fallback", [])


async def test_an_agent_that_moderated_and_later_failed_as_a_seat_is_not_asked(mixed):
    steps = {"a/opening/*": says("Files"), "*/grouping/*": "SAME: none", "*": DEAD}
    record, first, _ = await mixed(steps, resolution="voting")

    assert first.calls(stage="grouping")
    assert (await DebateClient().ask(record.debate_id, "Why?")).agent == "priced"
    assert not first.calls(stage="ask")


async def test_an_agent_that_has_failed_since_the_debate_is_tried_once(mixed):
    record, first, others = await mixed(HEALTHY)
    (first.folder / "script.json").write_text(json.dumps({"*": DEAD}))

    asks = [await DebateClient().ask(record.debate_id, question) for question in ("A?", "B?")]

    assert [(ask.agent, ask.answer) for ask in asks] == [("priced", "For the locks.")] * 2
    assert (len(first.calls(stage="ask")), len(others.calls(stage="ask"))) == (1, 2)
    assert (await DebateClient().get(record.debate_id)).asks == asks


async def test_an_agent_that_is_gone_since_the_debate_is_passed_over(mixed, shared_home):
    record, _, _ = await mixed(HEALTHY, resolution="voting")
    first, *rest = record.config.agents
    config = record.config.copy_with(agents=[first.copy_with(agent="gone"), *rest])
    record = record.copy_with(debate_id=f"copy-of-{record.debate_id}", config=config)
    Records(shared_home.path).save(record)

    assert (await DebateClient().ask(record.debate_id, "Why?")).agent == "priced"
