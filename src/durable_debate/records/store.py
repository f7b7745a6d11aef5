"""Stored debates: one JSON file each, readable with no service running."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from durable_debate.models.ask import Ask
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.messages import coded
from durable_debate.models.record import DebateRecord, DebateSummary
from durable_debate.records.asks import with_asks
from durable_debate.records.deletions import Deletions
from durable_debate.records.format import DamagedRecordError, parse_record
from durable_debate.records.index import Index
from durable_debate.records.lost_runs import closed_as_failed
from durable_debate.records.migration import migrate_home
from durable_debate.storage.names import file_name
from durable_debate.storage.texts import RECORD, Store
from durable_debate.system.files import make_private_folder, read_text, write_atomically
from durable_debate.system.locks import locked


class UnknownDebateError(BadInputError):
    @classmethod
    def named(cls, debate_id: str) -> "UnknownDebateError":
        return cls(
            f"there is no debate {debate_id!r}. "
            + coded("list", "`debate list`")
            + " shows the existing ones."
        )


class Records:
    """The repository of records. Nothing else writes one, in the home or in a shared store."""

    def __init__(
        self,
        home: Path,
        on_damage: Callable[[str], None] = lambda message: None,
        store: Store | None = None,
    ) -> None:
        """`on_damage` is told of each record that a listing leaves out. Workers give a `store`."""
        self.home, self._on_damage, self._store = home, on_damage, store
        self.deletions = Deletions(home)
        migrate_home(home)
        self._index = Index(home / "index.sqlite", home / "debates", self._unless_damaged)

    def path(self, debate_id: str) -> Path:
        return self._path_named(file_name(debate_id))

    def save(self, record: DebateRecord, *, create: bool = True) -> None:
        """Writes the home's copy, unless a worker or a client has stored a later state of it."""
        with self._lock():
            if not create and not self.has(record.debate_id):
                return
            with suppress(DebateError):
                stored = self.load(record.debate_id)
                if stored.run_id == record.run_id:  # A workflow's record lacks the asks.
                    later = max(record, stored, key=_progress)
                    record = with_asks(later, [*stored.asks, *record.asks])
                    if later is stored and record.asks == stored.asks:
                        return
            self._write(record)

    def save_queued(self, record: DebateRecord) -> None:
        """Writes a client's first record, unless a quick worker has stored the planned one."""
        with self._lock():
            with suppress(DebateError):
                if self.load(record.debate_id).run_id == record.run_id:
                    return
            self._write(record)

    def publish(self, record: DebateRecord) -> None:
        """Writes the home's copy and the shared one, which outlasts workers and histories."""
        self.save(record)
        self._share(record)

    def update(self, record: DebateRecord) -> None:
        """Saves a record that has not been deleted, and shares it once it is closed."""
        self.save(record, create=False)
        if not record.is_open and self.has(record.debate_id):
            self._share(record)

    def publish_asks(self, record: DebateRecord, asks: Iterable[Ask]) -> None:
        """Publishes a record with new asks, or with later states of those that it has."""
        self.publish(with_asks(record, asks))

    def add_asks(self, record: DebateRecord, asks: Iterable[Ask]) -> None:
        """Keeps the asks that a client has learnt of, unless the record has been deleted."""
        self.update(with_asks(record, asks))

    def with_stored_asks(self, record: DebateRecord) -> DebateRecord:
        """Returns the record with the asks of the home's copy. A workflow's record has none."""
        return _with_asks_of(self.find(record.debate_id), record)

    def fetch_asks(self, record: DebateRecord, store: Store) -> DebateRecord:
        """Returns the record with the asks of the workers' copy, and keeps them in the home's."""
        whole = _with_asks_of(shared_record(store, record.debate_id), record)
        if whole.asks != record.asks:
            with suppress(OSError):
                self.update(whole)
        return whole

    def close_lost(self, record: DebateRecord, cause: str, store: Store) -> None:
        """Closes as failed the record of a run that Temporal has lost. `store` has its turns."""
        self.update(closed_as_failed(record, cause, store))

    def has(self, debate_id: str) -> bool:
        return self.path(debate_id).exists()

    def load(self, debate_id: str) -> DebateRecord:
        try:
            return _read(self.path(debate_id))
        except FileNotFoundError:
            raise UnknownDebateError.named(debate_id) from None
        except DamagedRecordError as error:
            raise DebateError(f"{error}. `debate delete {debate_id}` removes it.") from None

    def find(self, debate_id: str) -> DebateRecord | None:
        return self.load(debate_id) if self.has(debate_id) else None

    def find_by_file_name(self, name: str) -> DebateRecord | None:
        """Returns the home's record of a folder of texts, whose name may not give its id."""
        with suppress(FileNotFoundError):
            return _read(self._path_named(name))
        return None

    def has_file_name(self, name: str) -> bool:
        return self._path_named(name).exists()

    def find_anywhere(self, debate_id: str) -> DebateRecord | None:
        """Returns the shared copy, else the home's."""
        shared = shared_record(self._store, debate_id) if self._store else None
        return shared or self.find(debate_id)

    def newest(
        self, limit: int | None = None, search: str = "", prefix: str = ""
    ) -> list[DebateSummary]:
        return self._index.newest(limit, prefix, search=search)

    def still_open(self) -> list[DebateSummary]:
        return self._index.newest(only_open=True)

    def delete(self, *debate_ids: str) -> None:
        """Removes the home's copies. The shared ones go with the debates' texts."""
        with self._lock():
            drafts = self.home.glob("debates/.*.tmp")  # Of writers that were killed.
            for path in (*map(self.path, debate_ids), *drafts):
                path.unlink(missing_ok=True)
        self._index.newest(0)  # Their questions and verdicts are in the index too.

    def _path_named(self, name: str) -> Path:
        return self.home / "debates" / f"{name}.json"

    def _write(self, record: DebateRecord) -> None:
        if not self.deletions.has(record.run_id):
            write_atomically(self.path(record.debate_id), record.model_dump_json(indent=2) + "\n")

    def _share(self, record: DebateRecord) -> None:
        if not (store := self._store) or not store.is_shared:
            return
        # An open record, or one with previews, never replaces a closed one.
        is_final = not (record.is_open or record.references)
        stored = None
        with suppress(*([DebateError] if is_final else [])):
            stored = shared_record(store, record.debate_id)
        kept = record if is_final or not stored or stored.is_open else stored
        if stored and stored.run_id == record.run_id:
            kept = with_asks(kept, [*stored.asks, *record.asks])
        if kept != stored:
            store.blobs.write(f"{file_name(record.debate_id)}/{RECORD}", kept.model_dump_json())

    def _lock(self) -> AbstractContextManager[None]:
        make_private_folder(self.home)
        return locked(self.home / "debates.lock")

    def _unless_damaged(self, path: Path) -> DebateRecord | None:
        try:
            return _read(path)
        except DebateError as error:
            self._on_damage(str(error))
            return None


def shared_record(store: Store, debate_id: str) -> DebateRecord | None:
    """Returns the copy in a shared store, or that of the worker through which it is reached."""
    return shared_record_in(store, file_name(debate_id))


def shared_record_in(store: Store, folder: str) -> DebateRecord | None:
    """Returns a shared record by its folder, whose name may be too short to give its id."""
    text = store.reachable_blobs.read(f"{folder}/{RECORD}")
    return parse_record(text, f"{store.where}/{folder}/{RECORD}") if text else None


def _with_asks_of(copy: DebateRecord | None, record: DebateRecord) -> DebateRecord:
    """Returns the record with a copy's asks, unless that is of another run with the same id."""
    return with_asks(record, copy.asks) if copy and copy.run_id == record.run_id else record


def _progress(record: DebateRecord) -> tuple[bool, int, int, bool]:
    """Orders two states of one run: the later one is greater."""
    whole = not record.references
    return not record.is_open, len(record.turns), record.total_execution_time_ms, whole


def exported_record(path: Path) -> DebateRecord:
    """Reads a record that the user keeps, as `debate export --format json` wrote it."""
    try:
        return parse_record(read_text(path), str(path))
    except DamagedRecordError as error:
        advice = "Give the file that `debate export ID --format json` wrote."
        raise BadInputError(f"{str(error).rstrip('.')}. {advice}") from None


def _read(path: Path) -> DebateRecord:
    try:
        return parse_record(path.read_bytes(), str(path))
    except (PermissionError, IsADirectoryError) as error:
        raise DebateError(f"{path} is damaged: {error}") from None
