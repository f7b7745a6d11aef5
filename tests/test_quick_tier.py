"""`--quick` runs what it can, and lets nothing be fetched, whatever a test tries."""

import shutil
import sys

from support.homes import ROOT

TESTS = """
import os, shutil, subprocess, sys
from durable_debate import DebateClient, DebateConfig
from durable_debate.system import hub
from durable_debate.system.programs import Program
from support.homes import OUTSIDE, ROOT

def test_plain(home):
    assert not os.path.exists(home.env["DEBATE_CACHE"])
    assert home.env["https_proxy"] == home.env["HTTPS_PROXY"] == "http://127.0.0.1:0"
    assert not shutil.which("npm", path=OUTSIDE["PATH"])

def test_fixture(debate):
    raise AssertionError

def test_command(home):
    home.debate("list")

def test_script():
    subprocess.run([sys.executable, "-c", ""])

async def test_service(home):
    await DebateClient().start(DebateConfig(topic="Q?", agents=home.script({}).seats()))

def test_uv():
    subprocess.run([ROOT / "uv", "--version"], check=True)

async def test_program_in_a_cache_of_its_own(tmp_path):
    await Program("some-program", "some-program").get(None, {}, tmp_path, print)

async def test_model(tmp_path):
    await hub.download("some/model", tmp_path, {"HF_HUB_OFFLINE": "1"}, print)
"""


def test_only_what_needs_nothing_is_run(home):
    shutil.copy(ROOT / "tests" / "conftest.py", home.user)
    (home.user / "test_new.py").write_text(TESTS)
    (home.bin / "npm").touch(mode=0o755)
    pytest = (sys.executable, "-m", "pytest", "-o", "asyncio_mode=auto")

    run = home.debate(
        "--quick", program=pytest, env={"PYTHONPATH": str(ROOT / "tests"), "CI": "true"}
    )

    assert "1 passed, 6 skipped, 1 deselected" in run.out
