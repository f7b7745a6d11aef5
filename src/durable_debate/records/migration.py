"""All that is done for the records and the homes of earlier releases."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from durable_debate.models.record import DebateRecord
from durable_debate.review.rules.gaps import gaps_of

_LEFT_READABLE = ("index.sqlite", "texts", "deleted", "batches", "snapshot-cache", "ollama.log")


def migrated_record(stored: Any) -> DebateRecord:
    """Returns stored JSON as today's record. A review of 0.2.0 gets its gaps from its turns."""
    record = DebateRecord.model_validate(stored)
    if not record.is_review or "gaps" in stored:
        return record
    scope = record.config.review_scope
    return record.copy_with(gaps=gaps_of(record, record.turns, scope.skipped if scope else {}))


def predates_kept_histories(record: DebateRecord) -> bool:
    """Returns whether a debate was begun by a release whose histories need no longer replay.

    That is 0.1.0, the only one whose records lack `unset_options`. A later debate that a worker
    cannot replay must stay open, since that worker may just be waiting for its upgrade.
    """
    return record.unset_options is None


def migrate_home(home: Path) -> None:
    """Brings a home of 0.1.0 up to date. It changes nothing in a later one."""
    _make_private(home)
    _mark_that_it_had_a_database(home)


def _make_private(home: Path) -> None:
    """Takes from other users the access that 0.1.0 gave them."""
    for name in _LEFT_READABLE:
        with suppress(OSError):
            if (mode := (home / name).stat().st_mode) & 0o077:
                (home / name).chmod(mode & ~0o077)


def _mark_that_it_had_a_database(home: Path) -> None:
    """Adds the mark by which open records are closed if the local database is lost.

    In 0.1.0 only the server's log shows that there was a database.
    """
    mark, log = home / "service.started", home / "service" / "temporal.log"
    with suppress(OSError):
        if not mark.exists() and b"Server:" in log.read_bytes():
            mark.touch(0o600)
