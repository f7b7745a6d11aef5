"""Makes a text fit for a line, for Markdown or for storing."""

import re


def shorten(text: str, limit: int) -> str:
    """Returns one line of at most `limit` characters."""
    line = " ".join(text.split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def trimmed(text: str) -> str:
    """Returns a text without the white space around it, but with the indent of its first line.

    One space alone is padding, unless more lines follow.
    """
    body = text.strip()
    indent = text[: len(text) - len(text.lstrip())].rpartition("\n")[2]
    return body if not body or (indent == " " and "\n" not in body) else indent + body


def plural(count: int, noun: str) -> str:
    """Returns "1 finding" or "2 findings"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def as_markdown_line(text: str, limit: int) -> str:
    """Shortens and escapes a text for the Temporal UI, which renders it as Markdown."""
    return re.sub(r"[\\`*_\[\]<>#|~&!]", r"\\\g<0>", shorten(text, limit))


def backticks(code: str, least: int) -> str:
    """Returns a Markdown fence that nothing in the code can close."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def code_span(code: str) -> str:
    """Returns one line of code as Markdown."""
    ticks, space = backticks(code, 1), " " * ("`" in code)
    return f"{ticks}{space}{code}{space}{ticks}"


def storable(text: str) -> str:
    """Returns a text with `?` for each lone surrogate, which UTF-8 cannot hold."""
    return text.encode(errors="replace").decode()
