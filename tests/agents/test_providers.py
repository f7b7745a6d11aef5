"""A seat calls the provider that its user chose in the CLI, and never another in its place."""

import pytest

from durable_debate.agents.errors import AgentError
from support import real_clis
from support.real_clis import agent_of, speak, write

AWS = {
    "AWS_REGION": "us-east-1",
    "AWS_ACCESS_KEY_ID": "MADEUPKEYID",
    "AWS_SECRET_ACCESS_KEY": "made-up-secret",
    "AWS_EC2_METADATA_DISABLED": "true",
}
GOOGLE = {"GOOGLE_CLOUD_PROJECT": "made-up-project", "CLOUD_ML_REGION": "us-east5"}


@pytest.fixture
def home(home, api):
    real_clis.install(home, api)
    return home


def choose(home, where, variables):
    if where == "shell":
        home.env |= variables
    else:
        write(home.user / ".claude/settings.json", {"env": variables})


@pytest.mark.parametrize("where", ["shell", "settings"])
@pytest.mark.parametrize(
    ("switch", "address"),
    [("MANTLE", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL"), ("ANTHROPIC_AWS", "ANTHROPIC_AWS_BASE_URL")],
)
async def test_claude_signs_its_call_to_aws_though_it_has_a_key(home, api, where, switch, address):
    chosen = {f"CLAUDE_CODE_USE_{switch}": "1", address: f"{api.url}/aws"}
    choose(home, where, AWS | chosen | {"ANTHROPIC_AWS_WORKSPACE_ID": "wrkspc_madeup"})

    assert (await agent_of(home, "claude").check()).ready
    assert (await speak(home, "claude")).text == "Hello."

    # On Mantle, claude first tries which models the account has.
    assert {request.path for request in api.requests} == {"/aws/v1/messages"}
    assert all("Credential=MADEUPKEYID/" in r.headers["authorization"] for r in api.requests)


async def test_claude_calls_google_cloud_though_it_has_a_key(home, api):
    home.env |= GOOGLE | {
        "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "1",
        "CLAUDE_CODE_SKIP_ANTHROPIC_GOOGLE_CLOUD_AUTH": "1",  # Else it asks Google for a token.
        "GCE_METADATA_HOST": api.url.removeprefix("http://"),
        "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": f"{api.url}/google",
        "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID": "wrkspc_madeup",
    }
    assert GOOGLE.items() <= agent_of(home, "claude").env.items()

    assert (await agent_of(home, "claude").check()).ready
    assert (await speak(home, "claude")).text == "Hello."

    (request,) = api.requests
    assert request.path.startswith("/google/")


@pytest.mark.parametrize("value", [None, "0", "False"])
def test_claude_gets_no_credentials_of_a_cloud_that_is_off(home, value):
    home.env |= AWS | GOOGLE | ({"CLAUDE_CODE_USE_MANTLE": value} if value else {})

    assert agent_of(home, "claude").env.keys().isdisjoint(AWS | GOOGLE)


@pytest.mark.parametrize("where", ["shell", "settings"])
async def test_a_switch_that_we_do_not_know_is_passed_on_with_a_notice(home, where):
    choose(home, where, {"CLAUDE_CODE_USE_NEW_CLOUD": "1", "CLAUDE_CODE_USE_COWORK_PLUGINS": "1"})
    agent = agent_of(home, "claude")

    (notice,) = (await agent.check()).notices

    assert notice.startswith("CLAUDE_CODE_USE_NEW_CLOUD is passed on")
    assert [name for name in agent.env if "_USE_" in name] == ["CLAUDE_CODE_USE_NEW_CLOUD"]


@pytest.mark.parametrize(
    ("name", "table", "named"),
    [
        ("amazon-bedrock", "", "'amazon-bedrock'"),
        ("ollama", "", "'ollama'"),
        ("mine", 'base_url = "URL/mine"\nenv_key = "MY_KEY"', "needs MY_KEY"),
        ("mine", 'base_url = "URL/mine"\nauth = { command = "get-token" }', "'mine'"),
    ],
)
async def test_codex_does_not_call_openai_in_place_of_a_provider(home, api, name, table, named):
    table = table and f'[model_providers.{name}]\nname = "m"\n{table.replace("URL", api.url)}'
    write(home.user / ".codex/config.toml", f'model_provider = "{name}"\n{table}')

    readiness = await agent_of(home, "codex").check()
    with pytest.raises(AgentError, match=named):
        await speak(home, "codex")

    assert (readiness.ready, named in readiness.problem) == (False, True)
    assert not api.requests


async def test_codex_calls_the_address_in_its_own_config(home, api):
    write(home.user / ".codex/config.toml", f'openai_base_url = "{api.url}/chosen"')

    await speak(home, "codex")

    assert [request.path for request in api.requests] == ["/chosen/responses"]


async def test_gemini_keeps_to_its_key_and_its_gateways_headers_with_vertex_off(home, api):
    home.env |= {
        "GOOGLE_GENAI_USE_VERTEXAI": "FALSE",
        "GOOGLE_VERTEX_BASE_URL": f"{api.url}/vertex",
        "GEMINI_CLI_CUSTOM_HEADERS": "x-team: ours",
    }
    # Checked first, as gemini would look for Google's credentials if it were sent to Vertex AI.
    assert agent_of(home, "gemini")._auth_type() == "gemini-api-key"

    await speak(home, "gemini", model="flash")

    (request,) = api.requests
    assert (request.path.startswith("/v1beta/"), request.headers["x-team"]) == (True, "ours")
