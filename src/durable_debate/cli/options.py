"""The flags that describe a debate. Their names are the keys of its config."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_args

import click
from click.shell_completion import CompletionItem

from durable_debate.cli.output import err
from durable_debate.models.errors import DebateError
from durable_debate.models.values import Consensus, Reasoning, Resolution, Tier, Tone, VoteRule
from durable_debate.planning.choices import read_choices
from durable_debate.reports.text import say
from durable_debate.settings import Settings
from durable_debate.system.files import read_json

F = TypeVar("F", bound=Callable[..., Any])

_AGENT = "NAME[:MODEL]"
PATH = click.Path(readable=False)
"""The type of a flag that names a file, for shell completion. Its reader checks the file."""


def _one_of(values: Any) -> click.Choice[str]:
    return click.Choice(get_args(values))


def _known_encoding(ctx: click.Context, param: click.Parameter, name: str | None) -> str | None:
    try:
        b"text".decode(name or "utf-8", errors="replace")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is not an encoding, such as utf-8 or cp1250.") from None
    return name


def _complete_agent(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from durable_debate.agents.registry import AgentRegistry

    with suppress(DebateError, OSError):
        return [agent.name for agent in AgentRegistry(Settings()) if agent.name.startswith(typed)]
    return []


def _complete_protocol(
    ctx: click.Context, param: click.Parameter, typed: str
) -> list[CompletionItem]:
    from durable_debate.protocols.catalog import built_in_files

    names = [CompletionItem(name) for name in built_in_files() if name.startswith(typed)]
    return names or PATH.shell_complete(ctx, param, typed)


def warn(notice: str) -> None:
    say(err, notice, "yellow")


_FLAGS: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {}


def _flag(key: str, *names: str, **attributes: Any) -> None:
    if attributes.get("metavar") == _AGENT:
        attributes["shell_complete"] = _complete_agent
    _FLAGS[key] = (names or (f"--{key.replace('_', '-')}",), attributes)


_flag(
    "files",
    "-f",
    "--file",
    multiple=True,
    type=PATH,
    metavar="PATH",
    help="A file or a folder that every seat is shown; - for stdin.",
)
_flag("repo", type=PATH, metavar="DIR", help="A folder that the seats can list, search and read.")
_flag("exclude", multiple=True, metavar="GLOB", help="Leave these out of --repo and -f.")
_flag(
    "run_code",
    is_flag=True,
    default=None,
    help="Let the seats run commands on --repo, in a sandbox.",
)
_flag("show_keys", is_flag=True, default=None, help="Do not mask keys and passwords.")
_flag(
    "encoding",
    metavar="NAME",
    callback=_known_encoding,
    help="The files' encoding, such as cp1250. Default: detected.",
)
_flag(
    "agents",
    "-a",
    "--agent",
    multiple=True,
    metavar=_AGENT,
    help="Seat an agent; a lone one fills all seats. Default: see `debate doctor`.",
)
_flag("debaters", type=int, metavar="N", help="Seats, from 2 to 8. Default: 3, or the protocol's.")
_flag(
    "perspectives",
    "--perspective",
    multiple=True,
    help="The next seat's viewpoint: a name, or any words.",
)
_flag("rounds", type=int, metavar="N", help="Rounds after the opening, 0 to 20. Default: 2.")
_flag("consensus", type=_one_of(Consensus), help="What ends the rounds early. Default: unanimous.")
_flag(
    "escalate", is_flag=True, default=None, help="Ask two seats, and the rest only if those differ."
)
_flag("choices", metavar="A,B,C", help="The answers allowed, as a line of CSV. Default: any.")
_flag(
    "output_schema",
    "--schema",
    type=PATH,
    metavar="FILE.json",
    help="A JSON schema for a typed `output`.",
)
_flag(
    "resolution",
    type=_one_of(Resolution),
    help="Default: voting with --choices, --schema or --vote-rule, else synthesis.",
)
_flag("vote_rule", type=_one_of(VoteRule), help="Default: plurality.")
_flag("moderator", metavar=_AGENT, help="Default: the first seat's agent.")
_flag(
    "standby",
    multiple=True,
    metavar=_AGENT,
    help="Takes the seat of an agent that cannot go on. Repeat it for more.",
)
_flag("tier", type=_one_of(Tier), help="Picks models. Default: each agent's own.")
_flag(
    "protocol",
    shell_complete=_complete_protocol,
    metavar="NAME|FILE.toml",
    help="See `debate protocols`. Default: rounds.",
)
_flag("tone", type=_one_of(Tone), help="How the seats address each other.")
_flag("judges", "--judge", multiple=True, metavar=_AGENT, help="Add a judge to --protocol panel.")
_flag("top_k", type=int, metavar="N", help="How many drafts --protocol panel merges. Default: 2.")
_flag("panel", metavar="NAME", help="Seats and options saved in the config.")
_flag(
    "reasoning",
    type=_one_of(Reasoning),
    help="How hard the agents think. Default: each agent's own.",
)
_flag("words", type=int, metavar="N", help="The word limit of a reply. Default: the protocol's.")
_flag("temperature", type=float, help="Default: each model's own.")
_flag(
    "max_tokens",
    type=int,
    metavar="N",
    help="The limit on one call's output. Default: each agent's own.",
)
_flag("budget_tokens", type=int, metavar="N", help="The most tokens to spend. Default: no limit.")
_flag(
    "budget_usd",
    type=float,
    metavar="X",
    help="The most to spend, in US dollars. Default: no limit.",
)
_flag("timeout", metavar="SECONDS", help="The time limit of one call. Default: 1200.")
_flag("deadline", metavar="DURATION", help="The debate's time limit, such as 10m. Default: 24h.")
_flag(
    "review",
    is_flag=True,
    default=None,
    help="Pause before the resolution, until `debate resume`. To review code, see `debate review`.",
)


def debate_options(*, but: tuple[str, ...] = (), **helps: str) -> Callable[[F], F]:
    """Adds the flags to a command. `helps` says what one means there, if that differs."""

    def decorate(command: F) -> F:
        for key, (names, attributes) in reversed(_FLAGS.items()):
            if key not in but:
                own: dict[str, Any] = attributes | {"help": helps.get(key, attributes["help"])}
                command = click.option(*names, key, **own)(command)
        return command

    return decorate


def only_options(**helps: str) -> Callable[[F], F]:
    return debate_options(but=tuple(key for key in _FLAGS if key not in helps), **helps)


def show_choices(choices: Sequence[str] | None) -> None:
    """Says how the choices were read, or refuses them."""
    if choices:
        from durable_debate.planning.draft import check_choices

        check_choices(choices)
        say(err, " ".join(f"“{choice}”" for choice in choices), lead="choices: ", hang=" " * 9)


def config_keys(flags: dict[str, Any]) -> dict[str, Any]:
    """Returns the flags that were used, as keys of a config, with the files read in."""
    keys = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in flags.items()
        if value not in (None, ())
    }
    if "choices" in keys:
        keys["choices"] = read_choices(flags["choices"]) or [""]
    keys.pop("encoding", None)
    exclude = flags.get("exclude", ())
    if "repo" not in keys:
        keys.pop("exclude", None)
    if "calibration" in keys:
        from durable_debate.evaluation.calibration import read_calibration

        keys["calibration"] = read_calibration(Path(flags["calibration"])).for_plan()
    if "output_schema" in keys:
        keys["output_schema"] = read_json(Path(flags["output_schema"]))
    if "files" in keys:
        from durable_debate.attachments import read_attachments

        keys["files"] = read_attachments(keys["files"], warn, flags["encoding"], exclude)
    return keys
