"""The command group, its default command, and how errors become exit codes."""

import io
import re
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from typing import NoReturn

import click
from click.shell_completion import CompletionItem
from pydantic import ValidationError

from durable_debate.cli.commands import Commands
from durable_debate.cli.output import ExitCode, complain
from durable_debate.models.errors import BadInputError, DebateError, explain

_MEANT = {
    **dict.fromkeys(("show", "get", "last"), "view"),
    **dict.fromkeys(("rm", "remove"), "delete"),
    **dict.fromkeys(("stop", "kill"), "cancel"),
    **dict.fromkeys(("log", "logs", "config", "start", "restart", "up"), "status"),
    **dict.fromkeys(("init", "setup", "install", "login", "agents", "models"), "doctor"),
    **dict.fromkeys(("uninstall", "upgrade", "update", "logout", "reset", "clean", "completion")),
    "ls": "list",
    "search": "list",
    "history": "list",
    "version": "--version",
}
"""What other programs call their commands, and ours that comes nearest."""
_NEED_NO_SERVICE = ("list", "view", "export", "status", "doctor", "serve", "mcp")


class _DefaultToRun(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["help"]:
            args = [*args[1:2], "--help"]
        if args and args[0] not in (*self.commands, "--help", "-h", "--version"):
            if not ctx.resilient_parsing:
                self._refuse_a_command(args)
            args = ["run", *args]
        return super().parse_args(ctx, args)

    def _refuse_a_command(self, args: list[str]) -> None:
        """Keeps what was meant as a command from becoming a question that someone pays for.

        Any lone word may be one, unless an option with a value shows that a debate is wanted.
        """
        options = [
            param for param in self.commands["run"].params if isinstance(param, click.Option)
        ]
        switches = {name for option in options if option.is_flag for name in option.opts}
        word, *rest = [arg for arg in args if arg not in switches] or [""]
        if not re.fullmatch(r"[A-Za-z][\w-]*", word, re.ASCII):
            return
        if word in self.commands:
            raise click.UsageError(f"put the command first: debate {word} {args[0]}")
        close = get_close_matches(word, self.commands, n=1, cutoff=0.75)
        if close or word in _MEANT or not rest:
            meant = _MEANT.get(word, close and close[0])
            hint = f"Did you mean {meant!r}?" if meant else "See `debate --help`."
            raise click.UsageError(
                f"there is no command {word!r}. {hint} To debate it: debate run {word}"
            )

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        """Offers the default command's options too."""
        own = super().shell_complete(ctx, incomplete)
        run = self.commands["run"]
        return own + run.shell_complete(click.Context(run), incomplete)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_DefaultToRun, commands=Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="durable-debate")
def debate() -> None:
    """Have AI agents argue a question, and get a verdict with its dissent and its cost.

    \b
      debate "Should we ship on Friday?" --choices yes,no
      debate review --base main --fail-on high

    `run` is the default command. An ID may be a unique prefix, or `last`.
    `debate status` names the folder in which debates are kept.
    """
    if click.get_current_context().invoked_subcommand in _NEED_NO_SERVICE:
        from durable_debate.cli.service import resume_open_debates

        resume_open_debates()


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A verdict must not be lost to an ASCII locale.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        sys.exit(debate.main(arguments, prog_name="debate", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(ExitCode.BAD_INPUT)
    except click.ClickException as error:
        _fail(error.format_message(), ExitCode.BAD_INPUT)
    except ValidationError as error:
        _fail(explain(error), ExitCode.BAD_INPUT)
    except BadInputError as error:
        _fail(str(error), ExitCode.BAD_INPUT)
    except (DebateError, OSError) as error:
        _fail(str(error), ExitCode.FAILED)
    except (click.Abort, KeyboardInterrupt):
        sys.exit(ExitCode.INTERRUPTED)


def _fail(message: str, code: ExitCode) -> NoReturn:
    complain(message)
    sys.exit(code)
