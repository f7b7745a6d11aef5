"""Shows a debate as it goes: plain lines in a pipe, and below them live text in a terminal."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Any, Self, TypeVar

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.text import Text

from durable_debate.cli.output import err
from durable_debate.engine.prose import expand_labels
from durable_debate.models.events import (
    ConsensusChecked,
    Event,
    Held,
    InFlight,
    Planned,
    Preparing,
    RateLimited,
    Speaking,
    StageStarted,
    TurnFinished,
)
from durable_debate.models.record import Standings
from durable_debate.models.text import shorten
from durable_debate.models.turn import Turn
from durable_debate.reports import words
from durable_debate.reports.live import LiveState
from durable_debate.reports.runs import SeatRun, run_blocks, seat_runs
from durable_debate.reports.text import print_blocks, say, say_reply
from durable_debate.review.reports import words as review_words

if TYPE_CHECKING:
    from durable_debate.client.client import DebateClient

T = TypeVar("T")

_MOST_LIVE_LINES, _OUTPUT_LINES = 6, 2
_ROUTINE = "Checking the agents"


class ProgressDisplay:
    """Prints the events and notices that it is handed. Use it as a context manager."""

    def __init__(self, *, transcript: bool = False) -> None:
        """`transcript`: print each reply, and not only that it has come."""
        self._transcript, self._state = transcript, LiveState()
        self.notices: list[str] = []
        """The debate's notices that have been printed."""
        self._live = Live(
            _LiveLines(self._state),
            console=err,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=8,
        )
        self._printed = {_ROUTINE}

    def __enter__(self) -> Self:
        if err.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._live.stop()

    def notice(self, notice: str | Preparing) -> None:
        if isinstance(notice, Preparing):
            self.show(InFlight(work=[notice]))
        else:
            self._state.work = []
            say(err, notice, "dim")

    def show(self, event: Event) -> None:
        self._state.apply(event)
        match event:
            case Planned(seats=seats):
                for seat in seats:
                    kind = "judge" if seat.role == "judge" else "seat"
                    role = f", standby for {seat.stands_in_for}" if seat.stands_in_for else ""
                    say(err, f"{kind}: {seat.name} · {seat.speaker}{role}", "dim")
                for standby in event.standbys:
                    say(err, f"standby: {standby.speaker}", "dim")
                self._note(event.notices)
            case StageStarted():
                if self._transcript:
                    err.print()
                say(err, _title(self._state).upper(), "bold cyan")
            case TurnFinished(turn=turn) if not self._transcript:
                line = " · ".join(filter(None, [words.turn_title(turn), _in_short(turn)]))
                say(err, line, "dim" if turn.success else "red", hang="  ")
                _say_seat_runs_short(turn)
                if turn.handed_to:
                    self._note(turn.notices)
            case ConsensusChecked(standings=standings) if not self._transcript:
                say(err, _standings_in_short(standings), "magenta", hang="  ")
            case TurnFinished(turn=turn):
                self._set_apart()
                say(err, words.turn_title(turn), "cyan")
                print_blocks(err, runs := list(run_blocks(turn.reads)))
                if text := words.turn_text(turn, self._state.proposals):
                    if runs:
                        say(err, "Replied:")
                    (say if turn.role == "person" else say_reply)(err, text, lead="  ")
                for line in words.turn_outcome(turn):
                    say(err, line, "bold" if turn.success else "red", lead="  ")
            case ConsensusChecked(standings=standings):
                self._set_apart()
                say(err, f"Standings: {standings.outcome.replace('_', ' ')}", "magenta")
                for line in words.backing(standings):
                    say(err, line, lead="- ", hang="  ")
            case RateLimited():
                say(err, words.rate_limit(event), "yellow")
            case Held(waiting=waiting):
                now = f"is {words.WAITS[waiting]}" if waiting else "goes on"
                say(err, f"The debate {now}.", "yellow")
            case InFlight():
                self._report_problems()

    def _note(self, notices: list[str]) -> None:
        for notice in notices:
            if notice not in self.notices:
                self.notices.append(notice)
                say(err, notice, "yellow", lead="note: ", hang="      ")

    def _set_apart(self) -> None:
        """Leaves a blank line in a terminal, where a reply has some of its own."""
        if err.is_terminal:
            err.print()

    def _report_problems(self) -> None:
        for item in self._state.work:
            if isinstance(item, Speaking) and item.obstacle:
                self._say_once(item.obstacle, "red")
            elif isinstance(item, Speaking) and item.attempt_stats.failures:
                self._say_once(f"Trying again: {item.attempt_stats.error_message}", "yellow")
            elif isinstance(item, Preparing) and not err.is_interactive:
                self._say_once(item.task, "dim")

    def _say_once(self, line: str, style: str) -> None:
        if line not in self._printed:
            self._printed.add(line)
            self._set_apart()
            say(err, line, style)


def with_client(action: Callable[["DebateClient"], Coroutine[Any, Any, T]]) -> T:
    """Runs one call of a client, and shows its notices meanwhile."""
    from durable_debate.client.client import DebateClient  # `debate service` starts without it.

    with ProgressDisplay() as progress:
        return asyncio.run(action(DebateClient(on_notice=progress.notice)))


def _in_short(turn: Turn) -> str:
    """Returns how a turn went. What it said is left to the result."""
    if not turn.success:
        return "stopped" if words.was_cancelled(turn) else "failed"
    if turn.role == "person":
        return shorten(turn.text, 200)
    if turn.review.claims is not None:
        return f"raised {len(turn.review.claims)}"
    if turn.review.checks is not None:
        return f"checked {len(turn.review.checks)}"
    if turn.review.tests is not None:
        return f"wrote a test for {', '.join(turn.review.tests) or 'nothing'}"
    is_a_vote = turn.role == "debater" and turn.answer and words.is_short(turn.answer)
    return str(turn.answer) if is_a_vote else ""


def _say_seat_runs_short(turn: Turn) -> None:
    for run in seat_runs(turn.reads):
        for line in _run_in_short(run):
            err.print(_one_line(f"  {line}", err.width, "dim"))


def _run_in_short(run: SeatRun) -> list[str]:
    """Returns a line for a command, and the last lines of its output."""
    printed = [line.expandtabs(4) for line in run.output.splitlines() if line.strip()]
    return [run.in_a_line, *(f"  | {line}" for line in printed[-_OUTPUT_LINES:])]


def _standings_in_short(standings: Standings) -> str:
    groups = [", ".join(seats) for seats in standings.backers.values()]
    sides = f" ({' against '.join(groups)})" if len(groups) > 1 else ""
    return f"Standings: {standings.outcome.replace('_', ' ')}{sides}"


def _title(state: LiveState) -> str:
    title = state.title.capitalize()
    is_a_round = state.most_rounds and state.stages[-1].is_numbered
    return f"{title} of at most {state.most_rounds}" if is_a_round else title


class _LiveLines:
    """The part of a terminal that is drawn again and again."""

    def __init__(self, state: LiveState) -> None:
        self._state, self._spinner = state, Spinner("dots")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        state = self._state
        if not (work := state.work):
            return
        spin = str(self._spinner.render(console.get_time()))
        backers = state.standings[-1].backers if state.standings else {}
        backing = [f"{len(s)} for {shorten(a, 44)}: {', '.join(s)}" for a, s in backers.items()]
        room = (console.height - len(backing) - 4) // len(work) - 1
        width = console.width - 2  # After a full line, the echo of Ctrl-C would begin another.
        if state.title:
            yield Text()
        for item in work:
            if isinstance(item, Preparing):
                yield from _preparing(item, spin)
                continue
            yield _one_line(f"{spin} {_status(item)}", width)
            text = expand_labels(review_words.unfinished_reply(item), state.proposals)
            lines = Text(words.escape_controls(text)).wrap(console, width)
            said = [line for line in lines if line.plain.strip()]
            runs = seat_runs(item.attempt_stats.reads, is_live=item.state == "writing")
            ran = [_one_line(line, width - 2) for run in runs for line in _run_in_short(run)]
            written = [*said, *ran] if runs and runs[-1].is_under_way else [*ran, *said]
            for line in written[max(len(written) - min(room, _MOST_LIVE_LINES), 0) :]:
                yield Text.assemble("  ", line, style="dim")
        if state.title:
            yield _one_line(f"── {_title(state)} ".ljust(width, "─"), width, "cyan")
        for line_of_backers in backing:
            yield _one_line(line_of_backers, width)


def _status(turn: Speaking) -> str:
    """Returns one line with a seat, how long its turn has lasted, and what it is doing."""
    minutes, seconds = divmod(max(int(time.time() - (turn.since or time.time())), 0), 60)
    aside = [turn.stage.replace("_", " ")] if turn.aside else []
    took = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    return " · ".join([turn.seat, *aside, took, shorten(words.activity(turn), 200)])


def _preparing(task: Preparing, spin: str) -> RenderResult:
    size = ""
    if task.total_bytes:
        done = min(task.done_bytes, task.total_bytes)
        size = f" · {done / 1e6:,.0f} of {task.total_bytes / 1e6:,.0f} MB"
    yield Text.assemble(spin, f" {words.escape_controls(task.task)}{size}")
    if task.total_bytes:
        yield ProgressBar(task.total_bytes, task.done_bytes, width=60)


def _one_line(text: str, width: int, style: str = "") -> Text:
    line = Text(words.escape_controls(text), style, no_wrap=True)
    line.truncate(width, overflow="ellipsis")
    return line
