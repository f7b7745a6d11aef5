"""A process that loads the product once, and forks for each `python -m` that it is asked to run.

`forked.py` is its client. It has no threads, so a fork is safe. It ends when its clients have.
"""

import atexit
import gc
import importlib
import os
import pkgutil
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import durable_debate
from durable_debate.engine.spans import block_parser
from durable_debate.masking import scanner
from durable_debate.models.frozen import Frozen
from support import forked

_LOADED_ON_FIRST_USE = (
    "acp.connection",
    "genai_prices.data",
    "httpcore2",
    "httpx2",
    "json_repair",
    "jsonschema",
    "uvicorn",
)
"""The libraries that the product imports inside a function, and that many tests reach."""
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "DYLD_")
"""How the names of the variables begin that a running Python no longer heeds."""


def load():
    gc.disable()
    for module in pkgutil.walk_packages(durable_debate.__path__, "durable_debate."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for name in _LOADED_ON_FIRST_USE:
        importlib.import_module(name)
    list(scanner.known_keys("0" * 40))  # This loads the rules for keys.
    block_parser()
    build_models(Frozen)
    # The command's consoles read the terminal and the environment as they are imported.
    for name in [name for name in sys.modules if name.startswith("durable_debate.cli")]:
        del sys.modules[name]
    del durable_debate.cli
    gc.freeze()  # A collection would copy every page into the fork.
    gc.enable()


def build_models(base):
    """Builds the validators that each process would otherwise build on first use."""
    for model in base.__subclasses__():
        model.model_rebuild(raise_errors=False)
        build_models(model)


def serve(server):
    """Returns only in a fork, with the channel on which its request comes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # After a Ctrl-C, services are yet to be stopped.
    while channel := accept(server):
        if not os.fork():
            server.close()
            if pid := os.fork():
                report_exit(pid, channel)
            return channel
        channel.close()
        reap()
    reap()
    os._exit(0)


def reap():
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def accept(server):
    """Returns the next client's channel, or None if there will be no more."""
    _, descriptors, _, _ = socket.recv_fds(server, 1, 1)
    return socket.socket(fileno=descriptors[0]) if descriptors else None


def report_exit(pid, channel):
    try:
        forked.send_number(channel, os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    finally:
        os._exit(0)


def become(channel):
    """Turns this process into the one that is asked for, and runs it."""
    try:
        request, server = forked.Request.receive(channel)
        if request.new_session:
            os.setsid()
        elif request.group is not None:
            os.setpgid(0, request.group)
        os.chdir(request.cwd)
        signal.signal(signal.SIGINT, signal.default_int_handler)
    finally:  # Or the client would take the exit code for the pid.
        forked.send_number(channel, os.getpid())
        channel.close()
    if needs_a_new_python(request.env):
        os.execve(sys.executable, request.command, request.env)
    adopt(request)
    if request.module == forked.COMMAND and forked.UNFORKED_SERVICE not in request.env:
        subprocess.Popen = forked.popen_for(forked.SUPERVISOR, partial(forked.Fork, server))
    else:
        server.close()
    if request.module == forked.SUPERVISOR:
        keep_a_spare_worker()
    run(request.module)


def needs_a_new_python(env):
    """Returns whether a new Python would differ from this one: in a setting, or in a module."""

    def settings(variables):
        names = {name for name in variables if name.startswith(_READ_AT_START)} - {"PYTHONPATH"}
        return {name: variables[name] for name in names}

    added = {path.stem for folder in python_path(env) for path in Path(folder).glob("*")}
    hidden = added & {*sys.modules, "sitecustomize"}
    return bool(hidden) or settings(env) != settings(os.environ)


def python_path(env):
    return [folder for folder in env.get("PYTHONPATH", "").split(os.pathsep) if folder]


def adopt(request):
    """Sets what Python takes from its environment and arguments as it starts."""
    os.environ.clear()
    os.environ.update(request.env)
    time.tzset()
    tempfile.tempdir = None
    sys.argv[1:] = request.arguments
    here = [] if request.command[1] == "-P" else [request.cwd]
    sys.path[:] = [*here, *python_path(request.env), *sys.path]
    sys.stdin, sys.stdout, sys.stderr = sys.__stdin__, sys.__stdout__, sys.__stderr__ = (
        os.fdopen(0, errors=sys.stdin.errors, newline="\n", closefd=False),
        os.fdopen(1, "w", errors=sys.stdout.errors, closefd=False),
        os.fdopen(2, "w", buffering=1, errors=sys.stderr.errors, closefd=False),
    )


def keep_a_spare_worker():
    """Forks the supervisor's first worker now, before there are threads.

    That makes it the supervisor's own child, in its session. Any later worker is a new Python.
    """
    ours, theirs = socket.socketpair()
    if not os.fork():
        ours.close()
        with theirs:
            channel = accept(theirs)
        become(channel) if channel else os._exit(0)
    theirs.close()
    real = subprocess.Popen

    def start(command, **options):
        subprocess.Popen = real
        with ours:
            return forked.OwnFork(ours, command, **options)

    subprocess.Popen = forked.popen_for(forked.WORKER, start)


def run(module):
    if module != forked.COMMAND:
        del sys.modules[module]  # Or runpy warns that it has been imported.
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        if not isinstance(ending.code, int | None):
            raise
        exit_early(ending.code or 0)
    exit_early(0)


def exit_early(code):
    """Exits as Python does, but frees no module: that would copy most of the server's pages."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


if __name__ == "__main__":
    load()
    del sys.path[0]  # The folder of the tests.
    become(serve(socket.socket(fileno=os.dup(0))))
