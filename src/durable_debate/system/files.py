"""Reads text as people save it, and writes files so that a crash never leaves half of one."""

import codecs
import os
import re
import shutil
import tempfile
import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from durable_debate.models.errors import BadInputError, DebateError, explain

M = TypeVar("M", bound=BaseModel)

_LEAST_FREE_BYTES = 20_000_000
_CP1252 = bytes(range(256)).decode("cp1252", errors="replace")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Takes UTF-8, UTF-16 and Windows-1252, with or without a BOM, and any line ending."""
    return decode_and_count(data)[0]


def decode_and_count(data: bytes) -> tuple[str, int]:
    """Also says how many bytes were no UTF-8, and so were taken for Windows-1252.

    That goes byte by byte, because a diff or a log may mix the two.
    """
    if encoding := _wide_encoding(data):
        text, guessed = data.decode(encoding, errors="replace"), 0
    else:
        text = data.decode("utf-8-sig", errors="surrogateescape")
        text, guessed = re.subn(
            "[\udc80-\udcff]", lambda byte: _CP1252[ord(byte[0]) - 0xDC00], text
        )
    return text.replace("\r\n", "\n").replace("\r", "\n"), guessed


def _wide_encoding(data: bytes) -> str | None:
    """Without a BOM, UTF-16 is told by its spaces and line ends, in any script."""
    if marked := next((name for bom, name in _BOMS if data.startswith(bom)), None):
        return marked
    head = data[:4096].rstrip(b"\0").decode("utf-8", "replace")[:-1]
    if head.count("\0") * 4 < len(head) and not re.search("[\x01-\x08\x0e-\x1a\ufffd]", head):
        return None  # Clean UTF-8, at most with a stray zero.
    samples = {name: data[:4096].decode(name, "ignore") for name in ("utf-16-le", "utf-16-be")}
    plain = {name: len(re.findall("[\t\n\r -~]", sample)) for name, sample in samples.items()}
    encoding = max(plain, key=plain.__getitem__)
    sample = samples[encoding]
    has_gaps = plain[encoding] == len(sample) or re.search("[ \n]", sample)
    return encoding if has_gaps and plain[encoding] * 100 > len(sample) else None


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


def write_atomically(path: Path, text: str, *, sync: bool = True) -> None:
    """Readers see the old file or the new one. Only the user can read it.

    Without `sync` it is in place sooner, but a power cut may leave it damaged.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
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
    """Before work is begun whose results could not be kept."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if (free := shutil.disk_usage(existing).free) < _LEAST_FREE_BYTES:
        raise DebateError(
            f"the disk that holds {folder} is full ({free / 1e6:.1f} MB free). Make room, "
            "or set DEBATE_HOME to a folder on another."
        )
