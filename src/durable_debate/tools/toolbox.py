"""The tools as one turn has them: within limits, and with a log."""

import asyncio
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

from durable_debate.models.errors import DebateError, explain, unknown
from durable_debate.models.evidence import ToolCall
from durable_debate.models.frozen import Strict
from durable_debate.models.text import shorten, storable
from durable_debate.snapshots.snapshot import Snapshot
from durable_debate.tools.commands import Commands
from durable_debate.tools.definitions import (
    NOTE_BYTES,
    READING_TOOLS,
    RUN_COMMAND,
    ListFiles,
    RunCommand,
    Tool,
    ToolError,
    ToolOutput,
)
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


def _spec_of(name: str, tool: type[Strict]) -> ToolSpec:
    """Returns a tool's JSON schema, with only the keywords that every vendor takes."""
    schema = tool.model_json_schema()
    properties = {
        key: {word: field[word] for word in ("type", "description") if word in field}
        for key, field in schema["properties"].items()
    }
    required = {"required": schema["required"]} if "required" in schema else {}
    parameters = {"type": "object", "properties": properties, **required}
    return ToolSpec(name, inspect.getdoc(tool) or "", parameters)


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
        commands: Commands | None = None,
        on_change: Callable[[list[ToolCall]], None] = lambda calls: None,
    ) -> None:
        """`on_change` is given `calls` whenever that changes, in the event loop."""
        self._snapshot, self._commands, self._on_change = snapshot, commands, on_change
        self._max_calls, self._max_bytes = max_calls, max_bytes
        self._tools: dict[str, type[Tool | RunCommand]] = dict(READING_TOOLS)
        if commands:
            self._tools[RUN_COMMAND] = RunCommand
        self._lock = asyncio.Lock()
        self.calls: list[ToolCall] = []
        """Every call within the limits, failed ones too, and a command that is still running."""
        self.failure: OSError | DebateError | None = None
        """Set if the store or the sandbox failed. The seat was then denied evidence."""

    @property
    def names(self) -> list[str]:
        return list(self._tools)

    @property
    def specs(self) -> list[ToolSpec]:
        return [_spec_of(name, tool) for name, tool in self._tools.items()]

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
        """Runs a tool. Takes what a model sent, JSON text included, however wrong."""
        async with self._lock:  # Parallel calls would each count on the same room.
            if self.is_used_up:
                return ToolResult(_USED_UP, is_error=True)
            call, earlier, error = ToolCall(tool=_short(name, 50)), self.calls, None
            try:
                given = _as_object(arguments)
                call = call.copy_with(
                    path=_short(given.get("path", ""), 300),
                    pattern=_short(given["pattern"], 200) if "pattern" in given else None,
                )
                tool = self._validated(name, given)
                if isinstance(tool, RunCommand):
                    assert self._commands
                    self._commands.require_room_for(command := storable(tool.command))
                    self._log([*earlier, call := call.copy_with(command=command)])
                    text, result = await self._commands.run(command, self._room)
                    output, call = ToolOutput(text), call.copy_with(result=result)
                else:
                    output = await asyncio.to_thread(tool.run, self._snapshot, self._room)
            except (ToolError, PatternError) as refusal:
                output = ToolOutput(error := _short(refusal, _LEAST_ROOM - NOTE_BYTES))
            except (OSError, DebateError) as failure:
                self.failure = failure
                what = "sandbox cannot be used" if call.command else "repository cannot be read"
                output = ToolOutput(error := f"The {what} just now.")
            call = call.copy_with(
                start_line=output.start_line,
                end_line=output.end_line,
                bytes=len(output.text.encode()),
                error=error,
            )
            self._log([*earlier, call])
            return ToolResult(output.text + f"\n{_USED_UP}" * self.is_used_up, error is not None)

    @property
    def _room(self) -> int:
        return min(RESULT_BYTES, self._max_bytes - self.bytes_read) - NOTE_BYTES

    def _log(self, calls: list[ToolCall]) -> None:
        self.calls = calls
        self._on_change(calls)

    def _validated(self, name: str, arguments: dict[str, Any]) -> Tool | RunCommand:
        if name not in self._tools:
            raise ToolError(unknown("tool", name[:50], self._tools))
        try:
            return self._tools[name].model_validate(arguments)
        except ValidationError as error:
            raise ToolError(explain(error)) from None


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
