"""Stores a batch's rows and results, which are too many for Temporal, and its last state."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from durable_debate.models.batch import BatchState, ClosedBatchState, Ledger, Page, Row, RowResult
from durable_debate.models.config import Attachment
from durable_debate.models.errors import DamagedTextError, DebateError
from durable_debate.storage.names import file_name
from durable_debate.storage.texts import Store

_PAGE_ROWS, _PAGE_BYTES = 100, 100_000
_RESULTS = TypeAdapter(list[RowResult])


class BatchStore:
    def __init__(self, store: Store, batch_id: str) -> None:
        self._store, self._texts = store, store.texts(batch_id)
        self._folder = file_name(batch_id)

    def put_files(self, files: Sequence[Attachment]) -> None:
        """Stores the texts of the files that every row is shown."""
        for file in files:
            self._texts.put(file.text)

    def copy_files(self, refs: Sequence[str], debate_id: str) -> None:
        """Gives a debate its own copy of those texts, which is deleted with it."""
        texts = self._store.texts(debate_id)
        for ref in refs:
            texts.put(self._texts.get(ref))

    def put_rows(self, rows: Sequence[Row]) -> str | None:
        """Stores the rows, and returns the first page's reference. Each page names the next."""
        ref = None
        for page in reversed(list(_pages(rows))):
            ref = self._texts.put(Page(rows=page, next_ref=ref).model_dump_json())
        return ref

    def page(self, ref: str) -> Page:
        return Page.model_validate_json(self._texts.get(ref))

    def put_results(self, results: list[RowResult]) -> str:
        return self._texts.put(_RESULTS.dump_json(results, exclude_defaults=True).decode())

    def put_state(self, state: BatchState, run_id: str) -> None:
        """Stores the state with which a run closed the batch."""
        closed = ClosedBatchState(**dict(state), run_id=run_id)
        self._texts.put_batch_state(closed.model_dump_json())

    def state(self) -> ClosedBatchState | None:
        """Returns the stored state. None if there is none, or if it is damaged."""
        with suppress(ValidationError, DamagedTextError):
            if stored := self._texts.batch_state():
                return ClosedBatchState.model_validate_json(stored)
        return None

    def results(self, ledger: Ledger) -> dict[int, RowResult]:
        stored = [r for ref in ledger.refs for r in _RESULTS.validate_json(self._texts.get(ref))]
        return {result.number: result for result in (*stored, *ledger.recent)}

    def without(self, ledger: Ledger, is_deleted: Callable[[str | None], bool]) -> Ledger:
        """Returns a ledger that lacks some debates' results. `is_deleted` takes a debate's id."""

        def others(results: list[RowResult]) -> list[RowResult]:
            return [result for result in results if not is_deleted(result.debate_id)]

        def rewritten(ref: str) -> str | None:
            with suppress(DebateError):  # What is not in the store holds nothing to remove.
                results = _RESULTS.validate_json(self._texts.get(ref))
                if (left := others(results)) != results:
                    return self.put_results(left) if left else None
            return ref

        refs = filter(None, map(rewritten, ledger.refs))
        return Ledger(refs=list(refs), recent=others(ledger.recent))

    def keep_only(self, refs: Collection[str]) -> None:
        """Removes the batch's other texts. Through a worker, only all of them can be removed."""
        if not refs:
            self._texts.delete()
            return
        blobs = self._store.blobs
        for entry in blobs.entries(self._folder):
            if entry.name not in refs:
                blobs.remove(f"{self._folder}/{entry.name}")


def _pages(rows: Sequence[Row]) -> Iterator[list[Row]]:
    page: list[Row] = []
    size = 0
    for row in rows:
        row_bytes = len(row.model_dump_json().encode())
        if page and (len(page) == _PAGE_ROWS or size + row_bytes > _PAGE_BYTES):
            yield page
            page, size = [], 0
        page.append(row)
        size += row_bytes
    if page:
        yield page
