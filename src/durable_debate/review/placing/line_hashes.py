"""The fingerprint by which GitHub's code scanning follows a line from one commit to the next.

It hashes the 100 UTF-16 units from the start of the line on, without spaces and tabs. A number
tells lines with the same hash apart. `upload-sarif` works it out too, and warns of any other value.
"""

from array import array
from itertools import islice

from durable_debate.review.placing.known_files import KnownFile

_UNITS, _BASE, _MODULUS = 100, 37, 2**64
_END_OF_FILE = "\uffff" + "\0" * _UNITS
_NO_BLANKS = str.maketrans("", "", " \t")


def line_hash(file: KnownFile, line: int) -> str | None:
    """Returns a line's `primaryLocationLineHash`, if enough of the text after it is known."""
    if line not in file.lines or (window := _window(file, line)) is None:
        return None
    value = 0
    for unit in islice(array("H", window.encode("utf-16", "surrogatepass")), 1, _UNITS + 1):
        value = (value * _BASE + unit) % _MODULUS
    start = file.lines[line].translate(_NO_BLANKS)[:_UNITS]
    alike = (
        number
        for number, text in file.lines.items()
        if number <= line and text.translate(_NO_BLANKS)[:_UNITS] == start
    )
    return f"{value:x}:{sum(_window(file, number) == window for number in alike)}"


def _window(file: KnownFile, line: int) -> str | None:
    text = ""
    while len(text) < _UNITS:
        if line not in file.lines:
            return None
        text += file.lines[line].translate(_NO_BLANKS)
        text += "\n" * file.has_final_newline + _END_OF_FILE if line == file.last_line else "\n"
        line += 1
    return text[:_UNITS]
