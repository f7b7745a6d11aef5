"""File names for debate ids, which may be any workflow id."""

import re
from hashlib import sha256
from urllib.parse import quote, unquote

_LONGEST = 200
_SHORTENED = re.compile(r"[\w%.~-]{150}-[0-9a-f]{32}", re.ASCII)


def file_name(debate_id: str) -> str:
    """Returns a name that stays inside its folder, and differs for different ids."""
    name = quote(debate_id, safe="")
    if name.startswith("."):
        name = "%2E" + name[1:]
    if not name or len(name) > _LONGEST:
        name = f"{name[:150]}-{sha256(debate_id.encode()).hexdigest()[:32]}"
    return name


def id_of(name: str) -> str | None:
    """Returns the id that has this file name, unless that may have been shortened."""
    is_whole = not _SHORTENED.fullmatch(name) and file_name(unquote(name)) == name
    return unquote(name) if is_whole else None


def is_file_name(name: str) -> bool:
    """Returns whether some id has this file name."""
    return bool(id_of(name) or _SHORTENED.fullmatch(name))
