import shutil

import pytest

from durable_debate.service.dev_server import TEMPORAL
from support.homes import CACHE
from support.other_user import OtherUser


@pytest.fixture
async def temporal_cli(temporal):
    """The path of Temporal's own command."""
    return await TEMPORAL.get(None, {}, CACHE, lambda progress: None)


@pytest.fixture(scope="module")
def other_user():
    with OtherUser() as user:
        yield user


@pytest.fixture
def their_temporal(other_user, temporal_cli):
    """Runs Temporal's command as another user, and returns all that it prints."""
    if not (program := other_user.folder / temporal_cli.name).exists():
        shutil.copy(temporal_cli, program)

    def run(home, *arguments):
        address = home.json("status")["temporal_address"]
        done = other_user.run(str(program), *arguments, "--address", address)
        return done.stdout + done.stderr

    return run
