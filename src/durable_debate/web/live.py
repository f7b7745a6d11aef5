"""Turns an open debate's events into pieces of HTML that update its page."""

from collections.abc import Iterator
from dataclasses import dataclass

from durable_debate.models import events
from durable_debate.reports import words
from durable_debate.reports.html import utc_time
from durable_debate.reports.live import LiveState
from durable_debate.reports.remedies import reworded
from durable_debate.web.rendering import part
from durable_debate.web.stream import Retrying, StreamEvent


@dataclass(frozen=True)
class Patch:
    """An element that replaces the one with its id, so that getting it twice does no harm."""

    html: str
    parent: str = "transcript"
    """Where it goes if it is new."""


class LiveView:
    def __init__(self, sources: str) -> None:
        """`sources`: the address of the page that shows a quoted file."""
        self._state, self._status, self._sources = LiveState(), "", sources
        self._can_hear = True

    def patches(self, event: StreamEvent) -> Iterator[Patch]:
        state = self._state
        state.apply(event)
        yield from self._changes(event)
        limits = " ".join(words.rate_limit(limit, utc_time) for limit in state.rate_limits.values())
        text = limits or state.title.capitalize() or "Starting"
        text = words.preparing(event) if isinstance(event, events.Preparing) else text
        if (status := part("live", "status", text, state.hold, self._can_hear)) != self._status:
            self._status = status
            yield Patch(status)

    def _changes(self, event: StreamEvent) -> Iterator[Patch]:
        state, stage = self._state, len(self._state.stages)
        match event:
            case events.Planned():
                yield Patch(part("live", "notices", event.notices))
            case events.StageStarted():
                yield Patch(part("debate", "stage", stage, event.title))
            case events.Speaking():
                html = part("live", "speaking", event, state.proposals)
                yield Patch(html, f"turns-{stage}")
            case Retrying():
                html = part("live", "retrying", event)
                yield Patch(html, f"turns-{stage}")
            case events.TurnFinished(turn=turn):
                html = part(
                    "debate", "turn", reworded(turn, "page"), state.proposals, self._sources
                )
                yield Patch(html, f"turns-{stage}")
            case events.ConsensusChecked():
                if chart := part("debate", "backing", state.standings, state.seats).strip():
                    yield Patch(chart, "standings")
            case events.Held():
                self._can_hear = event.can_hear
                yield Patch(part("live", "pause", event.waiting))
