"""What can be told of some lines of code without knowing their language."""

import re
from collections.abc import Iterable

WORD = re.compile(r"\w+")
_STRING = re.compile(r""""(?:\\.|[^"\\\n])*+"|(?<!\w\w\w)'(?:\\.|[^'\\\n])*+'""")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//)\s.*")


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def bare_code(line: str) -> str:
    """Returns a line without the text of its strings, and without its comment."""
    return _COMMENT.sub("", _STRING.sub('""', line)).rstrip()


def open_brackets(lines: Iterable[str]) -> list[int]:
    """Returns for each kind of bracket how many more the lines open than they close."""
    code = "".join(map(bare_code, lines))
    return [code.count(opening) - code.count(closing) for opening, closing in ("()", "[]", "{}")]


def stripped(lines: Iterable[str]) -> list[str]:
    return [line.strip() for line in lines]
