"""The package installs without a compiler wherever the README says, and beside other frameworks."""

import shutil
import subprocess
from typing import NamedTuple

import pytest
from packaging.requirements import Requirement

from durable_debate.agents.environment import NETWORK, matching
from support.homes import CACHE, OUTSIDE, ROOT

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
HOSTS = (
    "crewai",
    "langchain-mcp-adapters",
    "langchain-openai",
    "langgraph",
    "litellm",
    "llama-index",
    "mcp<2",
    "openai<2",
    "openai-agents",
    "pydantic-ai",
)
"""What a program that embeds a debate may already depend on."""


class System(NamedTuple):
    target: str
    """What uv calls it."""
    markers: dict[str, str]
    macos: str = ""


def linux(machine):
    markers = {"sys_platform": "linux", "platform_system": "Linux", "platform_machine": machine}
    return System(f"{machine}-manylinux_2_28", markers | {"platform_version": "#1 SMP"})


def macos(version, machine):
    markers = {"sys_platform": "darwin", "platform_system": "Darwin", "platform_machine": machine}
    kernel = f"Darwin Kernel Version {version + 9}.6.0: Mon Jul 29 21:14:30 PDT 2024"
    target = f"{machine.replace('arm64', 'aarch64')}-apple-darwin"
    return System(target, markers | {"platform_version": kernel}, f"{version}.0")


SYSTEMS = {f"linux-{machine}": linux(machine) for machine in ("x86_64", "aarch64")} | {
    f"macos{version}-{machine}": macos(version, machine)
    for version in (13, 14, 15)
    for machine in ("x86_64", "arm64")
}


def uv(folder, *arguments, stdin="", **env):
    env |= matching(OUTSIDE, [*NETWORK, "PATH", "PIP_*", "UV_*INDEX*", "UV_NATIVE_TLS"])
    env |= {"HOME": str(folder), "UV_CACHE_DIR": str(CACHE / "test-uv")}
    command = [ROOT / "uv", "--quiet", *arguments, "--no-header", "--no-annotate"]
    run = subprocess.run(command, cwd=folder, env=env, input=stdin, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return run.stdout


@pytest.fixture(scope="module")
def locked_requirements(tmp_path_factory):
    """The versions that `./uv run` chooses today in a fresh clone.

    It chooses them without regard to wheels. Resolving anew with `--only-binary` would go back to
    older versions that have one, and so pass where the user's command fails.
    """
    folder = tmp_path_factory.mktemp("clone")
    shutil.copy(ROOT / "pyproject.toml", folder)
    everything = ("--all-extras", "--all-groups", "--no-emit-project")
    exported = uv(folder, "export", *everything, "--no-hashes", "--no-build")
    return [Requirement(line) for line in exported.splitlines()]


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("system", SYSTEMS.values(), ids=list(SYSTEMS))
def test_every_dependency_has_a_wheel(locked_requirements, system, python, tmp_path):
    # uv does not know the kernel of a system that it is only told about, so markers are read here.
    markers = system.markers | {"python_version": python, "python_full_version": f"{python}.0"}
    pins = {
        requirement.name: f"{requirement.name}{requirement.specifier}"
        for requirement in locked_requirements
        if not requirement.marker or requirement.marker.evaluate(markers)
    }

    with_wheels = uv(
        tmp_path,
        *("pip", "compile", "-", "--no-deps", "--only-binary", ":all:"),
        "--offline",  # Locking has fetched each package's list of files.
        *("--python-version", python, "--python-platform", system.target),
        stdin="\n".join(pins.values()),
        **({"MACOSX_DEPLOYMENT_TARGET": system.macos} if system.macos else {}),
    )

    assert set(with_wheels.split()) == set(pins.values())
    lacks_re2 = python == "3.15" and system.macos in ("13.0", "14.0")
    assert ("hyperscan" if lacks_re2 else "google-re2") in pins


@pytest.mark.parametrize("host", HOSTS)
def test_the_package_installs_beside_the_newest_release_of(host, tmp_path):
    resolve = ("pip", "compile", "--python-version", PYTHONS[0], "--only-binary", ":all:", "-")
    # Without a pin, the resolver would go back to any old release that happens to fit.
    alone = uv(tmp_path, *resolve, stdin=host).split()
    (newest,) = [pin for pin in alone if pin.startswith(f"{Requirement(host).name}==")]

    together = uv(tmp_path, *resolve, ROOT / "pyproject.toml", stdin=newest).split()

    assert newest in together
    assert any(pin.startswith("temporalio==") for pin in together)
