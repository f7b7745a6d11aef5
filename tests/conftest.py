import os
import signal
import subprocess
from collections import Counter
from pathlib import Path
from unittest import mock

import psutil
import pytest
from hypothesis import settings

from durable_debate import DebateClient, DebateConfig
from durable_debate.service.local import LocalService
from durable_debate.settings import Settings
from support import forked
from support.homes import FORKS, OUTSIDE, ROOT, Home
from support.loopback_api import LoopbackApi
from support.quick import SLOW_FIXTURES, QuickTier
from support.sandboxing import bubblewrap  # noqa: F401  # A fixture.

# A shell starts background jobs with Ctrl-C ignored, which the commands under test would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

Home.may_fork = True

LONG_FILES = (
    "agents/test_local.py",
    "agents/test_real_clis.py",
    "agents/test_acp_clis.py",
    "service/test_local_service.py",
    "workflows/test_patience.py",
    "cluster/test_many_workers.py",
    "service/test_chaos.py",
    "evaluation/test_batch.py",
    "compatibility/test_mixed_workers.py",
    "web/test_page.py",
    "embedding/test_remote_examples.py",
    "service/test_stalls.py",
    "workflows/test_size.py",
    "agents/test_schemas.py",
    "agents/test_gemini_long_lived.py",
    "review/test_gate_property.py",
    "service/test_deleting.py",
    "service/test_deleting_asks.py",
    "service/test_database.py",
    "evaluation/test_paying_by_row.py",
    "web/test_openapi.py",
    "compatibility/test_unreplayable_runs.py",
)
"""They begin first, so that their downloads and waits pass while other tests use the cores."""


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only what needs no download or service")


def pytest_configure(config):
    if config.option.quick:
        config.option.reportchars = "fE"  # Its skips are no news.
        if config.getoption("dist", "no") == "no":  # This process runs tests, not other processes.
            config.pluginmanager.register(QuickTier())


def pytest_xdist_auto_num_workers(config):
    """Tests of a service wait about half of the time. Each worker has a service of its own."""
    cores = len(psutil.Process().cpu_affinity()) if psutil.LINUX else psutil.cpu_count()
    return min(cores, 4) if config.option.quick else min(2 * cores, 8)


def pytest_collection_modifyitems(items):
    """Leaves the files that need no service to the end, where they keep every worker busy."""
    first = {ROOT / "tests" / name: place for place, name in enumerate(LONG_FILES)}
    slow = Counter(item.path for item in items if not SLOW_FIXTURES.isdisjoint(item.fixturenames))
    # Of the other files, any that has a home may start a service in it.
    with_homes = {item.path for item in items if {"home", "quiz_home"} & {*item.fixturenames}}
    items.sort(
        key=lambda item: (
            first.get(item.path, len(first)),
            -slow[item.path],
            item.path not in with_homes,
        )
    )


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    """One local service for the tests that neither stop it nor change its config."""
    home = Home(tmp_path_factory.mktemp("shared"))
    home.env[forked.UNFORKED_SERVICE] = "1"
    yield home
    home.close()


@pytest.fixture(autouse=True)
def _nothing_of_the_users(request):
    """No test sees the user's HOME, PATH or keys, so none can spend their money."""
    # Not an argument, or every test would seem to `--quick` to need the service.
    shared_home = request.getfixturevalue("shared_home")
    with mock.patch.dict(os.environ, shared_home.env, clear=True):
        yield


@pytest.fixture
def home(tmp_path):
    """A home of the test's own."""
    home = Home(tmp_path)
    popen = forked.popen_for(forked.SUPERVISOR, FORKS.popen)
    with (
        mock.patch.dict(os.environ, home.env, clear=True),
        mock.patch.object(subprocess, "Popen", popen),
    ):
        yield home
    home.close()


@pytest.fixture
async def temporal(shared_home):
    """A Temporal client of the shared service, as its owner might have."""
    await LocalService(Settings(shared_home.env), lambda notice: None).ensure()
    return await shared_home.temporal()


@pytest.fixture
def api():
    api = LoopbackApi()
    yield api
    api.close()


@pytest.fixture
def debate(shared_home):
    """Runs a debate among scripted seats, and returns its record and its script."""

    async def run(steps, seats="abc", agent="scripted", **options):
        script = shared_home.script(steps)
        config = {"topic": "Which one?", "agents": script.seats(seats, agent), **options}
        return await DebateClient().run(DebateConfig(**config)), script

    return run


@pytest.fixture
def begin(shared_home):
    """The same, but it returns the debate's id without waiting."""

    async def start(steps, **options):
        script = shared_home.script(steps)
        config = {"topic": "Which one?", "agents": script.seats(), **options}
        return await DebateClient().start(DebateConfig(**config)), script

    return start


@pytest.fixture(scope="session")
def data():
    """Recorded outputs of real models, and real ballots."""
    if not OUTSIDE.get("DEBATE_DATA"):
        pytest.skip("DEBATE_DATA does not name the folder of recorded data")
    return Path(OUTSIDE["DEBATE_DATA"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """CI installs all that the tests need, so there a skip means that something was not tested."""
    report = yield
    optional = "data" in item.fixturenames and not OUTSIDE.get("DEBATE_DATA")
    optional |= "release" in item.fixturenames  # A shallow clone lacks the released commit.
    optional |= item.config.option.quick
    if report.skipped and OUTSIDE.get("CI") and not optional:
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr[2]}"
    return report
