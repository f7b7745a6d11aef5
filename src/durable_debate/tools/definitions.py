"""The tools. Each is the model of its arguments, and its docstring is what a seat reads."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Annotated, NamedTuple

from pydantic import Field

from durable_debate.files.lines import lines_of, numbered
from durable_debate.models.frozen import Strict
from durable_debate.models.sandbox import COMMAND_CHARS
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.tools.search import LineSearch

NOTE_BYTES = 200
"""The most that a tool adds to its `room`, to say what it did not show."""

_MAX_MATCHES, _SEARCH_SECONDS, _DEFAULT_LINES = 100, 10, 400
_Scope = Annotated[
    str,
    Field(
        max_length=1_000,
        description="A folder, a file, or a glob such as `*.py`. Default: the whole repository.",
    ),
]


class ToolError(ValueError):
    """The call cannot be answered. The message is for the model that made it."""


class ToolOutput(NamedTuple):
    text: str
    start_line: int | None = None
    end_line: int | None = None


class Tool(Strict):
    @abstractmethod
    def run(self, snapshot: Snapshot, room: int) -> ToolOutput:
        """Returns the result in about `room` bytes. It blocks."""


class ListFiles(Tool):
    """Lists the repository's files with their sizes. If they are many, it lists folders."""

    path: _Scope = ""

    def run(self, snapshot: Snapshot, room: int) -> ToolOutput:
        paths = _select(snapshot, self.path)
        lines = _fitting((f"{path} ({snapshot.size(path):,} bytes)" for path in paths), room)
        if len(lines) == len(paths):
            return ToolOutput("\n".join(lines))
        depth = _shared_depth(paths)
        groups = Counter(_cut_below(path, depth) for path in paths)
        folders_first = sorted(groups, key=lambda name: not name.endswith("/"))
        lines = _fitting(
            (f"{n} ({groups[n]:,} files)" if n.endswith("/") else n for n in folders_first), room
        )
        more = f", and {len(groups) - len(lines):,} more entries" * (len(lines) < len(groups))
        note = f"[{len(paths):,} files in all{more}. List a folder or a glob to see its files.]"
        return ToolOutput("\n".join([*lines, note]))


class SearchFiles(Tool):
    """Finds the lines in the repository that match a pattern, with their paths and numbers."""

    pattern: str = Field(
        min_length=1, max_length=1_000, description="A regular expression (RE2), for one line."
    )
    path: _Scope = ""
    literal: bool = Field(False, description="Take the pattern as plain text.")
    ignore_case: bool = False

    def run(self, snapshot: Snapshot, room: int) -> ToolOutput:
        search = LineSearch(
            self.pattern,
            literal=self.literal,
            ignore_case=self.ignore_case,
            seconds=_SEARCH_SECONDS,
        )
        lines: list[str] = []
        try:
            for line in self._matches(search, snapshot):
                if (room := room - _size(line)) < 0 or len(lines) == _MAX_MATCHES:
                    lines.append("[There are more matches. Narrow the pattern or the path.]")
                    break
                lines.append(line)
        except TimeoutError:
            lines.append("[The search took too long, and is incomplete. Simplify the pattern.]")
        return ToolOutput("\n".join(lines) or "No line matches.")

    def _matches(self, search: LineSearch, snapshot: Snapshot) -> Iterator[str]:
        for path, content in snapshot.contents(_select(snapshot, self.path)):
            yield from (f"{path}:{numbered(*match)}" for match in search.matches(content))


class ReadFile(Tool):
    """Reads a file of the repository. Each line comes after its number, as in `12| text`."""

    path: str = Field(max_length=1_000, description="From the top of the repository.")
    start_line: int = Field(1, ge=0, description="The first line to read. Default: 1.")
    line_count: int = Field(
        _DEFAULT_LINES, ge=1, description=f"How many lines to read. Default: {_DEFAULT_LINES}."
    )

    def run(self, snapshot: Snapshot, room: int) -> ToolOutput:
        if (path := self.path.removeprefix("./")) not in snapshot:
            raise _no_such(self.path, "file")
        lines, first = lines_of(snapshot[path]), self.start_line or 1
        if not lines:
            return ToolOutput("[The file is empty.]")
        if first > len(lines):
            raise ToolError(f"The file has only {len(lines):,} lines.")
        wanted = enumerate(lines[first - 1 : first - 1 + self.line_count], first)
        shown, notes = _fitting((numbered(*line) for line in wanted), room), []
        if not shown:
            shown = [numbered(first, lines[first - 1]).encode()[:room].decode(errors="ignore")]
            notes.append("[This line is cut. A search shows the part around a match.]")
        if (last := first + len(shown) - 1) < len(lines):
            notes.append(f"[The file has {len(lines)} lines. Go on with start_line {last + 1}.]")
        return ToolOutput("\n".join(shown + notes), first, last)


class RunCommand(Strict):
    """Runs a shell command in a sandbox, from the top of a scratch copy of the repository.

    There is no network and no git history. Files that you write last until you answer, and
    background processes end with the command. Long output is cut in the middle.
    """

    command: str = Field(
        min_length=1,
        max_length=COMMAND_CHARS,
        pattern=r"^[^\x00]*$",
        description="Such as `pytest -q tests/test_a.py`.",
    )


RUN_COMMAND = "run_command"
READING_TOOLS: dict[str, type[Tool]] = {
    "list_files": ListFiles,
    "search_files": SearchFiles,
    "read_file": ReadFile,
}


def _select(snapshot: Snapshot, scope: str) -> list[str]:
    """Returns the paths that a file, a folder or a glob stands for."""
    name = scope.removeprefix("./").rstrip("/")
    if name in snapshot:
        return [name]
    folder = "" if name in ("", ".") else f"{name}/"
    paths = [path for path in snapshot if path.startswith(folder)]
    if not paths:
        glob = name.replace("**/", "*")
        paths = [
            path
            for path in snapshot
            if fnmatchcase(path, glob) or fnmatchcase(path.rpartition("/")[2], glob)
        ]
    if not paths:
        raise _no_such(scope, "file or folder")
    return paths


def _no_such(path: str, what: str) -> ToolError:
    return ToolError(
        f"The repository has no {what} {path!r:.200}. Paths start at its top, as `list_files` "
        "shows them. Secrets, binaries and ignored files are not in it."
    )


def _shared_depth(paths: list[str]) -> int:
    """Returns how many folders, from the top, all of these paths have in common."""
    pairs = list(zip(min(paths).split("/")[:-1], max(paths).split("/")[:-1], strict=False))
    return next((depth for depth, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _cut_below(path: str, depth: int) -> str:
    parts = path.split("/")
    return "/".join(parts[: depth + 1]) + "/" * (len(parts) > depth + 1)


def _fitting(lines: Iterable[str], room: int) -> list[str]:
    """Returns as many of the first lines as fit."""
    kept = []
    for line in lines:
        if (room := room - _size(line)) < 0:
            break
        kept.append(line)
    return kept


def _size(line: str) -> int:
    return len(line.encode()) + 1
