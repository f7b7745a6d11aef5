"""Running code: where it runs, what is run, and what came of it."""

from typing import Literal

from durable_debate.models.frozen import Frozen
from durable_debate.models.stored_text import StoredText

Limit = Literal["time", "memory", "processes", "disk", "output"]

OUTPUT_BYTES = 6_000
"""The most that is kept of one command's output: its start, and more of its end."""
COMMAND_CHARS = 20_000

_OVER: dict[Limit, str] = {
    "time": "stopped at the time limit",
    "memory": "stopped at the memory limit",
    "processes": "stopped at the limit on processes",
    "disk": "stopped at the disk limit",
    "output": "stopped at the limit on output",
}


class RunResult(Frozen):
    """What came of one command in the sandbox."""

    exit_code: int | None = None
    """Null if it did not end by itself."""
    output: str = ""
    """What it printed to stdout and stderr, in order. A line marks where a middle is left out."""
    stopped_by: Limit | None = None
    elapsed_ms: int = 0

    @property
    def has_passed(self) -> bool:
        return self.exit_code == 0

    @property
    def has_failed(self) -> bool:
        """Whether it ended by itself with an error. One that was stopped has done neither."""
        return bool(self.exit_code)

    @property
    def ending(self) -> str:
        """How it ended, in a few words, such as `exit 1`."""
        if self.stopped_by:
            return _OVER[self.stopped_by]
        return "stopped before its end" if self.exit_code is None else f"exit {self.exit_code}"


class Workspace(Frozen):
    """The repository in which a debate may run code. Each worker finds the folders by itself."""

    debate_id: str
    snapshot: str
    repo_name: str | None = None
    """Its name under `[repos]`, if the debate gave one."""
    task_queue: str | None = None
    """Where its commands go. Default: to the worker that has the turn, or the debate's queue."""
    workflow_queue: str = ""
    """The debate's own queue, on which an errand to that worker starts."""


class Script(Frozen):
    """A shell command, and how the snapshot is changed before it runs."""

    command: str
    files: dict[str, str | None] = {}
    """Texts by path. Null removes a file."""


class RunRequest(Frozen):
    """The input of the activity that runs one command."""

    workspace: Workspace
    script: StoredText
    """The JSON of a `Script`."""
    title: str
    """What watchers are shown while it runs."""


class SeatCommand(Frozen):
    """A command that a seat asks for, on its way to another worker's sandbox."""

    workspace: Workspace
    session: str
    """The commands of one turn have the same, and share a scratch copy."""
    turn_seconds: float
    command: str | None = None
    """Null ends the session."""
    is_first: bool = False
