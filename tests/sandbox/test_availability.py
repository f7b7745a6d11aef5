"""Finding bubblewrap, refusing where it cannot work, and what `debate doctor` says of it."""

import sys
from pathlib import Path

import pytest

from durable_debate.models.errors import BadInputError
from durable_debate.sandbox import bubblewrap as finding
from durable_debate.sandbox.sandbox import Sandbox
from durable_debate.settings import Settings

NO_NAMESPACE = "bwrap: No permissions to create a new namespace"
linux = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox needs Linux")


def stand_in(home, script):
    (program := home.bin / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return program


def break_bubblewrap(home, message):
    program = stand_in(home, f"echo '{message}' >&2; exit 1")
    home.configure(f'[programs]\nbwrap = "{program}"\n[sandbox]\ntask_queue = "linux"\n')


async def refusal(home):
    with pytest.raises(BadInputError) as raised:
        await Sandbox(Settings(home.env), home.path).check(None, None, lambda progress: None)
    assert "`task_queue` under [sandbox]" in str(raised.value)
    return str(raised.value)


@linux
@pytest.mark.parametrize(
    ("version", "mode", "is_used"),
    [
        ("0.11.0", 0o755, True),
        ("1.0", 0o755, True),
        ("0.9.0", 0o755, False),
        ("0.11.1", 0o4755, False),
    ],
)
def test_the_systems_bubblewrap_is_used_if_it_has_overlays(home, version, mode, is_used):
    (program := stand_in(home, f"echo bubblewrap {version}")).chmod(mode)
    settings = Settings(home.env | {"DEBATE_CACHE": str(home.user)})

    assert finding.find_bubblewrap(settings) == (program if is_used else None)


async def test_macos_is_refused_before_anything_is_fetched(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")

    assert "cannot run on macOS" in await refusal(home)


@linux
@pytest.mark.parametrize(
    ("message", "place", "remedy"),
    [
        (NO_NAMESPACE, "container", "seccomp=unconfined"),
        (NO_NAMESPACE, "other", "user.max_user_namespaces"),
        ("bwrap: setting up uid map: Permission denied", "ubuntu", "an AppArmor profile"),
        ("bwrap: Cannot make overlay mount on /newroot/repo", "other", "Linux 5.11"),
        ("bwrap: Unknown option --overlay-src", "other", "0.11 or later"),
    ],
)
async def test_a_refusal_says_what_would_work(home, monkeypatch, message, place, remedy):
    (rule := Path(home.user, "rule")).write_text("1\n" if place == "ubuntu" else "0\n")
    monkeypatch.setattr(finding, "_APPARMOR_RULE", rule)
    monkeypatch.setattr(finding, "_CONTAINER_MARKS", [rule] if place == "container" else [])
    break_bubblewrap(home, message)

    said = await refusal(home)

    assert message in said
    assert remedy in said


def test_doctor_tries_the_sandbox(home, bubblewrap):
    assert "✓ Sandbox for --run-code: works here" in home.debate("doctor").out


@linux
def test_doctor_fetches_nothing(home):
    cache = home.user / "cache"

    out = home.debate("doctor", env={"DEBATE_CACHE": str(cache)}).out

    assert "? Sandbox for --run-code: not tried" in out
    assert not list(cache.glob("programs/*"))


@linux
def test_doctor_says_why_the_sandbox_does_not_work_and_where_commands_go(home):
    break_bubblewrap(home, NO_NAMESPACE)

    report = home.json("doctor")["sandbox"]

    assert (report["works"], report["task_queue"]) == (False, "linux")
    assert NO_NAMESPACE in report["problem"]
