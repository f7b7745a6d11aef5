"""The code of a release, taken from git, to run beside that of the working tree."""

import copy
import io
import shutil
import subprocess
import sys
import tarfile

import pytest

from support.homes import OUTSIDE, ROOT

COMMITS = {"0.1.0": "30c0c98", "0.2.0": "2dad62b"}
"""Each released version's commit. keep.py refuses to write the files of a version that is here."""
LAST = "0.2.0"
"""The release before the working tree's version."""


class Release:
    def __init__(self, folder, version=LAST):
        """Unpacks it into `folder`. Skips the test where git cannot give it."""
        commit, self.source = COMMITS[version], folder / "src" / "durable_debate"
        if not (git := shutil.which("git", path=OUTSIDE.get("PATH", ""))):
            pytest.skip(f"git is not on PATH, and the released code is commit {commit}")
        lookup = subprocess.run(
            [git, "archive", commit, "src"], cwd=ROOT, env=OUTSIDE, capture_output=True
        )
        if lookup.returncode:
            why = lookup.stderr.decode(errors="replace").strip()
            pytest.skip(f"this checkout lacks the released commit {commit}: {why}")
        with tarfile.open(fileobj=io.BytesIO(lookup.stdout)) as files:
            files.extractall(folder, filter="data")
        self.env = {"PYTHONPATH": str(folder / "src")}
        ask = [sys.executable, "-c", "import durable_debate; print(durable_debate.__file__)"]
        found = subprocess.check_output(ask, cwd=folder, env=self.env, text=True)
        assert found.startswith(str(folder)), f"the release is hidden by {found}"

    def installed_in(self, home):
        """The same home, with commands that run the released code."""
        released = copy.copy(home)
        released.env = home.env | self.env
        return released

    def made(self, call):
        """Whether a released worker made this call to the scripted agent."""
        return self.env.items() <= call.env.items()
