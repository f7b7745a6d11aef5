"""Reads a CLI's own log of its requests, in the private folder of a call."""

import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from durable_debate.agents.cli.acp.profile import Log


class LogReader:
    """Reads the log as often as it is asked, while the CLI goes on writing it."""

    def __init__(self, log: Log | None, scratch: Path) -> None:
        self._log, self._scratch = log, scratch
        self._whole_files: dict[Path, Any] = {}

    def entries(self) -> list[Any]:
        """Returns the entries in the order of their files' names, without one half written."""
        entries: list[Any] = []
        if not self._log:
            return entries
        for file in sorted(self._scratch.glob(self._log.files)):
            with suppress(OSError, ValueError, sqlite3.Error):
                query = self._log.query
                entries += _rows(file, query) if query else [self._content(file)]
        return entries

    def _content(self, file: Path) -> Any:
        if file not in self._whole_files:
            self._whole_files[file] = json.loads(file.read_bytes())
        return self._whole_files[file]


def _rows(database: Path, query: str) -> list[Any]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return [json.loads(row[0]) for row in connection.execute(query)]
