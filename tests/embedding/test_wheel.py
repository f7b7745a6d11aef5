"""What users install, run from outside the checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from support.histories import opened_history
from support.homes import ROOT, says


@pytest.fixture
def installed(tmp_path):
    """The Python of an environment that has the wheel in it, and its folder of packages."""
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = venv / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
    with zipfile.ZipFile(wheel) as lookup:
        lookup.extractall(packages)
    assert {path.name.split("-")[0] for path in packages.iterdir()} == {"durable_debate"}
    # The dependencies, without the link to the checkout that lies among them.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    return venv / "bin" / "python", packages


def test_the_wheel_runs_a_debate(home, installed):
    program = (installed[0], "-m", "durable_debate")
    agent = home.script({"*": says("yes")}).agent

    assert home.json("Q?", "-a", agent, program=program)["outcome"] == "consensus"
    page = home.debate("export", "last", "--format", "html", program=program).out
    assert "<h2>Verdict</h2>" in page


async def test_a_host_with_our_module_names_and_a_codec_runs_a_debate(
    shared_home, temporal, installed, tmp_path
):
    python, packages = installed
    host = shutil.copytree(Path(__file__).with_name("host"), tmp_path / "host")
    (info := packages / "host-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: host\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[durable_debate.patterns]\nbroken = missing:Pattern\nshout = patterns:Shout\n"
    )
    script = shared_home.script({"*": says("yes", "A confidential reason.")})
    task = {
        "query": "Confidential?",
        "config": {"agents": script.seats(), "choices": ["yes", "no"]},
    }
    address = {"TEMPORAL_ADDRESS": temporal.service_client.config.target_host}

    with shared_home.popen(
        json.dumps(task), program=(python, "main.py"), cwd=host, env=address
    ) as run:
        out, err = run.communicate(timeout=90)

    assert run.returncode == 0, err
    module, said, shouted, debate_id = json.loads(out)
    assert Path(module).is_relative_to(packages)
    assert (said, shouted) == ("The panel says yes.", "CONFIDENTIAL?")
    assert "missing:Pattern could not be loaded" in err
    assert "Warning" not in err
    assert len(shared_home.json("view", debate_id)["turns"]) == 3
    history = await opened_history(temporal, debate_id)
    raw = b"".join(event.SerializeToString() for event in history.events)
    assert b"binary/encrypted" in raw
    assert b"onfidential" not in raw
