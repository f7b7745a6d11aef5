"""The lines of a file as the change leaves it, as far as a review knows them."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from durable_debate.files.lines import has_pages, lines_of, on_one_line
from durable_debate.models.review import Excerpt, ReplacedLines
from durable_debate.review.change.changed_files import ChangedFile
from durable_debate.review.change.diffs import FileDiff

BOM = "\ufeff"
CONTEXT_LINES = 3
"""How many unchanged lines a diff usually shows on each side of a change."""
_NEW_BLOB = re.compile(r"index \w+\.\.([0-9a-f]{7,})")
_LINK_MODE = re.compile(r"(?:index \S+|new (?:file )?mode) 120000")


@dataclass(frozen=True)
class KnownFile:
    """All of a file, or the lines that a diff shows of it."""

    lines: Mapping[int, str] = field(default_factory=dict)
    last_line: int | None = None
    """The number of the file's last line, if that is known."""
    has_final_newline: bool = True
    is_crlf: bool = False
    has_bom: bool = False

    @classmethod
    def of_text(cls, text: str) -> "KnownFile":
        lines = [] if has_pages(text) else lines_of(text)  # A PDF has no lines to replace.
        return cls(dict(enumerate(lines, 1)), len(lines), text.endswith("\n"))

    @property
    def is_whole(self) -> bool:
        return len(self.lines) == self.last_line

    def run(self, start: int, most: int, step: int = 1) -> list[str]:
        """Returns the lines from `start` down, or up, as far as they are known. In their order."""
        lines: list[str] = []
        while len(lines) < most and (number := start + step * len(lines)) in self.lines:
            lines.append(self.lines[number])
        return lines[::step]

    def around(self, place: Excerpt, reach: int = CONTEXT_LINES) -> ReplacedLines | None:
        """Returns the whole lines of a quote with their neighbours, if they are in the file."""
        first, last = place.start_line, place.end_line
        if not (place.verified and first and last) or place.removed:
            return None
        if len(lines := self.run(first, last - first + 1)) <= last - first:
            return None
        after = self.run(last + 1, reach)
        ends_file = last + len(after) == self.last_line
        return ReplacedLines(
            lines=lines,
            before=self.run(first - 1, reach, -1),
            after=after,
            ends_file=ends_file,
            has_final_newline=self.has_final_newline or not ends_file,
            is_crlf=self.is_crlf,
            has_bom=self.has_bom,
        )


def known_file(
    text: str | None, changed: ChangedFile | None, diffs: Sequence[FileDiff]
) -> KnownFile:
    """Returns what the repository's `text` of a file, and the change's `diffs`, tell of it."""
    if not changed:
        return KnownFile.of_text(text or "")
    own = [diff for diff in diffs if diff.path == changed.path]
    if any(_LINK_MODE.match(line) for diff in own for line in diff.header):
        return KnownFile()
    shown = {row.line: row.text for hunk in changed.hunks for row in hunk if row.sign != "-"}
    if has_bom := shown.get(1, "").startswith(BOM):
        shown[1] = shown[1].removeprefix(BOM)
    file = KnownFile.of_text(text or "")
    # The repository that comes with a given diff may not have it applied.
    if not text or any(on_one_line(file.lines.get(n, "\0")) != line for n, line in shown.items()):
        file = KnownFile(shown)
        if len(own) == 1 and shown and _shows_the_end(own[0], diffs):
            has_note = any(row.note and row.sign != "-" for row in own[0].rows)
            file = KnownFile(shown, max(shown), not has_note)
    file = replace(file, has_bom=has_bom)
    return _as_stored(file, own[-1]) if file.is_whole else file


def _shows_the_end(diff: FileDiff, diffs: Sequence[FileDiff]) -> bool:
    """Whether a file ends with its last hunk, which then has less context than hunks begin with."""
    if diff.is_added or any(row.note for row in diff.rows):
        return True
    signs = ("".join(r.sign for r in h.rows) for d in diffs for h in d.hunks if h.lines.start > 1)
    usual = min([CONTEXT_LINES, *(len(each) - len(each.lstrip()) for each in signs)])
    last = "".join(row.sign for row in diff.hunks[-1].rows) if diff.hunks else " " * usual
    return len(last) - len(last.rstrip()) < usual


def _as_stored(file: KnownFile, diff: FileDiff) -> KnownFile:
    """Adds the line breaks and the byte order mark, which a review's texts have lost.

    A diff from git names the hash of the file's content, and only the right guess has that hash.
    """
    if not (blob := next(filter(None, map(_NEW_BLOB.match, diff.header)), None)):
        return file
    text = "\n".join(file.lines[n] for n in sorted(file.lines)) + "\n" * file.has_final_newline
    for is_crlf, has_bom in ((False, False), (True, False), (False, True), (True, True)):
        content = (BOM * has_bom + (text.replace("\n", "\r\n") if is_crlf else text)).encode()
        stored = b"blob %d\0%b" % (len(content), content)
        hashes = (hashlib.new(name, stored, usedforsecurity=False) for name in ("sha1", "sha256"))
        if any(each.hexdigest().startswith(blob[1]) for each in hashes):
            return replace(file, is_crlf=is_crlf, has_bom=has_bom)
    return file
