"""The commands of one turn: their limits, and what the seat is told of each."""

from collections.abc import Awaitable, Callable

from durable_debate.models.sandbox import RunResult
from durable_debate.tools.definitions import ToolError
from durable_debate.tools.run_log import run_name

Runner = Callable[[str], Awaitable[RunResult]]
"""Runs a command in the turn's scratch copy."""

MAX_RUNS, MAX_RUN_BYTES = 10, 48_000
"""For one call to an agent. Commands and outputs travel in the workflow's history."""

_CUT = "[The start is left out, for lack of room.]\n"


class Commands:
    def __init__(self, runner: Runner, *, seconds: float, runs_before: int = 0) -> None:
        """`seconds`: no command starts once they have taken so long together.

        `runs_before`: those of the turn's earlier attempts, which keep their names.
        """
        self._runner, self._seconds_left, self._runs_before = runner, seconds, runs_before
        self._runs = self._bytes = 0

    def require_room_for(self, command: str) -> None:
        is_too_long = self._bytes + len(command.encode()) > MAX_RUN_BYTES
        if self._runs >= MAX_RUNS or is_too_long or self._seconds_left <= 0:
            raise ToolError("This turn's commands are used up. Answer with what you have.")

    async def run(self, command: str, room: int) -> tuple[str, RunResult]:
        """Returns what the seat is shown, in about `room` bytes, and the same for the record."""
        self._runs += 1
        result = await self._runner(command)
        if len(output := result.output.encode()) > room:
            result = result.copy_with(output=_CUT + output[-room:].decode(errors="ignore"))
        self._bytes += len(command.encode()) + len(result.output.encode())
        self._seconds_left -= result.elapsed_ms / 1_000
        name = run_name(self._runs_before + self._runs)
        return f"[{name}: {result.ending}]\n{result.output}", result
