"""Follows each debate once, however many browsers and API clients are reading its events."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable

from durable_debate.client.client import DebateClient
from durable_debate.models.events import Event, Finished, InFlight, LoggedEvent


class Feeds:
    """Shares a log of events among a debate's readers, so that a slow one holds up nobody."""

    def __init__(self, new_client: Callable[[], DebateClient]) -> None:
        self._new_client = new_client
        self._feeds: dict[str, _Feed] = {}

    def is_watching(self, debate_id: str) -> bool:
        return debate_id in self._feeds and not self._feeds[debate_id].watch.done()

    async def watch(self, debate_id: str) -> AsyncGenerator[Event]:
        """As `DebateClient.watch`, but live text that a reader was too slow for is left out."""
        if not self.is_watching(debate_id):
            self._feeds[debate_id] = _Feed(self._new_client().watch(debate_id))
        feed, position, shown = self._feeds[debate_id], 0, None
        feed.readers += 1
        try:
            while True:
                changed, ended, in_flight = feed.changed, feed.watch.done(), feed.in_flight
                for event in feed.log[position:]:
                    position += 1
                    yield event
                if ended:
                    yield feed.watch.result()
                    return
                if in_flight is not shown:
                    yield (shown := in_flight)
                await changed.wait()
        finally:
            feed.readers -= 1
            if not feed.readers:
                feed.watch.cancel()
                if self._feeds.get(debate_id) is feed:
                    del self._feeds[debate_id]


class _Feed:
    def __init__(self, events: AsyncIterator[Event]) -> None:
        self.log: list[LoggedEvent] = []
        self.in_flight = InFlight(work=[])
        self.readers = 0
        self.changed = asyncio.Event()
        self.watch = asyncio.create_task(self._follow(events))
        self.watch.add_done_callback(lambda watch: self._wake())

    async def _follow(self, events: AsyncIterator[Event]) -> Finished:
        async for event in events:
            match event:
                case Finished():
                    finished = event
                case InFlight():
                    self.in_flight = event
                case _:
                    self.log.append(event)
            self._wake()
        return finished

    def _wake(self) -> None:
        self.changed.set()
        self.changed = asyncio.Event()
