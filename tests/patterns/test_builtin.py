"""The built-in patterns, through the Pattern workflow."""

import asyncio
import uuid

import pytest
from temporalio.client import WorkflowFailureError

from durable_debate import DebateClient
from durable_debate.patterns import PatternInput, registry
from support.homes import says

YES_NO = ["yes", "no"]
TWO_TO_ONE = {"c/*": says("no", "Too risky. " * 100), "*": says("yes", "It is ready. " * 100)}


@pytest.fixture
def execute(shared_home, temporal):
    async def run(steps, config=(), **fields):
        script = shared_home.script(steps)
        input = {"query": "Ship?", "config": {"agents": script.seats(), **dict(config)}, **fields}
        workflow_id = f"pattern-{uuid.uuid4().hex[:8]}"
        result = await temporal.execute_workflow(
            "Pattern", input, id=workflow_id, task_queue="debates"
        )
        return result, await DebateClient().get(result["metadata"]["debate_id"]), script

    return run


async def test_no_generic_field_is_ignored(execute, temporal):
    user = uuid.uuid4().hex
    result, record, script = await execute(
        TWO_TO_ONE,
        {"choices": YES_NO, "rounds": 1},
        context={"pattern": "debate", "release": {"number": 41}},
        history=["Earlier words.", {"role": "user", "content": "Is it safe?"}],
        session_id="s-1",
        user_id=user,
        model_tier="large",
        budget_max=90_000,
    )

    for call in script.calls():
        assert '> release: {"number":41}' in call.prompt
        assert "> Earlier words.\n> user: Is it safe?" in call.prompt
        assert "pattern:" not in call.prompt
    config, facts = record.config, result["metadata"]
    assert (config.tier, config.budget_tokens, config.session_id, config.user_id) == (
        "large",
        90_000,
        "s-1",
        user,
    )
    assert result["result"].startswith("yes\n\nIt is ready.")
    assert (result["tokens_used"], result["confidence"]) == (record.total_tokens, 0.6667)
    assert (facts["pattern"], facts["outcome"], facts["votes"]) == (
        "debate",
        "majority",
        {"yes": 2, "no": 1},
    )
    assert facts["dissent"][0]["text"] == TWO_TO_ONE["c/*"]
    search = f"DebateUserId='{user}' AND DebateSessionId='s-1' AND DebateProtocol='rounds'"
    async with asyncio.timeout(60):
        while not (await temporal.count_workflows(f"{search} AND DebateOutcome='majority'")).count:
            await asyncio.sleep(0.1)


@pytest.mark.parametrize("budget", [2_500, 6_000, 12_000, 25_000])
async def test_no_round_starts_that_will_not_fit(execute, budget):
    config = {"choices": YES_NO, "rounds": 20, "resolution": "moderator"}
    result, record, script = await execute(TWO_TO_ONE, config, budget_max=budget)

    assert (record.status, record.stop_reason, record.answer) == ("completed", "budget", "yes")
    assert budget / 2 < result["tokens_used"] <= budget
    assert len(script.calls(stage="rebuttal")) == 3 * record.rounds
    assert record.decided_by == ("fallback" if budget == 2_500 else "moderator")


async def test_the_last_calls_of_a_budget_are_capped_at_their_share(execute):
    _, _, script = await execute({"*": says("yes")}, {"choices": YES_NO}, budget_max=3_000)

    caps = [int(call.env["DEBATE_MAX_TOKENS"]) for call in script.calls()]
    assert sum(caps) + sum(len(call.prompt) for call in script.calls()) / 4 <= 3_000


async def test_a_budget_too_small_for_the_opening_is_refused(execute):
    with pytest.raises(WorkflowFailureError) as raised:
        await execute({}, budget_max=500)

    assert "The opening alone needs" in raised.value.cause.message


async def test_the_estimate_is_near_what_a_whole_debate_uses(execute):
    config = {"choices": YES_NO, "rounds": 3, "resolution": "moderator"}
    result, _, _ = await execute(TWO_TO_ONE, config)

    estimate = registry.get("debate").estimate_tokens(PatternInput(query="Ship?", config=config))
    assert result["tokens_used"] < estimate < 2 * result["tokens_used"]


async def test_an_ensemble_votes_on_independent_answers(execute):
    context = {"capabilities": ["independent answers"]}
    result, _, script = await execute(TWO_TO_ONE, {"choices": YES_NO}, context=context)

    assert (result["result"], result["metadata"]["pattern"]) == ("yes", "ensemble")
    assert [call.stage for call in script.calls()] == ["opening"] * 3


async def test_reflection_criticises_a_result_and_returns_the_whole_revision(execute):
    revision = "P1 incidents come first. " * 2_000 + "END"
    steps = {"*/critique/*": says("Test first", "It skips the tests."), "*": revision}
    result, _, script = await execute(
        steps, context={"pattern": "reflection", "result": "Just ship."}
    )

    assert [call.stage for call in script.calls()] == ["critique"] * 3 + ["revision"]
    assert all("The proposed result:\n> Just ship." in call.prompt for call in script.calls())
    assert "It skips the tests." in script.calls()[-1].prompt
    assert result["result"] == revision


async def test_a_result_that_could_not_be_revised_stands_and_is_marked(execute):
    steps = {"*/critique/*": says("Test first"), "*": {"exit": 2}}
    history = [{"role": "assistant", "content": "Just ship."}]
    result, _, _ = await execute(steps, context={"pattern": "reflection"}, history=history)

    assert (result["result"], result["metadata"]["decided_by"]) == ("Just ship.", "fallback")
    assert result["confidence"] == 0


@pytest.mark.parametrize("budget", [6_000, 9_000])
async def test_replies_that_fill_their_share_leave_room_for_the_conclusion(execute, budget):
    steps = {"*": {"fill": True, "text": "\nANSWER: yes"}}
    config = {"choices": YES_NO, "resolution": "moderator"}
    result, record, _ = await execute(steps, config, budget_max=budget)

    assert record.decided_by == "moderator"
    assert result["tokens_used"] <= budget
