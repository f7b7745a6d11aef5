"""The commands that a seat ran in one turn, as it cites them and as its peers are shown them."""

import re
from collections.abc import Iterable

from pydantic import TypeAdapter

from durable_debate.models.evidence import ToolCall
from durable_debate.models.stored_text import StoredText

_CALLS = TypeAdapter(list[ToolCall])
_RUN_PATH = re.compile(r"run [1-9][0-9]*")


def run_name(number: int) -> str:
    """Returns the path under which a command's output is quoted."""
    return f"run {number}"


def names_a_run(path: str) -> bool:
    """Returns whether a quote's path stands for a command's output, and not for a file."""
    return bool(_RUN_PATH.fullmatch(path))


def runs_in(calls: Iterable[ToolCall]) -> dict[str, ToolCall]:
    """Returns the calls that ran a command, by name."""
    runs = (call for call in calls if call.command is not None)
    return {run_name(number): call for number, call in enumerate(runs, 1)}


def outputs_in(calls: Iterable[ToolCall]) -> dict[str, str]:
    """Returns what each command printed, by name, to check quotes against."""
    return {name: call.result.output for name, call in runs_in(calls).items() if call.result}


def log_of(calls: Iterable[ToolCall]) -> StoredText | None:
    """Returns the commands as one text, which can travel by reference. None if there are none."""
    runs = list(runs_in(calls).values())
    return StoredText(text=_CALLS.dump_json(runs, exclude_defaults=True).decode()) if runs else None


def calls_in(log: StoredText) -> list[ToolCall]:
    return _CALLS.validate_json(log.text)


def shown_to_peers(calls: Iterable[ToolCall]) -> str:
    """Returns the commands and outputs, indented so that no line of theirs passes for a heading."""
    lines = []
    for name, call in runs_in(calls).items():
        lines += [f"The command of {name}:", *_indented(call.command or "")]
        if result := call.result:
            printed = "Its output" if result.output else "It printed nothing"
            lines += [f"{printed} ({result.ending}):", *_indented(result.output)]
        else:
            lines.append("It did not finish.")
    return "\n".join(lines)


def _indented(text: str) -> list[str]:
    return [f"    {line}" for line in text.splitlines()]
