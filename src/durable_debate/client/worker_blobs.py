"""The workers' store, for a client that can reach only Temporal."""

import asyncio
from itertools import count
from pathlib import Path

from temporalio.client import Client
from temporalio.service import RPCError

from durable_debate.models.errand import PART_CHARS, Errand, StoreRequest
from durable_debate.models.errors import DebateError
from durable_debate.rpc.errands import run_errand
from durable_debate.snapshots.packs import SNAPSHOT_PREFIX
from durable_debate.storage.blobs import Folder
from durable_debate.storage.texts import BATCH_STATE, RECORD


class WorkerBlobStore:
    """Reads and writes through a worker, and keeps copies. Make it in a loop; use it in threads."""

    is_remote = True

    def __init__(self, client: Client, task_queue: str, copies: Path) -> None:
        self._client, self._task_queue, self._copies = client, task_queue, Folder(copies)
        self._loop = asyncio.get_running_loop()
        self._failure: OSError | None = None

    def read(self, key: str) -> str | None:
        may_change = key.endswith((RECORD, BATCH_STATE))
        if not may_change and (copy := self._copies.read(key)) is not None:
            return copy
        parts = []
        for number in count():
            if (part := self._ask(StoreRequest(method="read", key=key, part=number))) is None:
                return None
            parts.append(part)
            if len(part) < PART_CHARS:
                break
        if not may_change:
            self._copies.write(key, "".join(parts))
        return "".join(parts)

    def has(self, key: str) -> bool:
        """Asks only about snapshots. For any other text, that takes as long as writing it."""
        past_the_end = StoreRequest(method="read", key=key, part=10**6)
        return key.startswith(SNAPSHOT_PREFIX) and self._ask(past_the_end) is not None

    def write(self, key: str, text: str, *, sync: bool = True) -> None:
        for number, start in enumerate(range(0, len(text), PART_CHARS)):
            part, last = text[start : start + PART_CHARS], start + PART_CHARS >= len(text)
            self._ask(StoreRequest(method="write", key=key, part=number, text=part, last=last))
        if not (key.startswith(SNAPSHOT_PREFIX) or key.endswith(BATCH_STATE)):
            self._copies.write(key, text)

    def remove_folder(self, folder: str) -> None:
        self._ask(StoreRequest(method="remove_folder", key=folder))
        self._copies.remove_folder(folder)

    def _ask(self, request: StoreRequest) -> str | None:
        """Returns a worker's answer. After one failure it fails at once, and does not wait."""
        if not self._failure:
            errand = Errand(activity="use_debate_store", input=request.model_dump())
            asking = run_errand(self._client, self._task_queue, errand)
            try:
                answer: str | None = asyncio.run_coroutine_threadsafe(asking, self._loop).result()
                return answer
            except (DebateError, RPCError) as error:
                self._failure = OSError(str(error))
        raise self._failure
