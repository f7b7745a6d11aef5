"""The activity that makes a second use of a debate's id give the first one's result, or fail."""

import asyncio
from typing import Any

from temporalio import activity
from temporalio.client import (
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
    WorkflowHandle,
)
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.models.errors import BadInputError, is_refusal
from durable_debate.models.handover import CHECK_ID, REQUEST_MEMO, IdCheck, IdState
from durable_debate.records.store import Records
from durable_debate.rpc.queries import described, query_run
from durable_debate.rpc.runs import message_of
from durable_debate.storage.names import file_name
from durable_debate.storage.texts import RECORD, Store


class DebateIdActivities:
    def __init__(self, records: Records, store: Store) -> None:
        self._records, self._store = records, store

    @activity.defn(name=CHECK_ID)
    async def check_id(self, given: dict[str, Any]) -> dict[str, Any]:
        """Takes an `IdCheck`, and returns an `IdState`.

        While the same request's debate is open it fails, to be retried. Such a wait holds no slot
        of the worker's, and adds nothing to the caller's history.
        """
        async with reporting_errors():
            check = IdCheck.model_validate(given)
            record = await asyncio.to_thread(self._records.find_anywhere, check.debate_id)
            # A later run may have the workflow's id, but the record's run is the debate.
            ids = (record.workflow_id, record.run_id or None) if record else (check.debate_id, None)
            if run := await described(activity.client(), *ids):
                return (await self._state_of(run, check)).model_dump()
            if record:
                raise _taken(
                    check,
                    "belongs to a debate that Temporal has forgotten. "
                    f"`debate view {check.debate_id}` shows it",
                )
            return IdState().model_dump()

    async def _state_of(self, run: WorkflowExecutionDescription, check: IdCheck) -> IdState:
        if run.workflow_type != "Debate":
            raise _taken(check, f"is the id of a workflow of type {run.workflow_type}")
        handle = activity.client().get_workflow_handle(run.id, run_id=run.run_id)
        is_open, result, failure = run.status == WorkflowExecutionStatus.RUNNING, None, None
        try:
            result = None if is_open else await handle.result()
        except WorkflowFailureError as error:
            failure = error.cause
        digest = await run.memo_value(REQUEST_MEMO, None)
        is_same = digest == check.request_digest
        if is_refusal(failure) or (
            is_same and isinstance(failure, ApplicationError) and await _spent_nothing(handle)
        ):
            await asyncio.to_thread(self._drop_empty_record, run)
            return IdState(has_failed_for_free=True)
        if digest is None:
            raise _taken(check, "belongs to a debate that no pattern started under a chosen id")
        if not is_same:
            raise _taken(check, "belongs to a debate with another question, context or config")
        if is_open:
            raise ApplicationError(
                "waiting for the open debate with this id", category=ApplicationErrorCategory.BENIGN
            )
        if isinstance(failure, ApplicationError):  # The same request fails in the same way.
            raise ApplicationError(
                message_of(failure)
                + "\nThat is how the earlier debate with this id ended, and no agent was called "
                f"now. `debate fork {check.debate_id}` goes on from it. Or choose another id.",
                *failure.details,
                type=failure.type,
                non_retryable=True,
                category=ApplicationErrorCategory.BENIGN,
            )
        if failure:
            raise _taken(
                check,
                "belongs to a debate that was stopped before its verdict. "
                f"`debate fork {check.debate_id}` goes on from its finished turns",
            )
        return IdState(result=result)

    def _drop_empty_record(self, run: WorkflowExecutionDescription) -> None:
        """Removes the record of a run that spent nothing, so that the new debate gets its id."""
        record = self._records.find_anywhere(run.id)
        if record and record.run_id in ("", run.run_id) and not record.total_tokens:
            self._records.delete(run.id)
            self._store.blobs.remove(f"{file_name(run.id)}/{RECORD}")  # The shared copy.


async def _spent_nothing(handle: WorkflowHandle[Any, Any]) -> bool:
    """Whether a closed debate has nothing that was paid for, as when no agent was logged in."""
    return not (await query_run(handle, "progress")).get("total_tokens")


def _taken(check: IdCheck, reason: str) -> BadInputError:
    return BadInputError(
        f"debate_id: {check.debate_id!r} {reason}. For a new debate, choose another id."
    )
