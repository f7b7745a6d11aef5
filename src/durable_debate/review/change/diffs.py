"""Reads unified diffs, as git, `diff -u`, other tools and people write them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from durable_debate.models.errors import BadInputError
from durable_debate.review.change.diff_names import names_in

Sign = Literal["+", "-", " "]

_HUNK = re.compile(r"^@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.M)
_GIT_HEADER = re.compile(
    "(?:old|new|deleted file|new file) mode |(?:rename|copy) (?:from|to) "
    "|(?:dis)?similarity index |index "
)
_BINARY = re.compile("Binary files .* differ$|GIT binary patch$")
_ONLY_IN = re.compile("Only in (.+?): (.+)")
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_COLOURED_LINE = re.compile(f"^{_COLOUR.pattern}", re.M)
_SIGNATURE = ("-- ", "--")
"""Ends a patch that was sent by mail."""


class Row(NamedTuple):
    """A line of a hunk."""

    sign: Sign
    text: str
    line: int
    """Its number in the new file. For a removed line, that of the line which takes its place."""
    old_line: int
    """The same in the old file."""
    note: str = ""
    """The line after it, if that says that the file does not end with a line break."""


@dataclass(frozen=True)
class Hunk:
    heading: str
    rows: list[Row]

    @property
    def lines(self) -> range:
        """The lines of the new file that it shows."""
        shown = [row.line for row in self.rows if row.sign != "-"]
        return range(shown[0], shown[-1] + 1) if shown else range(0)


@dataclass(frozen=True)
class FileDiff:
    path: str
    """After the change, or before it for a file that is deleted."""
    header: list[str]
    hunks: list[Hunk] = field(default_factory=list)
    old_path: str | None = None
    """The path before the change, if the file was renamed or copied."""
    is_added: bool = False
    is_deleted: bool = False
    is_withheld: bool = False
    """The diff says that the content has changed, but not how, as it does for a binary file."""

    @property
    def rows(self) -> list[Row]:
        return [row for hunk in self.hunks for row in hunk.rows]

    @property
    def new_lines(self) -> dict[int, str]:
        return {row.line: row.text for row in self.rows if row.sign != "-"}

    @property
    def text(self) -> str:
        lines = list(self.header)
        for hunk in self.hunks:
            lines.append(hunk.heading)
            lines += [line for row in hunk.rows for line in (row.sign + row.text, row.note) if line]
        return "".join(f"{line}\n" for line in lines)


def is_diff(name: str, text: str) -> bool:
    starts_like_one = text.startswith(("diff --git ", "--- ", "Index: ")) and _HUNK.search(text)
    return name.lower().endswith((".diff", ".patch")) or bool(starts_like_one)


def diffs_in(texts: Mapping[str, str]) -> list[FileDiff]:
    """Returns the files of those attachments that are diffs."""
    return [
        d for name, text in texts.items() if is_diff(name, text) for d in parse_diff(text, name)
    ]


def parse_diff(text: str, name: str = "the diff") -> list[FileDiff]:
    """Returns an entry each time that a file is patched. Text between the files is left out.

    Raises `BadInputError` if a text that is not empty is not a complete diff.
    """
    files = _Reader(text, name).files()
    if text.strip() and not files:
        raise BadInputError(f"{name} is not a unified diff, as `git diff` writes one.")
    return files


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        if _COLOURED_LINE.search(text):
            text = _COLOUR.sub("", text)
        self._lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        self._name, self._at = name, 0

    def files(self) -> list[FileDiff]:
        files = []
        while self._at < len(self._lines):
            line = self._peek()
            if line.startswith(("diff --cc ", "diff --combined ", "@@@ -")):
                raise BadInputError(
                    f"{self._name} is the combined diff of a merge. Diff against one parent."
                )
            if line.startswith("diff --git ") or self._is_at_names() or _BINARY.match(line):
                files.append(self._file())
            elif line.startswith("@@ "):
                raise self._error("this hunk belongs to no file")
            elif only := _ONLY_IN.fullmatch(line):  # From `diff -r` without -N.
                files.append(FileDiff("/".join(only.groups()), [self._take()], is_withheld=True))
            else:
                self._at += 1
        return files

    def _file(self) -> FileDiff:
        header = [self._take()] if self._peek().startswith("diff --git ") else []
        while header and _GIT_HEADER.match(self._peek()):
            header.append(self._take())
        hunks: list[Hunk] = []
        if is_withheld := bool(_BINARY.match(self._peek())):
            header.append(self._take())
        elif self._is_at_names():
            header += [self._take(), self._take()]
            while not hunks or self._peek().startswith("@@"):
                hunks.append(self._hunk())
        elif self._peek().startswith(("--- ", "+++ ")):
            raise self._error("the file's two names do not follow each other")
        old, new = names_in(header)
        return FileDiff(
            new or old or "",
            header,
            hunks,
            old_path=old if new and old != new else None,
            is_added=old is None,
            is_deleted=new is None,
            is_withheld=is_withheld,
        )

    def _hunk(self) -> Hunk:
        """Reads as many lines as its heading counts, and any that were added to it by hand."""
        if not (heading := _HUNK.match(self._peek())):
            raise self._error("a hunk should start here, with a line like `@@ -3,7 +3,8 @@`")
        old, old_count, new, new_count = (int(n or 1) for n in heading.groups())
        # With a count of 0, the heading gives the line before the hunk.
        old, new = old + (not old_count), new + (not new_count)
        old_end, new_end = old + old_count, new + new_count
        hunk = Hunk(self._take(), [])
        end = self._end_of_rows()
        while self._at < end or old < old_end or new < new_end:
            if not self._may_be_a_row():
                raise self._error("the hunk has fewer lines than its heading says")
            if not (line := self._take()).startswith("\\"):
                sign = cast(Sign, line[:1] or " ")  # Editors strip the space of an empty line.
                hunk.rows.append(Row(sign, line[1:], new, old))
                old, new = old + (sign != "+"), new + (sign != "-")
            elif hunk.rows:
                hunk.rows[-1] = hunk.rows[-1]._replace(note=line)
        while self._at < len(self._lines) and not self._peek().strip():
            self._at += 1
        return hunk

    def _end_of_rows(self) -> int:
        """Returns where a hunk's lines end, to judge by their looks alone."""
        start = end = self._at
        while self._may_be_a_row():
            if (line := self._take()).strip() and line not in _SIGNATURE:
                end = self._at
        self._at = start
        return end

    def _may_be_a_row(self) -> bool:
        is_next_file = self._is_at_names() and self._peek(2).startswith("@@")
        return self._at < len(self._lines) and self._peek()[:1] in "+- \\" and not is_next_file

    def _is_at_names(self) -> bool:
        return self._peek().startswith("--- ") and self._peek(1).startswith("+++ ")

    def _peek(self, ahead: int = 0) -> str:
        return self._lines[self._at + ahead] if self._at + ahead < len(self._lines) else ""

    def _take(self) -> str:
        self._at += 1
        return self._lines[self._at - 1]

    def _error(self, problem: str) -> BadInputError:
        return BadInputError(
            f"{self._name} is not a whole unified diff. At line {self._at + 1:,}, {problem}."
        )
