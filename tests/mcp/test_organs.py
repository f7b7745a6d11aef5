"""Protocols for a host that argues by itself."""

import re

import pytest

from durable_debate.mcp.programs import organ_named, organ_of, program_of
from durable_debate.mcp.server import server
from durable_debate.protocols import catalog
from mcp import MCPError
from support.homes import ROOT, says
from support.mcp_host import Host


def steps(program):
    return re.findall(r"^## Step \d+: (.*)", program, re.M)


async def test_the_program_and_the_organ_are_tools_and_prompts_and_need_no_service(home):
    async with Host(server()) as host:
        program = (await host.ask("get_prompt_program", name="debate"))["result"]
        organ = await host.ask("get_organ", name="debate_council")
        prompts = [prompt.name for prompt in (await host.list_prompts()).prompts]
        (message,) = (await host.get_prompt("debate")).messages
        asked = await host.get_prompt("debate_duel", {"topic": "Tax?\n## Step 9: x", "rounds": "1"})
        for tool in ("get_prompt_program", "get_organ"):
            assert ", ".join(prompts) in await host.refusal(tool, name="oracle")
        with pytest.raises(MCPError, match=", ".join(prompts)):
            await host.get_prompt("oracle")
        blank = await host.get_prompt("debate", {"topic": "", "rounds": ""})
        with pytest.raises(MCPError, match="rounds: should be less than or equal to 20"):
            await host.get_prompt("debate", {"rounds": "99"})
        with pytest.raises(MCPError, match="Did you mean 'topic'"):
            await host.get_prompt("debate", {"topc": "Tax?"})

    assert steps(program) == ["framing", "opening", "round 1", "round 2", "synthesis"]
    assert message.content.text == blank.messages[0].content.text == program
    assert prompts == ["debate", *(f"debate_{name}" for name in catalog.built_in_files())]
    assert steps(asked.messages[0].content.text) == ["opening", "exchange 1", "conclusion"]
    assert "> Tax?" in asked.messages[0].content.text
    framing, opening, *_, synthesis = organ["phases"]
    assert (framing["speakers"], framing["inputs"]) == (["moderator"], ["topic"])
    assert opening["speakers"] == ["optimistic", "skeptical", "pragmatic", "ethical"]
    assert opening["inputs"] == ["topic", "framing"]
    assert list(synthesis["outputs"])[:3] == ["AGREEMENTS", "DISAGREEMENTS", "RECOMMENDATION"]
    assert list(organ["inputs"]) == ["topic", "rounds"]
    assert list(organ["outputs"]) == ["final_position", "answer", "votes", "dissent"]
    assert not (home.path / "service").exists()


@pytest.mark.parametrize("name", catalog.built_in_files())
async def test_an_organ_has_the_phases_that_the_workflow_holds(debate, shared_home, name):
    script = shared_home.script({"*/grouping/*": "none", "*": says("{seat} is right")})
    topic = {"title": "Which one?", "description": "We chose the first."}
    record, _ = await debate({}, topic=topic, agents=[script.agent], protocol=name, consensus="off")
    organ, held = organ_named(name), {}
    for turn in record.turns:
        if not turn.aside:
            held.setdefault(turn.title, {})[turn.seat] = turn

    assert [(phase.name, phase.speakers) for phase in organ.phases] == [
        (title, list(turns)) for title, turns in held.items()
    ]
    prompts, program = "".join(call.prompt for call in script.calls()), program_of(organ)
    for phase in organ.phases:
        for instruction in re.split(r"(?:^|\n\n)To \w+: ", phase.instruction):
            assert instruction in prompts
        assert phase.instruction in program


def test_a_protocol_that_is_not_built_in_needs_no_code():
    protocol = catalog.read(ROOT / "examples" / "red-blue.toml")

    program = program_of(organ_of("mine", protocol, rounds=1))

    assert steps(program) == [stage.heading(1) for stage in protocol.stages]
    assert "To red: Describe the worst weakness" in program
    assert "To blue: Close the weakness" in program
