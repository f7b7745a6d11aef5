"""Reads a debate's run from Temporal, for a client or for the worker that updates records."""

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
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import DebateError
from durable_debate.models.messages import failure_message
from durable_debate.models.record import OPEN, DebateRecord, DebateSummary, Status
from durable_debate.models.wire import MEMO
from durable_debate.rpc.queries import Handle, described, fetch_record
from durable_debate.storage.texts import Store

_BY_A_USER = (WorkflowExecutionStatus.CANCELED, WorkflowExecutionStatus.TERMINATED)
ORDERLY = (WorkflowExecutionStatus.COMPLETED, WorkflowExecutionStatus.CANCELED)


class NoSuchRunError(DebateError):
    """Temporal has no such debate, or has forgotten it."""


class KeyMismatchError(DebateError):
    def __init__(self, task_queue: str) -> None:
        super().__init__(
            f"the debates on task queue {task_queue} are not encrypted as this client would "
            "encrypt them, so nothing was done. Give its config the workers' [encryption]: the "
            "same `key_file` or `codec`, or none."
        )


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
            with suppress(WorkflowQueryFailedError, *([RPCError] if ended_abruptly else [])):
                record = await fetch_record(self._handle, self._store) or record
        if not run.close_time or (record and not record.is_open):
            return record
        if run.status == WorkflowExecutionStatus.COMPLETED:
            raise DebateError(
                f"{self._debate_id} is completed, but no worker could read it back. See their logs."
            )
        cancelled = run.status in _BY_A_USER
        is_orderly = run.status == WorkflowExecutionStatus.CANCELED
        cause = None if is_orderly else message_of(await self._failure())
        return record and record.copy_with(
            status="cancelled" if cancelled else "failed",
            stop_reason="user" if cancelled else "error",
            waiting=None,
            error_message=cause,
        )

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


async def require_readable(run: WorkflowExecution) -> None:
    """Raises if the run's memo shows that this client lacks its key or codec."""
    try:
        await run.memo()
    except Exception:  # The user's own codec can raise anything.
        raise KeyMismatchError(run.task_queue) from None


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


def message_of(failure: BaseException | None) -> str:
    if isinstance(failure, ApplicationError):
        return failure_message(failure.message, failure.details)
    if failure:
        return f"the workflow was ended from outside: {failure}"
    return "the workflow ended without a record."


def is_unstarted(run: WorkflowExecutionDescription) -> bool:
    """Returns whether no worker has finished a task for it, so that none can answer a query."""
    return run.history_length <= 3
