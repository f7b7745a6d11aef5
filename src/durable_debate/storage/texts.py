"""The texts of one debate: long texts and prompts by content, finished calls by run and turn."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from durable_debate.models.errors import DamagedTextError, DebateError
from durable_debate.models.stored_text import StoredText, ref_of
from durable_debate.settings import Settings
from durable_debate.storage.blobs import Blobs, Folder, ListedBlobs
from durable_debate.storage.names import file_name, is_file_name
from durable_debate.storage.sealed_blobs import SealedBlobs
from durable_debate.system.extras import needing

P = TypeVar("P", bound=StoredText)

RECORD, BATCH_STATE = "record.json", "state.json"
"""The names in a folder whose content may change. Any other text is written once."""
ONE_STORE = (
    "Set DEBATE_STORE to the same folder or S3 URL for all workers, and any client with one."
)


class Store:
    """What a cluster's workers share besides Temporal. Its methods, and those of `Texts`, block."""

    def __init__(self, settings: Settings, through: Blobs | None = None) -> None:
        """`through`: a way to someone else's store, in place of the one that is configured."""
        self.settings, self._through = settings, through
        self.where, self.is_shared = settings.store, settings.shares_store

    @cached_property
    def blobs(self) -> ListedBlobs:
        return SealedBlobs(self._raw(), self.settings) if self.is_shared else self._raw()

    def _raw(self) -> ListedBlobs:
        if not self.where.startswith("s3://"):
            return Folder(Path(self.where))
        with needing("s3"):
            from durable_debate.storage.bucket import Bucket

        return Bucket(self.where, self.settings.env)

    @property
    def reachable_blobs(self) -> Blobs:
        return self._through or self.blobs

    def texts(self, debate_id: str) -> "Texts":
        return Texts(self.reachable_blobs, self.where, debate_id)

    def finished_turns(self, debate_id: str, run_id: str) -> list[str]:
        """Returns the JSON of each turn that `Texts.finish_turn` has stored for a run."""
        folder = file_name(debate_id)
        names = [e.name for e in self.blobs.entries(folder) if e.name.startswith(f"turn-{run_id}")]
        return list(filter(None, (_unless_damaged(self.blobs, f"{folder}/{n}") for n in names)))

    def debate_folders(self) -> list[str]:
        """Returns the names of the folders that hold debates' texts."""
        return list(filter(is_file_name, self.blobs.folders()))


class Texts:
    def __init__(self, blobs: Blobs, where: str, debate_id: str) -> None:
        self._blobs, self._where = blobs, where
        self._folder, self.is_remote = file_name(debate_id), self._blobs.is_remote

    def put(self, text: str, *, sync: bool = True) -> str:
        ref = ref_of(text)
        if not self._blobs.has(self._key(ref)):
            self._blobs.write(self._key(ref), text, sync=sync)
        return ref

    def get(self, ref: str) -> str:
        text = self._blobs.read(self._key(ref))
        if text is None:
            raise DebateError(f"a long text is not in the store at {self._where}. {ONE_STORE}")
        if ref_of(text) != ref:
            raise DebateError(f"the stored text {self._where}/{self._key(ref)} is damaged.")
        return text

    def keep(self, stored_text: P, *, inline: bool = True) -> P:
        """Stores the text, and returns it in the form in which it travels."""
        if stored_text.text:
            self.put(stored_text.text)
        return stored_text.bounded() if inline else stored_text.by_reference()

    def whole(self, stored_text: P) -> P:
        if not stored_text.text_ref:
            return stored_text
        return stored_text.copy_with(
            text=self.get(stored_text.text_ref), text_ref=None, text_bytes=None
        )

    def whole_if_here(self, stored_text: P) -> P:
        """Returns the whole text, or the preview and its `text_ref` if it is on another machine."""
        with suppress(DebateError, OSError):
            return self.whole(stored_text)
        return stored_text

    def finish_call(self, name: str, reply: str) -> None:
        """Stores a reply. It races a kill, so it does not wait for the disk."""
        self._blobs.write(self._key(f"call-{name}"), reply, sync=False)

    def finish_turn(self, name: str, turn: str) -> None:
        """Stores a turn on this disk, for a record that is behind when Temporal loses its run."""
        if not self.is_remote:
            with suppress(OSError):
                self._blobs.write(self._key(f"turn-{name}"), turn, sync=False)

    def finished_call(self, name: str) -> str | None:
        return _unless_damaged(self._blobs, self._key(f"call-{name}"))

    def put_batch_state(self, state: str) -> None:
        self._blobs.write(self._key(BATCH_STATE), state)

    def batch_state(self) -> str | None:
        return self._blobs.read(self._key(BATCH_STATE))

    def delete(self) -> None:
        self._blobs.remove_folder(self._folder)

    def _key(self, name: str) -> str:
        return f"{self._folder}/{file_name(name)}"


def _unless_damaged(blobs: Blobs, key: str) -> str | None:
    """Reads what was written without waiting for the disk, which a power cut may have spoilt."""
    with suppress(DamagedTextError):
        return blobs.read(key)
    return None
