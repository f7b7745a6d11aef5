"""The hidden first line of our comments, which says what each is and holds data for the next run.

Only a comment's very first line counts. All that models and authors wrote comes after it.
"""

import base64
import re
import zlib
from dataclasses import dataclass
from typing import TypeVar

from durable_debate.models.frozen import Frozen
from durable_debate.review.reports.github import MOST_BYTES

M = TypeVar("M", bound=Frozen)

SUMMARY = "summary"
_MOST_UNPACKED_BYTES = 20_000_000
_MARKER = re.compile(r"<!-- durable-debate (summary|F[0-9]{1,5}) v(\d+) ([A-Za-z0-9+/=]*) -->")
_VERSION = "1"


@dataclass(frozen=True)
class Marker:
    subject: str
    """`SUMMARY`, or the id of a finding."""
    version: str
    packed: str

    @classmethod
    def of(cls, subject: str, data: Frozen) -> "Marker":
        packed = zlib.compress(data.model_dump_json(exclude_defaults=True).encode(), 9)
        return cls(subject, _VERSION, base64.b64encode(packed).decode())

    @classmethod
    def at_start_of(cls, body: str) -> "Marker | None":
        found = _MARKER.match(body)
        return cls(*found.groups()) if found else None

    @property
    def line(self) -> str:
        return f"<!-- durable-debate {self.subject} v{self.version} {self.packed} -->"

    @property
    def fits(self) -> bool:
        """Whether it leaves half of a comment for what people read."""
        return self.room >= MOST_BYTES // 2

    @property
    def room(self) -> int:
        """The bytes that are left for the rest of its comment."""
        return MOST_BYTES - len(self.line.encode())

    def data(self, model: type[M]) -> M | None:
        """Returns what it holds, or None if that is damaged or in a later format."""
        if self.version != _VERSION:
            return None
        try:
            packed = base64.b64decode(self.packed)
            text = zlib.decompressobj().decompress(packed, _MOST_UNPACKED_BYTES)
            return model.model_validate_json(text)
        except (ValueError, zlib.error):
            return None
