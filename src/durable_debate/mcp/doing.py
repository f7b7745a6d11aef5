"""What a debate is doing, in one line."""

from durable_debate.models import events
from durable_debate.models.events import Event, Preparing


class Doing:
    def __init__(self) -> None:
        self._stage, self._turns, self._now = "seating the agents", 0, ""

    def __str__(self) -> str:
        return f"Stage: {self._stage}. Turns finished: {self._turns}. {self._now}".strip()

    def notice(self, notice: str | Preparing) -> None:
        self._now = notice if isinstance(notice, str) else _task(notice)

    def see(self, event: Event) -> None:
        match event:
            case events.StageStarted():
                self._stage = event.title
            case events.TurnFinished():
                self._turns += 1
            case events.RateLimited():
                self._now = f"{event.seat} is rate-limited until {event.until}."
            case events.InFlight(work=[Preparing() as preparing, *_]):
                self.notice(preparing)
            case events.InFlight(work=work):
                seats = [one.seat for one in work if isinstance(one, events.Speaking)]
                self._now = f"Speaking: {', '.join(seats)}." if seats else ""


def _task(work: Preparing) -> str:
    return work.task + (f" ({work.done_bytes / work.total_bytes:.0%})" if work.total_bytes else "")
