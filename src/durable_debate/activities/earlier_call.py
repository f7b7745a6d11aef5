"""Finds what another worker has left of a turn's call, and waits for one that it still has."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from durable_debate.models.attempts import AttemptStats
from durable_debate.settings import Settings
from durable_debate.storage.names import file_name
from durable_debate.system.clock import Stopwatch
from durable_debate.system.journal import Journal, RecordedOutput

STALL_SECONDS = 30
"""A worker that gives no sign of life for this long loses its call."""


@dataclass(frozen=True)
class EarlierCall:
    stats: AttemptStats | None
    """As they stood when it began. None if no call is known to have begun."""
    recording: RecordedOutput | None
    may_go_on: bool
    """Its worker is not known to be dead."""


def journal_of(settings: Settings, debate_id: str, call_name: str) -> Journal:
    """Returns the call's journal, among the debate's texts. With S3, it cannot be written.

    A journal is plain text, so beside a sealed folder it stays in the worker's home.
    """
    folder = settings.home / "texts" if settings.seals_store else Path(settings.store)
    if settings.store.startswith("s3:"):
        folder = Path(os.devnull)
    return Journal(folder / file_name(debate_id) / file_name(f"call-{call_name}.journal"))


async def wait_for_earlier_call(journal: Journal) -> EarlierCall:
    """Returns once no call is in flight: it has ended, or its worker is dead or long stalled."""
    touched_at, silence = 0.0, Stopwatch()
    while True:
        is_free = journal.claim()
        header, recording = journal.read()
        if touched_at != (touched_at := journal.touched_at()):
            silence = Stopwatch()
        has_ended = is_free or (recording is not None and recording.code is not None)
        if has_ended or silence.read() > STALL_SECONDS:
            try:
                return EarlierCall(
                    AttemptStats.model_validate_json(header), recording, not has_ended
                )
            except ValidationError:
                return EarlierCall(None, None, may_go_on=True)
        await asyncio.sleep(0.2)
