"""Our own copies of the vendors' CLIs, at the versions that the agents say are tested."""

import shutil
import subprocess

import pytest
from filelock import FileLock

from durable_debate.agents.claude import Claude
from durable_debate.agents.codex import Codex
from durable_debate.agents.environment import NETWORK, matching
from durable_debate.agents.gemini import Gemini
from support.homes import CACHE, OUTSIDE

CLIS = (Claude, Gemini, Codex)
KEYS = {
    name: f"made-up-{name}" for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "CODEX_API_KEY")
}


def install(home, api):
    """Puts the three CLIs on a home's PATH, with every address leading to the loopback API."""
    tools = {name: shutil.which(name, path=OUTSIDE.get("PATH")) for name in ("node", "npm", "sh")}
    if not all(tools.values()):
        pytest.skip("the real CLIs need Node and npm")
    for name, path in tools.items():
        (home.bin / name).symlink_to(path)
    folder = CACHE / "test-clis" / "-".join(cli.tested for cli in CLIS)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "complete").exists():
            packages = [f"{cli.package}@{cli.tested}" for cli in CLIS]
            env = matching(OUTSIDE, [*NETWORK, "npm_config_*", "NPM_CONFIG_*"])
            subprocess.run(
                ["npm", "install", "--no-audit", "--no-fund", "--prefix", folder, *packages],
                env=env | {"HOME": str(home.user), "PATH": str(home.bin)},
                check=True,
            )
            (folder / "complete").touch()
    for cli in CLIS:
        (home.bin / cli.program).symlink_to(folder / "node_modules" / ".bin" / cli.program)
    # Whatever else they would call goes to the loopback API too, which refuses to be a proxy.
    proxies = ", ".join(f'{name} = "{api.url}"' for name in ("HTTPS_PROXY", "https_proxy"))
    home.configure("".join(f"[agents.{cli.program}]\nenv = {{ {proxies} }}\n" for cli in CLIS))
    home.env |= {
        "no_proxy": "127.0.0.1",
        "ANTHROPIC_BASE_URL": api.url,
        "GOOGLE_GEMINI_BASE_URL": api.url,
        "OPENAI_BASE_URL": f"{api.url}/v1",
        **KEYS,
    }


def set_up_plainly(home, api):
    """Only what each CLI needs to be run by hand against the loopback API."""
    home.env |= {"GEMINI_CLI_TRUST_WORKSPACE": "true"}
    home.env |= dict.fromkeys(("HTTPS_PROXY", "https_proxy"), api.url)
    for name, text in {
        ".gemini/settings.json": '{"security": {"auth": {"selectedType": "gemini-api-key"}}}',
        ".codex/config.toml": 'model_provider = "loopback"\n[model_providers.loopback]\n'
        f'name = "loopback"\nbase_url = "{api.url}/v1"\nenv_key = "CODEX_API_KEY"',
    }.items():
        (home.user / name).parent.mkdir()
        (home.user / name).write_text(text)
