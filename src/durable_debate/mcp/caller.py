"""Gives a tool its client, unless the caller is an agent in a debate."""

from contextlib import suppress

import psutil  # type: ignore[import-untyped]

from durable_debate.client.client import DebateClient
from durable_debate.mcp.results import StatusLine
from durable_debate.models.errors import BadInputError
from durable_debate.system.processes import MARK


def new_client(line: StatusLine | None = None) -> DebateClient:
    """Returns a new client, so that a change to the config file needs no restart of the host."""
    _refuse_agents()
    return DebateClient(read_files=False, on_notice=(line or StatusLine()).notice)


def _refuse_agents() -> None:
    """Raises if the caller is one of a debate's own agents, which may not start debates.

    Hosts drop environment variables, so the parent processes are checked too.
    """
    ourselves = psutil.Process()
    for process in (ourselves, *ourselves.parents()):
        with suppress(psutil.Error):
            if MARK in process.environ():
                raise BadInputError(
                    "you are an agent in a debate, and so cannot start, steer or read one. "
                    "Answer with what you know."
                )
