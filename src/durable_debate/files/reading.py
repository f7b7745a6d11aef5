"""Turns a file into text that a seat may see, or says why it cannot be."""

import io
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from durable_debate.files.credentials import may_hold_credentials
from durable_debate.files.lines import join_pages
from durable_debate.masking.marks import with_marks
from durable_debate.masking.private_keys import is_only_private_keys, private_keys
from durable_debate.models.config import MAX_ATTACHED_BYTES
from durable_debate.models.left_out import NOT_TEXT, SECRET, UNREADABLE
from durable_debate.models.text import storable
from durable_debate.system.files import decode, decode_source, is_mostly_utf8

MAX_FILE_BYTES = MAX_ATTACHED_BYTES

Decode = Callable[[bytes], str]

_MAX_PDF_BYTES = 100_000_000
_MAX_PDF_PAGES = 10_000
_SNIFFED_BYTES = 8_192
TOO_LONG = f"is over the limit of {MAX_FILE_BYTES // 10**6} MB"
_CONTROL = bytes([*range(0x07), *range(0x0E, 0x1A), *range(0x1C, 0x20)])


class UnusableError(Exception):
    """Its message completes a sentence that starts with the file's name."""


def decode_in_a_repository(
    data: bytes, encoding: str | None, tell: Callable[[str], None] = lambda notice: None
) -> str:
    """Decodes one file of many. `encoding` is for those that are not UTF-8."""
    is_exempt = encoding and b"\0" not in data and is_mostly_utf8(data)
    return decode_source(data, "utf-8" if is_exempt else encoding, tell)


def read_named(path: Path | str, decoder: Decode = decode_source, flags: int = 0) -> str:
    """Returns the text of a file that a person named, whatever is in it."""
    try:
        with open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags)) as file:
            return read_stream(file, decoder)
    except OSError as error:
        raise UnusableError(f"{UNREADABLE} ({error.strerror})") from None


def read_found(name: str, file: Path | str | bytes, decoder: Decode = decode_source) -> str:
    """Returns the text of a file that a walk found, unless the file is for credentials.

    `name` is its path within the folder. `file` may be the content that stands for it.
    """
    if isinstance(file, bytes):
        text = read_stream(io.BytesIO(file), decoder)
    else:  # By now it may be a link, or a pipe.
        text = read_named(file, decoder, os.O_NOFOLLOW | os.O_NONBLOCK)
    is_a_key = is_only_private_keys(with_marks(text, private_keys(text)))
    if is_a_key or may_hold_credentials(name, text):
        raise UnusableError(SECRET)
    return text


def read_stream(file: BinaryIO, decoder: Decode = decode_source) -> str:
    """Returns a file's text. Reads no more than it takes to know that it is binary, or too long."""
    head = file.read(_SNIFFED_BYTES) or b""
    if head.startswith(b"%PDF-"):
        text = _pdf_text(head + file.read(_MAX_PDF_BYTES))
    else:
        is_wide = b"\0" in head
        if is_wide:
            _require_text(decode(head))
        most = MAX_FILE_BYTES * (4 if is_wide else 2)  # Decoding shortens UTF-32, and CRLF.
        if len(data := head + (file.read(most) or b"")) > most + 4:
            raise UnusableError(TOO_LONG)
        _require_text(text := decoder(data))
    if len(text.encode()) > MAX_FILE_BYTES:
        raise UnusableError(TOO_LONG)
    return text


def control_characters(text: str) -> int:
    """Counts the characters that texts do not have."""
    plain = text.encode("ascii", "replace")
    return len(plain) - len(plain.translate(None, _CONTROL))


def _require_text(text: str) -> None:
    sample = text[:_SNIFFED_BYTES]
    if "\0" in text or control_characters(sample) * 50 > len(sample):
        raise UnusableError(NOT_TEXT)


def _pdf_pages(data: bytes) -> Iterator[str]:
    """Yields the text of each page. Too many pages are refused before any is read."""
    import pypdf

    from durable_debate.files.pdf_annotations import annotation_lines

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        reader = pypdf.PdfReader(io.BytesIO(data))
        tree: Any = reader.root_object["/Pages"]
        stated = tree["/Count"] if "/Count" in tree else 0  # noqa: SIM401 (get leaves a reference)
        # Counting the pages loads them all, so the stated number goes first.
        is_too_long = isinstance(stated, int) and stated > _MAX_PDF_PAGES
        if not is_too_long and len(reader.pages) <= _MAX_PDF_PAGES:
            for page in reader.pages:
                yield "\n".join([page.extract_text().strip(), *annotation_lines(page)]).strip()
            return
    except Exception as error:  # A damaged file can make it raise anything.
        raise UnusableError(f"is a PDF that is locked or damaged ({error})") from None
    raise UnusableError(f"is over the limit of {_MAX_PDF_PAGES:,} pages for a PDF")


def _pdf_text(data: bytes) -> str:
    if len(data) > _MAX_PDF_BYTES:
        raise UnusableError(f"is over the limit of {_MAX_PDF_BYTES // 10**6} MB for a PDF")
    pages, size = [], 0
    for page in _pdf_pages(data):
        if (size := size + len(page.encode(errors="replace"))) > MAX_FILE_BYTES:
            raise UnusableError(TOO_LONG)
        pages.append(page)
    if not any(pages):
        raise UnusableError("is a PDF with no text in it, such as a scan")
    pages = [page or f"[Page {n} has no text that can be read.]" for n, page in enumerate(pages, 1)]
    return storable(join_pages(pages))
