import json
import os
import shutil
from contextlib import asynccontextmanager, contextmanager

import pytest

from durable_debate.sandbox.sandbox import Sandbox
from durable_debate.settings import Settings
from durable_debate.snapshots.freeze import freeze
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.storage.blobs import Folder
from support.other_user import UID, OtherUser


class Machine:
    """A user's home, a debate's home and a checkout, all in one folder."""

    def __init__(self, folder, bubblewrap, uid=None):
        self.folder, self.bubblewrap, self.uid = folder, bubblewrap, uid
        self.user, self.home = folder / "user", folder / "debate-home"
        self.checkout, self.copies = self.user / "project", self.home / "snapshot-copies"
        self.env = {"HOME": str(self.user), "DEBATE_HOME": str(self.home), "PATH": ""}
        self.env["DEBATE_CACHE"] = str(folder / "cache")
        self.configure()
        self.freeze({"app.txt": "as reviewed\n"})

    def write(self, path, text="canary\n"):
        (path := self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def configure(self, more="", **sandbox):
        lines = [f"{key} = {json.dumps(value, default=str)}" for key, value in sandbox.items()]
        head = f'[programs]\nbwrap = "{self.bubblewrap}"\n[sandbox]'
        self.write(
            self.env.get("DEBATE_CONFIG", self.home / "config.toml"),
            "\n".join([head, *lines, more]),
        )

    def freeze(self, files):
        for name, text in files.items():
            self.write(self.checkout / name, text)
        blobs = Folder(self.home / "texts")
        self.snapshot = Snapshot(blobs, freeze(self.checkout, blobs).snapshot.hash)

    def sandbox(self):
        return Sandbox(Settings(self.env), self.copies)

    @contextmanager
    def as_its_user(self):
        """Makes this process the machine's user, who then owns all that is in the folder."""
        if self.uid is None:
            yield
            return
        for path in self.folder.rglob("*"):
            os.lchown(path, self.uid, self.uid)
        os.setresgid(self.uid, self.uid, 0)
        os.setresuid(self.uid, self.uid, 0)
        try:
            yield
        finally:
            os.setresuid(0, 0, 0)
            os.setresgid(0, 0, 0)

    @asynccontextmanager
    async def opened(self, files=None):
        with self.as_its_user():
            async with self.sandbox().opened(self.snapshot, self.checkout, files or {}) as session:
                yield session

    async def run(self, command, files=None):
        async with self.opened(files) as session:
            return await session.run(command)

    async def check(self):
        with self.as_its_user():
            return await self.sandbox().check(self.snapshot, self.checkout, lambda progress: None)


@pytest.fixture
def machine(tmp_path, bubblewrap):
    return Machine(tmp_path, bubblewrap)


@pytest.fixture(params=["the suite's user", "a second user"])
async def any_machine(request, machine):
    """For what the kernel treats differently for root, which the suite is if it may switch."""
    if request.param == "the suite's user":
        yield machine
        return
    with OtherUser() as other:
        await machine.run("echo loaded")  # The other user may be unable to import anything.
        program = other.folder / "bin" / "bwrap"
        for folder in (program.parent, libraries := other.folder / "lib"):
            folder.mkdir()
        shutil.copy(machine.bubblewrap, program)
        for library in machine.bubblewrap.parents[1].glob("lib/libcap.so*"):
            shutil.copy(library, libraries)
        yield Machine(other.folder, program, UID)
