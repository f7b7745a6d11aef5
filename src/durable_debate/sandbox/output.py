"""Keeps the start and the end of what a command prints."""

from durable_debate.masking.texts import mask_keys
from durable_debate.models.sandbox import OUTPUT_BYTES

MOST_PRINTED = 16 << 20
"""A command that prints more bytes than this is stopped."""
_WINDOW = 32_000
"""How much is held of each end. It is far more than is kept, so that a key is seen whole."""
_CUT = "\n[... the middle of {:,} bytes of output is left out ...]\n"


class Output:
    """What one command has printed so far."""

    def __init__(self) -> None:
        self.size = 0
        self._start, self._end = b"", b""

    def add(self, data: bytes) -> None:
        self.size += len(data)
        room = _WINDOW - len(self._start)
        self._start += data[:room]
        self._end = (self._end + data[room:])[-_WINDOW:]

    def text(self, before: str = "", after: str = "") -> str:
        """Returns at most OUTPUT_BYTES, with keys masked, between two notes. It blocks."""
        room = OUTPUT_BYTES - len((before + after).encode())
        if self.size > 2 * _WINDOW:
            start, end = _masked(self._start), _masked(self._end)
        else:
            start = end = _masked(self._start + self._end)
            if len(start) <= room:
                return before + start.decode() + after
        cut = _CUT.format(self.size)
        third = (room - len(cut)) // 3
        kept = start[:third] + cut.encode() + end[-2 * third :]
        return before + kept.decode(errors="ignore") + after


def _masked(data: bytes) -> bytes:
    return mask_keys(data.decode(errors="replace").replace("\0", "\ufffd")).encode()
