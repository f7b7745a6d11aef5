"""One file's part of a patch: the fixes that `git apply` can place in it, as hunks.

Git refuses a whole patch if one line of it is not in the file, byte for byte. It also takes a hunk
with no unchanged line at its end to stand at the end of the file.
"""

import json
from collections.abc import Iterator
from pathlib import Path

from durable_debate.files.lines import lines_of
from durable_debate.masking.marks import MARK
from durable_debate.models.review import Claim
from durable_debate.review.change.diffs import FileDiff
from durable_debate.review.change.screening import DiffScreen
from durable_debate.review.placing.known_files import BOM, CONTEXT_LINES
from durable_debate.review.reports.fix_diff import signed_lines
from durable_debate.snapshots.packs import is_plain_path
from durable_debate.system.files import is_mostly_utf8

NO_NEWLINE = "\n\\ No newline at end of file\n"


class PatchedFile:
    def __init__(
        self, path: str, diff: FileDiff | None, document: str | None, checkout: Path | None
    ) -> None:
        """`diff` or `document`: what the review was given of the file, with every character."""
        self._content = DiffScreen(folder=checkout).content(path) or b""
        self._path, self._document = path, document
        self._given = diff.new_lines if diff else dict(enumerate(lines_of(document or ""), 1))
        self._lines: dict[int, str] = {}
        """By number: the lines around the fixes whose text is certain."""
        self._fixes: dict[int, tuple[int, list[str]]] = {}
        """By its first line: a fix's last line, and what replaces them."""
        self._unended_line: int | None = None
        self._is_crlf = self._has_bom = False

    def add(self, claim: Claim) -> str | None:
        """Takes a fix that overlaps no other. Returns why not, if git could not apply it."""
        site, first, last = claim.replaced, claim.start_line, claim.end_line
        if not (site and first and last):
            return "the record does not have the lines that it replaces"
        if not is_plain_path(self._path):
            return "git takes only a path within the folder"
        is_ascii = all(map(str.isascii, [*site.before, *site.lines, *site.after, *claim.fix_lines]))
        if b"\0" in self._content or not (is_ascii or is_mostly_utf8(self._content)):
            return "its file is not UTF-8"
        around = dict(enumerate([*site.before, *site.lines, *site.after], first - len(site.before)))
        certain = {n: line for n, line in around.items() if self._is_certain(n, line)}
        if not certain.keys() >= set(range(first, last + 1)):
            return "its lines hold a masked key, or characters that the seats were not shown"
        is_anchored = claim.fix_lines[-1:] == site.lines[-1:] and (
            [*signed_lines(site.lines, claim.fix_lines)][-1].startswith(" ")
        )
        if not (is_anchored or last + 1 in certain or (site.ends_file and not site.after)):
            return "git needs the line after it, which is masked or was not in the review"
        self._lines |= certain
        self._fixes[first] = last, claim.fix_lines
        self._is_crlf, self._has_bom = site.is_crlf, site.has_bom
        is_ended = self._document.endswith("\n") if self._document else site.has_final_newline
        if site.ends_file and not is_ended:
            self._unended_line = max(around)
        return None

    def diff(self) -> str:
        if not self._fixes:
            return ""
        old, new = (in_a_header(f"{side}/{self._path}") for side in "ab")
        lines = self._lines_in_the_checkout() or self._lines_as_reviewed()
        return f"diff --git {old} {new}\n--- {old}\n+++ {new}\n" + "".join(self._hunks(lines))

    def _is_certain(self, number: int, line: str) -> bool:
        is_as_given = self._given.get(number, line).removeprefix(BOM) == line
        return is_as_given and not MARK.search(line) and "\ufffd" not in line

    def _lines_as_reviewed(self) -> dict[int, str]:
        """Returns the lines with their breaks."""
        line_break = "\r\n" if self._is_crlf else "\n"
        return {
            n: BOM * (self._has_bom and n == 1) + line + line_break * (n != self._unended_line)
            for n, line in self._lines.items()
        }

    def _lines_in_the_checkout(self) -> dict[int, str] | None:
        """Returns the same from the file itself, if it still has these lines."""
        ended = dict(enumerate(ended_lines(self._content.decode(errors="replace")), 1))
        for number, line in self._lines.items():
            if ended.get(number, "\0").removeprefix(BOM) not in (line, f"{line}\n", f"{line}\r\n"):
                return None
        return {number: ended[number] for number in self._lines}

    def _hunks(self, lines: dict[int, str]) -> Iterator[str]:
        shift = 0
        for numbers in self._runs():
            rows, at = list[str](), numbers[0]
            while at <= numbers[-1]:
                last, fix = self._fixes.get(at, (at, None))
                old = [lines[number] for number in range(at, last + 1)]
                rows += signed_lines(old, old if fix is None else _ended(fix, old, lines))
                at = last + 1
            count = sum(row[0] != "-" for row in rows)
            start = numbers[0] + shift - (not count)
            yield f"@@ -{numbers[0]},{len(numbers)} +{start},{count} @@\n"
            yield from (row if row.endswith("\n") else row + NO_NEWLINE for row in rows)
            shift += count - len(numbers)

    def _runs(self) -> list[list[int]]:
        """Returns the lines of each hunk. Fixes whose context touches share one."""
        shown: set[int] = set()
        for first, (last, _) in self._fixes.items():
            shown.update(range(first, last + 1))
            for start, step in ((first - 1, -1), (last + 1, 1)):
                for number in range(start, start + step * CONTEXT_LINES, step):
                    if number not in self._lines:
                        break
                    shown.add(number)
        runs: list[list[int]] = []
        for number in sorted(shown):
            if number - 1 not in shown:
                runs.append([])
            runs[-1].append(number)
        return runs


def _ended(fix: list[str], old: list[str], lines: dict[int, str]) -> list[str]:
    """Gives a fix the line breaks, and the byte order mark, of the lines that it replaces."""
    ended = next((line for line in (*old, *lines.values()) if line.endswith("\n")), "\n")
    line_break = "\r\n" if ended.endswith("\r\n") else "\n"
    new = [line + line_break for line in fix]
    if new:
        new[-1] = fix[-1] + old[-1][len(old[-1].rstrip("\r\n")) :]
        new[0] = BOM * old[0].startswith(BOM) + new[0]
    return [line for line in new if line]


def ended_lines(text: str) -> list[str]:
    """Returns a text's lines with their breaks."""
    lines = [f"{line}\n" for line in lines_of(text)]
    return lines if text.endswith("\n") or not lines else [*lines[:-1], lines[-1][:-1]]


def in_a_header(path: str) -> str:
    """Quotes a path that has spaces, quotes or backslashes, in the way that git reads."""
    is_plain = not set(path) & set(' "\\')
    return path if is_plain else json.dumps(path, ensure_ascii=False)
