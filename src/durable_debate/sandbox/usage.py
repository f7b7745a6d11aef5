"""Measures what a sandbox uses, from outside it.

The kernel's limits are for one process, and do not bind root. Control groups would do both, but
an ordinary user or a container seldom may make one.
"""

import asyncio
import os
import re
import resource
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path

from durable_debate.models.sandbox import Limit
from durable_debate.sandbox.layout import MEGABYTE
from durable_debate.settings import SandboxConfig

_RESIDENT = "RssAnon|RssShmem|VmSwap"
_THREADS_PER_PROCESS = 16
_BYTES_PER_FILE = 1_024
"""About what an empty file takes."""
_OWN_PROCESSES = 2
"""The shell that runs the commands, and the one that waits to stop them."""


class Meter:
    """Compares a running sandbox with its limits. Close it, or its files stay in memory."""

    def __init__(self, pid: int, writable: Iterable[Path], config: SandboxConfig) -> None:
        """`pid`: that of the sandbox's first process, which has run no command yet."""
        self._config = config
        with ExitStack() as opened:

            def open_inside(path: Path) -> int:
                descriptor = os.open(f"/proc/{pid}/root{path}", os.O_RDONLY | os.O_DIRECTORY)
                opened.callback(os.close, descriptor)
                return descriptor

            self._proc = open_inside(Path("/proc"))
            self._disks = [open_inside(path) for path in writable]
            self._disk_at_start = self._disk_bytes()
            _set_backstops(pid, config)
            self.close = opened.pop_all().close

    async def exceeded(self) -> Limit | None:
        """Returns a limit that the sandbox is over, if there is one."""
        config = self._config
        pids = [name for name in os.listdir(self._proc) if name.isdigit()]  # noqa: PTH208
        if len(pids) - _OWN_PROCESSES > config.processes:
            return "processes"
        states = "".join(self._read(f"{pid}/status") for pid in pids)
        if _total(states, "Threads") > config.processes * _THREADS_PER_PROCESS:
            return "processes"
        if self.is_disk_full():
            return "disk"
        allowed_kb = config.memory_mb * 1_024
        if _total(states, _RESIDENT) <= allowed_kb:
            return None
        return "memory" if await asyncio.to_thread(self._shares_kb, pids) > allowed_kb else None

    def is_disk_full(self) -> bool:
        return self._disk_bytes() - self._disk_at_start > self._config.disk_mb * MEGABYTE

    def _disk_bytes(self) -> int:
        return sum(
            (disk.f_blocks - disk.f_bfree) * disk.f_frsize
            + (disk.f_files - disk.f_ffree) * _BYTES_PER_FILE
            for disk in map(os.fstatvfs, self._disks)
        )

    def _shares_kb(self, pids: list[str]) -> int:
        """Returns the memory in use, with what forks share counted once. That is slower to read."""
        total = 0
        for pid in pids:
            share = _total(self._read(f"{pid}/smaps_rollup"), "Pss_Anon|Pss_Shmem|SwapPss")
            # A process can refuse to have its share read.
            total += share or _total(self._read(f"{pid}/status"), _RESIDENT)
        return total

    def _read(self, path: str) -> str:
        with suppress(OSError), os.fdopen(os.open(path, os.O_RDONLY, dir_fd=self._proc), "rb") as f:
            return f.read().decode(errors="replace")
        return ""


def _total(text: str, fields: str) -> int:
    return sum(map(int, re.findall(rf"^(?:{fields}):\s+(\d+)", text, re.M)))


def _set_backstops(pid: int, config: SandboxConfig) -> None:
    """Has the kernel hold between two measurements. Set higher, so that the meter names a limit."""
    assert sys.platform == "linux"
    for kind, most in (
        (resource.RLIMIT_CORE, 0),
        (resource.RLIMIT_FSIZE, (config.disk_mb + 1) * MEGABYTE),
        (resource.RLIMIT_NPROC, 2 * config.processes * _THREADS_PER_PROCESS),
    ):
        inherited = resource.getrlimit(kind)[1]
        if inherited == resource.RLIM_INFINITY or most < inherited:
            resource.prlimit(pid, kind, (most, most))
