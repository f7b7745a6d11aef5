"""Debates' runs in Temporal, as a client follows, steers and lists them."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.api.workflow.v1 import PendingActivityInfo
from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowHistoryEventFilterType,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.client.connection import Connection
from durable_debate.models.errors import BadInputError, ClosedDebateError, DebateError, is_refusal
from durable_debate.models.events import InFlight, LoggedEvent, Preparing, Speaking, TurnFinished
from durable_debate.models.messages import coded
from durable_debate.models.record import DebateSummary
from durable_debate.models.wire import MEMO, SAVE_RECORD
from durable_debate.records.from_run import ORDERLY, RunReader, summary_of
from durable_debate.records.search import matches
from durable_debate.records.store import Records
from durable_debate.rpc.queries import described, event_pages, heartbeat_details
from durable_debate.rpc.runs import is_unstarted, message_of
from durable_debate.storage.names import file_name, id_of
from durable_debate.storage.texts import Texts

_POLL_SECONDS, _UNWATCHED_POLL_SECONDS = 0.1, 1
_UNHEARD_SECONDS, _ANSWER_SECONDS = 8, 60
TRANSIENT = (
    *(RPCStatusCode.UNAVAILABLE, RPCStatusCode.DEADLINE_EXCEEDED, RPCStatusCode.CANCELLED),
    *(RPCStatusCode.UNKNOWN, RPCStatusCode.FAILED_PRECONDITION, RPCStatusCode.RESOURCE_EXHAUSTED),
)
_WORK: TypeAdapter[Speaking | Preparing] = TypeAdapter(Speaking | Preparing)

_MOST_SEARCHED = 5_000


class Run(RunReader):
    """Follows, steers and cancels a debate's workflow."""

    async def follow(
        self, connection: Connection, *, live: bool
    ) -> AsyncIterator[LoggedEvent | InFlight]:
        """Yields every logged event once, until the run closes. It waits through outages.

        Unless `live`, it asks Temporal less often. The end is seen at once either way.
        """
        pause = _POLL_SECONDS if live else _UNWATCHED_POLL_SECONDS
        ending = asyncio.Event()
        listening = asyncio.create_task(self._listen_for_the_end(ending, connection.is_local))
        try:
            async for event in self._poll(connection, ending, pause):
                yield event
        finally:
            listening.cancel()

    async def _listen_for_the_end(self, ending: asyncio.Event, is_local: bool) -> None:
        """Sets `ending` when the run closes, so that this is seen before the next poll.

        Where reading the whole history is free, it does so when the record is being saved too.
        The last events can then be asked for while the run is open, and need no replay.
        """
        kinds = WorkflowHistoryEventFilterType
        wanted = kinds.ALL_EVENT if is_local else kinds.CLOSE_EVENT
        with suppress(RPCError):
            async for event in self._handle.fetch_history_events(
                wait_new_event=True, event_filter_type=wanted
            ):
                if event.activity_task_scheduled_event_attributes.activity_type.name == SAVE_RECORD:
                    ending.set()
            ending.set()

    async def _poll(
        self, connection: Connection, ending: asyncio.Event, pause: float
    ) -> AsyncIterator[LoggedEvent | InFlight]:
        texts, seen, length = self._store.texts(self._debate_id), 0, 0
        shown, heard_at, has_all = InFlight(work=[]), time.monotonic(), False
        while True:
            ending.clear()
            try:
                run = await self.describe()
                unstarted = is_unstarted(run)
                if run.history_length != length and not (unstarted or has_all):
                    async for page in event_pages(self._handle, seen):
                        has_all = page.has_ended and not page.more
                        for event in page.events:
                            seen += 1
                            yield await _with_whole_text(event, texts)
                    length = run.history_length
                if run.close_time:
                    return
                heard_at = heard_at if unstarted else time.monotonic()
                work = await self._in_flight(run)
                awaited = f"a worker on task queue {run.task_queue}"
            except WorkflowQueryFailedError as error:
                # A closed run may have ended before any worker had seen it.
                if run.close_time or await self._end_if_too_old(error):
                    return
                raise DebateError(f"the debate cannot be followed: {error}") from None
            except RPCError as error:
                if error.status not in TRANSIENT:
                    raise
                self._client = await connection.recover()
                is_down = error.status == RPCStatusCode.UNAVAILABLE
                work, awaited = [], "Temporal" if is_down else "a worker"
            if time.monotonic() - heard_at > _UNHEARD_SECONDS:
                task = f"Waiting for {awaited}. {connection.worker_hint}"
                work = [Preparing(task=task, stalled=True)]
            if work != shown.work:
                yield (shown := InFlight(work=work))
            with suppress(TimeoutError):
                await asyncio.wait_for(ending.wait(), pause)

    async def cancel(self) -> None:
        run = await self.describe()
        if not run.close_time and is_unstarted(run):  # There may be no worker to hear a request.
            await self._handle.terminate(reason="cancelled before it began")
        elif not run.close_time:
            await self._handle.cancel()

    async def steer(self, update: str, *arguments: object) -> str:
        """Returns the debate's answer."""
        try:
            await self._require_open()
            async with asyncio.timeout(_ANSWER_SECONDS):
                return str(await self._handle.execute_update(update, args=arguments))
        except WorkflowUpdateFailedError as error:
            await self._require_open()
            kind = BadInputError if is_refusal(error.cause) else ClosedDebateError
            raise kind(message_of(error.cause)) from None
        except (TimeoutError, WorkflowUpdateRPCTimeoutOrCancelledError):
            view = coded("watch", f"`debate view {self._debate_id}`", debate_id=self._debate_id)
            raise DebateError(
                "no worker answered. Check with " + view + " whether your request arrived."
            ) from None
        except RPCError:
            await self._require_open()
            raise

    async def _require_open(self) -> None:
        if (await self.describe()).close_time:
            raise ClosedDebateError.named(self._debate_id)

    async def refusal(self) -> str | None:
        """Returns why the debate was turned down as bad input, if it was."""
        if (await self.describe()).status != WorkflowExecutionStatus.FAILED:
            return None
        cause = await self._failure()
        return message_of(cause) if is_refusal(cause) else None

    async def has_ended_in_order(self) -> bool:
        return (await self.describe()).status in ORDERLY

    async def _in_flight(self, run: WorkflowExecutionDescription) -> list[Speaking | Preparing]:
        work = []
        pending = run.raw_description.pending_activities
        for activity in sorted(pending, key=lambda activity: int(activity.activity_id)):
            for details in await heartbeat_details(self._client, run, activity):
                with suppress(ValidationError):
                    if isinstance(item := _WORK.validate_python(details), Speaking):
                        item = item.copy_with(since=activity.scheduled_time.ToMilliseconds() / 1000)
                    work.append(item)
        unheard = filter(_is_unheard, pending)
        unserved = {one.activity_options.task_queue.name or run.task_queue for one in unheard}
        waits = [f"Waiting for a free worker on task queue {queue}." for queue in sorted(unserved)]
        return [*work, *(Preparing(task=wait, stalled=True) for wait in waits)]


async def _with_whole_text(event: LoggedEvent, texts: Texts) -> LoggedEvent:
    if isinstance(event, TurnFinished) and event.turn.text_ref:
        return event.copy_with(turn=await asyncio.to_thread(texts.whole_if_here, event.turn))
    return event


def _is_unheard(activity: PendingActivityInfo) -> bool:
    waited = time.time() - activity.scheduled_time.ToSeconds()
    is_scheduled = activity.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
    return is_scheduled and waited > _UNHEARD_SECONDS


async def debates_of(
    client: Client, records: Records, limit: int | None, search: str = "", prefix: str = ""
) -> list[DebateSummary]:
    """Returns the cluster's debates: the open ones first, the others by when they closed."""
    found: list[DebateSummary] = []
    query = "WorkflowType = 'Debate'"
    if prefix and not set(prefix) & set("'\"\\"):
        query += f" AND WorkflowId STARTS_WITH '{prefix}'"
    closed, most = 0, _MOST_SEARCHED if search or prefix else None
    async for run in client.list_workflows(query, limit=most, page_size=200):
        summary = None if records.deletions.has(run.run_id) else await summary_of(run)
        failed = summary and summary.status == "failed"
        if failed and (await run.memo_value(MEMO))["status"] == "queued":
            continue  # It was turned down, and nothing came of it.
        if summary and matches(search, summary) and summary.debate_id.startswith(prefix):
            found.append(summary)
            closed += bool(run.close_time)
        if closed == limit:
            break
    return found


async def unknown_among(client: Client, folders: Sequence[str]) -> list[str]:
    """Returns the folders of texts that Temporal has no workflow for."""
    ids = {folder: id_of(folder) for folder in folders}
    known = {folder for folder, name in ids.items() if name and await described(client, name)}
    if None in ids.values():  # A shortened name gives no id to ask for.
        known |= {file_name(run.id) async for run in client.list_workflows()}
    return [folder for folder in folders if folder not in known]
