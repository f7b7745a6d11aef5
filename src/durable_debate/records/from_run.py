"""Reads a debate's record from its run in Temporal. Clients, activities and workers all use it."""

import asyncio
from contextlib import suppress

from pydantic import ValidationError
from temporalio.client import (
    Client,
    WorkflowExecution,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowQueryFailedError,
)
from temporalio.exceptions import TerminatedError
from temporalio.service import RPCError

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import DebateError
from durable_debate.models.record import OPEN, DebateRecord, DebateSummary, Status
from durable_debate.models.wire import MEMO
from durable_debate.records.assembly import assemble_record, turns_in_history
from durable_debate.records.lost_runs import closed_as_failed
from durable_debate.records.migration import predates_kept_histories
from durable_debate.records.store import Records
from durable_debate.rpc.queries import Handle, described
from durable_debate.rpc.runs import (
    UNREPLAYABLE,
    KeyMismatchError,
    NoSuchRunError,
    cannot_replay,
    is_unstarted,
    message_of,
    require_readable,
    terminate_unreplayable,
)
from durable_debate.storage.texts import Store

_BY_A_USER = (WorkflowExecutionStatus.CANCELED, WorkflowExecutionStatus.TERMINATED)
ORDERLY = (WorkflowExecutionStatus.COMPLETED, WorkflowExecutionStatus.CANCELED)
_TOO_OLD = "An earlier release began this debate, and this one cannot continue it."


class RunReader:
    """Reads the state and the record of a debate's workflow."""

    def __init__(
        self, client: Client, store: Store, debate_id: str, known: DebateRecord | None
    ) -> None:
        """`known`: the stored record, if there is one."""
        self._client, self._store, self._known = client, store, known
        self._debate_id = debate_id
        self._workflow_id = known.workflow_id if known else debate_id
        self._run_id = known.run_id if known else None

    @property
    def _handle(self) -> Handle:
        return self._client.get_workflow_handle(self._workflow_id, run_id=self._run_id)

    async def describe(self) -> WorkflowExecutionDescription:
        run = await described(self._client, self._workflow_id, self._run_id)
        if run and run.workflow_type == "Debate":
            await require_readable(run)
            return run
        address = self._client.service_client.config.target_host
        message = f"Temporal at {address} has no debate {self._debate_id!r}."
        if self._known and self._known.is_open:
            message += " If it was lost there, `debate cancel` closes its record."
        raise NoSuchRunError(message)

    async def record(self) -> DebateRecord | None:
        """Returns the record as it stands: closed if the run is, however it ended."""
        run = await self.describe()
        record = self._known or await self._queued(run)
        if not is_unstarted(run):
            # With no worker to ask, a closed run's stored record is still worth closing.
            ended_abruptly = run.close_time and run.status not in ORDERLY
            try:
                record = await assemble_record(self._handle, self._store) or record
            except (WorkflowQueryFailedError, RPCError) as error:
                if not run.close_time and await self._end_if_too_old(error):
                    run = await self.describe()
                elif isinstance(error, RPCError) and not ended_abruptly:
                    raise
        if not run.close_time or (record and not record.is_open):
            return record
        if run.status == WorkflowExecutionStatus.COMPLETED:
            raise DebateError(
                f"{self._debate_id} is completed, but no worker could read it back. See their logs."
            )
        cancelled = run.status in _BY_A_USER
        is_orderly = run.status == WorkflowExecutionStatus.CANCELED
        failure = None if is_orderly else await self._failure()
        if record and isinstance(failure, TerminatedError) and failure.message == UNREPLAYABLE:
            turns = await turns_in_history(self._client, self._handle, self._store, self._debate_id)
            return await asyncio.to_thread(closed_as_failed, record, _TOO_OLD, self._store, turns)
        return record and record.copy_with(
            status="cancelled" if cancelled else "failed",
            stop_reason="user" if cancelled else "error",
            waiting=None,
            error_message=None if is_orderly else message_of(failure),
        )

    async def _end_if_too_old(self, error: WorkflowQueryFailedError | RPCError) -> bool:
        """Terminates an old release's run if this error of a query shows that it cannot replay."""
        if not (self._known and predates_kept_histories(self._known)):
            return False
        if is_stuck := await cannot_replay(self._handle, error):
            await terminate_unreplayable(self._handle)
        return is_stuck

    async def _queued(self, run: WorkflowExecutionDescription) -> DebateRecord | None:
        """Returns a record made from the memo, for another home's debate not yet planned."""
        if not (summary := await summary_of(run)):
            return None
        record = DebateRecord.queued(run.id, run.id, run.run_id, DebateConfig(topic=summary.topic))
        return record.copy_with(created_at=summary.created_at)

    async def _failure(self) -> BaseException | None:
        try:
            await self._handle.result()
        except WorkflowFailureError as error:
            return error.cause
        return None


async def summary_of(run: WorkflowExecution) -> DebateSummary | None:
    """Returns the summary in a run's memo. None if it has none, or this client lacks its codec."""
    with suppress(ValidationError, KeyError, KeyMismatchError):
        await require_readable(run)
        summary = DebateSummary.model_validate(await run.memo_value(MEMO))
        if run.close_time and summary.status in OPEN:
            status: Status = "cancelled" if run.status in _BY_A_USER else "failed"
            return summary.copy_with(status=status, waiting=None)
        return summary
    return None


async def record_of_ended_run(
    handle: Handle, records: Records, store: Store
) -> DebateRecord | None:
    """Returns the home's closed record of a run, else the one that its workflow reports."""
    with suppress(DebateError):
        stored = await asyncio.to_thread(records.load, handle.id)
        if stored.run_id == handle.run_id and not stored.is_open:
            return stored
    with suppress(WorkflowQueryFailedError):  # No worker had seen it, or none could run it.
        return await assemble_record(handle, store)
    return None
