import subprocess
import sys
import uuid

import pytest
from temporalio.worker import Replayer

from durable_debate import DebatePlugin
from durable_debate.patterns import Pattern, PatternRegistry, PatternResult, registry
from support.homes import says


class Echo(Pattern):
    type = "echo"
    capabilities = ("speed", "voting")

    def estimate_tokens(self, input):
        return 0

    async def execute(self, input):
        return PatternResult(result=input.query)


@pytest.mark.parametrize(
    ("context", "type"),
    [
        (None, "debate"),
        ({"pattern": "reflection", "capabilities": ["voting"]}, "reflection"),
        ({"capabilities": ["multi-perspective", "Consensus Building"]}, "debate"),
        ({"capabilities": ["multi_perspective", "voting"]}, "ensemble"),
        ({"capabilities": "critique"}, "reflection"),
    ],
)
def test_selection_goes_by_hint_then_by_capabilities(context, type):
    assert registry.select_for_task("Q?", context).type == type


def test_what_is_not_there_is_answered_with_what_is():
    with pytest.raises(
        LookupError, match=r"Did you mean 'debate'\? Known: debate, ensemble, reflection"
    ):
        registry.get("debat")
    with pytest.raises(
        LookupError, match=r"no pattern has all of \['flight'\].* reflection \(critique"
    ):
        registry.select_for_task("Q?", {"capabilities": ["flight"]})


def test_a_type_is_replaced_only_when_that_is_meant():
    own, first, second = PatternRegistry(), Echo(), Echo()
    own.register(first)

    with pytest.raises(ValueError, match="already"):
        own.register(second)
    with pytest.raises(TypeError, match="an instance"):
        own.register(Echo)
    own.register(second, replace=True)
    assert own.list() == [second]


async def test_a_replay_keeps_the_pattern_that_was_chosen(shared_home, temporal, monkeypatch):
    input = {"query": "Q?", "config": {"agents": shared_home.script({"*": says("yes")}).seats()}}
    run = await temporal.start_workflow("Pattern", input, id=uuid.uuid4().hex, task_queue="debates")
    debate = temporal.get_workflow_handle((await run.result())["metadata"]["debate_id"])

    monkeypatch.setattr(registry, "_patterns", {"echo": Echo(), **registry._patterns})
    monkeypatch.setattr(registry, "selector", lambda query, context, patterns: patterns[0])

    assert registry.select_for_task("Q?").type == "echo"
    for handle in (run, debate):
        replayer = Replayer(workflows=[], plugins=[DebatePlugin()])
        assert not (await replayer.replay_workflow(await handle.fetch_history())).replay_failure


def test_workflow_code_that_imports_patterns_loads_no_agent():
    code = "import sys, durable_debate.patterns; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    ).stdout.split()

    assert "durable_debate.patterns" in loaded
    assert not {"durable_debate.agents", "durable_debate.settings", "openai", "jinja2"} & set(
        loaded
    )
