"""A command's output and exit codes. Results go to stdout, and all else to stderr."""

import asyncio
from enum import IntEnum

import click
from click.shell_completion import CompletionItem
from rich.console import Console

from durable_debate.client.client import DebateClient
from durable_debate.models.errors import DebateError
from durable_debate.records.store import Records
from durable_debate.reports.text import say
from durable_debate.reports.words import as_json
from durable_debate.settings import Settings

out, err = Console(highlight=False), Console(stderr=True, highlight=False)

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
transcript_option = click.option(
    "--transcript", is_flag=True, help="Print each reply as it comes, before the result."
)


def _full_id(ctx: click.Context, param: click.Parameter, name: str) -> str:
    if ctx.resilient_parsing:  # The shell is completing a later word.
        return name
    return asyncio.run(
        DebateClient(on_notice=lambda notice: say(err, str(notice), "dim")).full_id(name)
    )


def complete_id(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    """Offers the shell this home's newest debates. It asks no service."""
    try:
        found = Records(Settings().home).newest(20, prefix=typed)
    except (DebateError, OSError):
        found = []
    return [
        *([CompletionItem("last")] if "last".startswith(typed) else []),
        *(CompletionItem(summary.debate_id) for summary in found),
    ]


id_argument = click.argument(
    "debate_id", metavar="ID", callback=_full_id, shell_complete=complete_id
)


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    SHORT_OF_REQUIRED = 3
    UNEXPECTED = 4
    INTERRUPTED = 130


def print_json(value: object) -> None:
    click.echo(as_json(value).encode())


def print_result(as_json: bool, value: object, text: str) -> None:
    """Prints a command's result: `value` with --json, else `text`."""
    if as_json:
        print_json(value)
    else:
        say(out, text)


def complain(message: str) -> None:
    say(err, f"error: {message}", "red")
