"""The commands that a seat ran in a turn: each with how it ended, and what it printed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from durable_debate.models.evidence import ToolCall
from durable_debate.models.text import shorten
from durable_debate.reports.blocks import Block, Line, Verbatim
from durable_debate.reports.words import duration
from durable_debate.tools.run_log import runs_in


@dataclass(frozen=True)
class SeatRun:
    """One command of a turn."""

    name: str
    """The path by which the seat cites its output, such as `run 1`."""
    call: ToolCall
    is_under_way: bool = False

    @property
    def command(self) -> str:
        return self.call.command or ""

    @property
    def output(self) -> str:
        return self.call.result.output if self.call.result else ""

    @property
    def title(self) -> str:
        """Its name and how it ended, such as `Run 1 · exit 0 · 0.3 s`."""
        name = self.name.capitalize()
        if result := self.call.result:
            return f"{name} · {result.ending} · {duration(result.elapsed_ms)}"
        if self.call.error:
            return f"{name} · failed"
        return f"{name} · {'running' if self.is_under_way else 'did not finish'}"

    @property
    def in_a_line(self) -> str:
        return f"{self.title} · {shorten(self.command, 100)}"

    def details(self) -> Iterator[Block]:
        """Yields the whole command, and its output."""
        yield Verbatim(self.command)
        if self.call.error:
            yield Line(self.call.error)
        elif self.output.strip():
            yield from (Line("It printed:"), Verbatim(self.output.removesuffix("\n")))
        elif self.call.result:
            yield Line("It printed nothing.")


def seat_runs(reads: Sequence[ToolCall], *, is_live: bool = False) -> list[SeatRun]:
    """Returns the commands among a turn's tool calls. `is_live`: the turn has not ended."""
    return [
        SeatRun(name, call, is_live and call is reads[-1] and call.is_unfinished_command)
        for name, call in runs_in(reads).items()
    ]


def run_blocks(reads: Sequence[ToolCall]) -> Iterator[Block]:
    for run in seat_runs(reads):
        yield Line(f"{run.title}:")
        yield from run.details()
