"""The activity that stores a debate's record.

It asks the workflow for the record, so that no transcript has to pass through the history.
"""

import asyncio

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from durable_debate.activities.heartbeat import heartbeating
from durable_debate.models import wire
from durable_debate.records.assembly import assemble_record
from durable_debate.records.store import Records
from durable_debate.rpc.queries import Handle
from durable_debate.storage.texts import ONE_STORE, Store

_PAYLOAD_BYTES = 1_500_000


class RecordActivities:
    def __init__(self, records: Records, store: Store) -> None:
        self._records, self._store = records, store

    @activity.defn(name=wire.SAVE_RECORD)
    async def save_record(self) -> None:
        async with heartbeating():
            try:
                if record := await assemble_record(own_workflow(), self._store):
                    await asyncio.to_thread(self._records.publish, record)
            except (RPCError, OSError) as error:  # No worker answers, or there is no room.
                benign = ApplicationErrorCategory.BENIGN
                raise ApplicationError(str(error), category=benign) from None

    @activity.defn(name=wire.READ_VERDICT)
    async def read_final_position(self, debate_id: str) -> str:
        """Returns the whole verdict for a pattern, where the debate's result has a preview."""
        record = await asyncio.to_thread(self._records.find_anywhere, debate_id)
        if not record or record.is_open:
            raise ApplicationError(
                f"the verdict is long, and only another worker has its text. {ONE_STORE}"
            )
        if record.final_position_ref or len(record.final_position.encode()) > _PAYLOAD_BYTES:
            message = f"the verdict is too long to pass on. See `debate view {debate_id}`."
            raise ApplicationError(message, non_retryable=True)
        return record.final_position


def own_workflow() -> Handle:
    info = activity.info()
    return activity.client().get_workflow_handle(str(info.workflow_id), run_id=info.workflow_run_id)
