"""The forms in which models copy a text, and what each may stand for in its file."""

import html
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from durable_debate.files.lines import LINE_NUMBER
from durable_debate.files.material import PAGE_NUMBER
from durable_debate.models.text import trimmed

_FENCE = re.compile(r"(?:`{3,}+|~{3,}+)[\w+#.-]*\s*")
_SEARCH_PATH = re.compile(r"^[^\s:]+:(?=\d+\| )", re.MULTILINE)
_QUOTE_MARK = re.compile(r"^>(?: |$)", re.MULTILINE)
_BAR = re.compile(r"^[ \t]*+[|>] ?|\|$", re.MULTILINE)
"""Small models set off a line with these."""
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos|nbsp|#\d{1,7}|#x[0-9a-fA-F]{1,6});")
_TOOL_NUMBER = re.compile(r"[ \t]*+(?:[^:\n]{1,300}:)??(\d{1,9})(?:[:\t→-]| +\||  |$)")
"""What `grep -n`, `cat -n` and editors' tools put before a line."""
_OF_A_DIFF = re.compile(
    r"^(?:@@ .* @@.*|diff --git .*|index \w+\.\.\w+.*|(?:---|\+\+\+) (?:[ab]/.*|/dev/null)"
    r"|\\ No newline at end of file)$\n?",
    re.MULTILINE,
)


class Reading(NamedTuple):
    """What a quote may mean."""

    text: str
    sought: str
    """The same as the file would spell it."""
    starts_a_line: bool = False
    """It had a mark or a number before it. Within a line those would be part of the code."""
    line: int | None = None
    """The number that it was copied with."""


def readings(quote: str, path: str) -> Iterator[Reading]:
    """Yields a quote as written, and then without each thing that may have been put around it."""
    forms = [trimmed(quote), _unfenced(trimmed(quote))]
    forms += [_ENTITY.sub(lambda entity: html.unescape(entity[0]), form) for form in forms]
    for form in dict.fromkeys(forms):
        for reading in _without_marks(form):
            yield reading
            if path.endswith(".ipynb"):
                yield from (
                    reading._replace(sought=cell) for cell in _in_a_cell(reading.text.lstrip())
                )


def _without_marks(form: str) -> Iterator[Reading]:
    def reading(text: str, starts_a_line: bool = False, line: int | None = None) -> Reading:
        return Reading(trimmed(text), text, starts_a_line, line)

    yield reading(form)
    form = form.lstrip()
    if (unnumbered := LINE_NUMBER.sub("", _SEARCH_PATH.sub("", form))) != form:
        own = re.match(r"(?:> ?|[^\s:]+:)?(\d{1,9})\|", form)
        yield reading(unnumbered, line=int(own[1]) if own else None)
    if (unmarked := _QUOTE_MARK.sub("", PAGE_NUMBER.sub("", form))) != form:
        yield reading(unmarked, form.startswith(">"))
    if (unbarred := _BAR.sub("", unmarked)) != unmarked:
        yield reading(unbarred, True)
    if (rows := _OF_A_DIFF.sub("", unmarked)) != unmarked:
        yield reading(rows, True)
    lines = [line for line in form.split("\n") if line.strip()]
    if form.startswith("+") and not all(line.startswith("+") for line in lines):
        yield reading(re.sub(r"(?m)^\+", "", form), True)
    numbers = [number for line in lines if (number := _TOOL_NUMBER.match(line))]
    if numbers and len(numbers) == len(lines):
        text = "\n".join(number.string[number.end() :] for number in numbers)
        yield reading(text, True, int(numbers[0][1]))


def _unfenced(text: str) -> str:
    bare = text.lstrip()
    lines = bare.split("\n")
    if len(lines) > 1 and _FENCE.fullmatch(lines[0]) and _FENCE.fullmatch(lines[-1].strip()):
        return trimmed("\n".join(lines[1:-1]))
    return trimmed(bare.strip("`")) if bare.startswith("`") and bare.endswith("`") else text


def _in_a_cell(code: str) -> list[str]:
    """Returns code as notebooks store it: a JSON string for each line, or one for all."""
    spelt = [
        separator.join(json.dumps(line, ensure_ascii=is_ascii)[1:-1] for line in code.split("\n"))
        for separator in ('\\n",\n"', "\\n")
        for is_ascii in (False, True)
    ]
    return list(dict.fromkeys(spelt))
