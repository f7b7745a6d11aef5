"""Finds the `/dismiss` commands in the text of a comment."""

import re
from dataclasses import dataclass

_COMMAND = re.compile(r"\s*(?P<ticks>`*)/dismiss(?![\w-])(?P<rest>.*)", re.I)
_MENTION = re.compile(r"(?<![\w/])/dismiss(?![\w/-])", re.I)
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")


@dataclass(frozen=True)
class DismissCommands:
    arguments: list[str]
    """For each command: what follows it, up to the next one."""
    is_misplaced: bool
    """There is no command, but `/dismiss` stands within a line or in a block of code."""

    @classmethod
    def in_text(cls, text: str) -> "DismissCommands":
        """A command starts a line, and may be in backticks. A quoted line never counts."""
        lines = [line for line in re.split(r"\r?\n", text) if not line.lstrip().startswith(">")]
        arguments: list[str] = []
        open_fence = ""
        for line in lines:
            if fence := _FENCE.match(line):
                if not open_fence:
                    open_fence = fence[1]
                elif fence[1].startswith(open_fence):
                    open_fence = ""
            if not open_fence and (command := _COMMAND.match(line)):
                arguments.append(command["rest"].replace(command["ticks"], "", 1))
            elif arguments:
                arguments[-1] += f"\n{line}"
        is_misplaced = not arguments and any(map(_MENTION.search, lines))
        return cls([each.strip().removeprefix(":").strip() for each in arguments], is_misplaced)
