"""Closes the records of debates that were ended from outside.

A terminated workflow runs no more code, so it cannot say so in its own record.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from temporalio.client import Client
from temporalio.service import RPCError

from durable_debate.models.errors import DebateError
from durable_debate.service.runs import Run
from durable_debate.store.records import Records

_SECONDS = 3


async def sweep(client: Client, home: Path) -> None:
    records = Records(home)
    while True:
        await asyncio.sleep(_SECONDS)
        with suppress(OSError):
            for summary in await asyncio.to_thread(records.still_open):
                # One home may hold the records of several Temporal servers.
                with suppress(DebateError, RPCError):
                    stored = await asyncio.to_thread(records.load, summary.debate_id)
                    run = Run(client, home, stored.debate_id, stored)
                    if (await run.describe()).close_time and (record := await run.record()):
                        await asyncio.to_thread(records.save, record)
