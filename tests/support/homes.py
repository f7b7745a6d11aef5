"""A user's machine, built from nothing, so that no test can reach a real agent or key."""

import asyncio
import json
import os
import random
import re
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import platformdirs
import psutil

from durable_debate.agents.environment import NETWORK, matching
from durable_debate.sealing.keys import read_keys
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.system.ports import free_port
from support import forked

ROOT = Path(__file__).parents[2]
OUTSIDE = dict(os.environ)
"""The environment that pytest was started in. Only what fetches things is passed on from it."""
CACHE = Path(OUTSIDE.get("DEBATE_CACHE") or platformdirs.user_cache_path("durable-debate"))
PATIENCE = 90
COMMAND = (sys.executable, "-m", forked.COMMAND)
FORKS = forked.ForkServer(CACHE)
_PORTS = range(10_000, 30_000)
"""Clear of Temporal's usual ones, and of those that the system hands out."""

SCRIPTED = f"""
[agents.scripted]
kind = "command"
command = {json.dumps([sys.executable, "-I", "-S", str(ROOT / "tests/support/scripted_agent.py")])}
concurrency = 32
"""
_VARIANTS = {
    "priced": "price = { input = 10, output = 50 }",
    "free": "price = { input = 0, output = 0 }",
    "narrow": "context_tokens = 4000",
    "single": "concurrency = 1",
}
_AGENTS = SCRIPTED + "".join(
    SCRIPTED.replace("scripted]", f"{name}]").replace("concurrency = 32", setting)
    for name, setting in _VARIANTS.items()
)


def says(answer, text="It follows from the facts.", confidence=0.8):
    return f"{text}\nANSWER: {answer}\nCONFIDENCE: {confidence}"


def until(condition, what):
    asked = time.monotonic()
    deadline = asked + PATIENCE
    while not (value := condition()):
        now = time.monotonic()
        assert now < deadline, f"gave up waiting for {what}"
        # A condition that runs a command would otherwise take a core from what it waits for.
        time.sleep(0.05 + min(now - asked, 0.5))
        asked = time.monotonic()
    return value


def alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def process_of(parent, *command):
    """Returns the id of a process below another that runs this command, if there is one."""
    for child in parent.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if child.cmdline() == [*command]:
                return child.pid
    return None


class Script:
    """What the scripted agent does in one debate. See scripted_agent.py."""

    def __init__(self, home, steps):
        self.folder = home / "scripts" / f"s{uuid.uuid4().hex[:8]}"
        self.folder.mkdir(parents=True)
        (self.folder / "script.json").write_text(json.dumps(steps))
        self.agent = f"scripted:{self.folder.name}"
        self._calls = {}

    def seats(self, names="abc", agent="scripted"):
        return [{"agent": agent, "model": self.folder.name, "name": name} for name in names]

    def calls(self, **wanted):
        files = sorted(self.folder.glob("*.call"))
        for file in files:
            if file not in self._calls:  # Prompts may be large, and tests wait by polling this.
                self._calls[file] = json.loads(file.read_text())
        calls = (self._calls[file] for file in files)
        return [SimpleNamespace(**call) for call in calls if wanted.items() <= call.items()]

    def keys(self):
        return sorted(call.key for call in self.calls())

    async def reached(self, count=1, **wanted):
        await asyncio.to_thread(until, lambda: len(self.calls(**wanted)) >= count, wanted)

    def open_gate(self, name):
        (self.folder / name).touch()


class Home:
    may_fork = False
    """Whether a command may skip Python's start. A benchmark's must not."""

    def __init__(self, folder):
        self.user, self.path, self.bin = folder / "user", folder / "debate-home", folder / "bin"
        for path in (self.user, self.path, self.bin):
            path.mkdir()
        self.env = matching(OUTSIDE, [*NETWORK, "HF_HUB_*", "HF_ENDPOINT"]) | {
            "HOME": str(self.user),
            "PATH": str(self.bin),
            "LANG": "C.UTF-8",
            "DEBATE_HOME": str(self.path),
            "DEBATE_CACHE": str(CACHE),
            "DEBATE_PORT": str(free_port(random.SystemRandom().choice(_PORTS))),
            "OMP_NUM_THREADS": "1",  # The local model's threads spin while one waits for a core.
            "OLLAMA_HOST": "127.0.0.1:0",  # Nothing can listen there, least of all the user's own.
        }
        self.configure("")

    def configure(self, toml):
        (self.path / "config.toml").write_text(toml + _AGENTS)

    def script(self, steps):
        return Script(self.path, steps)

    def popen(self, *arguments, program=COMMAND, env=None, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.user, "encoding": "utf-8", **pipes, **options}
        forks = self.may_fork and program == COMMAND and options.keys() <= forked.OPTIONS
        start = FORKS.popen if forks else subprocess.Popen
        return start([*program, *arguments], env=self.env | (env or {}), **options)

    def debate(self, *arguments, code=0, stdin="", timeout=PATIENCE, **options):
        """Runs the command as a user would, and checks its exit code."""
        with self.popen(*arguments, **options) as process:
            try:
                out, err = process.communicate(stdin, timeout=timeout)
            finally:
                process.kill()
        assert process.returncode == code, f"{out}\n{err}"
        assert "Traceback" not in err, err
        return SimpleNamespace(out=out, err=err)

    def json(self, *arguments, **options):
        return json.loads(self.debate(*arguments, "--json", **options).out)

    async def temporal(self):
        """Returns a Temporal client of the running local service, with the home's key."""
        from temporalio.client import Client

        from durable_debate import EncryptionPlugin

        address = ServiceFolder(self.path).read().address
        return await Client.connect(address, plugins=[EncryptionPlugin(Settings(self.env))])

    def log(self):
        return (self.path / "service" / "worker.log").read_text()

    def close(self):
        if (self.path / "service").exists():
            self.debate("down", "--now")


def marks_in(home, *marks):
    """Returns, by mark, the home's files that have it in their name or bytes, but the scripts.

    A sealed payload counts as what it holds, since its key is in the home too.
    """
    found = {}
    # Unlike `rglob`, this passes over a folder that is deleted meanwhile.
    listed = os.walk(home.path)
    for path in (Path(top, each) for top, folders, files in listed for each in folders + files):
        name = path.relative_to(home.path)
        with suppress(FileNotFoundError):  # A running service's files come and go.
            data = bytes(name) + (path.read_bytes() if path.is_file() else b"")
            data += b"".join(_sealed_in(data, home.path / "service.key"))
            for mark in marks if name.parts[0] != "scripts" else ():
                if mark.encode() in data:
                    found.setdefault(mark, []).append(str(name))
    return found


_ENTRY = rb"\n.\n(?:\x08encoding\x12\x14binary/debate-sealed|\x06key-id\x12\x10\w{16}|"
_ENTRY += rb"\x0bworkflow-id\x12.(?P<label>[ -~]+))"
_SEALED = re.compile(rb"(?:%b){2,3}\x12(?P<size>[\x80-\xff]*[\x00-\x7f])" % _ENTRY, re.S)


def _sealed_in(data, key_file):
    """Yields the sealed payloads that lie in one piece in some bytes, opened."""
    for found in _SEALED.finditer(data):
        size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(found["size"]))
        sealed = data[found.end() : found.end() + size]
        yield read_keys(key_file)[0].open(sealed, found["label"] or b"") or b""
