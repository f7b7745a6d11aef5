"""The event stream of one reader: the client's events, and a few that are derived from them."""

import asyncio
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing
from typing import Literal, Self

from sse_starlette import EventSourceResponse, ServerSentEvent

from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.events import (
    Event,
    Finished,
    InFlight,
    LoggedEvent,
    Preparing,
    RateLimited,
    Speaking,
    TurnFinished,
)
from durable_debate.models.frozen import Frozen
from durable_debate.models.has_messages import HasMessages
from durable_debate.models.record import DebateRecord, DebateResult
from durable_debate.models.turn import Score
from durable_debate.models.usage import Usage
from durable_debate.web.event_cursor import EventCursor
from durable_debate.web.sessions import Session

_ENDS = ("debate.completed", "debate.failed", "debate.cancelled")
_STALLED_SECONDS = 60
_SESSION_CHECK_SECONDS = 1


class Retrying(HasMessages):
    """A call came to nothing. What the turn had written so far is withdrawn."""

    type: Literal["turn.retrying"] = "turn.retrying"
    number: int
    seat: str
    stage: str
    aside: bool
    message: str


class Scored(Frozen):
    type: Literal["scores.given"] = "scores.given"
    number: int
    seat: str
    scores: list[Score]


class Ended(HasMessages):
    type: str
    """`debate.completed`, `debate.failed` or `debate.cancelled`."""
    usage: Usage = Usage()
    error_message: str | None = None
    result: DebateResult | None = None
    """Null for a debate that the worker turned down."""

    @classmethod
    def of(cls, record: DebateRecord) -> Self:
        return cls(
            type=f"debate.{record.status}",
            usage=Usage.total(record.turns).copy_with(cost_usd=record.cost_usd),
            error_message=record.error_message,
            result=record,
        )


class Interrupted(HasMessages):
    """The debate cannot be followed for now. It has not ended."""

    type: Literal["stream.interrupted"] = "stream.interrupted"
    message: str


StreamEvent = LoggedEvent | Speaking | Preparing | Retrying | Scored | Ended | Interrupted


class Reader:
    def __init__(self, last_event_id: str = "") -> None:
        self.cursor = EventCursor(last_event_id)
        self._counts: Counter[str] = Counter()
        self._speaking: dict[int, Speaking] = {}
        self._lost_calls: Counter[int] = Counter()
        self._preparing: list[Preparing] = []

    @property
    def has_seen_the_end(self) -> bool:
        return any(self.cursor.has(end, 1) for end in _ENDS)

    async def read(self, events: AsyncGenerator[Event]) -> AsyncGenerator[StreamEvent]:
        """Yields the events that are new to this reader. At each one, `cursor` is its id."""
        try:
            async with aclosing(events):
                async for event in events:
                    for streamed in self._new_events(event):
                        yield streamed
        except BadInputError as error:
            for streamed in self._once(Ended(type="debate.failed", error_message=str(error))):
                yield streamed
        except (DebateError, OSError) as error:
            yield Interrupted(message=str(error))

    def _new_events(self, event: Event) -> Iterator[StreamEvent]:
        match event:
            case InFlight(work=work):
                preparing = [item for item in work if isinstance(item, Preparing)]
                yield from (item for item in preparing if item not in self._preparing)
                self._preparing = preparing
                for item in work:
                    if isinstance(item, Speaking):
                        yield from self._speaking_events(item)
            case TurnFinished(turn=turn):
                self._speaking.pop(turn.number, None)
                yield from self._once(event, turn.number)
                if turn.scores:
                    scored = Scored(number=turn.number, seat=turn.seat, scores=turn.scores)
                    yield from self._once(scored, turn.number)
            case RateLimited():
                for item in [s for s in self._speaking.values() if s.seat == event.seat]:
                    yield self._withdraw(item, item.attempt_stats.attempts, event.message)
                yield from self._once(event)
            case Finished(record=record):
                for turn in record.turns:  # A terminated run may not have sent all its events.
                    yield from self._new_events(TurnFinished(turn=turn))
                yield from self._once(Ended.of(record))
            case _:
                yield from self._once(event)

    def _once(self, event: StreamEvent, number: int | None = None) -> Iterator[StreamEvent]:
        """Yields an event unless the reader has had it. `number` defaults to its count by kind."""
        self._counts[event.type] += 1
        number = self._counts[event.type] if number is None else number
        if not self.cursor.has(event.type, number):
            self.cursor.add(event.type, number)
            yield event

    def _speaking_events(self, now: Speaking) -> Iterator[StreamEvent]:
        if self.cursor.has("turn.finished", now.number):
            return
        # Count the attempts, since a retry may have begun and ended between two polls.
        lost = now.attempt_stats.attempts - (now.state != "retrying")
        if lost > self._lost_calls[now.number]:
            yield self._withdraw(
                now, lost, now.attempt_stats.error_message or "its worker stopped."
            )
        before = self._speaking.get(now.number)
        if now.state == "writing":
            is_new = now.attempt_stats.attempts > self._lost_calls[now.number]
        else:  # A whole reply is `queued` again while it is read, and its text must stay.
            is_new = now.state == "queued" and not before
        if now != before and (is_new or now.obstacle):
            self._speaking[now.number] = now
            yield now

    def _withdraw(self, turn: Speaking, lost_calls: int, message: str) -> Retrying:
        self._speaking.pop(turn.number, None)
        self._lost_calls[turn.number] = lost_calls
        which = turn.model_dump(include={"number", "seat", "stage", "aside"})
        return Retrying(**which, message=message)


def event_stream(
    events: AsyncGenerator[ServerSentEvent], session: Session | None
) -> EventSourceResponse:
    """Returns an event stream that ends with the reader's session, if they have one.

    It drops a stalled reader, who can resume with the last id.
    """
    events = _while_open(events, session) if session else events
    return EventSourceResponse(events, sep="\n", send_timeout=_STALLED_SECONDS)


async def _while_open(
    events: AsyncGenerator[ServerSentEvent], session: Session
) -> AsyncGenerator[ServerSentEvent]:
    """Checks the session before each event, and now and then while none comes."""
    coming = asyncio.ensure_future(anext(events, None))
    try:
        while True:
            await asyncio.wait([coming], timeout=_SESSION_CHECK_SECONDS)
            if not session.is_open:
                return
            if coming.done():
                if (event := coming.result()) is None:
                    return
                yield event
                coming = asyncio.ensure_future(anext(events, None))
    finally:
        if not coming.cancel():  # A cancellation closes the events by itself.
            await events.aclose()
