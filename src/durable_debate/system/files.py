"""Reads text as people save it, and writes files so that a crash never leaves half of one."""

import json
import os
import re
import shutil
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from durable_debate.models.errors import BadInputError, DebateError, explain
from durable_debate.models.messages import coded

M = TypeVar("M", bound=BaseModel)

_LEAST_FREE_BYTES = 20_000_000
_WESTERN = "Windows-1252"
_BY_CHANCE = re.compile("(?<=[A-Za-z])(?![ơưșț])[\u0180-\u07ff]")
"""Another script within a Latin word: in Windows-1252, `ß“` is such a character of UTF-8."""
_OVERRULE = "If that is wrong, " + coded("choose_encoding", "pass --encoding") + "."


def decode(
    data: bytes, encoding: str | None = None, tell: Callable[[str], None] = lambda notice: None
) -> str:
    """Returns the text, with any line ending as a newline. See `decode_source`."""
    return decode_source(data, encoding, tell).replace("\r", "\n")


def decode_source(
    data: bytes, encoding: str | None = None, tell: Callable[[str], None] = lambda notice: None
) -> str:
    """Returns the text with its lines as git counts them: a carriage return within one stays.

    Without an `encoding`, what is not UTF-8 is left to chardet. `tell` then hears the end of a
    sentence that starts with the file's name, as it does of a stray byte in UTF-8.
    """
    if not encoding and b"\0" not in data and is_mostly_utf8(data):
        if not data.isascii() and data.decode(errors="ignore").encode() != data:
            tell("has bytes that are not UTF-8, which were read as \ufffd. " + _OVERRULE)
    elif not encoding:
        import chardet

        era = chardet.EncodingEra.MODERN_WEB
        guesses = chardet.detect_all(
            data, ignore_threshold=True, encoding_era=era, prefer_superset=True
        )
        # A few accents fit several code pages about as well, and then the commonest is meant.
        best = max(guesses, key=lambda g: g["confidence"] * (2 if g["encoding"] == _WESTERN else 1))
        encoding = best["encoding"]
        if encoding and not encoding.lower().startswith("utf-8"):
            tell(f"is not UTF-8, and was read as {encoding}. " + _OVERRULE)
    text = data.decode(encoding or "utf-8", errors="replace").removeprefix("\ufeff")
    return text.replace("\r\n" if "\n" in text else "\r", "\n")


def is_mostly_utf8(data: bytes) -> bool:
    """Returns whether it is UTF-8, apart from stray bytes.

    chardet rules UTF-8 out at the first of those. Other encodings seldom spell a valid character
    beyond ASCII, so one of them outweighs a stray byte, and two more outweigh each further one.
    """
    if data.isascii():
        return True
    whole = data.decode(errors="ignore")
    broken = len(data.decode(errors="replace")) - len(whole)
    if not broken:
        return True
    valid = len(whole) - len(whole.encode("ascii", "ignore")) - len(_BY_CHANCE.findall(whole))
    return valid >= 2 * broken - 1


def read_bytes(path: Path) -> bytes:
    """Reads a file that the user named."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}.") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path))


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise BadInputError(f"{path} is not valid JSON: {error}") from None


def read_toml(path: Path, model: type[M], **defaults: object) -> M:
    return parse_toml(read_text(path), str(path), model, **defaults)


def parse_toml(text: str, source: str, model: type[M], /, **defaults: object) -> M:
    """Reads TOML as a model. Any fault is bad input, and its message names the `source`."""
    try:
        return model.model_validate(defaults | tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{source} is not valid TOML: {error}") from None
    except RecursionError:
        raise BadInputError(f"{source} is nested too deeply.") from None
    except ValidationError as error:
        raise BadInputError(f"{source}: {explain(error)}") from None


def make_private_folder(path: Path) -> None:
    """Makes a folder for the user only. Unlike with `mkdir`, so are the parents that it makes."""
    if not path.parent.exists():
        make_private_folder(path.parent)
    path.mkdir(exist_ok=True, mode=0o700)


def write_atomically(path: Path, text: str, *, sync: bool = True) -> None:
    """Writes a file, for the user only, so that readers see the old one or the new one.

    Without `sync` it is in place sooner, but a power cut may leave it damaged.
    """
    make_private_folder(path.parent)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            if sync:
                os.fsync(descriptor)
        Path(draft).replace(path)
    except OSError as error:  # That of a write names no file.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        Path(draft).unlink(missing_ok=True)


def require_room(folder: Path) -> None:
    """Raises if the disk is full, before work is begun whose results could not be kept."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if (free := shutil.disk_usage(existing).free) < _LEAST_FREE_BYTES:
        raise DebateError(
            f"the disk that holds {folder} is full ({free / 1e6:.1f} MB free). Make room, "
            "or set DEBATE_HOME to a folder on another."
        )
