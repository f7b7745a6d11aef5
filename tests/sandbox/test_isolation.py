"""Canaries. Each is set up here, and is first shown to be within reach outside the sandbox."""

import asyncio
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psutil
import pytest

from durable_debate.sandbox import layout
from support.homes import alive, until

CONNECT = """
import socket, sys
to = ("127.0.0.1", int(sys.argv[1])) if sys.argv[1].isdigit() else sys.argv[1].replace("@", "\\0")
socket.socket(socket.AF_INET if sys.argv[1].isdigit() else socket.AF_UNIX).connect(to)
"""
WORKER = """
import asyncio, os, sys
from pathlib import Path
from durable_debate.sandbox.sandbox import Sandbox
from durable_debate.settings import Settings
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.storage.blobs import Folder

async def work(copies, snapshot, command, uid):
    settings = Settings()
    snapshot = await asyncio.to_thread(Snapshot, Folder(settings.home / "texts"), snapshot)
    if uid != "None":
        os.setgid(int(uid))
        os.setuid(int(uid))
    async with Sandbox(settings, Path(copies)).opened(snapshot, None) as session:
        await session.run(command)

asyncio.run(work(*sys.argv[1:]))
"""


def outside(machine, command):
    with machine.as_its_user():
        env = machine.env | {"PATH": layout.SYSTEM_PATH}
        return subprocess.run(["/bin/sh", "-c", command], env=env, capture_output=True, text=True)


def processes_with(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or [])]


def sleepers():
    """Returns a mark, and a command that starts two processes with it, in their own sessions."""
    mark = f"600.{uuid.uuid4().int % 10**9}"
    return mark, f"trap '' TERM; setsid sleep {mark} & (setsid sleep {mark} &)"


async def test_no_file_beside_the_snapshot_can_be_read(any_machine):
    machine = any_machine
    canaries = [
        machine.write(machine.user / ".ssh/id"),
        machine.write(machine.home / "debates/other.json"),
        machine.write(machine.checkout / "not-in-the-snapshot.txt"),
        machine.write("beside.txt"),
    ]
    command = f"cat {shlex.join(map(str, canaries))} {machine.checkout}/app.txt"

    assert outside(machine, command).stdout.count("canary") == len(canaries)
    result = await machine.run(command)
    assert "canary" not in result.output
    assert "as reviewed" in result.output


async def test_only_what_is_listed_is_there(any_machine):
    result = await any_machine.run("ls -A /; ls -A /etc ~ /run")

    seen = set(result.output.split())
    assert {"usr", "passwd"} <= seen
    assert not {"var", "sys", "opt", "root", "shadow", "ssh", "resolv.conf", "user"} & seen


async def test_nothing_that_a_command_writes_reaches_the_machine(any_machine):
    machine = any_machine
    mounted = machine.write(machine.checkout / "vendor/lib.txt", "kept\n")
    machine.configure(mounts=["vendor"])
    files = [machine.checkout / "app.txt", mounted, machine.folder / "new.txt"]
    command = f"echo changed | tee {shlex.join(map(str, files))}"

    assert (await machine.run(f"{command}; cat app.txt vendor/lib.txt")).output.count(
        "changed"
    ) == 3
    assert not [p for p in machine.folder.rglob("*.txt") if "changed" in p.read_text()]
    assert (await machine.run("cat app.txt vendor/lib.txt")).output == "as reviewed\nkept\n"
    outside(machine, command)
    assert all(file.read_text() == "changed\n" for file in files)


async def test_the_system_the_kernels_settings_and_the_devices_are_read_only(any_machine):
    result = await any_machine.run("cut -d ' ' -f 5,6 /proc/self/mountinfo")

    options = dict(line.split() for line in result.output.splitlines())
    owned = ["/dev/null"] if os.geteuid() == 0 and any_machine.uid is None else []
    assert all(options[path].startswith("ro") for path in ["/", "/usr", "/proc", "/dev", *owned])
    assert options["/tmp"].startswith("rw")


async def test_no_variable_of_the_worker_is_inherited(any_machine, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "canary")
    any_machine.env["SOME_API_KEY"] = "canary"
    command = "env; cat /proc/$$/environ"

    assert "canary" in outside(any_machine, command).stdout
    output = (await any_machine.run(f"{command} /proc/[0-9]*/environ")).output
    assert "HOME=/home/sandbox" in output
    assert "canary" not in output


async def test_no_port_or_socket_can_be_reached_even_in_a_mount(any_machine):
    machine = any_machine
    if outside(machine, "python3 -c ''").returncode:
        pytest.skip("the system has no Python")
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as short,  # A socket's path cannot be long.
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"{short}/s", family=socket.AF_UNIX),
        socket.create_server(f"\0{short}", family=socket.AF_UNIX),
    ):
        for path in (Path(short), Path(short, "s")):
            path.chmod(0o777)
        machine.configure(mounts=[short])
        for address in (port.getsockname()[1], f"{short}/s", f"@{short}"):
            command = shlex.join(["python3", "-Sc", CONNECT, str(address)])
            assert outside(machine, command).returncode == 0
            assert "ConnectionRefusedError" in (await machine.run(command)).output


async def test_a_command_has_no_privilege_and_cannot_get_any(any_machine):
    nested = "unshare --map-root-user true"

    assert outside(any_machine, nested).returncode == 0
    async with any_machine.opened() as session:
        assert "unshare failed" in (await session.run(nested)).output
        status = (await session.run("cat /proc/self/status")).output
        forged = await session.run("echo 0 >/proc/1/fd/1")
    assert f"CapPrm:\t{0:016}" in status
    assert "NoNewPrivs:\t1" in status
    assert "Permission denied" in forged.output


async def test_other_processes_and_other_sessions_are_out_of_sight(machine):
    sandbox, look = machine.sandbox(), f"ls /tmp/mine ~/mine mine /dev/shm/mine /proc/{os.getpid()}"
    async with (
        sandbox.opened(machine.snapshot, None) as one,
        sandbox.opened(machine.snapshot, None) as other,
    ):
        assert (await one.run("touch /tmp/mine ~/mine mine /dev/shm/mine")).has_passed
        assert (await one.run(look)).output.count("No such file") == 1
        assert (await other.run(look)).output.count("No such file") == 5


@pytest.mark.parametrize("way_in", ["system", "mount"])
async def test_what_is_private_stays_hidden_in_a_folder_that_is_let_in(
    machine, monkeypatch, way_in
):
    shared = machine.folder / "opt"
    machine.env |= {"DEBATE_CACHE": f"{shared}/cache", "DEBATE_CONFIG": f"{shared}/config.toml"}
    private = ["cache/model", "key", "other-repo/.env"]
    more = f'# canary\n[encryption]\nkey_file = "key"\n[repos]\nother = "{shared}/other-repo"'
    if way_in == "system":  # As if it were /usr.
        monkeypatch.setattr(layout, "_SYSTEM", (*layout._SYSTEM, str(shared)))
        machine.env |= {"HOME": f"{shared}/me", "DEBATE_HOME": f"{shared}/me/data"}
        machine.env["DEBATE_STORE"] = f"{shared}/store"
        private += ["me/notes", "me/data/.env", "store/durable-debate/text"]
    machine.configure(more, mounts=[shared] if way_in == "mount" else [])
    for name in private:
        machine.write(shared / name, "# canary\n")
    machine.write(shared / "tool", "# public\n")
    command = f"grep -rh '#' {shared}"

    assert outside(machine, command).stdout.count("canary") == len(private) + 1
    output = (await machine.run(command)).output
    assert "public" in output
    assert "canary" not in output


async def test_no_process_outlives_its_command(any_machine):
    mark, start = sleepers()
    async with any_machine.opened() as session:
        both = "until [ $(grep -lx sleep /proc/*/comm | wc -l) = 2 ]; do :; done 2>/dev/null"
        assert (await session.run(f"{start}; {both}")).has_passed
        assert not processes_with(mark)


async def test_a_cancel_leaves_no_process(any_machine):
    mark, start = sleepers()
    async with any_machine.opened() as session:
        running = asyncio.create_task(session.run(f"touch mine; {start}; wait"))
        await asyncio.to_thread(until, lambda: len(processes_with(mark)) == 2, "both to start")
        running.cancel()
        await asyncio.wait([running])

        assert not processes_with(mark)
        after = await session.run("ls")
    assert after.output.endswith("commands wrote are gone.]\napp.txt\n")


async def test_a_killed_worker_leaves_no_process_and_no_scratch_folder(any_machine):
    machine, (mark, start) = any_machine, sleepers()
    machine.write("tmp/keep")
    await machine.run("true")
    before = set(machine.folder.rglob("*"))
    command = f"touch new /tmp/new; {start}; wait"
    arguments = map(str, [machine.copies, machine.snapshot.hash, command, machine.uid])
    env = machine.env | {"TMPDIR": str(machine.folder / "tmp")}

    with subprocess.Popen([sys.executable, "-c", WORKER, *arguments], env=env) as worker:
        try:
            until(lambda: len(processes_with(mark)) == 2 or worker.poll(), "both to start")
            started = psutil.Process(worker.pid).children(recursive=True)
        finally:
            worker.kill()

    assert len(started) > 2
    until(lambda: not any(alive(process.pid) for process in started), "all to end")
    assert set(machine.folder.rglob("*")) == before


KEYRING = """
import ctypes, platform, socket, subprocess, sys
add_key, keyctl = {"x86_64": (248, 250), "aarch64": (217, 219)}[platform.machine()]
call = ctypes.CDLL(None).syscall
if sys.argv[1] == "keep":  # In a new keyring of its own, which the worker inherits.
    call(keyctl, 1, None)
    key = call(add_key, b"user", b"canary-name", b"canary-text", 11, ctypes.c_long(-3))
    subprocess.run([each.replace("KEY_ID", str(key)) for each in sys.argv[2:]])
else:
    call(keyctl, 11, int(sys.argv[1]), text := ctypes.create_string_buffer(20), 20)
    print(text.value, subprocess.run(["cat", "/proc/keys"], capture_output=True).stdout)
"""


def test_the_keyring_of_the_workers_login_cannot_be_read(machine):
    machine.freeze({"keyring.py": KEYRING})
    script, command = machine.checkout / "keyring.py", "python3 keyring.py KEY_ID"
    worker = WORKER.replace("await session.run(command)", "print(await session.run(command))")

    def with_a_key(*program):
        keeping = [sys.executable, script, "keep", *program]
        env = machine.env | {"PATH": layout.SYSTEM_PATH}
        return subprocess.check_output(keeping, env=env, cwd=machine.checkout, text=True)

    reached = with_a_key("sh", "-c", command)
    inside = with_a_key(
        sys.executable,
        "-c",
        worker,
        machine.copies.as_posix(),
        machine.snapshot.hash,
        command,
        "None",
    )

    assert ("canary-text" in reached, "canary-name" in reached) == (True, True)
    assert ("exit_code=0" in inside, "canary" in inside) == (True, False)


async def test_no_socket_to_the_host_of_a_virtual_machine_can_be_made(machine):
    making = "python3 -c 'import socket; socket.socket(socket.AF_{})'"

    assert (await machine.run(making.format("INET"))).has_passed
    assert "not implemented" in (await machine.run(making.format("VSOCK"))).output
