"""How a text is divided into lines and pages, and how a line is shown with its number."""

import re
from collections.abc import Iterable

PAGE_BREAK = "\f"
LINE_NUMBER = re.compile(r"^[ \t]*(?:> ?)?\d+\| ?", re.MULTILINE)
"""What `numbered` puts before a line, with the prompt's quote mark if it has one."""

_OTHER_BREAKS = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")


def lines_of(text: str) -> list[str]:
    """Returns the lines as editors and git count them: only a line feed ends one."""
    return text.removesuffix("\n").split("\n") if text else []


def on_one_line(line: str) -> str:
    """Returns a line without the characters that a reader might take for the end of one."""
    return _OTHER_BREAKS.sub(" ", line)


def numbered(number: int, line: str) -> str:
    """Returns a line as seats see it."""
    return f"{number}| {on_one_line(line)}"


def join_pages(pages: Iterable[str]) -> str:
    """Returns one text that keeps its page breaks. It ends with one, as `pdftotext`'s does."""
    return f"\n{PAGE_BREAK}".join(page.replace(PAGE_BREAK, "\n") for page in pages) + PAGE_BREAK


def has_pages(text: str) -> bool:
    """Returns whether a text came from a PDF. Source code may have form feeds, but not last."""
    return text.endswith(PAGE_BREAK)


def pages_of(text: str) -> list[str]:
    """Returns the pages that `join_pages` joined."""
    return [page.removesuffix("\n") for page in text.split(PAGE_BREAK)[:-1]]
