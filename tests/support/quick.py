"""`pytest --quick`: the tests that need nothing fetched, and no service or command started.

No test has to be marked. Those whose fixtures show what they need are left out. Any other is
skipped at the moment when it asks for a program, a model, uv or another Python process.
"""

import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import pytest

from durable_debate.system import hub
from durable_debate.system.programs import Program
from support import homes

SLOW_FIXTURES = {
    "shared_home",
    "web_home",
    "keys_home",
    "browser",
    "release",
    "data",
    "locked_requirements",
}
NOWHERE = "http://127.0.0.1:0"
"""Nothing can listen there."""
_PROXIES = ("http_proxy", "https_proxy", "all_proxy")
_SYSTEM_TOOLS = ("git", "sh")


class QuickTier:
    """A plugin. It has to be made before the tests are imported."""

    def __init__(self):
        self._undo = ExitStack()
        folder = Path(self._undo.enter_context(tempfile.TemporaryDirectory(prefix="quick-")))
        self._skip_what_is_slow()
        self._cut_off(cache=folder / "cache", programs=folder / "bin")

    def _skip_what_is_slow(self):
        get, start = Program.get, subprocess.Popen.__init__

        def start_unless_slow(process, args, *arguments, **options):
            program = str(args[0]) if isinstance(args, list | tuple) else None
            if program == str(homes.ROOT / "uv"):
                pytest.skip("not quick: it needs uv and the package index")
            # With -S it has no packages, like the scripted agent, and so starts at once.
            if program == sys.executable and "-S" not in args:
                pytest.skip("not quick: it needs another Python")
            start(process, args, *arguments, **options)

        async def get_unless_fetched(program, configured, env, into, report):
            if not program.find(configured, env, into):
                pytest.skip(f"not quick: it needs {program.name}")
            return await get(program, configured, env, into, report)

        def skip(what):
            return lambda *arguments, **options: pytest.skip(f"not quick: it needs {what}")

        self._patch(Program, "get", get_unless_fetched)
        self._patch(hub, "download", skip("a model"))
        self._patch(subprocess.Popen, "__init__", start_unless_slow)
        self._patch(homes.Home, "debate", skip("a process of the command"))
        sys.modules["pref_voting"] = None  # It compiles for ten seconds as it loads.
        self._patch(homes.Home, "close", lambda home: None)

    def _cut_off(self, cache, programs):
        """Whatever gets past the skips finds an empty cache, no npm or browser, and no network."""
        programs.mkdir()
        for name in _SYSTEM_TOOLS:
            if found := shutil.which(name, path=homes.OUTSIDE.get("PATH")):
                (programs / name).symlink_to(found)
        env = dict.fromkeys(_PROXIES, NOWHERE) | {"no_proxy": "127.0.0.1,localhost,::1"}
        env |= {name.upper(): value for name, value in env.items()}
        env |= {"PATH": str(programs), "HF_HUB_OFFLINE": "1", "DEBATE_CACHE": str(cache)}
        self._undo.enter_context(mock.patch.dict(homes.OUTSIDE, env))
        self._patch(homes, "CACHE", cache)

    def _patch(self, owner, name, value):
        self._undo.enter_context(mock.patch.object(owner, name, value))

    def pytest_collection_modifyitems(self, config, items):
        slow = [item for item in items if SLOW_FIXTURES.intersection(item.fixturenames)]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if SLOW_FIXTURES.isdisjoint(item.fixturenames)]

    def pytest_unconfigure(self):
        self._undo.close()
