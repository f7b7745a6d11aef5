"""Finds keys of known shapes with Kingfisher's rules.

Only its `Scanner` is used, which works offline. Its `Validator` would send each key to its vendor.
"""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from durable_debate.masking.marks import Key
from durable_debate.masking.passwords import looks_like_a_password
from durable_debate.masking.precheck import may_have_a_known_shape

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

_TOO_WIDE = ("private-key", "gcp-service-account")
"""These rules match the code or JSON around a key too. `private_keys` finds the key alone."""
_OFTEN_MADE_UP = re.compile("jwt|curl-|generic-credential-uri|mongodb-connection-string")
"""Kinds that tests and manuals are full of."""
_SECRET_PART = re.compile("secret-access-key|api-secret|passphrase|security-token")
"""Of the rules for one part of a pair, those whose part is secret. The others match ids."""

_DRIVER = re.compile(rb"\+\w{4,20}(?=://)")
_PUNCTUATION = b",?!&()[]{}<>*|"
_WITHOUT_PUNCTUATION = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_ONLY_WORDS = bytes(c if re.match(rb"[\w.-]", bytes([c])) else ord(" ") for c in range(256))
_ESCAPES = [
    re.compile(pattern)
    for pattern in (
        rb"\x1b\[[\d;]*m",
        rb"\\(?:(?:u001b|x1b|033|e)\[[\d;]*m|[nrt]|u\w{4})",
        rb"%[\dA-F]{2}",
    )
]
"""Colours, backslash escapes and percent signs. Each starts with one plain byte, for speed."""
_loading = threading.Lock()


def known_keys(text: str) -> Iterator[Key]:
    """Yields the keys in a text, some of them twice. It blocks."""
    if not may_have_a_known_shape(text):
        return
    with _loading:
        scanner = _scanner()
    # ASCII keeps byte and character offsets equal. NULs are blanked, or it would look like UTF-16.
    data = text.encode("ascii", "replace").replace(b"\0", b" ") + b"\n"
    # The rule for addresses knows `http://`, but no driver as in `postgresql+psycopg://`.
    as_written = _DRIVER.sub(lambda driver: b"http".rjust(len(driver[0])), data)
    yield from filter(None, map(_key, scanner.scan(as_written)))
    # Many rules want a space or a quote on each side of a key. Other text has punctuation there.
    in_sentences = _blanked(data.translate(_WITHOUT_PUNCTUATION), (b". ", b".\n"))
    for view in (in_sentences, _as_bare_words(data)):
        for key in filter(None, map(_key, scanner.scan(view))):
            if data[key.start : key.end] == view[key.start : key.end]:
                yield key


def _as_bare_words(data: bytes) -> bytes:
    """Returns the text with spaces for all that sticks to a key in logs, addresses and JSON."""
    for pattern in _ESCAPES:
        data = pattern.sub(lambda escape: b" " * len(escape[0]), data)
    edges = (b"...", b". ", b" .", b" _", b"_ ", b" -", b"- ")
    return _blanked(b" " + data.translate(_ONLY_WORDS), edges)[1:]


def _blanked(data: bytes, parts: Iterable[bytes]) -> bytes:
    for part in parts:
        data = data.replace(part, b" " * len(part))
    return data


def cache_folder() -> Path:
    """Returns where the compiled rules, and what earlier scans found, are kept."""
    named = os.environ.get("DEBATE_CACHE")
    top = Path(named).expanduser() if named else platformdirs.user_cache_path("durable-debate")
    return top.absolute() / "keys"


@cache
def _scanner() -> Scanner:
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=cache_folder() / "rules"))


def _key(finding: Finding) -> Key | None:
    name = re.split("[./]", finding.rule_id.removeprefix("veles."))[1]
    kind = re.sub("[^a-z0-9]+", "-", name.lower())[:60]
    if kind in _TOO_WIDE and not finding.is_base64_encoded:
        return None
    if not (finding.visible or _SECRET_PART.search(kind)):
        return None
    is_doubtful = finding.confidence == "low"
    if is_doubtful and not looks_like_a_password(finding.secret):
        return None
    is_certain = finding.visible and not (is_doubtful or _OFTEN_MADE_UP.match(kind))
    return Key(finding.location["start_offset"], finding.location["end_offset"], kind, is_certain)
