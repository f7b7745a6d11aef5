"""Masks the keys in what a review would post, whatever its seats were allowed to see."""

from collections.abc import Iterable
from typing import Any, TypeVar

from durable_debate.masking.texts import mask_keys
from durable_debate.models.frozen import Frozen
from durable_debate.models.record import DebateRecord

M = TypeVar("M", bound=Frozen)

_PROSE = ("title", "explanation", "dismissed_because", "reason", "command", "output")
"""Other texts may be code, which is searched as a part of its file."""


def without_keys(record: DebateRecord) -> DebateRecord:
    """Returns the record with its findings, gaps and error masked. It blocks.

    This comes before any escaping or encoding, after which no scanner would know a key.
    """
    return record.copy_with(
        findings=each_without_keys(record.findings),
        fixed=each_without_keys(record.fixed),
        gaps=each_without_keys(record.gaps),
        error_message=record.error_message and mask_keys(record.error_message),
    )


def each_without_keys(models: Iterable[M]) -> list[M]:
    return [type(model).model_validate(_masked(model.model_dump())) for model in models]


def _masked(value: Any, key: str = "", path: str = "") -> Any:
    if key == "files":  # A test's texts, by paths that a model chose.
        return {mask_keys(name): _masked(text, "text", name) for name, text in value.items()}
    if isinstance(value, dict):
        return {key: _masked(item, key, value.get("path", path)) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(item, key, path) for item in value]
    if value and isinstance(value, str) and key != "path":
        return mask_keys(value, path if path and key not in _PROSE else "", has_whole_files=True)
    return value
