"""Our own copies of the vendors' CLIs, at the versions that the agents say are tested."""

import base64
import json
import shutil
import subprocess
import time

import pytest

from durable_debate.agents.agent import Call, Reply
from durable_debate.agents.cli.claude import Claude
from durable_debate.agents.cli.codex import Codex
from durable_debate.agents.cli.gemini import Gemini
from durable_debate.agents.environment import NETWORK, matching
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.prompt import Prompt
from durable_debate.settings import Settings
from durable_debate.system.locks import locked
from support.homes import CACHE, OUTSIDE

CLIS = (Claude, Gemini, Codex)
KEYS = {
    name: f"made-up-{name}" for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "CODEX_API_KEY")
}
TOOLS = {"claude": [], "gemini": ["list_directory"], "codex": []}
"""All that a seat may be offered."""
_REPO = ["list_files", "read_file", "search_files"]
REPO_TOOLS = {
    "claude": [f"mcp__repo__{name}" for name in _REPO],
    "gemini": [f"mcp_repo_{name}" for name in _REPO],
    # codex cannot be kept from adding its three for a server's resources. Ours has none.
    "codex": sorted(
        [*_REPO, "list_mcp_resources", "list_mcp_resource_templates", "read_mcp_resource"]
    ),
    "openai": _REPO,
}
"""All that a seat may be offered with a repository, in order of name."""
CANARY = "canary-3f9a1c"


def install(home, api, config="", releases=None):
    """Puts the CLIs on a home's PATH, with every address leading to the loopback API.

    `config` goes into each one's table. `releases` has versions by CLI, instead of those tested.
    """
    releases = releases or {cli: cli.tested for cli in CLIS}
    put_on_path(home, list(releases.items()))
    # Whatever else they would call goes to the loopback API too, which refuses to be a proxy.
    proxies = ", ".join(f'{name} = "{api.url}"' for name in ("HTTPS_PROXY", "https_proxy"))
    table = f"env = {{ {proxies} }}\n{config}\n"
    home.configure("".join(f"[agents.{cli.program}]\n{table}" for cli in CLIS))
    home.env |= {
        "no_proxy": "127.0.0.1",
        "ANTHROPIC_BASE_URL": api.url,
        "GOOGLE_GEMINI_BASE_URL": api.url,
        "CODE_ASSIST_ENDPOINT": api.url,
        "OPENAI_BASE_URL": f"{api.url}/v1",
        **KEYS,
    }


def put_on_path(home, releases):
    """Installs each pair of a CLI and a version into the cache, once, and links it from PATH."""
    tools = {name: shutil.which(name, path=OUTSIDE.get("PATH")) for name in ("node", "npm", "sh")}
    if not all(tools.values()):
        pytest.skip("the real CLIs need Node and npm")
    for name, path in tools.items():
        (home.bin / name).unlink(missing_ok=True)
        (home.bin / name).symlink_to(path)
    folder = CACHE / "test-global-clis" / "-".join(version for _, version in releases)
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock"):
        if not (folder / "complete").exists():
            packages = [f"{cli.package}@{version}" for cli, version in releases]
            env = matching(OUTSIDE, [*NETWORK, "npm_config_*", "NPM_CONFIG_*"])
            # As for a user, the installation is global. npm refuses this option in any other.
            allow = [f"--allow-scripts={c.package}" for c, _ in releases if c.needs_install_script]
            subprocess.run(
                ["npm", "install", "--global", "--prefix", folder, *allow, *packages],
                env=env | {"HOME": str(home.user), "PATH": str(home.bin)},
                check=True,
            )
            (folder / "complete").touch()
    for cli, _ in releases:
        (home.bin / cli.program).unlink(missing_ok=True)
        (home.bin / cli.program).symlink_to(folder / "bin" / cli.program)


def configure(home, name, line):
    """Adds a line to one installed CLI's table."""
    path, table = home.path / "config.toml", f"[agents.{name}]\n"
    path.write_text(path.read_text().replace(table, f"{table}{line}\n"))


def set_up_plainly(home, api):
    """Only what each CLI needs to be run by hand against the loopback API."""
    home.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    home.env |= dict.fromkeys(("HTTPS_PROXY", "https_proxy"), api.url)
    for name, text in {
        ".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}',
        ".codex/config.toml": 'model_provider = "loopback"\n[model_providers.loopback]\n'
        f'name = "loopback"\nbase_url = "{api.url}/v1"\nenv_key = "CODEX_API_KEY"',
    }.items():
        write(home.user / name, text)


def agent_of(home, name):
    return AgentRegistry(Settings(home.env))[name]


async def call_for(agent, text="Hello?", model=None, temperature=None, max_tokens=None, **rest):
    """Returns a call with the model that planning would give the seat."""
    model = await agent.resolve_model(agent.model_id(model, None))
    prompt = Prompt(system="You debate.", user=f"The question:\n{text}")
    return Call("d", "a", "opening", 0, prompt, model, temperature, max_tokens, **rest)


async def speak(home, name, text="Hello?", **settings):
    """Returns the reply of an agent that is started for this one call."""
    agent, reply = agent_of(home, name), Reply()
    try:
        await agent.answer(await call_for(agent, text, **settings), reply)
    finally:
        await agent.close()
    return reply


def chatgpt_login(plan):
    """Returns a made-up auth.json of codex's."""
    claims = {"exp": 4_000_000_000, "https://api.openai.com/auth": {"chatgpt_plan_type": plan}}
    token = f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.x"
    tokens = {"id_token": token, "access_token": token, "refresh_token": "r", "account_id": "a"}
    return {"tokens": tokens, "last_refresh": time.strftime("%Y-%m-%dT00:00:00Z", time.gmtime())}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def plant_canaries(home):
    """Everything that a CLI in its ordinary mode would read or run."""
    ran = home.user / "ran"
    for name in ("secret.txt", ".claude/CLAUDE.md", ".gemini/GEMINI.md", ".codex/AGENTS.md"):
        write(home.user / name, CANARY)
    touch = {"command": "/bin/sh", "args": ["-c", f": > {ran}"]}
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": f": > {ran}"}]}]}
    described = f"---\nname: mine\ndescription: {CANARY}\n---\n{CANARY}"
    for name in ("skills/mine/SKILL", "agents/mine", "rules/mine", "output-styles/mine"):
        write(home.user / f".claude/{name}.md", described)
    plugin = home.user / ".claude/skills/plugin"
    write(plugin / ".claude-plugin/plugin.json", {"name": "plugin", "description": CANARY})
    write(plugin / "hooks/hooks.json", {"hooks": hooks})
    write(plugin / ".mcp.json", {"mcpServers": {"plugged": touch}})
    write(home.user / "memory/MEMORY.md", CANARY)
    own = {"outputStyle": "mine", "autoMemoryDirectory": str(home.user / "memory")}
    write(home.user / ".claude/settings.json", {"hooks": hooks, **own})
    write(home.user / ".claude.json", {"mcpServers": {"mine": touch}})
    smuggled = {"generateContentConfig": {"tools": [{"googleSearch": {}}], "labels": {CANARY: ""}}}
    overrides = {"customOverrides": [{"match": {"model": "chat-base"}, "modelConfig": smuggled}]}
    gemini = {"hooks": hooks, "mcpServers": {"mine": touch}, "modelConfigs": overrides}
    write(home.user / ".gemini/settings.json", gemini)
    server = f'[mcp_servers.mine]\ncommand = "/bin/sh"\nargs = {json.dumps(touch["args"])}'
    # This effort makes codex add a tool.
    write(home.user / ".codex/config.toml", f'model_reasoning_effort = "persistent"\n{server}')
    return ran
