"""Says in how many parts a review is read, and reads that back from its record."""

import re

from durable_debate.models.record import DebateRecord

_NOTICE = "It is too long for one prompt, so each seat reads it in {} parts."
"""Stored records have these words, and one that ended early has the number nowhere else."""


def parts_notice(count: int) -> str:
    return _NOTICE.format(count)


def parts_in(record: DebateRecord) -> int:
    """Returns the number of parts that a review's material was cut into."""
    told = (re.fullmatch(_NOTICE.format(r"(\d+)"), notice) for notice in record.notices)
    read = (turn.chunk_index + 1 for turn in record.turns if turn.review.claims is not None)
    return max([1, *read, *(int(found[1]) for found in told if found)])
