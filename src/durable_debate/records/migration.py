"""All that is done for the records and the homes of earlier releases."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from durable_debate.models.record import DebateRecord
from durable_debate.review.rules.gaps import with_derived_gaps

_DEFAULTS_OF_0_1_0 = {"tier": "medium", "temperature": 0.7, "max_tokens": 2000, "timeout": 180}
_LEFT_READABLE = ("index.sqlite", "texts", "deleted", "batches", "snapshot-cache", "ollama.log")


def migrated_record(stored: Any) -> DebateRecord:
    """Returns stored JSON as today's record. A review of 0.2.0 gets its gaps from its turns."""
    record = DebateRecord.model_validate(_with_unset_options(stored))
    return record if "gaps" in stored else with_derived_gaps(record)


def _with_unset_options(stored: Any) -> Any:
    """Marks a record of 0.1.0, and lists the options in it that still had their defaults.

    A fork or an ask then leaves those to each agent. Damaged data is returned as it is.
    """
    config = stored.get("config") if isinstance(stored, dict) else None
    if not isinstance(config, dict) or stored.get("unset_options") is not None:
        return stored
    unset = [key for key, value in _DEFAULTS_OF_0_1_0.items() if config.get(key, value) == value]
    return stored | {"unset_options": unset, "migrated_from": "0.1.0"}


def predates_kept_histories(record: DebateRecord) -> bool:
    """Returns whether a debate was begun by a release whose histories need no longer replay.

    A later debate that a worker cannot replay must stay open, since that worker may just be
    waiting for its upgrade.
    """
    return record.migrated_from == "0.1.0"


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
