"""The activity that opens a worker's store to a client that has no access to it."""

import asyncio
import re
from contextlib import suppress
from typing import Any

from temporalio import activity

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.models.errand import PART_CHARS, StoreRequest
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.stored_text import ref_of
from durable_debate.records.store import Records, shared_record_in
from durable_debate.snapshots.packs import SNAPSHOT_PREFIX
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.names import id_of
from durable_debate.storage.texts import BATCH_STATE, ONE_STORE, RECORD, Store

_FOLDER = r"[\w%~-][\w%~.-]*"
_KEYS = {
    "read": rf"{_FOLDER}/(?:[0-9a-f]{{64}}|{re.escape(RECORD)}|{re.escape(BATCH_STATE)})",
    "write": rf"{_FOLDER}/(?:[0-9a-f]{{64}}|{re.escape(BATCH_STATE)})",
    "remove_folder": _FOLDER,
}


class StorageActivities:
    def __init__(self, records: Records, store: Store, snapshots: Snapshots) -> None:
        self._snapshots = snapshots
        self._records, self._store = records, store

    @activity.defn
    async def use_debate_store(self, given: dict[str, Any]) -> str | None:
        async with reporting_errors():
            request = StoreRequest.model_validate(given)
            if not re.fullmatch(_KEYS[request.method], request.key):
                raise BadInputError(f"{request.key!r} is not a key of the store.")
            methods = {"read": self._read, "write": self._write, "remove_folder": self._remove}
            return await asyncio.to_thread(methods[request.method], request)

    def _read(self, request: StoreRequest) -> str | None:
        folder, _, name = request.key.partition("/")
        if name == RECORD:
            record = self._record_in(folder)
            text = record.model_dump_json() if record else None
        else:
            text = self._store.blobs.read(request.key)
        return text and text[request.part * PART_CHARS :][:PART_CHARS]

    def _write(self, request: StoreRequest) -> None:
        """Stores a part, and joins them at the last. Each may reach another worker."""
        blobs, key = self._store.blobs, request.key
        if not request.last:
            return blobs.write(f"{key}.{request.part}", request.text)
        parts = [f"{key}.{part}" for part in range(request.part)]
        text = "".join([*(blobs.read(part) or "" for part in parts), request.text])
        if key.endswith(BATCH_STATE):
            blobs.write(key, text)
        elif key.startswith(SNAPSHOT_PREFIX) or not blobs.has(
            key
        ):  # Writing a claim again renews it.
            if not key.endswith(ref_of(text)):
                raise DebateError(f"the parts of a text went to different stores. {ONE_STORE}")
            blobs.write(key, text)
        for part in parts:
            blobs.remove(part)
        return None

    def _remove(self, request: StoreRequest) -> None:
        if request.key == SNAPSHOT_PREFIX:
            raise BadInputError("snapshots are removed with their debates, or by `debate prune`.")
        record = None
        with suppress(DebateError):  # A damaged record can be deleted too.
            record = self._record_in(request.key)
        if debate_id := record.debate_id if record else id_of(request.key):
            self._records.delete(debate_id)
        self._store.blobs.remove_folder(request.key)
        self._snapshots.free_after(record)

    def _record_in(self, folder: str) -> DebateRecord | None:
        shared = shared_record_in(self._store, folder) if self._store.is_shared else None
        return shared or self._records.find_by_file_name(folder)
