"""The local Temporal server's SQLite file, for use while no server has it open."""

import re
import sqlite3
import time
from collections.abc import Collection
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from uuid import UUID

DAMAGE = re.compile(r"disk image is malformed|file is not a database")
"""How SQLite reports damage, in Python's errors as in the server's log."""

_TESTED_SCHEMAS = {
    "f703a9ef5dbc39066d86c3b83e1f7832edb40f3f4c72ee36ffc38f026b390231",  # Server 1.31.
}
"""Digests of the schemas that `purge` may edit. Add one once the tests of deleting pass on it."""
_SCHEMA = (
    "SELECT sql FROM sqlite_master WHERE sql NOT NULL AND name NOT GLOB 'sqlite_*' ORDER BY name"
)

_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CLOSED = 3
"""The value of the column `state` for a run that has closed."""
_ERRANDS = f"""
SELECT run_id FROM current_executions
WHERE workflow_id GLOB 'errand-{"[0-9a-f]" * 16}' AND state = {_CLOSED}
"""
_AWAITED = f"""
SELECT child.data FROM child_execution_info_maps AS child JOIN current_executions USING (run_id)
WHERE state != {_CLOSED}
"""


class Database:
    def __init__(self, folder: Path) -> None:
        self.path = folder / "temporal.sqlite"

    def damage(self) -> str | None:
        """Returns what is wrong with the file, if SQLite is sure that something is."""
        if not self.path.is_file():
            return None
        if not self.path.stat().st_size:
            return "it is empty"
        try:
            with closing(sqlite3.connect(self.path)) as db:
                (finding,) = db.execute("PRAGMA quick_check(1)").fetchone()
        except (sqlite3.Error, UnicodeError) as error:
            return str(error) if DAMAGE.search(str(error)) else None
        return None if finding == "ok" else " ".join(finding.rpartition("***")[2].split())

    def has_untested_schema(self) -> bool:
        """Returns whether a version of Temporal that we have not tested made the file's tables.

        A server may have the file open. Raises `sqlite3.Error` if it cannot be read.
        """
        if not self.path.is_file():
            return False
        with closing(sqlite3.connect(self.path)) as db:
            schema = "\n".join(sql for (sql,) in db.execute(_SCHEMA))
        return sha256(schema.encode()).hexdigest() not in _TESTED_SCHEMAS

    def set_aside(self) -> Path:
        """Moves the file and its journal, as far as they exist, into a new folder."""
        folder = self.path.with_name(time.strftime("damaged-%Y%m%d-%H%M%S"))
        for file in self._files():
            folder.mkdir(exist_ok=True)
            file.replace(folder / file.name)
        return folder

    def folders_set_aside(self) -> list[Path]:
        return list(self.path.parent.glob("damaged-*"))

    def purge(self, run_ids: Collection[str], names: re.Pattern[bytes]) -> set[str]:
        """Removes these runs and all closed errands, and rewrites the file without free pages.

        Temporal itself takes a minute to delete a run, and keeps its timers until they are due.
        `names` finds the timers of runs that it has deleted already.

        Returns the runs that have to stay for now: those whose parent has yet to hear that they
        have closed, or all of them if the schema is untested. These tables are private to Temporal,
        so a file with any other schema is left as it is.
        """
        if not self.path.is_file():
            for journal in self._files():
                journal.unlink()
            return set()
        if self.has_untested_schema():
            return set(run_ids)
        with closing(sqlite3.connect(self.path)) as db:
            db.execute("PRAGMA journal_mode = DELETE")  # Refused while a server has it open.
            awaited = {run for (data,) in db.execute(_AWAITED) for run in _runs_in(data)}
            errands = {_as_text(run) for (run,) in db.execute(_ERRANDS)}
            with db:
                _delete(db, {*run_ids, *errands} - awaited, names)
            db.execute("VACUUM")
            with db:  # These refer to rows by number, which VACUUM is free to change.
                for table in _tables(db, "CREATE VIRTUAL TABLE % USING fts5%"):
                    db.execute(f'INSERT INTO "{table}" ("{table}") VALUES (\'rebuild\')')
        return awaited & set(run_ids)

    def _files(self) -> list[Path]:
        """Returns the journals first. One that stayed behind would be applied to a new file."""
        return sorted(self.path.parent.glob(f"{self.path.name}*"), reverse=True)


def _delete(db: sqlite3.Connection, gone: set[str], names: re.Pattern[bytes]) -> None:
    """Deletes the runs' rows. It finds the tables that have any by their columns."""
    kept = {_as_text(run) for (run,) in db.execute("SELECT run_id FROM executions")} - gone

    def is_their_task(data: bytes) -> bool:
        runs = _runs_in(data)
        return not runs & kept and bool(runs & gone or names.search(data))

    def has_no_run(data: bytes) -> bool:
        """A branch names its run after a colon. A run that was reset shares the tree of another.

        Temporal also writes a branch, with the input, for each start that it refuses as a repeat.
        """
        runs = {run.decode() for run in re.findall(rb":(%b)" % _UUID.pattern, data)}
        return bool(runs & gone or (runs and not runs & kept))

    db.create_function("is_gone", 1, lambda run: _as_text(run) in gone)
    db.create_function("is_their_task", 1, is_their_task)
    db.create_function("has_no_run", 1, has_no_run)
    for table in _tables(db, "CREATE TABLE %"):
        columns = {name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])}
        if "run_id" in columns:
            db.execute(f'DELETE FROM "{table}" WHERE is_gone(run_id)')
        elif {"task_id", "data"} <= columns:
            db.execute(f'DELETE FROM "{table}" WHERE is_their_task(CAST(data AS BLOB))')
    db.execute("DELETE FROM history_tree WHERE has_no_run(CAST(data AS BLOB))")
    db.execute("DELETE FROM history_node WHERE tree_id NOT IN (SELECT tree_id FROM history_tree)")


def _tables(db: sqlite3.Connection, like: str) -> list[str]:
    found = db.execute("SELECT name FROM sqlite_master WHERE sql LIKE ?", [like])
    return [name for (name,) in found]


def _runs_in(data: bytes) -> set[str]:
    return {run.decode() for run in _UUID.findall(data)}


def _as_text(run_id: bytes | str) -> str:
    with suppress(ValueError):
        return str(UUID(bytes=run_id)) if isinstance(run_id, bytes) else run_id
    return ""
