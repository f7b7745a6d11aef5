"""Starts the product's processes as forks of one that has loaded it, which saves their imports.

Each is still a process of its own, with its own environment, folder, streams and exit code.
`fork_server.py` makes the forks.
"""

import json
import os
import select
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

COMMAND = "durable_debate"
SUPERVISOR = "durable_debate.service.supervisor"
WORKER = "durable_debate.service.worker"

UNFORKED_SERVICE = "UNFORKED_SERVICE"
"""With this variable, a forked command starts the service as it does for a user."""
OPTIONS = {"stdin", "stdout", "stderr", "cwd", "env", "encoding"}
"""Those of `Popen` that a test may give to a fork."""

_NUMBER = struct.Struct("i")


def send_number(channel, number):
    channel.sendall(_NUMBER.pack(number))


def _receive_number(channel):
    data = channel.recv(_NUMBER.size, socket.MSG_WAITALL)
    assert data, "the fork server failed: see the captured stderr"
    return _NUMBER.unpack(data)[0]


class Request(NamedTuple):
    command: list[str]
    """Python, perhaps `-P`, `-m`, a module and its arguments."""
    env: dict[str, str]
    cwd: str
    new_session: bool
    group: int | None

    @property
    def module(self):
        return self.command[self.command.index("-m") + 1]

    @property
    def arguments(self):
        return self.command[self.command.index("-m") + 2 :]

    def send(self, channel, streams, server):
        socket.send_fds(channel, [b"."], [*streams, server.fileno()])
        channel.sendall(f"{json.dumps(self)}\n".encode())

    @classmethod
    def receive(cls, channel):
        """Returns it and a socket to the server. Its streams replace this process's own."""
        *streams, server = socket.recv_fds(channel, 1, 4)[1]
        os.set_inheritable(server, False)
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
            os.close(descriptor)
        with channel.makefile() as lines:
            return cls(*json.loads(lines.readline())), socket.socket(fileno=server)


class OwnFork(subprocess.Popen):
    """A process that this one forked earlier, and that waits at the other end of `server`."""

    def __init__(self, server, command, *, env, cwd, **options):
        self._server = server
        self._request = Request(
            [*map(os.fsdecode, command)],
            {name: os.fsdecode(value) for name, value in env.items()},
            str(Path(cwd).absolute()),
            options.get("start_new_session", False),
            options.get("process_group"),
        )
        super().__init__(command, **options)

    def _execute_child(self, *arguments):
        """Replaces the step of `Popen` that starts the program, once it has opened the pipes."""
        pipes = stdin, _, _, stdout, _, stderr = arguments[10:16]
        streams = [n if end == -1 else end for n, end in enumerate((stdin, stdout, stderr))]
        self._channel, theirs = socket.socketpair()
        with theirs:
            socket.send_fds(self._server, [b"."], [theirs.fileno()])
        self._request.send(self._channel, streams, self._server)
        self.pid = _receive_number(self._channel)
        self._close_pipe_fds(*pipes)


class Fork(OwnFork):
    """A fork of the server. It is not our child, so its exit code comes through the channel."""

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            ended = select.poll()
            ended.register(self._channel, select.POLLIN)
            if not ended.poll(None if timeout is None else max(0, timeout * 1000)):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._waitpid_lock:
                if self.returncode is None:
                    self.returncode = _receive_number(self._channel)
        return self.returncode

    def __del__(self):
        with suppress(AttributeError):
            self._channel.close()


def popen_for(module, start):
    """Returns a `Popen` that leaves `python -P -m module` to the function `start`."""
    wanted = [sys.executable, "-P", "-m", module]

    class Popen(subprocess.Popen):
        def __new__(cls, args, *more, **options):
            if isinstance(args, list | tuple) and [*args[:4]] == wanted:
                return start(args, *more, **options)
            return super().__new__(cls)

    return Popen


class ForkServer:
    """Starts `fork_server.py` when a process is first wanted."""

    def __init__(self, cache):
        self._env = {"HOME": os.devnull, "LANG": "C.UTF-8", "DEBATE_CACHE": str(cache)}
        self._starting, self._socket = threading.Lock(), None

    def popen(self, command, **options):
        """Like `subprocess.Popen`, for `python -m` and a module of the product."""
        with self._starting:
            self._socket = self._socket or self._start()
        return Fork(self._socket, command, **options)

    def _start(self):
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "support.fork_server"],
                env=self._env,
                cwd=Path(__file__).parents[1],
                stdin=theirs,
                stdout=subprocess.DEVNULL,
            )
        return ours
