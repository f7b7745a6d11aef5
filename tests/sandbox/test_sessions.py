"""Running commands in a scratch copy."""

import asyncio

import psutil
import pytest

from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.snapshots.copies import read_only_copy, remove_copies


async def test_a_command_has_its_output_in_order_its_exit_code_and_no_input(any_machine):
    result = await any_machine.run('cat; echo "it\'s"\necho two >/dev/stderr; pwd; exit 3')

    assert result.output == f"it's\ntwo\n{any_machine.checkout}\n"
    assert (result.exit_code, result.stopped_by) == (3, None)


async def test_what_a_command_wrote_lasts_for_the_session_only(any_machine):
    any_machine.freeze({"src/old.txt": "old\n", "run.sh": "#!/bin/sh\ncat src/*\n"})
    async with any_machine.opened() as session:
        await session.run("echo more >>src/old.txt; echo new >src/new.txt; cd /tmp")
        assert (await session.run("./run.sh")).output == "new\nold\nmore\n"

    assert (await any_machine.run("./run.sh")).output == "old\n"


@pytest.mark.parametrize(
    "command", ["kill 0", "kill -INT 0", "kill -9 1", "echo 'open", "exec >&-"]
)
async def test_a_careless_command_does_not_end_the_session(machine, command):
    async with machine.opened() as session:
        assert (await session.run(f"echo kept >mine\n{command}")).exit_code is not None
        assert (await session.run("cat mine")).output == "kept\n"


async def test_files_are_written_and_removed_before_the_first_command(any_machine):
    any_machine.freeze({"pkg/only.py": "x", "swap/a": "x", "was-a-file": "x"})
    many = {f"many/{n}.txt": "x" * 1_000 for n in range(1_000)}
    files = {"pkg/only.py": None, "absent": None, "swap/a": None, "was-a-file": None}
    files |= {"swap": "1\n", "was-a-file/b": "2\n", "app.txt": "é\n", "-it's $x": "#!/bin/echo\n"}

    result = await any_machine.run(
        "cat swap was-a-file/b app.txt; ./-it*; ls many | wc -l; ls -d p*", files | many
    )

    assert result.output.startswith("1\n2\né\n./-it's $x\n1000\nls: cannot access")


@pytest.mark.parametrize("path", ["../x", "/etc/x", "a/../../x", "", "a\0b", "app.txt/x"])
async def test_a_file_that_has_no_place_in_the_copy_is_refused(machine, path):
    with pytest.raises(BadInputError, match=r"not a plain path|could not be put"):
        await machine.run("true", {path: "text"})


async def test_a_file_cannot_be_written_through_a_link_in_a_mount(machine):
    canary = machine.write("outside/file")
    (machine.checkout / "vendor").mkdir()
    (link := machine.checkout / "vendor/link").symlink_to(canary.parent)
    machine.configure(mounts=["vendor"])

    with pytest.raises(BadInputError):
        await machine.run("true", {"vendor/link/file": "changed"})

    assert (link / "file").read_text() == "canary\n"


@pytest.mark.parametrize("command", ["a\0b", "x" * 20_001], ids=["NUL", "long"])
async def test_a_command_that_no_shell_can_take_is_refused(machine, command):
    with pytest.raises(BadInputError, match="at most 20,000 characters"):
        await machine.run(command)


async def test_without_a_checkout_the_copy_is_at_repo_and_has_no_relative_mount(machine):
    machine.write(machine.checkout / "vendor/lib.txt")
    machine.configure(mounts=["vendor"])

    async with machine.sandbox().opened(machine.snapshot, None) as session:
        assert (await session.run("pwd; ls")).output == "/repo\napp.txt\n"


async def test_nothing_starts_before_a_command_and_nothing_stays_open_after_the_last(machine):
    async with machine.opened():
        assert not machine.copies.exists()
    await machine.run("true")
    descriptors = psutil.Process().num_fds()

    await machine.run("true", {"new": "text"})

    assert psutil.Process().num_fds() <= descriptors


async def test_closing_a_session_ends_its_command(machine):
    async with machine.opened() as session:
        await session.run("true")
        running = asyncio.create_task(session.run("sleep 600"))
        await asyncio.sleep(0)

    result = await running
    assert (result.exit_code, result.stopped_by) == (None, None)


async def test_sessions_share_a_copy_that_is_kept_while_one_is_open(machine):
    await machine.run("true")
    async with machine.opened() as session:
        await session.run("true")
        assert len(list(machine.copies.glob("*-*"))) == 1
        async with read_only_copy(machine.snapshot, machine.copies) as agents:
            assert not (agents / "app.txt").stat().st_mode & 0o222
        remove_copies(machine.copies)
        assert (await session.run("cat app.txt")).has_passed

    remove_copies(machine.copies)
    assert [path.name for path in machine.copies.iterdir()] == ["lock"]


async def test_a_sandbox_that_does_not_start_is_an_error_and_no_exit_code(machine):
    machine.bubblewrap = machine.write("bwrap", "#!/bin/sh\necho 'bwrap: broken' >&2; exit 1\n")
    machine.bubblewrap.chmod(0o755)
    machine.configure()

    with pytest.raises(DebateError, match=r"cannot start here \(bwrap: broken\)"):
        await machine.run("true")


async def test_a_copy_that_cannot_be_written_is_an_error_and_no_exit_code(machine):
    machine.write(machine.copies, "a file in the folder's place")

    with pytest.raises(DebateError, match="could not be set up"):
        await machine.run("true")
