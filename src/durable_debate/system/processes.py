"""Runs programs so that neither they nor their children outlive whoever started them."""

import asyncio
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_STDERR_BYTES = 8_000
_DRAIN_SECONDS = 1


@asynccontextmanager
async def tethered_group() -> AsyncIterator[int]:
    """A process group that is killed when the block ends, or when this process dies.

    Its leader waits on a pipe that only this process holds, so even `kill -9` sets it off.
    """
    leader = await asyncio.create_subprocess_exec(
        *("/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -9 0"),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={},
        process_group=0,
    )
    try:
        yield leader.pid
    finally:
        _kill_group(leader.pid)
        await leader.wait()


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
) -> Exit:
    """Runs a program to its end. An exception from `on_output` stops it, and is raised here."""
    loop = asyncio.get_running_loop()
    async with tethered_group() as group:
        transport, pipes = await loop.subprocess_exec(
            lambda: _Pipes(on_output), *command, env=env, cwd=cwd, process_group=group
        )
        try:
            writer = transport.get_pipe_transport(0)
            assert isinstance(writer, asyncio.WriteTransport)
            writer.write(stdin.encode())
            writer.close()
            # Not the end of its output: a child that it left behind may hold the pipes open.
            await pipes.ended.wait()
            _kill_group(group)
            with suppress(TimeoutError):
                await asyncio.wait_for(pipes.closed.wait(), _DRAIN_SECONDS)
        finally:
            _kill_group(group)
            transport.close()
    if pipes.error:
        raise pipes.error
    return Exit(transport.get_returncode() or 0, pipes.stderr.decode(errors="replace"))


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
        self.closed = asyncio.Event()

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

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
