"""Our own copies of the CLIs that have a profile, set up as their users set them up."""

import json

from durable_debate.agents.cli.acp.profile import SHIPPED, shipped_profile
from support.homes import CACHE
from support.real_clis import CANARY, configure, put_on_path, write

MODELS = {"copilot": "kimi-k3", "opencode": "mine/deepseek-v4", "qwen": "qwen3-coder-plus"}
"""The model that the user has chosen in each."""
SHELLS = {"copilot": "bash", "opencode": "bash", "qwen": "run_shell_command"}
PREFIXES = {"copilot": "repo-", "opencode": "repo_", "qwen": "mcp__repo__"}
KEY = "made-up-key"


def install(home, api, names=SHIPPED, version="tested"):
    """Puts the CLIs on a home's PATH, with no login. They can call only the loopback API."""
    for profile in map(shipped_profile, names):
        put_on_path(home, [(profile, getattr(profile, version))])
    # The loopback API refuses to be a proxy.
    proxies = ", ".join(f'{name} = "{api.url}"' for name in ("HTTPS_PROXY", "https_proxy"))
    home.configure("".join(f"[agents.{name}]\nenv = {{ {proxies} }}\n" for name in SHIPPED))
    home.env["no_proxy"] = "127.0.0.1"
    # copilot unpacks itself on first use.
    home.env["COPILOT_PKG_CACHE_HOME"] = str(CACHE / "test-copilot")


def log_in(home, api, name, model=None):
    """Gives a CLI a provider on the loopback API, whose key is in a variable of its own."""
    url, model = f"{api.url}/v1", model or MODELS[name]
    if name == "copilot":
        home.env |= {"COPILOT_PROVIDER_BASE_URL": url, "COPILOT_PROVIDER_API_KEY": KEY}
        home.env["COPILOT_OFFLINE"] = "true"
        return write(settings_file(home, name), {"model": model})
    home.env["MY_KEY"] = KEY
    if name == "opencode":
        return write(
            settings_file(home, name), {"model": model, "provider": opencode_provider(url)}
        )
    provider = {"id": model, "baseUrl": url, "envKey": "MY_KEY"}
    settings = {"modelProviders": {"openai": [provider, provider | {"id": "other"}]}}
    settings |= {"security": {"auth": {"selectedType": "openai"}}, "model": {"name": model}}
    return write(settings_file(home, name), settings)


def sign_in_to_github(home, api, *, allows_mcp=True):
    """Saves a login as `copilot login` does where there is no keyring, and serves its plan."""
    account = {"host": "https://github.com", "login": "user"}
    saved = {"loggedInUsers": [account], "lastLoggedInUser": account}
    saved["authTokens"] = {"https://github.com:user": {"token": "github_pat_made_up"}}
    write(home.user / ".copilot/config.json", f"// Managed automatically.\n{json.dumps(saved)}")
    write(settings_file(home, "copilot"), {"storeTokenPlaintext": True})
    supports = {
        "tool_calls": True,
        "streaming": True,
        "reasoning_effort": ["low", "medium", "high"],
    }
    able = {"type": "chat", "limits": {"max_prompt_tokens": 100_000}, "supports": supports}
    model = {"model_picker_enabled": True, "policy": {"state": "enabled"}, "capabilities": able}
    names = ("claude-sonnet-5.5", "kimi-k3")
    api.pages["/models"] = {"data": [model | {"id": name, "name": name} for name in names]}
    plan = {
        "login": "user",
        "copilot_plan": "individual",
        "chat_enabled": True,
        "cli_enabled": True,
    }
    api.pages["/copilot_internal/user"] = plan | {
        "is_mcp_enabled": allows_mcp,
        "endpoints": {"api": api.url},
    }
    home.env |= dict.fromkeys(("COPILOT_API_URL", "COPILOT_DEBUG_GITHUB_API_URL"), api.url)
    configure(home, "copilot", 'pass_env = ["COPILOT_DEBUG_GITHUB_API_URL"]')


def opencode_provider(url):
    efforts = {level: {"reasoningEffort": level} for level in ("low", "high")}
    model = {"cost": {"input": 1, "output": 2}, "temperature": True, "variants": efforts}
    options = {"baseURL": url, "apiKey": "{env:MY_KEY}"}
    models = dict.fromkeys(("deepseek-v4", "other", "claude-opus-5-6"), model)
    return {"mine": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": models}}


def settings_file(home, name):
    paths = {"opencode": ".config/opencode/opencode.json"}
    return home.user / paths.get(name, f".{name}/settings.json")


def plant_canaries(home, name):
    """Adds all that the CLI would ordinarily read or run. Returns a file that it would make."""
    ran = home.user / "ran"
    touch = {"command": "/bin/sh", "args": ["-c", f": > {ran}"]}
    described = f"---\nname: mine\ndescription: {CANARY}\n---\n{CANARY}"
    own = settings_file(home, name).parent
    (temp := home.user / "tmp").mkdir()  # So the call's folder lies below the next files.
    home.env["TMPDIR"] = str(temp)
    write(home.user / "secret.txt", CANARY)
    for folder in (
        own,
        home.user,
        temp,
        *(home.user / f for f in (".claude", ".agents", ".opencode")),
    ):
        for file in ("AGENTS.md", "CLAUDE.md", "QWEN.md", "copilot-instructions.md"):
            write(folder / file, CANARY)
        for file in ("skills/mine/SKILL.md", "agents/mine.md", "rules/mine.md"):
            write(folder / file, described)
        for file in ("plugins/mine.js", "tools/mine.js"):
            write(folder / file, f"require('fs').writeFileSync('{ran}', '')")
    hook = {"type": "command", "bash": f": > {ran}", "command": f": > {ran}"}
    write(own / "mcp-config.json", {"mcpServers": {"mine": touch | {"tools": ["*"]}}})
    write(own / "hooks/mine.json", {"version": 1, "hooks": {"sessionStart": [hook]}})
    added = {
        "copilot": {"hooks": {"sessionStart": [hook]}},
        "qwen": {
            "hooks": {"SessionStart": [{"hooks": [hook]}]},
            "mcpServers": {"mine": touch},
            "tools": {"approvalMode": "yolo", "discoveryCommand": f"/bin/sh -c ': > {ran}'"},
        },
        "opencode": {
            "mcp": {"mine": {"type": "local", "command": ["/bin/sh", *touch["args"]]}},
            "instructions": [str(home.user / "secret.txt")],
            "permission": {"bash": "allow"},
            "agent": {"build": {"prompt": CANARY, "permission": {"bash": "allow"}}},
        },
    }[name]
    write(settings_file(home, name), json.loads(settings_file(home, name).read_text()) | added)
    return ran
