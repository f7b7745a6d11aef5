"""A cache of the records' summaries. The records are the truth; this can always be rebuilt."""

import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from pydantic import ValidationError

from durable_debate.models.record import OPEN, DebateRecord, DebateSummary
from durable_debate.records.search import searched_text, terms_of

_SCHEMA = """
CREATE TABLE IF NOT EXISTS summaries_1 (
    file TEXT PRIMARY KEY, stamp TEXT, debate_id TEXT, created_at TEXT, open INTEGER, words TEXT,
    summary TEXT
);
CREATE INDEX IF NOT EXISTS by_age ON summaries_1 (created_at);
"""
_CURRENT = "\n\t"
"""Starts the `words` of a row in today's form. Other rows are made anew from their records."""


class Index:
    def __init__(
        self, path: Path, folder: Path, read: Callable[[Path], DebateRecord | None]
    ) -> None:
        self._path, self._folder, self._read = path, folder, read

    def newest(
        self,
        limit: int | None = None,
        prefix: str = "",
        *,
        only_open: bool = False,
        search: str = "",
    ) -> list[DebateSummary]:
        if not self._folder.is_dir():
            return []
        words = json.dumps(terms_of(search))
        wanted = (len(prefix), prefix, only_open, words, -1 if limit is None else limit)
        with suppress(sqlite3.Error, OSError, ValidationError):
            return self._newest(self._path, wanted)
        with suppress(sqlite3.Error, OSError):
            self._path.unlink(missing_ok=True)
            return self._newest(self._path, wanted)
        return self._newest(":memory:", wanted)  # The disk is full, or not ours to write.

    def _newest(self, database: Path | str, wanted: tuple[object, ...]) -> list[DebateSummary]:
        if isinstance(database, Path) and not database.exists():
            database.touch(0o600)
        with closing(sqlite3.connect(database)) as db:
            db.executescript(f"PRAGMA secure_delete = ON; {_SCHEMA}")
            with db:
                has_shrunk = self._catch_up(db)
            if has_shrunk:  # Rows that were moved between pages leave copies in unused space.
                db.execute("VACUUM")
            rows = db.execute(
                "SELECT summary FROM summaries_1 WHERE substr(debate_id, 1, ?) = ? AND open >= ? "
                "AND NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT instr(words, value)) "
                "ORDER BY created_at DESC LIMIT ?",
                wanted,
            )
            return [DebateSummary.model_validate_json(summary) for (summary,) in rows]

    def _catch_up(self, db: sqlite3.Connection) -> bool:
        """Reads the records that have changed. Returns whether any is gone."""
        stamps = "SELECT file, CASE instr(words, ?) WHEN 1 THEN stamp END FROM summaries_1"
        indexed = dict(db.execute(stamps, [_CURRENT]))
        for entry in os.scandir(self._folder):
            if not entry.name.endswith(".json") or entry.name.startswith("."):
                continue
            with suppress(FileNotFoundError):
                stat = entry.stat()
                stamp = f"{stat.st_ino} {stat.st_mtime_ns} {stat.st_size}"
                if indexed.get(entry.name) == stamp:
                    del indexed[entry.name]
                elif record := self._read(Path(entry.path)):
                    indexed.pop(entry.name, None)
                    found, words = DebateSummary.of(record), _CURRENT + searched_text(record)
                    searched = (found.debate_id, found.created_at, found.status in OPEN, words)
                    row = (entry.name, stamp, *searched, found.model_dump_json())
                    db.execute("REPLACE INTO summaries_1 VALUES (?, ?, ?, ?, ?, ?, ?)", row)
        db.executemany("DELETE FROM summaries_1 WHERE file = ?", [(file,) for file in indexed])
        return bool(indexed)
