"""Runs a program, and appends its output and exit status to a journal, even if the worker is gone.

It is started by path, as `recorder.py MARK SIZE`, and imports little, to start quickly.
The first SIZE bytes of stdin are the program's arguments and environment; the rest is its input.
It passes the output on, and exits as the program did, with 128 + N for signal N.
"""

import marshal
import os
import select
import sys

# `signal` adds only enums to this module, and importing them would take a third of our start.
import _signal as signal  # type: ignore[import-not-found]  # isort: skip

JOURNAL = "DEBATE_JOURNAL"
"""The variable with the journal's path. That holds a debate's id, and so words of its question,
which other users of the machine could read on a command line."""
NOT_STARTED = "\0errno "
"""On stderr, with the number, if the program could not be started."""

_CHUNK_BYTES = 1 << 20
"""The most that a pipe holds."""
_BACKLOG_BYTES = 1 << 25
"""The output that is held for a stalled worker, before the program has to wait."""


class _Output:
    """Where the program's output goes: to the journal at once, and to the worker as it reads."""

    def __init__(self, journal: str) -> None:
        self.backlog = bytearray()
        self._journal: int | None
        try:
            self._journal = os.open(journal, os.O_WRONLY | os.O_APPEND)
        except OSError:
            self._journal = None

    def take(self, pipe: int) -> bool:
        """Takes what the pipe holds. Returns False at its end."""
        self.record(data := os.read(pipe, _CHUNK_BYTES))
        self.backlog += data
        return bool(data)

    def record(self, data: bytes) -> None:
        """Appends to the journal, until that first fails: one with a gap must never look whole."""
        try:
            while self._journal is not None and data:
                data = data[os.write(self._journal, data) :]
        except OSError:
            self._journal = None

    def pass_on(self) -> None:
        try:
            del self.backlog[: os.write(1, self.backlog)]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            self.backlog.clear()


def _start(size: int, stdout: int) -> int:
    request = b""
    while len(request) < size:
        request += os.read(0, size - len(request)) or sys.exit(1)
    command, env = marshal.loads(request)
    try:
        return os.posix_spawnp(
            command[0],
            command,
            env,
            file_actions=[(os.POSIX_SPAWN_DUP2, stdout, 1)],
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores them.
        )
    except OSError as error:
        sys.exit(f"{NOT_STARTED}{error.errno}")
    finally:
        os.close(stdout)


def _follow(pid: int, pipe: int, signals: int, output: _Output) -> int:
    """Copies the program's output until it exits, and returns its exit status.

    SIGURG says that the worker has died, and other programs ignore it. This one is then killed
    before the rest of its group: if it were told to stop, or lost a child, it might exit with 0.
    """
    is_open = True
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        has_room = is_open and len(output.backlog) < _BACKLOG_BYTES
        ready, _, _ = select.select([signals, *[pipe] * has_room], [1] * bool(output.backlog), [])
        if signals in ready and signal.SIGURG in os.read(signals, 64):
            os.kill(pid, signal.SIGKILL)
        if pipe in ready:
            is_open = output.take(pipe)
        output.pass_on()
    if select.select([pipe], [], [], 0)[0]:  # Not to its end: a child may hold it open.
        output.take(pipe)
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def main(mark: str, size: str) -> int:
    (signals, wake_up), (pipe, stdout) = os.pipe(), os.pipe()
    os.set_blocking(wake_up, False)
    os.set_blocking(1, False)
    signal.set_wakeup_fd(wake_up)
    for number in (signal.SIGCHLD, signal.SIGURG, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    output = _Output(os.environ.get(JOURNAL, ""))
    code = _follow(_start(int(size), stdout), pipe, signals, output)
    output.record(f"\0{mark} {code}\n".encode())
    os.set_blocking(1, True)
    while output.backlog:
        output.pass_on()
    return code


if __name__ == "__main__":
    os._exit(main(*sys.argv[-2:]))
