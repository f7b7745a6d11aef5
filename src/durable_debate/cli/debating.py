"""The commands that start, follow and stop a debate."""

import asyncio
import sys
from typing import Any, get_args

import click

from durable_debate.cli.output import Exit, complain, err, id_argument, json_option, out, print_json
from durable_debate.cli.progress import Progress
from durable_debate.client import DebateClient
from durable_debate.models.config import DebateConfig
from durable_debate.models.events import Finished, InFlight, Planned, Preparing
from durable_debate.models.record import DebateRecord
from durable_debate.models.values import Consensus, Resolution, Tier, Tone, VoteRule
from durable_debate.reports import outline
from durable_debate.reports.text import print_blocks, say
from durable_debate.system.files import decode

_MEETS = {"consensus": ("consensus",), "majority": ("consensus", "majority")}

require_option = click.option(
    "--require",
    type=click.Choice(list(_MEETS)),
    help="Exit with 3 unless this many back the verdict.",
)


class _TakesAnyQuestion(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets a question start with a dash, as long as it cannot be meant as an option."""
        options = [param for param in self.params if isinstance(param, click.Option)]
        takes_value = {name for option in options if not option.is_flag for name in option.opts}
        for index, arg in enumerate(args if "--" not in args else []):
            is_prose = arg.startswith("-") and (" " in arg or arg.endswith("?"))
            is_value = arg.partition("=")[0] in takes_value or (
                index and args[index - 1] in takes_value
            )
            if is_prose and not is_value:
                return super().parse_args(ctx, [*args[:index], *args[index + 1 :], "--", arg])
        return super().parse_args(ctx, args)


@click.command(cls=_TakesAnyQuestion, short_help="Debate a question (the default command).")
@click.argument("question", nargs=-1, metavar="[QUESTION]")
@click.option("--topic", help="The question, if it is not given as an argument.")
@click.option("--description", help="Background that every seat is shown.")
@click.option(
    "-a",
    "--agent",
    "agents",
    multiple=True,
    metavar="NAME[:MODEL]",
    help="One seat each; a lone agent fills all seats. Default: the CLIs logged in, else local.",
)
@click.option(
    "--debaters", type=int, metavar="N", help="Seats, from 2 to 8. Default: 3, or the protocol's."
)
@click.option(
    "--perspective", "perspectives", multiple=True, help="For the next seat: a name, or any words."
)
@click.option("--rounds", type=int, metavar="N", help="After the opening, 0 to 20. Default: 2.")
@click.option(
    "--consensus",
    type=click.Choice(get_args(Consensus)),
    help="What ends the rounds early. Default: unanimous.",
)
@click.option("--choices", metavar="A,B,C", help="The answers allowed. Default: any.")
@click.option(
    "--resolution",
    type=click.Choice(get_args(Resolution)),
    help="Default: voting with --choices or --vote-rule, else synthesis.",
)
@click.option("--vote-rule", type=click.Choice(get_args(VoteRule)), help="Default: plurality.")
@click.option("--moderator", metavar="NAME[:MODEL]", help="Default: the first seat's agent.")
@click.option("--tier", type=click.Choice(get_args(Tier)), help="Picks models. Default: medium.")
@click.option(
    "--protocol", metavar="NAME|FILE.toml", help="See `debate protocols`. Default: rounds."
)
@click.option("--tone", type=click.Choice(get_args(Tone)), help="How the seats address each other.")
@click.option(
    "--judge", "judges", multiple=True, metavar="NAME[:MODEL]", help="One judge each, for panel."
)
@click.option("--top-k", type=int, metavar="N", help="The drafts that panel merges. Default: 2.")
@click.option("--panel", metavar="NAME", help="Seats and options saved in the config.")
@click.option("--temperature", type=float, help="Default: 0.7.")
@click.option("--max-tokens", type=int, metavar="N", help="For one reply. Default: 2000.")
@click.option("--budget-tokens", type=int, metavar="N", help="For the debate. Default: no limit.")
@click.option("--timeout", metavar="SECONDS", help="For one call. Default: 180.")
@click.option("--deadline", metavar="DURATION", help="For the debate, such as 10m. Default: 24h.")
@require_option
@click.option("--detach", is_flag=True, help="Print the debate's id, and do not wait for it.")
@json_option
def run(require: str | None, detach: bool, as_json: bool, **flags: Any) -> Exit:
    """Debate a question. With - as the question, it is read from stdin."""
    if detach and require:
        raise click.UsageError(
            "--detach does not wait for a verdict. Use `debate watch ID --require`."
        )
    return _Watcher(as_json).watch(_config(**flags), require=require, detach=detach)


@click.command()
@id_argument
@require_option
@json_option
def watch(debate_id: str, require: str | None, as_json: bool) -> Exit:
    """Show a debate from its start, and wait for its end."""
    return _Watcher(as_json).watch(debate_id, require=require)


@click.command()
@id_argument
@json_option
def cancel(debate_id: str, as_json: bool) -> None:
    """Stop a debate and its agents. Finished turns are kept."""
    with Progress() as progress:
        record = asyncio.run(DebateClient(on_notice=progress.notice).cancel(debate_id))
    if as_json:
        print_json(record.model_dump(mode="json"))
    elif record.status == "cancelled":
        kept = sum(turn.success for turn in record.turns)
        say(out, f"Cancelled {record.debate_id}. Finished turns kept: {kept}.")
    else:
        say(out, f"{record.debate_id} had already {record.status}.")


COMMANDS = (run, watch, cancel)


def _config(
    question: tuple[str, ...], topic: str | None, description: str | None, **flags: Any
) -> DebateConfig:
    if len(question) > 1:
        raise click.UsageError(f'put the question in quotes: debate "{" ".join(question)[:60]}"')
    if bool(question) == (topic is not None):
        raise click.UsageError("give the question once, as an argument or with --topic.")
    title = question[0] if question else topic
    if title == "-":
        title = decode(sys.stdin.buffer.read()).strip()
    if flags["choices"] is not None:
        flags["choices"] = flags["choices"].split(",")
    given = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in flags.items()
        if value not in (None, ())
    }
    return DebateConfig.model_validate(
        {"topic": {"title": title, "description": description or ""}, **given}
    )


class _Watcher:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._progress = Progress()
        self._client = DebateClient(on_notice=self._progress.notice)
        self._debate_id: str | None = None

    def watch(self, what: DebateConfig | str, *, require: str | None, detach: bool = False) -> Exit:
        try:
            with self._progress:
                record = asyncio.run(self._follow(what, detach))
        except KeyboardInterrupt:
            self._say_what_became_of_it()
            return Exit.INTERRUPTED
        if record:
            return self._conclude(record, require)
        if self._as_json:
            print_json({"debate_id": self._debate_id})
        else:
            say(out, str(self._debate_id))
        return Exit.OK

    async def _follow(self, what: DebateConfig | str, detach: bool) -> DebateRecord | None:
        """With `detach`, only until the worker has accepted it, or none seems to be there."""
        if isinstance(what, str):
            self._debate_id = what
        else:
            self._debate_id = await self._client.start(what)
            say(err, f"debate: {self._debate_id}", "dim")
        async for event in self._client.watch(self._debate_id):
            self._progress.show(event)
            match event:
                case Finished(record=record):
                    return record
                case Planned() if detach:
                    break
                case InFlight(work=[Preparing(stalled=True) as waiting]) if detach:
                    self._progress.notice(waiting.task)
                    break
        return None

    def _conclude(self, record: DebateRecord, require: str | None) -> Exit:
        err.print()
        if self._as_json:
            print_json(record.model_dump(mode="json"))
            if link := self._client.link(record):
                say(err, f"Temporal UI: {link}", "dim")
        elif record.status == "completed":
            print_blocks(out, outline.brief(record, self._client.link(record)))
        else:
            print_blocks(out, outline.facts(record, self._client.link(record)))
        if record.status != "completed":
            complain(record.error_message or f"the debate was {record.status}.")
            return Exit.FAILED
        if require and (
            record.outcome not in _MEETS[require] or record.overruled or not record.answer
        ):
            against = ", and the verdict is not theirs" if record.outcome in _MEETS[require] else ""
            outcome = record.outcome or "no vote"
            say(err, f"Short of the required {require}: the outcome is {outcome}{against}.")
            return Exit.SHORT_OF_REQUIRED
        return Exit.OK

    def _say_what_became_of_it(self) -> None:
        if not self._debate_id:
            say(
                err,
                "\nInterrupted before the debate was seen to start. `debate list` would show it.",
            )
            return
        say(err, "\nThe debate goes on in the background.")
        say(err, f"debate watch {self._debate_id}", lead="  To follow it: ")
        say(err, f"debate cancel {self._debate_id}", lead="  To stop it:   ")
