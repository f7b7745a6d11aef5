"""Reads the names of a file from its header in a diff."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

_NO_FILE = "/dev/null"
_TIME = re.compile(r"\t.*|\s+\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:. +Z-]*$| +$")
_MOST_SPACES = 200


class Names(NamedTuple):
    old: str | None
    """None if the change adds the file."""
    new: str | None
    """None if the change deletes it."""


def names_in(header: Sequence[str]) -> Names:
    """Returns the paths that the lines before a file's first hunk give, without their prefixes."""

    def after(*starts: str) -> str | None:
        found = (line[len(s) :] for line in header for s in starts if line.startswith(s))
        return next(found, None)

    old, new = after("rename from ", "copy from "), after("rename to ", "copy to ")
    if old and new:
        return Names(unquoted(old), unquoted(new))
    old, new = (unquoted(_TIME.sub("", after(start) or "")) for start in ("--- ", "+++ "))
    is_added = old == _NO_FILE or after("new file mode") is not None
    is_deleted = new == _NO_FILE or after("deleted file mode") is not None
    if both := after("diff --git "):
        if path := _named_twice(both, " "):
            old = new = path
        elif not (old or new):
            old = new = _without_prefix(unquoted(both.rpartition(" ")[2]))
        else:
            old, new = _paths(old, new)
    elif both := after("Binary files "):
        both = both.removesuffix(" differ")
        old = new = _named_twice(both, " and ") or _without_prefix(both.rpartition(" and ")[2])
    else:
        old, new = _paths(old, new)
    return Names(None if is_added else old or new, None if is_deleted else new or old)


def unquoted(path: str) -> str:
    """Undoes git's quoting of a path with unusual characters."""
    if len(path) > 1 and path[0] == path[-1] == '"':
        with suppress(UnicodeError):
            plain = path[1:-1].encode().decode("unicode_escape").encode("latin-1")
            return plain.decode(errors="replace")
    return path


def _named_twice(both: str, separator: str) -> str | None:
    """Returns the path that stands on both sides. The separator may be in the path too."""
    pieces = both.split(separator)
    for count in range(1, min(len(pieces), _MOST_SPACES)):
        old, new = separator.join(pieces[:count]), separator.join(pieces[count:])
        if path := _shared_path(unquoted(old), unquoted(new)):
            return path
    return None


def _shared_path(old: str, new: str) -> str | None:
    """Returns the path if both are the same, or differ only in their first folder, the prefix."""
    if old == new:
        return old
    path = new.partition("/")[2]
    return path if path and path == old.partition("/")[2] else None


def _paths(old: str, new: str) -> tuple[str, str]:
    if path := _shared_path(old, new):
        return path, path
    return _without_prefix(old), _without_prefix(new)


def _without_prefix(path: str) -> str:
    return re.sub("^[ab]/", "", path)
