"""One running bubblewrap, whose first process is a shell that takes commands from the worker."""

import asyncio
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from durable_debate.models.errors import DebateError
from durable_debate.sandbox.bubblewrap import explain_failure
from durable_debate.sandbox.layout import SYSTEM_PATH
from durable_debate.sandbox.output import Output
from durable_debate.sandbox.system_calls import system_call_filter
from durable_debate.system.clock import running_timeout

_START_SECONDS = 60
_PIPE_BYTES = 1 << 20
"""The most that a pipe holds."""
_FIRST_PROCESS = "/run/sandbox/sh"
"""A copy of the shell that cannot be read. The kernel lets no command trace such a program."""

_LAUNCH = 'echo 1000 >/proc/self/oom_score_adj; exec nice -n 10 "$@"'
# Root owns /dev/null and its like, and needs no capability to change their modes for the whole
# machine. Bubblewrap cannot make a device read-only, but passes on a /dev that already is.
_LAUNCH_AS_ROOT = (
    *("unshare", "--map-root-user", "--mount", "/bin/sh", "-c"),
    f"mount -o remount,bind,ro /dev || exit; {_LAUNCH}",
)
# The shell reads its script from the worker, and answers each `run` with an exit code. While a
# command runs, any line from the worker stops it. `kill -9 -1` ends all but the first process,
# which reaps the dead while it waits for a subshell. The output is opened anew for each command,
# which may leave it non-blocking.
_SCRIPT = """
[ $$ = 1 ] || exit
trap : INT
umask 022
exec 3<&0
run() {
    (read -r _; kill -9 -1) <&3 >/dev/null 2>&1 &
    ("$@") </dev/null >/dev/stderr 2>&1 3<&-
    code=$?
    while kill -9 -1; do (:); done 2>/dev/null
    echo "$code"
}
echo 0
"""


class Shell:
    """Runs one command at a time. Its stdout has the exit codes, and its stderr their output."""

    def __init__(self, process: asyncio.subprocess.Process, printed: int) -> None:
        assert process.stdin
        assert process.stdout
        self._process, self._printed = process, printed
        self._script, self._codes = process.stdin, process.stdout
        self.output = Output()
        """That of the latest command."""
        self.pid = 0
        """Its process id outside the sandbox, once it has started."""

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def run(self, command: str) -> int | None:
        """Returns a command's exit code when all its processes are gone, or None if this is."""
        self.output = Output()
        program = shutil.which("bash", path=SYSTEM_PATH) or "/bin/sh"
        return await self._ask(f"run {shlex.join([program, '-c', command])}\n")

    def interrupt(self) -> None:
        """Asks for the running command to be killed. What it has written stays."""
        self._script.write(b"\n")

    async def _ask(self, script: str) -> int | None:
        self._script.write(script.encode(errors="replace"))
        answer = (await self._codes.readline()).strip()
        self._read_output()
        return int(answer) if answer.isdigit() else None

    def _read_output(self) -> None:
        with suppress(BlockingIOError):
            if data := os.read(self._printed, _PIPE_BYTES):
                self.output.add(data)
            else:
                asyncio.get_running_loop().remove_reader(self._printed)

    async def _kill(self) -> None:
        """Ends the sandbox. Its first process ends last, and bubblewrap waits for that."""
        self._script.close()
        if self.is_alive:
            with suppress(ProcessLookupError):
                # Until it has started, it may be in bubblewrap's group, and waiting for that.
                os.kill(self.pid or -self._process.pid, signal.SIGKILL)
        await self._process.wait()


@asynccontextmanager
async def started_shell(
    bubblewrap: Path, arguments: list[str], files: Mapping[str, bytes]
) -> AsyncIterator[Shell]:
    """Starts a sandbox that also has some read-only `files`, and kills it when the block ends.

    The kernel kills it when the thread that started it ends, which is that of the event loop.
    """
    loop = asyncio.get_running_loop()
    with ExitStack() as kept:
        info = _in_memory(b"", kept)
        printed, printing = os.pipe()
        kept.callback(os.close, printed)
        os.set_blocking(printed, False)
        with ExitStack() as passed:
            passed.callback(os.close, printing)
            program = passed.enter_context(Path("/bin/sh").open("rb")).fileno()
            inputs = {path: _in_memory(content, passed) for path, content in files.items()}
            seccomp = _in_memory(system_call_filter(), passed)
            options = [*arguments, "--as-pid-1", "--info-fd", str(info), "--seccomp", str(seccomp)]
            options += ["--perms", "0111", "--ro-bind-data", str(program), _FIRST_PROCESS]
            for path, descriptor in inputs.items():
                options += ["--ro-bind-data", str(descriptor), path]
            process = await _launch(
                [str(bubblewrap), *options, "--remount-ro", "/", _FIRST_PROCESS, "-s"],
                stderr=printing,
                descriptors=[info, program, seccomp, *inputs.values()],
            )
        shell = Shell(process, printed)
        loop.add_reader(printed, shell._read_output)
        kept.callback(loop.remove_reader, printed)
        try:
            code = None
            with suppress(TimeoutError):
                async with running_timeout(_START_SECONDS):
                    code = await shell._ask(_SCRIPT)
            if code is None:
                said = await asyncio.to_thread(shell.output.text)
                raise DebateError(explain_failure(bubblewrap, said))
            shell.pid = json.loads(os.pread(info, _PIPE_BYTES, 0))["child-pid"]
            yield shell
        finally:
            await shell._kill()


async def _launch(
    command: list[str], stderr: int, descriptors: list[int]
) -> asyncio.subprocess.Process:
    """Starts a program with a low priority, as the first to be killed if memory runs out."""
    launcher = _LAUNCH_AS_ROOT if os.geteuid() == 0 else ("/bin/sh", "-c", _LAUNCH)
    try:
        return await asyncio.create_subprocess_exec(
            *(*launcher, "sandbox", *command),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            pass_fds=descriptors,
            env={"PATH": SYSTEM_PATH},
            cwd="/",
            start_new_session=True,
        )
    except FileNotFoundError as error:
        raise DebateError(
            f"the sandbox needs {error.filename} when the worker is root. Install util-linux, or "
            "run the worker as another user."
        ) from error


def _in_memory(content: bytes, closing: ExitStack) -> int:
    """Returns the descriptor of a file that is on no disk."""
    assert sys.platform == "linux"
    file = closing.enter_context(os.fdopen(os.memfd_create("sandbox"), "w+b"))
    file.write(content)
    file.seek(0)
    file.flush()
    return file.fileno()
