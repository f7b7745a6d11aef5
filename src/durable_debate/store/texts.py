"""The texts of one debate: passages and prompts by content, finished calls by run and turn."""

import shutil
from pathlib import Path
from typing import TypeVar

from durable_debate.models.errors import DebateError
from durable_debate.models.passage import Passage, ref_of
from durable_debate.store.names import file_name
from durable_debate.system.files import write_atomically

P = TypeVar("P", bound=Passage)


class Texts:
    def __init__(self, home: Path, debate_id: str) -> None:
        self._folder = home / "texts" / file_name(debate_id)

    def put(self, text: str) -> str:
        ref = ref_of(text)
        if not (self._folder / ref).exists():
            write_atomically(self._folder / ref, text)
        return ref

    def get(self, ref: str) -> str:
        try:
            return (self._folder / file_name(ref)).read_bytes().decode()
        except (OSError, UnicodeDecodeError):
            raise DebateError(
                f"a stored text is missing from {self._folder}. Long texts and prompts stay with "
                "the worker that wrote them: use the same DEBATE_HOME as that worker."
            ) from None

    def keep(self, passage: P) -> P:
        """Stores a passage's text, and returns the passage in the form in which it travels."""
        self.put(passage.text)
        return passage.bounded()

    def whole(self, passage: P) -> P:
        if not passage.text_ref:
            return passage
        return passage.but(text=self.get(passage.text_ref), text_ref=None, text_bytes=None)

    def finish_call(self, run_id: str, number: int, reply: str) -> None:
        write_atomically(self._call(run_id, number), reply)

    def finished_call(self, run_id: str, number: int) -> bytes | None:
        try:
            return self._call(run_id, number).read_bytes()
        except FileNotFoundError:
            return None

    def delete(self) -> None:
        if self._folder.exists():
            shutil.rmtree(self._folder)

    def _call(self, run_id: str, number: int) -> Path:
        return self._folder / f"call-{file_name(run_id)}-{number}.json"
