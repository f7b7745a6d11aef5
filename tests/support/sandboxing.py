"""Bubblewrap for tests. It is fetched once into the cache that all homes share, as Temporal is."""

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from durable_debate.sandbox.bubblewrap import get_bubblewrap
from durable_debate.settings import Settings


@pytest.fixture(scope="session")
def bubblewrap(shared_home):
    """The program's path. Every `Home` then finds it, with no config."""
    if sys.platform != "linux":
        pytest.skip("the sandbox needs Linux")
    getting = get_bubblewrap(Settings(shared_home.env), lambda progress: None)
    with ThreadPoolExecutor(1) as thread:  # This thread may have an event loop already.
        return thread.submit(asyncio.run, getting).result()
