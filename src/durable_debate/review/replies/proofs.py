"""What the stage `prove` asks for, and how the test in a reply is read."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from durable_debate.models.proof import TEST_BYTES, WrittenTest
from durable_debate.models.review import ReviewReply
from durable_debate.models.sandbox import COMMAND_CHARS
from durable_debate.models.text import storable
from durable_debate.models.turn import Turn
from durable_debate.parsing.output import Schema, object_of
from durable_debate.review.replies.list_output import TEXT, ListOutput
from durable_debate.review.replies.reading import FindingId, read_entries

_MOST_FILES, _PATH_BYTES = 50, 250
_HIDES_ITS_EXIT_CODE = re.compile(r"""(?<!\|)\|&? *(?:tail|head|tee|cat)\b[^|;&"'`)\n]*\s*\Z""")


def _by_path(files: Any) -> Any:
    """Takes a list of `path` and `text` too, since a strict schema can have no free keys."""
    if isinstance(files, list) and all(isinstance(file, dict) for file in files):
        if not all(isinstance(file.get("path"), str) for file in files):
            raise ValueError('each file needs a "path" and a "text"')
        return {file["path"]: file.get("text", file.get("content")) for file in files}
    return files or {}


def _as_written(text: str) -> str:
    if storable(text) != text or "\0" in text:
        raise ValueError("it has a character that no text file has")
    return text


def _inside_the_repository(files: dict[str, str]) -> dict[str, str]:
    files = {path.removeprefix("./"): text for path, text in files.items()}
    for path in files:
        parts = path.lower().split("/")
        is_plain = path.isprintable() and len(path.encode()) <= _PATH_BYTES
        if not is_plain or {"", ".", "..", ".git"} & set(parts):
            raise ValueError(f"{path[:100]!r} is not a path from the repository's root")
        if any(other.startswith(f"{path}/") for other in files):
            raise ValueError(f"{path!r} is both a file and a folder")
    if len(files) > _MOST_FILES or sum(len(text.encode()) for text in files.values()) > TEST_BYTES:
        raise ValueError(f"a test has at most {_MOST_FILES} files and {TEST_BYTES:,} bytes")
    return files


def _tells_by_its_exit_code(command: str) -> str:
    if not command.strip():
        raise ValueError("it is empty")
    if _HIDES_ITS_EXIT_CODE.search(command) and "pipefail" not in command:
        raise ValueError("its last pipe hides the test's exit code, so leave that out")
    return _as_written(command)


_Text = Annotated[str, AfterValidator(_as_written)]


class ProofEntry(BaseModel):
    id: FindingId
    files: Annotated[
        dict[str, _Text], BeforeValidator(_by_path), AfterValidator(_inside_the_repository)
    ] = {}
    command: Annotated[
        str, Field(max_length=COMMAND_CHARS), AfterValidator(_tells_by_its_exit_code)
    ]


class ProofsOutput(ListOutput):
    """A test for the finding that a reviewer was shown."""

    key, listing = "proofs", "findings"
    analysis_topic = "which input shows the fault, and how this project's tests are run"

    def text_form(self) -> str:
        return self._form('{"PATH": "the whole text of that file"}')

    def json_form(self) -> str:
        return self._form('[{"path": ..., "text": "the whole text of that file"}]')

    def _form(self, files: str) -> str:
        return (
            "End with one JSON object, whose list is empty if no test can show the fault:\n"
            f'{{"proofs": [{{"id": ..., "files": {files}, "command": ...}}]}}\n'
            '"files" are put into the repository, by their paths from its root. "command" is a '
            "shell command, run from the root, that exits 0 when the fault is absent."
        )

    def _fields(self) -> dict[str, Schema]:
        files = {"type": "array", "items": object_of({"path": TEXT, "text": TEXT})}
        entry = object_of({"id": self._one_id(), "files": files, "command": TEXT})
        return {self.key: {"type": "array", "items": entry}}

    def read(self, turn: Turn, reply: str) -> Turn:
        entries = read_entries(reply, self.key, ProofEntry, may_mend=False)
        (finding,) = self.request.review.findings
        tests = [
            WrittenTest(files=entry.files, command=entry.command)
            for entry in entries.read or ()
            if entry.id == finding.id
        ]
        if tests and all(test == tests[0] for test in tests):
            return turn.copy_with(review=ReviewReply(tests={finding.id: tests[0]}))
        if entries.read == [] and not entries.unread:
            return turn.copy_with(review=ReviewReply(tests={}))
        problem = entries.problem or f"It must have exactly one test with the id {finding.id}."
        return turn.copy_with(unread_because=problem)
