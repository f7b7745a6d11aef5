"""Reads text as people save it, and writes files so that a crash never leaves half of one."""

import codecs
import os
import tempfile
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from durable_debate.models.errors import BadInputError, explain

M = TypeVar("M", bound=BaseModel)

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Takes UTF-8, UTF-16 and Windows-1252, with or without a BOM, and any line ending."""
    encoding = next((name for bom, name in _BOMS if data.startswith(bom)), "utf-8-sig")
    if encoding == "utf-8-sig" and b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path) -> str:
    """A file that the user named."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise BadInputError(f"cannot read {path}: {error.strerror}.") from None


def read_toml(path: Path, model: type[M], **defaults: object) -> M:
    """Any fault in the file is bad input, and its message names the file."""
    try:
        return model.model_validate(defaults | tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise BadInputError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error)}") from None


def write_atomically(path: Path, text: str) -> None:
    """Readers see the old file or the new one. Only the user can read it."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)
