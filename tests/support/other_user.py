"""Runs programs as a second user of the machine. Where the suite may not, the test is skipped.

That user may be unable to read the folders of this Python and of the cache. So it runs the
system's programs, or what `OtherUser.share` has put within its reach.
"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.homes import PATIENCE

UID = 65534
_PATH = "/usr/bin:/bin"


class OtherUser:
    """A context manager. `folder` is that user's home and working folder."""

    def __enter__(self):
        if os.geteuid() == UID or not _may_switch():
            pytest.skip("the suite may not switch to another user")
        # The folders that pytest makes are closed to other users.
        self.folder = Path(tempfile.mkdtemp(prefix="other-user-", dir="/tmp"))
        os.chown(self.folder, UID, UID)
        return self

    def __exit__(self, *exception):
        shutil.rmtree(self.folder)

    def share(self, program):
        """Returns the path of a copy that the other user can run."""
        copy = self.folder / Path(program).name
        shutil.copyfile(program, copy)
        copy.chmod(0o755)
        return copy

    def popen(self, *command, env=None, **options):
        return subprocess.Popen(command, **self._options(command, env), **options)

    def run(self, *command, env=None, input=""):
        """Returns the finished process with its output as text, whatever its exit code."""
        options = self._options(command, env)
        return subprocess.run(
            command, input=input, capture_output=True, timeout=PATIENCE, **options
        )

    def curl(self, url, *arguments):
        """Returns the status and the body of the response. Without one, the status is 0."""
        options = ["--silent", "--globoff", "--write-out", "\n%{http_code}"]
        body, _, status = self.run("curl", *options, *arguments, url).stdout.rpartition("\n")
        return int(status), body

    def _options(self, command, env):
        if not shutil.which(command[0], path=_PATH):
            pytest.skip(f"{command[0]} is not installed")
        env = {"PATH": _PATH, "HOME": str(self.folder), **(env or {})}
        return {**_identity(), "env": env, "cwd": self.folder, "text": True}


def _identity():
    return {"user": UID, "group": UID, "extra_groups": []}


def _may_switch():
    try:
        return subprocess.run(["/bin/sh", "-c", ":"], cwd="/", **_identity()).returncode == 0
    except OSError:
        return False
