"""Temporal's development server, on a SQLite file and the loopback interface."""

import asyncio
import re
from asyncio.subprocess import Process
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from pathlib import Path

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.namespace.v1 import NamespaceConfig
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.workflowservice.v1 import UpdateNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError

from durable_debate.models import wire
from durable_debate.models.errors import DebateError
from durable_debate.rpc.queries import registered_attributes
from durable_debate.service.database import Database
from durable_debate.system import processes
from durable_debate.system.ports import LOOPBACK
from durable_debate.system.programs import Program

TEMPORAL = Program("temporal", "temporalio-cli 1.7.*")

RETENTION = timedelta(days=3650)

_START_SECONDS = 60
_BANNER = re.compile(rb"^(?:Temporal )?Server:", re.I | re.M)


async def prepare(client: Client) -> None:
    """Sets retention and search attributes. The server's flags apply to a new database only."""
    config = NamespaceConfig()  # It forgets closed runs after a day, and our links with them.
    config.workflow_execution_retention_ttl.FromTimedelta(RETENTION)
    await client.workflow_service.update_namespace(
        UpdateNamespaceRequest(namespace=client.namespace, config=config), retry=True
    )
    if missing := set(wire.SEARCH_ATTRIBUTES) - set(await registered_attributes(client)):
        keywords = dict.fromkeys(missing, IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD)
        with suppress(RPCError):  # Others may have taken the server's ten Keyword slots.
            await client.operator_service.add_search_attributes(
                AddSearchAttributesRequest(namespace=client.namespace, search_attributes=keywords)
            )


@asynccontextmanager
async def dev_server(
    program: Path, folder: Path, port: int, ui_port: int, *flags: str
) -> AsyncIterator[Process]:
    command = [
        *(str(program), "server", "start-dev", "--db-filename", str(Database(folder).path)),
        *("--ip", LOOPBACK, "--port", str(port), "--ui-port", str(ui_port), "--log-level", "error"),
        *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"),
        *("--dynamic-config-value", "system.enableActivityEagerExecution=true"),
        *("--dynamic-config-value", "matching.enableFairness=true"),
        *("--dynamic-config-value", "matching.enableMigration=true"),  # For tasks from before that.
        *(f"--search-attribute={name}=Keyword" for name in wire.SEARCH_ATTRIBUTES),
        *flags,
    ]
    env = {"HOME": str(folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1", "PATH": "/usr/bin:/bin"}
    env["USER"] = "debate"  # Go wants a name for a user id that /etc/passwd lacks.
    log = folder / "temporal.log"
    log.write_bytes(b"")
    async with processes.background(command, env=env, log=log) as server:
        # Its own word, not an open port: another home's server may have got the port first.
        for _ in range(_START_SECONDS * 50):
            if _BANNER.search(log.read_bytes()) or server.returncode is not None:
                break
            await asyncio.sleep(0.02)
        if not _BANNER.search(output := log.read_bytes()):
            cause = output.decode(errors="replace").strip().rpartition("\n")[2][-300:]
            raise DebateError(f"the Temporal server did not start: {cause} (log: {log})")
        yield server
