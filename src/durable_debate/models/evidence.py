"""What seats can read, what they did read, and what they quoted."""

from typing import Literal

from durable_debate.models.frozen import Frozen
from durable_debate.models.sandbox import RunResult
from durable_debate.models.text import shorten

RepoAccess = Literal["tools", "folder"]

MOST_MASKED_PLACES = 50
"""How many a notice names."""


class SnapshotSummary(Frozen):
    """A folder as it was when it was frozen."""

    hash: str
    """Names it in the store. It depends only on the files' paths and texts."""
    commit: str | None = None
    """The git commit that was checked out. The files may have changed since that commit."""
    files: int = 0
    bytes: int = 0
    name: str | None = None
    """The name under `[repos]` that it was given by, if any. A sandbox finds its mounts there."""
    masked: list[str] | None = None
    """The first places where keys were masked, as in `settings.py:3 (github-pat)`."""
    shows_keys: bool | None = None
    """It was frozen with `show_keys`, so only a debate with that option takes it.

    Null if it was frozen before keys were masked. A debate then gets a masked copy.
    """


class ToolCall(Frozen):
    """One use of a tool by a seat."""

    tool: str
    path: str = ""
    """The file, folder or glob that was asked for. Empty for the whole snapshot."""
    pattern: str | None = None
    """What was searched for."""
    start_line: int | None = None
    """The first line that a read returned."""
    end_line: int | None = None
    bytes: int = 0
    """The size of the result."""
    error: str | None = None
    """Why the call was refused, as the seat was told."""
    command: str | None = None
    """For `run_command`: the shell command, whole."""
    result: RunResult | None = None
    """What came of it, as the seat was shown it."""

    @property
    def is_unfinished_command(self) -> bool:
        return self.command is not None and not (self.result or self.error)

    @property
    def summary(self) -> str:
        """Returns the call in a few words, such as `read_file src/a.py:1-40`."""
        if self.command is not None:
            ending = "failed" if self.error else self.result and self.result.ending
            return f"{self.tool} “{shorten(self.command, 100)}”" + (
                f" ({ending})" if ending else ""
            )
        lines = f":{self.start_line}-{self.end_line}" if self.start_line else ""
        parts = (self.tool, self.pattern and f"“{self.pattern}”", self.path + lines)
        return " ".join(filter(None, parts)) + (" (failed)" if self.error else "")


class Citation(Frozen):
    """A quote from a reply, and where it was found."""

    path: str
    start_line: int | None = None
    """From the match, never from the model. Null if the quote was not found."""
    end_line: int | None = None
    quote: str
    verified: bool = False
    """The text is in that file. That says nothing about the claim that rests on it."""
    page: int | None = None
    """In a PDF, the page on which the quote starts. Its lines are those of the extracted text."""

    @property
    def location(self) -> str:
        """Returns `path:line`, `path:first-last` or `path, page N`; if not found, the path."""
        if self.page:
            return f"{self.path}, page {self.page}"
        if not self.start_line:
            return self.path
        last = f"-{self.end_line}" if self.end_line != self.start_line else ""
        return f"{self.path}:{self.start_line}{last}"
