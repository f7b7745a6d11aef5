"""Reads a record's JSON, wherever it was stored."""

import json

from pydantic import ValidationError

from durable_debate.models.errors import DebateError, explain
from durable_debate.models.record import FORMAT_VERSION, DebateRecord
from durable_debate.review.rules.gaps import gaps_of


class DamagedRecordError(DebateError):
    pass


def parse_record(text: str | bytes, source: str) -> DebateRecord:
    try:
        data = json.loads(text)
        version = data.get("format_version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise DebateError(f"{source} has record format {version}. Upgrade durable-debate.")
        record = DebateRecord.model_validate(data)
        return _with_derived_gaps(record) if record.is_review and "gaps" not in data else record
    except ValidationError as error:
        raise DamagedRecordError(f"{source} is damaged: {explain(error)}") from None
    except ValueError as error:
        raise DamagedRecordError(f"{source} is damaged: {error}") from None


def _with_derived_gaps(record: DebateRecord) -> DebateRecord:
    """Gives a review of version 0.2.0 the gaps that its turns and skipped files show."""
    scope = record.config.review_scope
    return record.copy_with(gaps=gaps_of(record, record.turns, scope.skipped if scope else {}))
