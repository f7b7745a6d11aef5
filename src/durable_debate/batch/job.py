"""What makes a file's questions one batch: the options, and the id that follows from them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from durable_debate.batch.rows import Question
from durable_debate.models.config import DebateConfig
from durable_debate.models.evidence import SnapshotSummary
from durable_debate.models.stored_text import ref_of
from durable_debate.planning.screening import screened
from durable_debate.settings import Settings, protocol_from_file

_NOT_THE_BATCH = ("timeout", "deadline", "standby")
"""Options that may be changed for a retry, without making it another batch."""


@dataclass(frozen=True)
class Job:
    sample: DebateConfig
    """A completed config, with its keys masked. Each row replaces its topic."""
    questions: Sequence[Question]
    """All of the file's, however few are wanted now."""
    as_written: DebateConfig
    """The sample before masking. It names the batch, so that a new rule repays no row."""

    @classmethod
    def of(
        cls,
        questions: Sequence[Question],
        keys: dict[str, Any],
        unmasked_repo: SnapshotSummary | None = None,
    ) -> "Job":
        """`unmasked_repo`: what `repo` would be with its keys, if any is masked."""
        settings, sample = Settings(), DebateConfig.model_validate(keys | {"topic": "?"})
        sample = sample.copy_with(**protocol_from_file(sample, Path()))
        if not sample.panel or sample.panel in settings.file.panels:  # Else a worker may know it.
            sample = settings.complete(sample)
        sample = sample.copy_with(review=False)
        as_written = sample.copy_with(repo=unmasked_repo) if unmasked_repo else sample
        return cls(screened(sample), questions, as_written)

    @cached_property
    def options(self) -> dict[str, Any]:
        """What every row's debate is started with. Files are only references to the store."""
        return _options_of(self.sample)

    @cached_property
    def options_key(self) -> str:
        """Equal for two batches if a row's result in one holds for the same row in the other."""
        return ref_of(json.dumps(self._identity, sort_keys=True))[:32]

    @cached_property
    def batch_id(self) -> str:
        """The same questions and options are the same batch, whatever the file's form or gold."""
        rows = [(q.text, q.description, q.choices) for q in self.questions]
        return f"batch-{ref_of(json.dumps([self._identity, rows], sort_keys=True))[:12]}"

    @property
    def _identity(self) -> dict[str, Any]:
        """The options that bear on a verdict. A new commit with the same files does not."""
        config = self.as_written
        options = {k: v for k, v in _options_of(config).items() if k not in _NOT_THE_BATCH}
        return options | ({"repo": config.snapshot.hash} if config.snapshot else {})


def _options_of(sample: DebateConfig) -> dict[str, Any]:
    options = sample.copy_with(files=[]).explicit_fields()
    del options["topic"], options["files"]
    files = [
        {"name": file.name, "text_ref": ref_of(file.text), "text_bytes": file.inline_bytes}
        for file in sample.files
    ]
    return options | ({"files": files} if files else {})
