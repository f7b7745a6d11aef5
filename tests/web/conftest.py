import os
import re
import shutil
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from durable_debate.agents.cli.command import CommandAgent
from durable_debate.agents.registry import APIS, CLIS, FALLBACK, AgentRegistry
from durable_debate.settings import Settings
from support.homes import OUTSIDE, PATIENCE, Home
from support.servers import Server

_AGREES = """
[agents.{name}]
kind = "command"
command = ["/bin/sh", "-c", "while read -r line; do :; done; echo 'ANSWER: yes'"]
"""
_OTHERS = """
[agents.absent]
kind = "command"
command = ["no-such-program"]

[repos]
shop = "~/shop"
"""

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def web_home(tmp_path_factory):
    """Whatever a request names or leaves out, it can reach no real agent, and fetch no model."""
    home = Home(tmp_path_factory.mktemp("web"))
    agents = "".join(_AGREES.format(name=name) for name in (*CLIS, FALLBACK, *APIS))
    home.configure(agents + _OTHERS)
    (home.user / "shop").mkdir()
    (home.user / "shop/pay.py").write_text("pass\n" * 200 + "if people:\n    share(total)\n")
    assert all(isinstance(agent, CommandAgent) for agent in AgentRegistry(Settings(home.env)))
    yield home
    home.close()


@pytest.fixture(scope="session")
def _server(web_home):
    with Server(web_home) as server:
        yield server


@pytest.fixture
def server(_server):
    with mock.patch.dict(os.environ, _server.home.env, clear=True):
        yield _server


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    # The whole browser builds a window for each test, which takes over a second.
    names = ("chromium-headless-shell", "chromium")
    found = (shutil.which(name, path=OUTSIDE.get("PATH")) for name in names)
    if not (chromium := next(filter(None, found), None)):
        pytest.skip("chromium is not installed")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(tmp_path_factory.mktemp("browser"))}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, env=env)


@pytest.fixture
def page(browser):
    """It fails its test if a script breaks, or if anything is asked of another host."""
    context = browser.new_context(reduced_motion="reduce")  # No graphics card draws the frames.
    page, faults = context.new_page(), []
    page.set_default_timeout(PATIENCE * 1000)
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    ours = re.compile(r"http://127\.0\.0\.1:\d+/(?!leak)|data:|file:")
    page.on("request", lambda request: ours.match(request.url) or faults.append(request.url))
    yield page
    context.close()
    assert not faults
