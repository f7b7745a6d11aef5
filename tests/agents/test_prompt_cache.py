"""What the turns of a debate share reaches each vendor first, and the same every time."""

import json
import re

import pytest

from durable_debate.agents.agent import Call, Reply
from durable_debate.models.prompt import Prompt
from durable_debate.tools.toolbox import Toolbox
from support import real_clis
from support.homes import says
from support.prompt_cache import relative_cost
from support.real_clis import agent_of, write

SHARED = "The question:\n" + "material " * 11_000 + "END"


async def three_rounds(home, name, model, toolbox=None):
    agent = agent_of(home, name)
    try:
        for round in range(3):
            user = f"{SHARED}\n\nRound {round}."
            prompt = Prompt(system="You debate.", user=user, shared_chars=len(SHARED))
            call = Call("d", "a", "opening", round, prompt, model, None, None, toolbox=toolbox)
            await agent.answer(call, Reply())
    finally:
        await agent.close()


@pytest.mark.parametrize("model", ["opus", "claude-haiku-4-5-20251001"])
@pytest.mark.parametrize("toolbox", [None, Toolbox({})], ids=["no tools", "tools"])
async def test_claude_pays_for_long_material_once(home, api, model, toolbox):
    real_clis.install(home, api)
    real_clis.configure(home, "claude", 'cache = "5m"')
    del home.env["ANTHROPIC_API_KEY"]  # On a subscription, claude's own marks would last an hour.
    login = {"accessToken": "saved", "expiresAt": 4e12, "scopes": ["user:inference"]}
    write(home.user / ".claude/.credentials.json", {"claudeAiOauth": login})

    await three_rounds(home, "claude", model, toolbox)

    assert len(api.requests) == 3
    assert relative_cost([request] for request in api.requests) < 0.55


def test_by_default_slow_rounds_cost_claude_no_more_than_without_a_cache(home, api):
    real_clis.install(home, api)
    (home.user / "long.txt").write_text(SHARED)
    api.answer = lambda request: says("yes")
    other = home.script({"*": says("no")}).agent

    def cost(*arguments):
        api.requests.clear()
        home.json(*arguments, timeout=300)
        return relative_cost(([one] for one in api.requests), minutes_apart=10)

    debate = ("Q?", "-f", "long.txt", "-a", "claude", "-a", other, "--resolution=voting")
    assert [cost(*debate, "--choices=yes,no", f"--rounds={n}") for n in (0, 2)] == [1, 1]


@pytest.mark.parametrize(
    ("name", "model", "config"),
    [("gemini", "flash", ""), ("gemini", "flash", "idle_seconds = 0"), ("codex", "sol", "")],
)
async def test_nothing_of_one_call_comes_before_the_shared_start(home, api, name, model, config):
    real_clis.install(home, api)
    real_clis.configure(home, name, config)

    await three_rounds(home, name, model)

    keys = ("tools", "systemInstruction", "instructions", "input", "contents")
    sent = [json.dumps([request.body.get(key) for key in keys]) for request in api.requests]
    starts = {re.sub(r'"id": "[\w-]+"', "", text.partition(" END")[0]) for text in sent}
    assert len(starts) == 1
