"""Reads a record's JSON, wherever it was stored."""

import json

from pydantic import ValidationError

from durable_debate.models.errors import DebateError, explain
from durable_debate.models.record import FORMAT_VERSION, DebateRecord
from durable_debate.records.migration import migrated_record


class DamagedRecordError(DebateError):
    pass


def parse_record(text: str | bytes, source: str) -> DebateRecord:
    try:
        data = json.loads(text)
        version = data.get("format_version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise DebateError(f"{source} has record format {version}. Upgrade durable-debate.")
        return migrated_record(data)
    except ValidationError as error:
        raise DamagedRecordError(f"{source} is damaged: {explain(error)}") from None
    except ValueError as error:
        raise DamagedRecordError(f"{source} is damaged: {error}") from None
