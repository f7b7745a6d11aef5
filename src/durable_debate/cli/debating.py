"""The commands that start a debate, and follow one."""

from collections.abc import Sequence
from typing import Any

import click

from durable_debate.cli.gate import Gate, gate_options, review_gate_options
from durable_debate.cli.help import GroupedHelp
from durable_debate.cli.material import checkout_of, with_material
from durable_debate.cli.options import (
    PATH,
    config_keys,
    debate_options,
    only_options,
    show_choices,
    warn,
)
from durable_debate.cli.output import (
    ExitCode,
    id_argument,
    json_option,
    out,
    print_json,
    transcript_option,
)
from durable_debate.cli.progress import with_client
from durable_debate.cli.watcher import Watcher
from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.estimate import Estimate
from durable_debate.models.fork import ForkOptions
from durable_debate.reports.estimate import estimate_blocks
from durable_debate.reports.text import print_blocks

detach_option = click.option(
    "--detach", is_flag=True, help="Print the debate's id, and do not wait for it."
)

dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Show the seats, calls and cost. Call no model."
)


class TakesAnyText(GroupedHelp):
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


@click.command(cls=TakesAnyText, short_help="Debate a question (the default command).")
@click.argument("question", nargs=-1, metavar="[QUESTION]")
@click.option("--topic", help="The question, if it is not given as an argument.")
@click.option("--topic-file", type=PATH, metavar="PATH", help="A file that holds the question.")
@click.option("--description", help="Background that every seat is shown.")
@debate_options()
@click.option(
    "--calibration", type=PATH, metavar="FILE", help="Weigh the vote, and give a probability."
)
@gate_options
@dry_run_option
@detach_option
@transcript_option
@json_option
def run(dry_run: bool, detach: bool, transcript: bool, as_json: bool, **flags: Any) -> ExitCode:
    """Debate a question. With - as the question, it is read from stdin."""
    gate = Gate.take(flags, detach=detach)
    if not (topic := _topic(flags)):
        raise click.UsageError("give the question once, as an argument or with --topic.")
    # A config names no encoding, so with one the client cannot be left to freeze the repository.
    keys = with_material(flags, dry_run=dry_run) if flags["encoding"] else config_keys(flags)
    config = DebateConfig.model_validate({"topic": topic, **keys})
    gate.check(config.choices, is_typed=bool(config.output_schema))
    if gate.min_probability is not None and not (config.calibration or config.panel):
        raise click.UsageError("--min-probability needs --calibration.")
    show_choices(config.choices)
    if not dry_run:
        return Watcher(as_json, transcript).watch(
            lambda client: client.start(config, checkout=checkout_of(flags)), gate, detach=detach
        )
    return show_estimate(with_client(lambda client: client.estimate(config)), config.files, as_json)


def show_estimate(estimate: Estimate, files: Sequence[Attachment], as_json: bool) -> ExitCode:
    if as_json:
        print_json(estimate.model_dump(mode="json"))
    else:
        print_blocks(out, estimate_blocks(estimate, files))
    return ExitCode.OK


@click.command()
@id_argument
@gate_options
@review_gate_options
@transcript_option
@json_option
def watch(debate_id: str, transcript: bool, as_json: bool, **flags: Any) -> ExitCode:
    """Show a debate from its start, and wait for its end."""
    return Watcher(as_json, transcript).watch(debate_id, Gate.take(flags))


@click.command(cls=TakesAnyText, short_help="Continue a debate that has ended, as a new one.")
@id_argument
@click.argument("question", nargs=-1, metavar="[FOLLOW-UP]")
@click.option("--topic", help="The follow-up question, if it is not given as an argument.")
@click.option(
    "--replace",
    multiple=True,
    metavar="OLD=NAME[:MODEL]",
    help="Give a seat, or all the seats of an agent, to another agent.",
)
@only_options(
    files="Another file or folder; - for stdin.",
    exclude="Leave these out of -f.",
    encoding="The files' encoding. Default: detected.",
    show_keys="Do not mask keys in the follow-up question and -f.",
    rounds="Further rounds. Default: those not yet held, or 1 if nothing else is left to do.",
    consensus="What ends the rounds early.",
    choices="The answers allowed to a follow-up question.",
    resolution="Resolve it in another way.",
    vote_rule="Resolve it by a vote under this rule.",
    moderator="Have another agent conclude.",
    standby="Takes the seat of an agent that cannot go on, in place of the debate's standbys.",
    reasoning="How hard the agents think.",
    words="The word limit of a reply.",
    max_tokens="The limit on one call's output.",
    budget_tokens="The most tokens to spend on the fork. 0: no limit.",
    budget_usd="The most to spend on the fork, in US dollars. 0: no limit.",
    timeout="The time limit of one call.",
    deadline="The fork's time limit, such as 10m.",
    review="Pause before the resolution, until `debate resume`.",
)
@gate_options
@review_gate_options
@dry_run_option
@detach_option
@transcript_option
@json_option
def fork(
    debate_id: str,
    replace: tuple[str, ...],
    dry_run: bool,
    detach: bool,
    transcript: bool,
    as_json: bool,
    **flags: Any,
) -> ExitCode:
    """Continue a finished, failed or cancelled debate as a new one.

    Its turns are reused, and not paid for again. What no flag changes stays as it was.
    """
    gate = Gate.take(flags, detach=detach)
    if any("=" not in pair for pair in replace):
        raise click.UsageError("--replace takes a seat or an agent, `=`, and the new agent.")
    topic, pairs = _topic(flags), dict(pair.split("=", 1) for pair in replace)
    options = ForkOptions.model_validate(config_keys(flags | {"topic": topic, "replace": pairs}))
    if gate.fail_on:
        gate.check_kind(with_client(lambda client: client.get(debate_id)))
    if gate.expect:
        inherited = None if topic else with_client(lambda c: c.get(debate_id)).config.choices
        gate.check(options.choices or inherited)
    show_choices(options.choices if topic else None)
    if dry_run:
        estimate = with_client(lambda client: client.estimate_fork(debate_id, options))
        return show_estimate(estimate, options.files, as_json)
    return Watcher(as_json, transcript).watch(
        lambda client: client.fork(debate_id, options), gate, detach=detach
    )


def _topic(flags: dict[str, Any]) -> dict[str, str] | None:
    """Takes the flags that make up the question out of `flags`."""
    words, file = flags.pop("question"), flags.pop("topic_file", None)
    if len(words) > 1:
        raise click.UsageError(f'put the question in quotes: "{" ".join(words)[:60]}"')
    titles = [title for title in (*words, flags.pop("topic"), file) if title is not None]
    if len(titles) > 1:
        raise click.UsageError("give the question once, as an argument or with --topic.")
    if [*titles, *flags["files"]].count("-") > 1:
        raise click.UsageError("stdin can be read only once: for the question, or for one -f.")
    if file is not None or titles == ["-"]:
        from durable_debate.attachments import text_of

        titles = [text_of(titles[0], warn, flags["encoding"]).strip()]
    description = flags.pop("description", None) or ""
    return {"title": titles[0], "description": description} if titles else None
