"""Runs programs so that neither they nor their children outlive whoever started them."""

import asyncio
import marshal
import os
import re
import secrets
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from durable_debate.system import recorder
from durable_debate.system.journal import Journal, RecordedOutput

MARK = "DEBATE_TETHER"
"""A variable that tells a program's descendants from all other processes."""

_FINDING_PYTHON = ("LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
_STDERR_BYTES = 8_000
_PIPE_BYTES = 1 << 20
"""The most that a pipe holds."""
# A line on stdin means that its parent let go, and tidies up by itself. Without /proc, as on
# macOS, nothing is found by its mark. The search takes a moment, so the group gets a TERM first.
# Before that, `recorder.py` gets a second to kill its program and note how that ended.
_LEADER = """
trap '' HUP INT TERM
read _ || orphaned=1
for _ in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
    [ "$orphaned" ] && [ -e "$DEBATE_JOURNAL" ] && kill -URG 0 || break
    grep -q "${1#*=} [0-9]" <"$DEBATE_JOURNAL" && break
    sleep 0.05
done
[ "$1" ] && kill 0
for file in ${1:+$(grep -lsxzF "$1" /proc/[0-9]*/environ)}; do
    file=${file#/proc/}
    kill -9 "${file%/*}"
done
[ "$orphaned$3" ] && [ "$2" ] && rm -rf "$2"
kill -9 0
"""
_reaping: set[asyncio.Task[None]] = set()


@asynccontextmanager
async def tethered_group(
    mark: str | None = None,
    cleanup_dir: Path | None = None,
    journal: Journal | None = None,
    *,
    always_cleans_up: bool = False,
) -> AsyncIterator[int]:
    """Yields a process group that is killed when the block ends, or when this process dies.

    Its leader waits on a pipe that only this process holds, so even `kill -9` sets it off. It also
    kills those that left the group, if their `MARK` is `mark`. `cleanup_dir` is a folder to remove
    should this process die, or with `always_cleans_up` after the kill in any case. The leader keeps
    the `journal` locked until that is complete.
    """
    leader = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", _LEADER, "tether", f"{MARK}={mark}" if mark else "", cleanup_dir or ""),
        "always" if always_cleans_up else "",
        stdin=subprocess.PIPE,
        stdout=journal.descriptor if journal else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath, recorder.JOURNAL: str(journal.path) if journal else ""},
        process_group=0,
    )
    assert leader.stdin
    try:
        yield leader.pid
    finally:
        if leader.returncode is not None:
            _kill_group(leader.pid)
        leader.stdin.write(b"\n")
        leader.stdin.close()
        _reap_later(leader.wait)


@contextmanager
def killing(program: asyncio.SubprocessTransport) -> Iterator[None]:
    """Closes a program's pipes when the block ends, and kills it if it still runs."""

    async def wait() -> None:
        while program.get_returncode() is None:  # A transport cannot be awaited.
            await asyncio.sleep(0.01)

    try:
        yield
    finally:
        program.close()
        _reap_later(wait)


def _reap_later(wait: Callable[[], Awaitable[object]]) -> None:
    """Keeps the event loop from closing before a process is gone.

    The caller does not wait: the sooner a reply is stored, the less a crash can lose.
    """

    async def reap() -> None:
        try:
            await wait()
        finally:  # The event loop is closing.
            await wait()

    _reaping.add(reaper := asyncio.create_task(reap()))
    reaper.add_done_callback(_reaping.discard)


def _kill_group(group: int) -> None:
    # macOS answers EPERM for a group in which only zombies are left.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


@asynccontextmanager
async def background(
    command: Sequence[str], *, env: Mapping[str, str], log: Path
) -> AsyncIterator[asyncio.subprocess.Process]:
    """Runs a server for the length of the block, with its output appended to a log."""
    async with tethered_group() as group:
        with log.open("ab") as output:
            process = await asyncio.create_subprocess_exec(
                *command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=env,
                cwd=log.parent,
                process_group=group,
            )
        try:
            yield process
        finally:
            _kill_group(group)
            await process.wait()


@dataclass(frozen=True)
class Exit:
    code: int
    stderr: str
    """Its end only."""


async def run(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    cwd: Path,
    stdin: str = "",
    on_output: Callable[[bytes], None],
    cleanup_dir: Path | None = None,
    journal: Journal | RecordedOutput | None = None,
) -> Exit:
    """Runs a program to its end. An exception from `on_output` stops it, and is raised here.

    Its output also goes to the `journal`. A recording from one is played in place of the program.
    """
    if isinstance(journal, RecordedOutput):
        on_output(journal.output)
        return Exit(-signal.SIGKILL if journal.code is None else journal.code, "")
    loop, mark = asyncio.get_running_loop(), secrets.token_hex(8)
    program, env, given = command[0], {**env, MARK: mark}, stdin.encode()
    if journal := journal if journal and journal.begin_program(mark) else None:
        request = marshal.dumps((list(command), env))  # Python would change what it inherits.
        script = (recorder.__file__, mark, str(len(request)))
        command, given = [sys.executable, "-I", "-S", *script], request + given
        env[recorder.JOURNAL] = str(journal.path)
        env |= {name: os.environ[name] for name in _FINDING_PYTHON if name in os.environ}
    async with tethered_group(mark, cleanup_dir, journal) as group:
        transport, pipes = await loop.subprocess_exec(
            lambda: _Pipes(on_output), *command, env=env, cwd=cwd, process_group=group
        )
        with killing(transport):
            writer = transport.get_pipe_transport(0)
            assert isinstance(writer, asyncio.WriteTransport)
            writer.write(given)
            writer.close()
            # Not the end of its output: a child that it left behind may hold the pipes open.
            await pipes.ended.wait()
            await pipes.drain(transport)
    if pipes.error:
        raise pipes.error
    stderr = pipes.stderr.decode(errors="replace")
    if failure := re.fullmatch(rf"{recorder.NOT_STARTED}(\d+)\n", stderr):
        raise OSError(int(failure[1]), os.strerror(int(failure[1])), program)
    return Exit(transport.get_returncode() or 0, stderr)


async def output_of(
    command: Sequence[str], *, env: Mapping[str, str], cwd: Path
) -> tuple[str, Exit]:
    """Runs a program that prints little."""
    output = bytearray()
    exit = await run(command, env=env, cwd=cwd, on_output=output.extend)
    return output.decode(errors="replace"), exit


class _Pipes(asyncio.SubprocessProtocol):
    def __init__(self, on_output: Callable[[bytes], None]) -> None:
        self._on_output = on_output
        self.stderr = b""
        self.error: Exception | None = None
        self.ended = asyncio.Event()

    async def drain(self, transport: asyncio.SubprocessTransport) -> None:
        """Takes what the program left in its pipes, without waiting for them to close."""
        pipes = {fd: transport.get_pipe_transport(fd) for fd in (1, 2)}
        for pipe in pipes.values():
            assert isinstance(pipe, asyncio.ReadTransport)
            pipe.pause_reading()
        await asyncio.sleep(0)  # What has been read already is delivered first.
        for fd, pipe in pipes.items():
            if pipe and not pipe.is_closing():
                with suppress(BlockingIOError):
                    file = pipe.get_extra_info("pipe")
                    self.pipe_data_received(fd, os.read(file.fileno(), _PIPE_BYTES))

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_STDERR_BYTES:]
        elif self.error is None:
            try:
                self._on_output(data)
            except Exception as error:
                self.error = error
                self.ended.set()

    def process_exited(self) -> None:
        self.ended.set()
