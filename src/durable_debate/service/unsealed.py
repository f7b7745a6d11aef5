"""Removes from the local Temporal server the histories that it held before it sealed any.

Every user of the machine can read those, and their ids have words of their questions. A closed
debate needs only its record. An open run may finish first, with the payloads that it has.
"""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from temporalio.client import Client, WorkflowExecutionDescription, WorkflowExecutionStatus
from temporalio.service import RPCError

from durable_debate.batch.state import state_of
from durable_debate.batch.store import BatchStore
from durable_debate.models import wire
from durable_debate.models.errors import DebateError
from durable_debate.records.deletions import digest_of
from durable_debate.records.store import Records
from durable_debate.rpc.errands import delete_history
from durable_debate.rpc.queries import described
from durable_debate.sealing.ledger import Ledger
from durable_debate.service.database import Database
from durable_debate.service.state import ServiceFolder, UnsealedRuns
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from durable_debate.system.files import write_atomically

_OUR_TYPES = ("Debate", "Pattern", "DebateBatch", "DebateErrand", wire.ASK_WORKFLOW)
_NONE = UnsealedRuns(is_complete=True)
_READING_TIME = timedelta(seconds=10)
"""A run that has just closed stays this long, for whoever was following it."""
_AT_ONCE = ("--dynamic-config-value", "history.transferProcessorEnsureCloseBeforeDelete=false")
"""Without it, the server takes up to a minute to delete a run."""


class UnsealedHistories:
    """Make it while the server is stopped, so that nobody can add a run to those that it lists."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._folder = settings, ServiceFolder(settings.home)
        self._records, self._began = Records(settings.home), datetime.now(UTC)
        if not Database(self._folder.path).path.exists():
            self._folder.write_unsealed_runs(_NONE)
        elif not self._folder.read().codec_port:
            known = self._folder.unsealed_runs()
            self._folder.write_unsealed_runs(known.copy_with(is_complete=False))

    @property
    def server_flags(self) -> tuple[str, ...]:
        return () if self._folder.unsealed_runs() == _NONE else _AT_ONCE

    async def list_once(self, client: Client) -> None:
        """Notes which runs are unsealed, if that is not known yet. No worker may have started."""
        if (known := self._folder.unsealed_runs()).is_complete:
            return
        ledger = Ledger(self._folder.ledger)
        runs = [
            run
            async for run in client.list_workflows()
            if run.start_time < self._began and not ledger.has_admitted(run.run_id)
        ]
        ids = known.runs | {run.run_id: digest_of(run.id) for run in runs}
        self._folder.write_unsealed_runs(UnsealedRuns(runs=ids, is_complete=True))
        for run in runs:
            if not run.close_time:  # So that the children which it starts are admitted.
                ledger.admit(run.run_id)

    async def remove(self, client: Client) -> None:
        """Deletes each run as soon as nothing needs it. Returns when none is left."""
        left = set(self._folder.unsealed_runs().runs)
        while left:
            for run_id in list(left):
                with suppress(RPCError, DebateError, OSError):  # It is tried again.
                    if not (run := await _find(client, run_id)):
                        left.remove(run_id)
                    elif run.close_time and not await self._is_needed(client, run):
                        await self._keep_what_has_no_record(client, run)
                        await delete_history(client, run.id, run_id)
            if not left:  # Not before, as a parent's history has the results of its children.
                self._folder.write_unsealed_runs(_NONE)
            await asyncio.sleep(1)

    async def _is_needed(self, client: Client, run: WorkflowExecutionDescription) -> bool:
        """Whether someone may yet ask for this closed run."""
        assert run.close_time
        if self._began < run.close_time and datetime.now(UTC) < run.close_time + _READING_TIME:
            return True
        parent = (
            await described(client, run.parent_id, run.parent_run_id) if run.parent_id else None
        )
        if parent and not parent.close_time:
            return True
        still_open = await asyncio.to_thread(self._records.still_open)
        return any(summary.debate_id.startswith(run.id) for summary in still_open)

    async def _keep_what_has_no_record(
        self, client: Client, run: WorkflowExecutionDescription
    ) -> None:
        """Stores a batch's limits and results, and the history of a user's own workflow."""
        handle = client.get_workflow_handle(run.id, run_id=run.run_id)
        is_completed = run.status == WorkflowExecutionStatus.COMPLETED
        is_a_verdict = run.workflow_type == "Debate" and is_completed
        if run.workflow_type not in _OUR_TYPES or (is_a_verdict and not self._has_record(run)):
            history = await handle.fetch_history()
            write_atomically(self._folder.histories / f"{run.run_id}.json", history.to_json())
        elif run.workflow_type == "DebateBatch":
            last = await described(client, run.id)
            if last and last.run_id == run.run_id:
                store = BatchStore(Store(self._settings), run.id)
                if state := await state_of(client, store, run):
                    await asyncio.to_thread(store.put_state, state, run.run_id)

    def _has_record(self, run: WorkflowExecutionDescription) -> bool:
        """Whether this home has the debate. If its id was used before, the run's end was added."""
        return self._records.has(run.id) or self._records.has(f"{run.id}-{run.run_id[-8:]}")


async def _find(client: Client, run_id: str) -> WorkflowExecutionDescription | None:
    async for listed in client.list_workflows(f"RunId = '{run_id}'", limit=1):
        return await described(client, listed.id, run_id)
    return None
