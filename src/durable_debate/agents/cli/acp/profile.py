"""A profile: all that is particular to one CLI, as data. docs/acp.md describes each key."""

import re
import tomllib
from contextlib import suppress
from functools import cache
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import AfterValidator

from durable_debate.agents.cli.acp.templates import check_expression, check_template
from durable_debate.models.frozen import Strict

_FOLDER = files(__package__) / "profiles"
SHIPPED = tuple(sorted(file.name.removesuffix(".toml") for file in _FOLDER.iterdir()))
"""The CLIs that have a profile in this package, by the names of their programs."""


def _is_below(path: str) -> str:
    if PurePath(path).is_absolute() or ".." in PurePath(path).parts or not path:
        raise ValueError("should be a path below the private folder")
    return path


def _has_one_group(pattern: str) -> str:
    with suppress(re.error):
        if re.compile(pattern).groups == 1:
            return pattern
    raise ValueError("should be a regular expression with one group")


PrivatePath = Annotated[str, AfterValidator(_is_below)]
Expression = Annotated[str, AfterValidator(check_expression)]
Template = Annotated[str, AfterValidator(check_template)]


class Log(Strict):
    """Where a CLI writes down its requests, for one whose messages do not say how they ended."""

    files: PrivatePath
    """A pattern below the private folder. Each file is a JSON value, unless there is a `query`."""
    query: str | None = None
    """SQL for a file that is a SQLite database. Each row's first column is a JSON value."""


class Reports(Strict):
    """Where a CLI reports on a call, as JMESPath expressions.

    `notice`, `retry` and `tool` are read from each notification. The others are read from the
    `notifications` so far, the prompt's `result`, and the entries of the `log`.
    """

    notice: Expression | None = None
    """A notice that the CLI is about to send as if it were a piece of the reply."""
    retry: Expression | None = None
    """True if the CLI repeats a request, and so would send the start of its reply again."""
    tool: Expression | None = None
    """A tool call's `toolCallId` and `name`, for a CLI whose titles are the model's words."""
    reply: Expression | None = None
    """The whole reply, for a CLI that does not say when it repeats a request."""
    finish: Expression | None = None
    """Why the model stopped, for a CLI that says `end_turn` of a reply that was cut."""
    error: Expression | None = None
    """An error that ends the call: its text, or its `message` and HTTP `status`."""
    usage: Expression = "result.usage"
    """`inputTokens`, cached ones included, `outputTokens`, `cachedReadTokens`, `thoughtTokens`."""
    cost_usd: Expression = "notifications[?update.cost.currency == 'USD'].update.cost.amount | [-1]"
    model: Expression | None = None
    """The model that answered, if that can differ from the one that was asked for."""


class Profile(Strict):
    """How to start a CLI with its tools off and the user's login, and how to read its reports."""

    login: str = "Log in with its own command."
    """How to log in."""
    variables: list[str] = []
    """Patterns for the environment variables that hold its keys and addresses."""
    settings: dict[str, list[Template]] = {}
    """The user's JSON settings, by a name for templates. Each has its sources, the last on top."""
    keep: dict[str, list[str]] = {}
    """By the same names: the only top-level keys that templates may see."""
    borrowed: dict[PrivatePath, Template] = {}
    """By a path in the private folder: the user's login file to link there."""
    logged_out: Expression | None = None
    """True of the user's settings if a session would open although there is no usable login."""
    model: Expression | None = None
    """The model that the user's settings choose."""
    reasoning: Expression | None = None
    """The level of reasoning that the user's settings choose, if a session would not use it."""
    model_id: Annotated[str, AfterValidator(_has_one_group)] = "(.*)"
    """A regular expression for a session's id of a model. Its group is the name that users give."""
    passes: list[Template] = []
    """The values of a call that the templates hand over. The protocol carries others if it can."""
    arguments: list[Template] = []
    env: dict[str, Template] = {}
    files: dict[PrivatePath, Annotated[Any, AfterValidator(check_template)]] = {}
    """By a path in the private folder: a text, or a table to write as JSON."""
    capabilities: dict[str, Any] = {}
    """The `clientCapabilities` to announce."""
    spare_tool: str | None = None
    """A harmless tool of its own, left on only for a provider that refuses an empty list."""
    log: Log | None = None
    reports: Reports = Reports()


class ShippedProfile(Profile):
    """The profile of a CLI that is tested with this package."""

    program: str
    package: str
    version_arguments: list[str] = ["--version"]
    tested: str
    oldest: str
    arguments_since: dict[str, list[str]] = {}
    """By a version: more arguments, which earlier versions would refuse."""
    needs_install_script: bool = False
    oldest_node: int | None = None
    """With an older Node than this, npm installs an old release without a word."""


@cache
def shipped_profile(program: str) -> ShippedProfile:
    text = (_FOLDER / f"{program}.toml").read_text("utf-8")
    return ShippedProfile.model_validate(tomllib.loads(text) | {"program": program})
