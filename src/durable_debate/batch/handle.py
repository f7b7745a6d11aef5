"""A client's handle on a batch's workflow."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowQueryFailedError,
)
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.batch.state import state_of
from durable_debate.batch.store import BatchStore
from durable_debate.client.lookup import DebateLookup
from durable_debate.client.runs import TRANSIENT
from durable_debate.models.batch import BatchState, Limits, Progress
from durable_debate.models.errors import DebateError
from durable_debate.models.events import Preparing
from durable_debate.rpc.queries import QUERY_TIMEOUT, Handle, UnreadableRunError, query_run
from durable_debate.rpc.runs import cannot_replay, terminate_unreplayable
from durable_debate.service.local import Tell

T = TypeVar("T")

_POLL_SECONDS = 0.4
_TASK_TIMEOUT = timedelta(seconds=20)
"""A task may have to replay a whole run first, on a machine that the batch keeps busy."""
_OPEN = (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)


class BatchHandle:
    """A batch's workflow, from one run to the next. Every call waits through an outage."""

    def __init__(self, lookup: DebateLookup, client: Client, batch_id: str, tell: Tell) -> None:
        self._lookup, self._connection, self._tell = lookup, lookup.connection, tell
        self.client, self.batch_id = client, batch_id
        self._is_stopping = False

    @property
    def store(self) -> BatchStore:
        return BatchStore(self._lookup.store(self.client), self.batch_id)

    async def start(self, state: BatchState, task_queue: str) -> None:
        """Starts it, unless another command has just done so."""
        with suppress(WorkflowAlreadyStartedError):
            await self._call(
                lambda _: self.client.start_workflow(
                    "DebateBatch",
                    state.model_dump(mode="json"),
                    id=self.batch_id,
                    task_queue=task_queue,
                    task_timeout=_TASK_TIMEOUT,
                )
            )

    async def is_open(self) -> bool:
        return await self._status() in _OPEN

    async def state(self) -> BatchState | None:
        """Returns its state, or None if it was never started."""

        async def read(_: Handle) -> BatchState | None:
            return await state_of(self.client, self.store, await self._last_run())

        return await self._call(read)

    async def limit(self, limits: Limits) -> None:
        await self._call(lambda handle: handle.signal("limit", limits.model_dump(mode="json")))

    async def stop(self) -> None:
        if await self.is_open():
            self._is_stopping = True
            await self._call(lambda handle: handle.cancel())
            await self.follow(lambda progress: None)

    async def end_if_unreplayable(self) -> None:
        """Ends an open local batch that cannot replay, and so would never close."""
        if self._connection.is_local and await self.is_open():
            await self._call(self._progress)

    async def follow(self, show: Callable[[Progress], None]) -> None:
        """Shows its progress until it has ended."""
        while await self.is_open():
            if progress := await self._call(self._progress):
                show(progress)
            await asyncio.sleep(_POLL_SECONDS)

    async def raise_if_failed(self) -> None:
        if await self._status() == WorkflowExecutionStatus.FAILED:
            try:
                await self._call(lambda handle: handle.result())
            except WorkflowFailureError as error:
                raise DebateError(f"the batch failed: {error.cause}") from None

    async def describe(self) -> WorkflowExecutionDescription | None:
        return await self._call(lambda handle: handle.describe(rpc_timeout=QUERY_TIMEOUT))

    async def _status(self) -> WorkflowExecutionStatus | None:
        run = await self._last_run()
        return run.status if run else None

    async def _last_run(self) -> WorkflowExecutionDescription | None:
        run = await self.describe()
        return run if run and run.workflow_type == "DebateBatch" else None

    async def _progress(self, handle: Handle) -> Progress | None:
        """Returns None if the batch could not answer, and was ended by us or by another.

        A cluster's batch is ended only on request: its workers may be in the midst of an upgrade.
        """
        try:
            return Progress.model_validate(await query_run(handle, "progress"))
        except UnreadableRunError:
            return None
        except (WorkflowQueryFailedError, RPCError) as error:
            may_end = self._connection.is_local or self._is_stopping
            if not (may_end and await cannot_replay(handle, error)):
                raise
        await terminate_unreplayable(handle)
        return None

    async def _call(self, call: Callable[[Handle], Awaitable[T]]) -> T | None:
        """Returns the call's result. None if the workflow is unknown, or must be open and isn't."""
        while True:
            try:
                return await call(self.client.get_workflow_handle(self.batch_id))
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    return None
                if error.status not in TRANSIENT:
                    raise DebateError(f"Temporal answered: {error.message}") from error
            hint = self._connection.worker_hint
            self._tell(Preparing(task=f"Waiting for Temporal and a worker. {hint}", stalled=True))
            await asyncio.sleep(_POLL_SECONDS)
            self.client = await self._connection.recover()
