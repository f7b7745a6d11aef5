"""Finds the lines that match a pattern, in time that no pattern can make exponential."""

import re
import time
from collections.abc import Iterator
from importlib.util import find_spec

_MAX_INSTRUCTIONS = 5_000
_MAX_EXPANDED_SIZE, _UNICODE_CLASS_SIZE = 2_000, 100
_WINDOW_BYTES = 64_000
_SHOWN_BYTES = 300
_TOO_COMPLEX = "The pattern is too complex. Use a simpler one."
_TOKEN = re.compile(
    r"\\[pPx]\{[^{}]*\}|\\[pP]?."  # An escape.
    r"|\[\^?\]?(?:\\.|[^\]\\])*\]"  # A class.
    r"|\{(?:\d+,)?(?P<count>\d+),?\}|.",
    re.S,
)


class PatternError(ValueError):
    """The pattern cannot be used. The message is for the model that wrote it."""


def _invalid(cause: str) -> PatternError:
    return PatternError(
        f"The pattern is not valid RE2, which has no lookaround or backreferences: "
        f"{cause}. For plain text, set `literal`."
    )


class _Re2Pattern:
    """A pattern that RE2 matches."""

    def __init__(self, source: bytes, literal: bool, ignore_case: bool) -> None:
        import re2

        options = re2.Options()
        options.log_errors, options.case_sensitive = False, not ignore_case
        options.never_nl = options.never_capture = True
        try:
            self._regex = re2.compile(
                b"(?m)" + (re2.escape(source) if literal else source), options
            )
        except re2.error as error:
            cause = error.args[0]
            cause = cause.decode(errors="replace") if isinstance(cause, bytes) else cause
            raise _invalid(cause.replace("(?m)", "", 1)) from None
        finally:
            re2.purge()  # Its cache would keep megabytes for each pattern.
        if self._regex.programsize > _MAX_INSTRUCTIONS:
            raise PatternError(_TOO_COMPLEX)

    def find(self, content: bytes, start: int, end: int) -> int | None:
        """Returns where the first match between two offsets starts."""
        match = self._regex.search(content, start, end)
        return int(match.start()) if match else None


class _HyperscanPattern:
    """A pattern that Hyperscan matches, where RE2 has no wheel: Python 3.15 on macOS 13 and 14."""

    def __init__(self, source: bytes, literal: bool, ignore_case: bool) -> None:
        import hyperscan

        if literal:
            source = re.escape(source)
        elif _expanded_size(source.decode()) > _MAX_EXPANDED_SIZE:
            raise PatternError(_TOO_COMPLEX)
        flags = hyperscan.HS_FLAG_UTF8 | hyperscan.HS_FLAG_ALLOWEMPTY
        flags |= hyperscan.HS_FLAG_SINGLEMATCH | (hyperscan.HS_FLAG_CASELESS if ignore_case else 0)
        self._database = hyperscan.Database()
        try:
            # A null byte would end the pattern.
            self._database.compile([re.sub(rb"\\?\x00", rb"\\x00", source)], flags=flags)
        except hyperscan.error as error:
            raise _invalid(str(error).rstrip(".")) from None

    def find(self, content: bytes, start: int, end: int) -> int | None:
        """Returns where the first match between two offsets ends, which is all that it tells."""
        ends: list[int] = []

        def note_match(rule: int, first: int, last: int, flags: int, context: object) -> None:
            ends.append(last)

        # Line by line, because it cannot be told that no match may hold a line break.
        for line in content[start:end].split(b"\n"):
            # A window may cut a character in two, and Hyperscan takes only valid UTF-8.
            self._database.scan(line.decode(errors="ignore").encode(), note_match)
            if ends:
                return start + ends[0]
            start += len(line) + 1
        return None


def _expanded_size(pattern: str) -> int:
    """Estimates a pattern's length with each counted repetition written out.

    Hyperscan matches in linear time, but needs many seconds to compile a pattern like `.{20000}`.
    """
    groups, last = [0], 0
    for token in _TOKEN.finditer(pattern):
        if token["count"]:
            groups[-1] += last * max(int(token["count"]) - 1, 0)
        elif token[0] == "(":
            groups.append(0)
        else:
            if token[0] == ")" and len(groups) > 1:
                last = groups.pop()
            else:
                last = _UNICODE_CLASS_SIZE if "\\p" in token[0].lower() else 1
            groups[-1] += last
    return sum(groups)


class LineSearch:
    """One search over many files. Other threads can run while it matches."""

    def __init__(self, pattern: str, *, literal: bool, ignore_case: bool, seconds: float) -> None:
        engine = _Re2Pattern if find_spec("re2") else _HyperscanPattern
        self._pattern = engine(pattern.encode(errors="replace"), literal, ignore_case)
        self._seconds_left = seconds

    def matches(self, content: bytes) -> Iterator[tuple[int, str]]:
        """Yields the number and text of each matching line. Raises `TimeoutError` in the end.

        It matches a window at a time, so that it can stop. Only in a line that is longer than a
        window can a match be missed, where it crosses from one into the next.
        """
        position, number, counted = 0, 1, 0
        while position < len(content):
            if self._seconds_left <= 0:
                raise TimeoutError
            end = position + _WINDOW_BYTES
            if end < len(content) and (last := content.rfind(b"\n", position, end)) >= 0:
                end = last
            began = time.thread_time()
            at = self._pattern.find(content, position, end)
            self._seconds_left -= time.thread_time() - began
            if at is None:
                position = end + (content[end : end + 1] == b"\n")
                continue
            if at == len(content) and content.endswith(b"\n"):
                return
            start = content.rfind(b"\n", 0, at) + 1
            stop = found if (found := content.find(b"\n", at)) >= 0 else len(content)
            number, counted = number + content.count(b"\n", counted, start), start
            yield number, _excerpt(content, start, stop, at)
            position = stop + 1


def _excerpt(content: bytes, start: int, stop: int, at: int) -> str:
    """Returns a line, or of a long one the part around the match."""
    first = max(start, min(at - _SHOWN_BYTES // 3, stop - _SHOWN_BYTES))
    last = min(stop, first + _SHOWN_BYTES)
    return "…" * (first > start) + content[first:last].decode(errors="ignore") + "…" * (last < stop)
