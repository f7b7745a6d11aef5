"""The workflow's log of events, which watchers and the stored record are both fed from."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

from durable_debate.activities.heartbeat import HEARTBEAT_TIMEOUT
from durable_debate.activities.record import Recorder
from durable_debate.models.events import EventPage, LoggedEvent, StageStarted, TurnFinished
from durable_debate.models.turn import Turn

_PAGE_BYTES = 400_000


class Journal:
    def __init__(self, on_checkpoint: Callable[[], None]) -> None:
        self._on_checkpoint = on_checkpoint
        self.events: list[LoggedEvent] = []
        self._unsaved = False
        self._closed = False

    @property
    def turns(self) -> list[Turn]:
        return [event.turn for event in self.events if isinstance(event, TurnFinished)]

    @property
    def stage(self) -> StageStarted | None:
        return next((e for e in reversed(self.events) if isinstance(e, StageStarted)), None)

    def add(self, event: LoggedEvent) -> None:
        self.events.append(event)

    def page(self, after: int) -> EventPage:
        events, size = [], 0
        for event in self.events[after:]:
            events.append(event)
            size += len(event.model_dump_json().encode())
            if size > _PAGE_BYTES:
                break
        return EventPage(events=events, more=after + len(events) < len(self.events))

    def checkpoint(self) -> None:
        """Has the record stored again. The debate does not wait for that."""
        self._unsaved = True
        self._on_checkpoint()

    def close(self) -> None:
        self._closed = True
        self.checkpoint()

    async def keep_record(self) -> None:
        """Stores the record after each checkpoint, one save at a time, until it is closed."""
        while self._unsaved or not self._closed:
            await workflow.wait_condition(lambda: self._unsaved)
            self._unsaved = False
            # A full disk must not cost the verdict: a client can still get it from the history.
            with suppress(ActivityError):
                await workflow.execute_activity_method(
                    Recorder.save_record,
                    summary="save the record",
                    start_to_close_timeout=timedelta(seconds=60),
                    heartbeat_timeout=HEARTBEAT_TIMEOUT,
                    retry_policy=RetryPolicy(maximum_attempts=6, backoff_coefficient=1.5),
                )
