"""The tools as one turn has them: within limits, and with a log."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from durable_debate.models.errors import explain, unknown
from durable_debate.models.evidence import ToolCall
from durable_debate.models.text import shorten
from durable_debate.snapshots.snapshot import Snapshot, SnapshotError
from durable_debate.tools.definitions import NOTE_BYTES, TOOLS, ListFiles, ToolError, ToolOutput
from durable_debate.tools.search import PatternError

MAX_CALLS, MAX_BYTES = 30, 200_000
"""For one turn, unless its toolbox is given others."""
RESULT_BYTES = 24_000
"""For one call."""

_USED_UP = "[This turn's reading is used up. Call no more tools: answer with what you have.]"
_LEAST_ROOM = 500


class ToolSpec(NamedTuple):
    """A tool as an API takes it: `spec._asdict()` is the `function` of a chat completion."""

    name: str
    description: str
    parameters: dict[str, Any]


class ToolResult(NamedTuple):
    text: str
    is_error: bool = False


def tool_specs() -> list[ToolSpec]:
    """Returns the tools' JSON schemas, with only the keywords that every vendor takes."""
    specs = []
    for name, tool in TOOLS.items():
        schema = tool.model_json_schema()
        properties = {
            key: {word: field[word] for word in ("type", "description") if word in field}
            for key, field in schema["properties"].items()
        }
        required = {"required": schema["required"]} if "required" in schema else {}
        parameters = {"type": "object", "properties": properties, **required}
        specs.append(ToolSpec(name, inspect.getdoc(tool) or "", parameters))
    return specs


def file_list(snapshot: Snapshot, max_bytes: int = RESULT_BYTES) -> str:
    """Returns what `list_files` would, for a prompt."""
    return ListFiles().run(snapshot, max_bytes - NOTE_BYTES).text


class Toolbox:
    """One turn's access to a snapshot."""

    def __init__(
        self,
        snapshot: Snapshot,
        *,
        max_calls: int = MAX_CALLS,
        max_bytes: int = MAX_BYTES,
        on_call: Callable[[ToolCall], None] = lambda call: None,
    ) -> None:
        """`on_call` hears of each entry of `calls` as it is made, in the event loop."""
        self._snapshot, self._on_call = snapshot, on_call
        self._max_calls, self._max_bytes = max_calls, max_bytes
        self._lock = asyncio.Lock()
        self.calls: list[ToolCall] = []
        """Every call within the limits, failed ones too."""
        self.failure: OSError | SnapshotError | None = None
        """Set if the store failed. The seat was then denied evidence, so raise it afterwards."""

    @property
    def bytes_read(self) -> int:
        return sum(call.bytes for call in self.calls)

    @property
    def is_used_up(self) -> bool:
        return len(self.calls) >= self._max_calls or self._room < _LEAST_ROOM

    def file_list(self) -> str:
        """Returns the list for a seat that turns out not to take tools. It counts as no call."""
        return file_list(self._snapshot)

    async def call(self, name: str, arguments: Mapping[str, Any] | str | None) -> ToolResult:
        """Runs a tool in a thread. Takes what a model sent, JSON text included, however wrong."""
        async with self._lock:  # Parallel calls would each count on the same room.
            if self.is_used_up:
                return ToolResult(_USED_UP, is_error=True)
            given: dict[str, Any] = {}
            try:
                given = _as_object(arguments)
                output, error = await asyncio.to_thread(self._run, name, given), None
            except (ToolError, PatternError) as refusal:
                output = ToolOutput(error := _short(refusal, _LEAST_ROOM - NOTE_BYTES))
            except (OSError, SnapshotError) as failure:
                self.failure = failure
                output = ToolOutput(error := "The repository cannot be read just now.")
            call = ToolCall(
                tool=_short(name, 50),
                path=_short(given.get("path", ""), 300),
                pattern=_short(given["pattern"], 200) if "pattern" in given else None,
                start_line=output.start_line,
                end_line=output.end_line,
                bytes=len(output.text.encode()),
                error=error,
            )
            self.calls.append(call)
            self._on_call(call)
            return ToolResult(output.text + f"\n{_USED_UP}" * self.is_used_up, error is not None)

    @property
    def _room(self) -> int:
        return min(RESULT_BYTES, self._max_bytes - self.bytes_read) - NOTE_BYTES

    def _run(self, name: str, arguments: dict[str, Any]) -> ToolOutput:
        if name not in TOOLS:
            raise ToolError(unknown("tool", name[:50], TOOLS))
        try:
            tool = TOOLS[name].model_validate(arguments)
        except ValidationError as error:
            raise ToolError(explain(error)) from None
        return tool.run(self._snapshot, self._room)


def _as_object(arguments: Mapping[str, Any] | str | None) -> dict[str, Any]:
    """Returns the arguments without nulls, which some models send for those they leave out."""
    try:
        value = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments or {}
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, Mapping):
        raise ToolError("The arguments must be one JSON object.")
    return {key: item for key, item in value.items() if item is not None}


def _short(value: object, limit: int) -> str:
    """Returns a model's text as one short line that is safe to store and to print."""
    line = shorten(str(value), limit)
    return "".join(char if char.isprintable() else "?" for char in line)
