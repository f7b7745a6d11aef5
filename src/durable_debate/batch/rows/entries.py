"""A row of a file, before its columns are given a meaning."""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any

from durable_debate.models.batch import MAX_ROWS
from durable_debate.models.errors import BadInputError
from durable_debate.models.text import storable

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""


@dataclass(frozen=True)
class Entry:
    line: int
    cells: dict[str, Any] = field(default_factory=dict)
    """By the column's name, in lower case and with underscores."""
    problem: str | None = None
    """Why the row cannot be read."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each name as the file spells it. Empty for a plain list."""


class JsonFloat(str):
    """A JSON number with a fraction, as it was written: 1.50 stays 1.50."""


class TooManyRowsError(BadInputError):
    def __init__(self) -> None:
        super().__init__(f"it has more than {MAX_ROWS:,} rows, which is the limit. Split it.")


def within_limit(entries: Iterable[Entry]) -> list[Entry]:
    """Returns the entries, or raises as soon as there is one too many."""
    taken = list(islice(entries, MAX_ROWS + 1))
    if len(taken) > MAX_ROWS:
        raise TooManyRowsError
    return taken


@lru_cache(maxsize=4096)
def column_name(heading: str) -> str:
    """Returns a heading in lower case and with underscores."""
    return "_".join(re.findall(r"[^\W_]+", heading.casefold()))


def cell_text(cell: object) -> str:
    """Returns a cell as text, alike for texts that look alike.

    JSON may even hold half of a surrogate pair.
    """
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    text = storable(text).replace("\0", "").replace("\xa0", " ")
    return unicodedata.normalize("NFC", text).strip()


def is_blank(cell: object) -> bool:
    return cell is None or cell == [] or (isinstance(cell, str) and not cell.strip())


def structured(cell: Any) -> Any:
    """Returns the list or object that a cell spells in JSON, Python or NumPy, else the cell."""
    if not isinstance(cell, str) or not (text := cell.strip()).startswith(("[", "{", "('", '("')):
        return cell
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_float=JsonFloat)
    # NumPy wraps a list in array(), or leaves out its commas, and Python would join the items.
    text = re.sub(
        rf"({_QUOTED})(\s+(?=['\"]))?|\barray\(|(?<=\])(?:,\s*dtype=[^)]*)?\)",
        lambda match: (match[1] or "") + ("," if match[2] else ""),
        text,
    )
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        value = json.loads(json.dumps(ast.literal_eval(text)), parse_float=JsonFloat)
        return value if isinstance(value, list | dict) else cell
    if re.fullmatch(r"\[\s*-?[\d.]+(?:\s+-?[\d.]+)+\s*\]", text):
        return text[1:-1].split()
    return cell
