"""Shows attachments in a prompt with line or page numbers, and reads them back from it."""

import re
from collections.abc import Iterator, Sequence

from durable_debate.files.lines import (
    LINE_NUMBER,
    has_pages,
    join_pages,
    lines_of,
    numbered,
    on_one_line,
    pages_of,
)
from durable_debate.models.config import Attachment

_HEADING = re.compile(r"^The attached file “(.*)”(, with \w+ numbers)?:$", re.MULTILINE)
PAGE_NUMBER = re.compile(r"^\[Page \d+\]$", re.MULTILINE)


def numbered_material(files: Sequence[Attachment], *, line_numbers: bool = True) -> str:
    """Returns whole attachments as one part of a prompt, with each of their lines after `> `.

    The attachments themselves stay as they are, so numbers never count towards their limits.
    Without `line_numbers` the result is smaller, for a window that has no room for them.
    """
    return "\n\n".join("\n".join(_shown(file, line_numbers)) for file in files)


def texts_in(material: str) -> dict[str, str]:
    """Returns the texts in a prompt's material by name, to check quotes against."""
    texts, parts = {}, _HEADING.split(material)
    for name, numbers, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if not numbers:
            texts[name] = _unquoted(body)
        elif "page" in numbers:
            texts[name] = join_pages(map(_unquoted, PAGE_NUMBER.split(body)[1:]))
        else:
            texts[name] = LINE_NUMBER.sub("", body.strip("\n"))
    return texts


def _shown(file: Attachment, line_numbers: bool) -> Iterator[str]:
    heading = f"The attached file “{' '.join(file.name.split())}”"
    if has_pages(file.text):
        yield f"{heading}, with page numbers:"
        for number, page in enumerate(pages_of(file.text), 1):
            yield f"[Page {number}]"
            yield from (f"> {on_one_line(line)}" for line in page.split("\n"))
    elif line_numbers:
        yield f"{heading}, with line numbers:"
        yield from (f"> {numbered(*line)}" for line in enumerate(lines_of(file.text), 1))
    else:
        yield f"{heading}:"
        yield from (f"> {on_one_line(line)}" for line in lines_of(file.text))


def _unquoted(body: str) -> str:
    return "\n".join(line[2:] for line in body.strip("\n").split("\n"))
