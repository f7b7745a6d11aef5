"""What a seat is sent when nothing was set, and when something was."""

import pytest

from durable_debate import DebateClient, DebateConfig
from support.homes import Home, says
from support.loopback_api import LoopbackApi

LIMITS = {"temperature", "max_tokens", "max_completion_tokens", "reasoning_effort"}


@pytest.fixture(scope="module")
def api():
    api = LoopbackApi()
    yield api
    api.close()


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory, api):
    home = Home(tmp_path_factory.mktemp("strength"))
    home.configure(f'[agents.api]\nkind = "openai"\nbase_url = "{api.url}/v1"\nmodel = "new"\n')
    yield home
    home.close()


@pytest.fixture
def run(api):
    async def run(answer=lambda request: says("yes"), **options):
        api.requests.clear()
        api.answer = answer
        record = await DebateClient().run(DebateConfig(topic="Q?", agents=["api"], **options))
        return record, [request.body for request in api.requests]

    return run


async def test_no_limit_is_sent_that_nobody_set_in_a_debate_or_its_fork(api, run):
    record, _ = await run()
    await DebateClient()._wait(await DebateClient().fork(record.debate_id))

    assert len(api.requests) == 8
    assert not [request for request in api.requests if LIMITS & request.body.keys()]
    assert "Use at most" not in api.requests[0].text
    assert record.unset_options == ["tier", "temperature", "max_tokens", "timeout"]


async def test_a_setting_is_sent_even_if_it_equals_the_old_default(run):
    _, bodies = await run(temperature=0.7, max_tokens=2000, reasoning="low", words=80)

    for body in bodies:
        assert (body["temperature"], body["reasoning_effort"]) == (0.7, "low")
        assert body.get("max_tokens", body.get("max_completion_tokens")) == 2000
        assert "Use at most 80 words." in body["messages"][-1]["content"]


async def test_a_small_budget_caps_the_call_and_the_length_that_is_asked_for(run):
    record, bodies = await run(budget_tokens=2500, choices=["yes", "no"])

    assert (record.status, record.answer) == ("completed", "yes")
    assert all(400 <= body["max_tokens"] < 600 for body in bodies)
    assert "Use at most" in bodies[0]["messages"][-1]["content"]


async def test_a_large_budget_leaves_room_to_think(run):
    _, bodies = await run(budget_tokens=90_000, choices=["yes", "no"])

    assert all(25_000 < body["max_tokens"] < 30_000 for body in bodies)


async def test_thinking_that_uses_up_a_budgets_share_ends_the_rounds_and_not_the_debate(run):
    def answer(request):
        if "counter-argument" in request.text:
            return {"text": "<think>Hm", "truncated": True}
        return says("yes")

    record, _ = await run(answer, budget_tokens=20_000, choices=["yes", "no"], consensus="off")

    assert (record.status, record.stop_reason, record.answer) == ("completed", "budget", "yes")


async def test_a_model_with_no_list_price_runs_under_a_budget_at_a_stated_price(run):
    record, _ = await run(budget_usd=1)

    assert (record.status, record.cost_usd) == ("completed", None)
    assert "api:new is not in the price list, so we assume" in record.notices[0]


async def test_a_command_still_gets_a_temperature_and_a_limit(debate):
    _, script = await debate({"*": says("yes")}, choices=["yes", "no"])

    env = script.calls()[0].env
    assert (env["DEBATE_TEMPERATURE"], env["DEBATE_MAX_TOKENS"]) == ("0.7", "2000")


def test_doctor_calls_nobody_and_says_so_unless_it_is_live(home, api):
    table = f'kind = "openai"\nbase_url = "{api.url}/v1"\nprice = {{ input = 1, output = 2 }}'
    (home.path / "config.toml").write_text(
        "".join(f'[agents.{name}]\n{table}\nmodel = "{name}"\n' for name in ("good", "gone"))
    )
    api.requests.clear()
    api.answer = lambda request: "OK" if request.body["model"] == "good" else {"status": 404}

    assert "Not checked: whether each login still works" in home.debate("doctor").out
    assert not api.requests

    out = home.debate("doctor", "--live", code=1).out
    assert len(api.requests) == 2
    assert "good answered in" in out
    assert "150 tokens, cost $0.0002" in out
    assert "change `model` under [agents.gone]" in out
