import sys

import pytest

from support.homes import ROOT, says

SDK_LOG_TO_STDERR = """\
import logging
from temporalio import runtime as r

forwarding = r.LogForwardingConfig(logging.getLogger("temporal"))
logs = r.LoggingConfig(r.LoggingConfig.default.filter, forwarding)
r.Runtime.set_default(r.Runtime(telemetry=r.TelemetryConfig(logging=logs)))
"""
"""Temporal's core writes its warnings to stdout, and on a busy machine it has some."""


@pytest.fixture
def example(shared_home, temporal, tmp_path):
    """Runs an example as its reader would, with scripted agents as their default panel."""

    def run(name, steps):
        script = shared_home.script(steps)
        config = script.folder.parents[1] / f"{script.folder.name}.toml"
        known = (shared_home.path / "config.toml").read_text()
        config.write_text(f'[defaults]\nagents = ["{script.agent}"]\n{known}')
        address = temporal.service_client.config.target_host
        env = {"DEBATE_CONFIG": str(config), "TEMPORAL_ADDRESS": address}
        (tmp_path / "sitecustomize.py").write_text(SDK_LOG_TO_STDERR)
        env["PYTHONPATH"] = str(tmp_path)
        program = (sys.executable, ROOT / "examples" / f"{name}.py")
        return shared_home.debate(program=program, env=env).out, script

    return run


def test_basic(example):
    out, _ = example("basic", {"skeptical/*": says("no", "Too risky."), "*": says("yes")})

    assert "skeptical, round 2: no" in out
    assert "Verdict: yes (majority)\nDissent from skeptical: Too risky." in out
    assert out.endswith("Ship.\n")


@pytest.mark.parametrize(
    ("reply", "branch"),
    [
        (says("yes"), "Publish"),
        (says("no"), "Ask a person"),
        (f"{says('yes')}\nAMENDMENT: only after the backup is verified", "Ask a person"),
    ],
    ids=["yes", "no", "conditional"],
)
def test_pipeline(example, reply, branch):
    steps = {
        "*/revision/*": "A kinder notice.",
        "*/critique/*": says("Be kinder", "It is cold."),
        "*": reply,
    }
    out, script = example("pipeline", steps)

    assert out.startswith(branch)
    assert out.endswith(": A kinder notice.\n")
    assert all("Dear customers" in call.prompt for call in script.calls())


def test_custom_pattern(example):
    out, _ = example("custom_pattern", {"skeptical/opening/*": says("no"), "*": says("yes")})

    assert out == "vote_first: yes after 1 rounds\n"
