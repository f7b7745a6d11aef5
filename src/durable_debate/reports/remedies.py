"""Words the coded phrases of a message for a reader who has no command line.

`models/messages.py` says how a message gets its codes.
"""

from typing import Literal, NamedTuple, TypeVar, cast

from durable_debate.models.ask import Ask
from durable_debate.models.messages import Code, Phrase, replace_phrases
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn

Surface = Literal["page", "http", "mcp"]
T = TypeVar("T", DebateRecord, Turn, Ask)

LABELS = {
    "topic": "Question",
    "files": "Files",
    "repo": "Repository",
    "exclude": "Leave out",
    "run_code": "Run code",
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
    "standby": "Standby",
    "tier": "Model size",
    "max_tokens": "Tokens for a reply",
    "timeout": "Time for a call",
    "replace": "Replace",
}
"""What the page calls each key of a config. Its forms take their labels from here."""


class Wording(NamedTuple):
    """A phrase on each surface, with its parameters in braces. None keeps the command's words.

    `{label}` is the page's name for the option in the parameter `key`.
    """

    page: str | None
    http: str | None
    mcp: str | None


WORDINGS: dict[Code, Wording] = {
    "field": Wording("{label}", None, None),
    "flag": Wording("“{label}”", "`{key}`", "`{key}`"),
    "setting": Wording("“{label}”", None, None),
    "agents_flag": Wording("“Agents”", "`agents`", "`agents`"),
    "ask": Wording("“Ask the moderator”", "`POST /debates/ID/ask`", "ask_debate"),
    "attach_material": Wording(
        "in “Background”, or attach a file",
        "in the topic's `description`, or in `files`",
        "in `files`",
    ),
    "cancel": Wording("“Cancel”", "`POST /debates/{debate_id}/cancel`", "cancel_debate"),
    "change_resolution": Wording("change the moderator", None, None),
    "choose_encoding": Wording("save it as UTF-8", "save it as UTF-8", "save it as UTF-8"),
    "excluded": Wording("matches “Leave out”", "matches `exclude`", "matches `exclude`"),
    "fork_closed": Wording(
        "“Go on” continues it as a new one",
        "`POST /debates/{debate_id}/fork` continues it as a new one",
        "fork_debate continues it as a new one",
    ),
    "fork_with_files": Wording(
        "attach a file to a follow-up", "fork it with `files`", "call fork_debate with `files`"
    ),
    "list": Wording("“Past debates”", "`GET /debates`", "list_debates"),
    "list_repo": Wording("List it", "List it", "List it"),
    "other_agent": Wording(
        " Or choose another agent (“Agents”).",
        " Or choose another agent (`agents`).",
        " Or choose another agent (`agents`).",
    ),
    "review_help": Wording("", "", ""),
    "say": Wording("“Say”", "`POST /debates/ID/say`", "say_to_debate"),
    "seat_agent": Wording(
        "by ticking {agent} under “Agents”",
        'with "{agent}" in `agents`',
        'with "{agent}" in `agents`',
    ),
    "seat_model": Wording(
        "by ticking {agent} and giving its model",
        'with "{agent}:MODEL" in `agents`',
        'with "{agent}:MODEL" in `agents`',
    ),
    "unseen_remark": Wording(
        "No agent was shown your last remark. They see it if you go on.", None, None
    ),
    "watch": Wording("its page", "`GET /debates/{debate_id}/events`", "wait_for_debate"),
}


def reword(message: str, surface: Surface) -> str:
    """Returns a message that names the surface's own fields, routes or tools."""
    return replace_phrases(message, lambda phrase: _words_for(phrase, surface))


def _words_for(phrase: Phrase, surface: Surface) -> str | None:
    wording = WORDINGS.get(cast(Code, phrase.code))
    template: str | None = getattr(wording, surface) if wording else None
    if template is None:
        return None
    parameters = dict(phrase.parameters)
    if label := LABELS.get(parameters.get("key", "")):
        parameters["label"] = label
    try:
        return template.format_map(parameters)
    except KeyError:  # The page has no such option, or another version wrote the phrase.
        return None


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
