"""What users install, run from outside the checkout."""

import subprocess
import sys
import sysconfig
import zipfile

from hatchling.builders.wheel import WheelBuilder

from support.homes import ROOT, says


def test_the_wheel_has_one_top_level_name_and_runs_a_debate(home, tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    packages = venv / "lib" / f"python3.{sys.version_info.minor}" / "site-packages"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(packages)
    assert {path.name.split("-")[0] for path in packages.iterdir()} == {"durable_debate"}
    # The dependencies, without the link to the checkout that lies among them.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    installed = {"program": (venv / "bin" / "python", "-m", "durable_debate")}
    agent = home.script({"*": says("yes")}).agent

    assert home.json("Q?", "-a", agent, **installed)["outcome"] == "consensus"
    assert "<h2>Verdict</h2>" in home.debate("export", "last", "--format", "html", **installed).out
