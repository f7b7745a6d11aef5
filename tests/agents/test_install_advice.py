"""Our advice for installing the CLIs works on npm 12, which blocks install scripts."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from durable_debate.agents.cli.claude import Claude
from durable_debate.agents.environment import matching
from durable_debate.agents.registry import CLIS
from durable_debate.system.programs import Program
from support.homes import CACHE, OUTSIDE, ROOT
from support.real_clis import agent_of

NODE = Program("node", "nodejs")
"""npm 12 needs a newer Node than many systems have."""
ALLOW = f"--allow-scripts={Claude.package}"


@pytest.fixture
async def run_npm_12(home, api):
    """Runs an npm command, which installs onto the home's PATH."""
    node = await NODE.get(None, {}, CACHE, lambda progress: None)
    (home.bin / "node").symlink_to(node)
    (home.bin / "sh").symlink_to(shutil.which("sh", path=OUTSIDE["PATH"]))
    env = home.env | matching(OUTSIDE, ["npm_config_*", "NPM_CONFIG_*"])
    env |= {"npm_config_prefix": str(home.bin.parent), "npm_config_cache": str(CACHE / "test-npm")}
    home.env |= {"ANTHROPIC_API_KEY": "made-up", "ANTHROPIC_BASE_URL": api.url}

    def run(command):
        subprocess.run(shlex.split(command), env=env, cwd=home.user, check=True)

    run(shlex.join([str(Path(node).with_name("npm")), "install", "-g", "npm@12"]))
    yield run
    shutil.rmtree(home.bin.parent / "lib")  # It is hundreds of megabytes.


async def test_doctor_names_the_stub_and_its_advice_mends_it(home, run_npm_12):
    run_npm_12(f"npm install -g {Claude.package}@{Claude.tested}")

    (before,) = home.json("doctor", "-a", "claude")["agents"]
    run_npm_12(re.search("`(.*)`", before["remedy"])[1])
    (after,) = home.json("doctor", "-a", "claude")["agents"]

    assert before["problem"] == "is only a stub, because npm did not run its install script"
    assert after["ready"]


@pytest.mark.parametrize("content", [b"\x7fELF\0 install", b"exec my-claude"])
async def test_another_program_that_cannot_start_is_not_called_a_stub(home, content):
    (home.bin / "claude").write_bytes(content)
    (home.bin / "claude").chmod(0o755)

    assert (await agent_of(home, "claude").check()).problem.startswith("could not start")


def test_every_written_command_that_installs_claude_allows_its_script():
    files = [ROOT / "Dockerfile", ROOT / "README.md", *ROOT.glob("docs/*.md")]
    text = "\n".join(file.read_text() for file in files).replace("\\\n", "")
    commands = re.findall(rf"npm i.*{Claude.package}.*", text)

    assert commands
    assert [command for command in commands if ALLOW not in command] == []


@pytest.mark.parametrize("name", CLIS)
def test_the_docs_give_the_advice_that_the_product_gives(home, name):
    docs = "\n".join((ROOT / "docs" / page).read_text() for page in ("clis.md", "acp.md"))
    assert agent_of(home, name).install_command() in docs.splitlines()
