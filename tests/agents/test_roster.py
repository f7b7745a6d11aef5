"""The built-in APIs, and the panel of a debate that names no agent."""

import pytest

from durable_debate.agents.agent import Readiness
from durable_debate.agents.cli.acp.kinds import ShippedCli
from durable_debate.agents.cli.installed_cli import InstalledCli
from durable_debate.agents.registry import CLIS, VENDORS_CLIS
from durable_debate.agents.remote import Remote
from durable_debate.models.values import MAX_SEATS
from support.api_calls import ask, roster_of


def command(name, program="/bin/cat"):
    return f'[agents.{name}]\nkind = "command"\ncommand = ["{program}"]\n'


async def test_no_test_can_reach_an_api_or_an_ollama_of_the_users(home):
    checks = await roster_of(home).check(["openai", "openrouter", "ollama"])

    assert not any(check.ready for check in checks.values())
    assert checks["ollama"].problem == "has no server at 127.0.0.1:0"


async def test_openai_needs_only_its_variables(home, api):
    agent = roster_of(home, OPENAI_API_KEY="made-up", OPENAI_BASE_URL=f"{api.url}/v1")["openai"]
    await ask(agent, "gpt-6-sol", reasoning="off")

    assert api.requests[0].headers["authorization"] == "Bearer made-up"
    assert api.requests[0].body["reasoning_effort"] == "none"


async def test_openrouter_picks_the_model_and_takes_reasoning_in_its_own_form(home, api):
    env = {"OPENROUTER_API_KEY": "made-up", "OPENROUTER_BASE_URL": f"{api.url}/api/v1"}
    agent = roster_of(home, **env)["openrouter"]
    await ask(agent, await agent.resolve_model(None), reasoning="high")

    body = api.requests[0].body
    assert (body["model"], body["reasoning"]) == ("openrouter/auto", {"effort": "high"})


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":5000", "http://127.0.0.1:5000"),
        ("::1", "http://[::1]:11434"),
        ("gpu", "http://gpu:11434"),
        ("https://gpu/ollama/", "https://gpu/ollama"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(home, host, url):
    assert roster_of(home, OLLAMA_HOST=host)["ollama"].provider == f"{url}/v1"


async def test_a_table_with_a_built_in_name_takes_nothing_from_the_built_in(home, api):
    config = f'[agents.openrouter]\nkind = "openai"\nbase_url = "{api.url}/v1"\n'
    config += '[agents.ollama]\ntask_queue = "gpu"\n'
    agent_registry = roster_of(home, config, OPENROUTER_API_KEY="made-up")
    await ask(agent_registry["openrouter"])

    assert "made-up" not in str(api.requests[0].headers)
    assert isinstance(agent_registry["ollama"], Remote)


async def test_a_ready_cli_is_seated_before_any_configured_agent(home):
    agent_registry = roster_of(home, command("mine") + command("gemini"))
    assert await agent_registry.default_panel() == (["gemini"], [])


async def test_configured_agents_that_can_speak_are_seated_before_local(home, api):
    server = f'kind = "openai"\nbase_url = "{api.url}/v1"\n'
    config = command("mine") + command("broken", "/missing") + '[agents.far]\ntask_queue = "q"\n'
    config += f'[agents.vague]\n{server}[agents.exact]\n{server}model = "m"\n'
    panel, notices = await roster_of(home, config).default_panel()

    assert panel == ["mine", "exact"]
    assert notices[0] == "No agent CLI is ready, so the debate runs on mine, exact."
    assert [notice.split(":")[0] for notice in notices[1:]] == [
        *("broken is left out", "vague is left out")
    ]


async def test_the_default_panel_is_no_larger_than_a_debate(home):
    agent_registry = roster_of(home, "".join(command(f"a{n}") for n in range(MAX_SEATS + 1)))
    assert len((await agent_registry.default_panel())[0]) == MAX_SEATS


async def test_a_key_in_the_environment_is_named_and_not_spent(home, api):
    env = {"OPENAI_API_KEY": "made-up", "OPENAI_BASE_URL": api.url, "OLLAMA_HOST": api.url}
    panel, notices = await roster_of(home, **env).default_panel()

    assert (panel, api.requests) == (["local"], [])
    assert "-a openai:MODEL" in notices[1]
    assert "-a ollama" in notices[2]


class Installed:
    """Stands in for the check and the default model of each built-in CLI."""

    def __init__(self, monkeypatch, models):
        self.checked = []

        async def check(agent):
            self.checked.append(agent.name)
            return Readiness(True) if agent.name in models else Readiness(False, problem="absent")

        async def resolve_model(agent, model):
            return models[agent.name]

        monkeypatch.setattr(InstalledCli, "check", check)
        monkeypatch.setattr(ShippedCli, "resolve_model", resolve_model)


async def test_whoever_has_the_three_vendors_clis_gets_those_and_no_other_is_started(
    home, monkeypatch
):
    installed = Installed(monkeypatch, dict.fromkeys(CLIS))

    assert await roster_of(home).default_panel() == (["claude", "gemini", "codex"], [])
    assert installed.checked == ["claude", "gemini", "codex"]


@pytest.mark.parametrize(
    ("models", "panel", "left_out"),
    [
        ({"claude": None, "codex": None, "copilot": "auto", "qwen": "qwen3"}, ["copilot"], []),
        ({"claude": None, "copilot": "claude-opus-5.5", "qwen": "qwen3"}, ["qwen"], ["copilot"]),
        ({"opencode": "openrouter/qwen/qwen3", "qwen": "qwen3-max"}, ["opencode"], ["qwen"]),
        ({"codex": None, "opencode": "openai/kimi-k3", "qwen": "o3"}, ["opencode"], ["qwen"]),
        (
            {"copilot": "mine", "opencode": "a/mine", "qwen": None},
            ["copilot", "opencode", "qwen"],
            [],
        ),
    ],
)
async def test_other_clis_fill_the_panel_up_to_three_vendors(
    home, monkeypatch, models, panel, left_out
):
    Installed(monkeypatch, models)

    seated, notices = await roster_of(home).default_panel()

    assert seated == [name for name in models if name in VENDORS_CLIS] + panel
    assert [notice.split()[0] for notice in notices] == left_out


async def test_an_agent_that_the_config_names_qwen_stays_what_it_was(home):
    agent_registry = roster_of(
        home, command("qwen") + command("b") + '[agents.copilot]\ntask_queue = "q"\n'
    )

    assert (await agent_registry.default_panel())[0] == ["qwen", "b"]
    assert isinstance(agent_registry["copilot"], Remote)
