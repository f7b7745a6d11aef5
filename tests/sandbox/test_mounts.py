"""`[sandbox] mounts`, and the interpreters that come with them."""

import os
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from durable_debate.models.errors import BadInputError
from support.homes import OUTSIDE


def install_program(path):
    """Puts a real program, which is `cat`, where an interpreter would be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy("/bin/cat", path))


def make_venv(machine, python):
    machine.write(machine.checkout / ".venv/pyvenv.cfg", f"home = {python.parent}\n")
    (machine.checkout / ".venv/bin").mkdir()
    (machine.checkout / ".venv/bin/python").symlink_to(python)
    machine.configure(mounts=[".venv"])


@pytest.mark.parametrize("symlinks", [True, False], ids=["linked", "copied"])
async def test_a_python_project_tests_the_snapshot_through_an_editable_install(machine, symlinks):
    test = (
        "import unittest, shop\nclass T(unittest.TestCase):\n def test(_): assert shop.PRICE == 1"
    )
    machine.freeze({"src/shop.py": "PRICE = 1\n", "test_shop.py": test})
    venv.create(folder := machine.checkout / ".venv", symlinks=symlinks)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    machine.write(packages / "shop.pth", f"{machine.checkout}/src\n")
    machine.write(machine.checkout / "src/shop.py", "PRICE = 'changed since the snapshot'\n")
    machine.configure(mounts=[".venv"])
    # The size and the time stay, so bytecode of the first would pass for that of the second.
    edit = "cp -p src/shop.py ~; sed -i s/1/2/ src/shop.py; touch -r ~/shop.py src/shop.py"

    async with machine.opened() as session:
        assert (await session.run("python -V")).output.split()[1] == sys.version.split()[0]
        assert (await session.run("python -m unittest")).has_passed
        assert "AssertionError" in (await session.run(f"{edit}; python -m unittest")).output


async def test_of_the_home_only_the_interpreter_is_let_in_through_its_links(any_machine):
    machine, prefix = any_machine, any_machine.user / ".local/cpython-3.12.1"
    install_program(prefix / "bin/python3.12")
    (prefix / "bin/python3").symlink_to("python3.12")
    (minor := prefix.with_name("cpython-3.12")).symlink_to(prefix)
    machine.write(prefix / "lib/python3.12/os.py", "standard\n")
    canaries = [machine.write(prefix / name) for name in ("bin/x", "lib/x", "share/x", "../x")]
    make_venv(machine, minor / "bin/python3")

    result = await machine.run(
        f"python {minor}/lib/python3.12/os.py {' '.join(map(str, canaries))}"
    )

    assert result.output.startswith("standard\n")
    assert result.output.count("No such file") == len(canaries)


@pytest.mark.parametrize("fake", ["no program", "no library", "library is a link"])
async def test_a_venv_cannot_bring_in_what_is_no_interpreter(machine, fake):
    python = install_program(machine.user / "tools/bin/python3.12")
    library = machine.user / "tools/lib/python3.12"
    if fake == "library is a link":
        library.parent.mkdir()
        library.symlink_to(machine.write(machine.user / "notes/x").parent)
    canary = machine.write(library / ("x" if fake == "no library" else "os.py"))
    if fake == "no program":
        python.write_text("canary\n")
    make_venv(machine, python)

    result = await machine.run(f"cat {canary} {canary.resolve()} {python}")

    assert result.output.count("No such file") == 3


async def test_a_node_project_runs_its_tools_and_they_can_write_a_cache(machine):
    if not (node := shutil.which("node", path=OUTSIDE.get("PATH"))):
        pytest.skip("Node is not installed")
    tool = "#!/usr/bin/env node\nfs.mkdirSync('node_modules/.cache'); console.log(require('dep'))"
    tool = tool.replace("fs.", "require('fs').")
    machine.write(machine.checkout / "node_modules/.bin/runner", tool).chmod(0o755)
    machine.write(machine.checkout / "node_modules/dep/index.js", "module.exports = 'ran'")
    machine.env["PATH"] = str(Path(node).parent)
    machine.configure(mounts=["node_modules"])

    assert (await machine.run("runner")).output == "ran\n"
    assert not (machine.checkout / "node_modules/.cache").exists()


async def test_the_workers_node_is_let_in_from_the_home(machine):
    node = install_program(machine.user / ".nvm/v22/bin/node")
    machine.write(node.parents[1] / "lib/node_modules/npm/cli.js", "npm\n")
    node.with_name("npm").symlink_to("../lib/node_modules/npm/cli.js")
    canary = machine.write(node.parents[1] / "etc/npmrc")
    (machine.checkout / "node_modules").mkdir()
    machine.env["PATH"] = str(node.parent)
    machine.configure(mounts=["node_modules"])

    output = (await machine.run(f"node {node.with_name('npm')} {canary}")).output

    assert output.startswith("npm\n")
    assert "No such file" in output


@pytest.mark.parametrize("target", ["../secrets", "ignored"], ids=["out of it", "within it"])
async def test_a_link_in_the_checkout_is_not_followed(machine, target):
    machine.write(machine.checkout / target / "key")
    (link := machine.checkout / ".venv").symlink_to(target)
    machine.configure(mounts=[".venv", ".venv/key"])

    assert (link / "key").read_text() == "canary\n"
    assert "No such file" in (await machine.run("cat .venv/key")).output
    assert "because a link leads to it" in (await machine.check())[0]


async def test_an_absolute_mount_can_be_a_folder_or_a_file_in_the_home(machine):
    machine.write(machine.user / "sdk/bin/tool", "#!/bin/sh\necho tool").chmod(0o755)
    file = machine.write(machine.user / "data.csv", "data\n")
    (link := machine.user / "current").symlink_to(machine.user / "sdk")
    machine.configure(mounts=[link, file])

    result = await machine.run(f"tool; {link}/bin/tool; cat {file}")

    assert result.output == "tool\ntool\ndata\n"


@pytest.mark.parametrize(
    ("mount", "problem"),
    [
        ("/", "your whole home"),
        ("{user}", "your whole home"),
        ("{folder}/link-to-home", "your whole home"),
        ("{home}", "other debates"),
        ("{home}/texts", "other debates"),
        ("{checkout}", "the repository itself"),
        ("{folder}/absent", "does not exist"),
        ("{folder}/pipe", "neither a folder nor a plain file"),
        ("{checkout}/link", "a link in the repository"),
        ("../other", "not a plain path"),
        (".", "not a plain path"),
    ],
)
async def test_a_mount_that_is_unsafe_or_wrong_is_refused(machine, mount, problem):
    (machine.folder / "link-to-home").symlink_to(machine.user)
    (machine.checkout / "link").symlink_to(machine.write("elsewhere"))
    os.mkfifo(machine.folder / "pipe")
    machine.configure(mounts=[mount.format(**vars(machine))])

    for attempt in (machine.check, lambda: machine.run("true")):
        with pytest.raises(BadInputError, match=f"sandbox.mounts .*{problem}"):
            await attempt()


async def test_the_check_gives_the_line_that_mounts_a_checkouts_dependencies(machine):
    machine.configure(mounts=["absent"])
    assert await machine.check() == []

    (machine.checkout / ".venv").mkdir()
    (notice,) = await machine.check()
    assert notice.endswith('mounts = ["absent", ".venv"]')

    machine.configure(notice.partition(": ")[2])
    assert await machine.check() == []
