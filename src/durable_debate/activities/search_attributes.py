"""Keeps track of the search attributes that a namespace has, and says how to add the others."""

import shlex
from collections.abc import Sequence

from temporalio.client import Client

from durable_debate.models import wire
from durable_debate.rpc.queries import probe_attributes
from durable_debate.system.logs import logger

log = logger(__name__)


class SearchAttributes:
    """What one worker knows of them."""

    def __init__(self) -> None:
        self._registered: list[str] = []
        self._has_warned = False

    async def registered(self, client: Client) -> list[str]:
        """Returns those that a debate may set. It looks again while any is missing."""
        if len(self._registered) == len(wire.SEARCH_ATTRIBUTES):
            return self._registered
        found = await probe_attributes(client)
        self._registered = [name for name, is_there in found.items() if is_there]
        missing = [name for name, is_there in found.items() if is_there is False]
        if missing and not self._has_warned:
            self._has_warned = True
            # All in the message, because a host's log format may show nothing else.
            log.warning(
                f"namespace {client.namespace} lacks search attributes, so debates cannot be "
                f"found by them. To add them, run: {_command_to_add(client, missing)}"
            )
        return self._registered


def _command_to_add(client: Client, names: Sequence[str]) -> str:
    command = ["temporal", "operator", "search-attribute", "create"]
    command += ["--address", client.service_client.config.target_host]
    command += ["--namespace", client.namespace]
    for name in names:
        command += ["--name", name, "--type", "Keyword"]
    return shlex.join(command)
