"""Reads the choices that a person typed, for the command and for the page."""

import csv
import re

from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import in_field

_GROUPED_NUMBER = re.compile(r"[$€£¥₹]\d{1,3},\d{3}(?!\d)|(?<!\d)[1-9]\d{0,2},000(?!\d)")
_DIGIT_COMMA = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_KEPT_COMMA = "\0"


def read_choices(text: str) -> list[str]:
    """Returns a choice for each line, or those of one line of CSV.

    Lines that end in a comma are one line, which was wrapped.
    """
    lines = [line.strip() for line in text.replace(_KEPT_COMMA, " ").splitlines() if line.strip()]
    if all(line.endswith(",") for line in lines[:-1]):
        return _cells(" ".join(lines))
    return [line[1:-1].replace('""', '"') if _QUOTED.fullmatch(line) else line for line in lines]


def _cells(line: str) -> list[str]:
    """Splits a line of CSV. If a space follows any comma, those that group digits are kept."""
    unquoted = _QUOTED.sub("", line)
    if ", " in unquoted:
        line = _DIGIT_COMMA.sub(_KEPT_COMMA, line)
    elif number := _GROUPED_NUMBER.search(unquoted):
        raise BadInputError(
            in_field(
                "choices",
                f"this would split {number[0]} at its comma. Put a space after each comma "
                "between two choices, or put each choice in double quotes.",
            )
        )
    try:
        cells = next(csv.reader([line], skipinitialspace=True))
    except csv.Error as error:
        raise BadInputError(in_field("choices", f"{error}.")) from None
    return [cell.replace(_KEPT_COMMA, ",").strip() for cell in cells if cell.strip()]
