"""Rewords a message's remedy for a reader who has no command line.

Messages are written once, with the command's flags, and reach all surfaces from workers and from
stored records. So each surface renames what they mention as it shows them.
"""

import re
from typing import Literal, TypeVar

from durable_debate.models.ask import Ask
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn

Surface = Literal["page", "http", "mcp"]
T = TypeVar("T", DebateRecord, Turn, Ask)

LABELS = {
    "topic": "Question",
    "files": "Files",
    "repo": "Repository",
    "exclude": "Leave out",
    "choices": "Choices",
    "agents": "Agents",
    "protocol": "Protocol",
    "rounds": "Rounds",
    "reasoning": "Reasoning",
    "budget_usd": "Budget in dollars",
    "budget_tokens": "Budget in tokens",
    "debaters": "Seats",
    "resolution": "Resolution",
    "moderator": "Moderator",
    "tier": "Model size",
    "max_tokens": "Tokens for a reply",
    "timeout": "Time for a call",
    "replace": "Replace",
}
"""What the page calls each key of a config. Its forms take their labels from here."""

_ID = r"([^`\s]+)"
_PHRASES: dict[str, tuple[str, ...]] = {
    rf"`debate fork {_ID}` continues it as a new one": (
        "“Go on” continues it as a new one",
        r"`POST /debates/\1/fork` continues it as a new one",
        "start_debate starts a new one",
    ),
    rf"`?debate cancel {_ID}`?": ("“Cancel”", r"`POST /debates/\1/cancel`", "cancel_debate"),
    rf"`debate (?:view|watch) {_ID}`": ("its page", r"`GET /debates/\1/events`", "wait_for_debate"),
    "`debate list`": ("“Past debates”", "`GET /debates`", "list_debates"),
    "`debate say`": ("“Say”", "`POST /debates/ID/say`", "say_to_debate"),
    "`debate ask`": ("“Ask the moderator”", "`POST /debates/ID/ask`", "the user's `debate ask`"),
    r"last `say`\. A fork would be": ("last remark. They see it if you go on", r"\g<0>"),
    "or change the resolution": ("or change the moderator", r"\g<0>"),
    r" See `debate review -h`\.": ("",),
    "Give a folder to `debate --repo`, or list it": ("List it",),
    "fork it with -f": ("attach a file to a follow-up", "fork it with `files`", "use `files`"),
    r"in the description \(--description\), or attach a file \(-f\)": (
        "in “Background”, or attach a file",
        "in the topic's `description`, or in `files`",
        "in `files`",
    ),
    "pass --encoding": ("save it as UTF-8",),
    r"with -a (\S+), or -a \S+:MODEL": (r"by ticking \1 under “Agents”", r'with "\1" in `agents`'),
    r"with -a (\S+):MODEL": (r"by ticking \1 and giving its model", r'with "\1:MODEL" in `agents`'),
    r"(?:(?<=\()|(?<= or ))-a(?=[).])": ("“Agents”", "`agents`"),
}
"""For the page, HTTP and MCP. The last wording serves for those that are left out."""

_KEYS = "|".join(LABELS)
# One in quotes, or after "option", is in somebody else's words.
_FLAG = re.compile(rf"""(?<![\w'"-])(?<!option )--({_KEYS.replace("_", "-")})(?![\w-])""")
_KEY = re.compile(rf"`({_KEYS})`|(?<![\w'“])(budget_tokens|budget_usd)\b")
_FIELD = re.compile(rf"^({_KEYS})(?:\.[^:\s]+)?(?=: )")


def reword(message: str, surface: Surface) -> str:
    """Returns a message that names the surface's own fields, routes or tools."""
    place = ("page", "http", "mcp").index(surface)
    for phrase, wordings in _PHRASES.items():
        message = re.sub(phrase, wordings[: place + 1][-1], message)
    message = _FLAG.sub(lambda flag: f"`{flag[1].replace('-', '_')}`", message)
    if surface != "page":
        return message
    message = _FIELD.sub(lambda field: LABELS[field[1]], message)
    return _KEY.sub(lambda key: f"“{LABELS[key[1] or key[2]]}”", message)


def reworded(item: T, surface: Surface) -> T:
    """Returns a record, a turn or an ask with all its errors and notices reworded."""
    item = item.copy_with(
        error_message=item.error_message and reword(item.error_message, surface),
        notices=[reword(notice, surface) for notice in item.notices],
    )
    if isinstance(item, DebateRecord):
        turns = [reworded(turn, surface) for turn in item.turns]
        return item.copy_with(turns=turns, asks=[reworded(ask, surface) for ask in item.asks])
    return item
