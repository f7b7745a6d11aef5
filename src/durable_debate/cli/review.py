"""The command that reviews a change or a document."""

from typing import Any

import click

from durable_debate.cli.debating import detach_option, dry_run_option, show_estimate
from durable_debate.cli.gate import Gate, review_gate_options
from durable_debate.cli.help import GroupedHelp
from durable_debate.cli.options import PATH, debate_options, warn
from durable_debate.cli.output import ExitCode, complete_id, err, json_option, transcript_option
from durable_debate.cli.progress import with_client
from durable_debate.cli.review_subject import Subject
from durable_debate.cli.watcher import Watcher
from durable_debate.client.client import DebateClient
from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.estimate import Estimate
from durable_debate.models.review import SEVERITIES
from durable_debate.reports.text import say

_NOT_FOR_A_REVIEW = (
    *("consensus", "escalate", "choices", "output_schema", "resolution", "vote_rule", "protocol"),
    *("tone", "judges", "top_k", "words", "review", "calibration"),
)


@click.command(cls=GroupedHelp, short_help="Find the faults in a code change or a document.")
@click.argument("paths", nargs=-1, type=PATH)
@click.option("--base", metavar="REF", help="From the merge base with REF to the working tree.")
@click.option("--commit", metavar="REV", help="One commit, against its first parent.")
@click.option("--pr", type=click.IntRange(1), metavar="N", help="A pull request, read through gh.")
@click.option("--post", is_flag=True, help="With --pr: bring its comments up to date.")
@click.option("--staged", is_flag=True, help="What `git commit` would commit.")
@click.option("--diff", type=PATH, metavar="FILE", help="A unified diff; - for stdin.")
@click.option(
    "--since",
    metavar="ID|FILE",
    shell_complete=complete_id,
    help="An earlier review, or its JSON export: read what is new, and say what is fixed.",
)
@click.option(
    "--dismiss",
    multiple=True,
    metavar="'Fn: REASON'",
    help="Set aside a finding of --since. The seats are told the reason, if you give one.",
)
@click.option(
    "--whole", is_flag=True, default=None, help="After an earlier review, read all of it again."
)
@review_gate_options
@click.option(
    "--default-fail-on",
    type=click.Choice(SEVERITIES),
    help="As --fail-on, unless that or the base's .debate.toml sets a severity.",
)
@click.option("--description", help="What the change is for, or what to look for.")
@debate_options(
    but=_NOT_FOR_A_REVIEW,
    files="A document to review, alone or with the change; - for stdin.",
    repo="What the seats can read. Default: this repository; none with --diff or -f alone.",
    exclude="Leave these out of the change, the repository and -f.",
    run_code="Let the seats run commands in a sandbox, and prove findings with tests.",
    rounds="Further rounds, on disputed findings. Default: 0.",
    moderator="Who merges duplicates. Default: the first seat's agent.",
    budget_tokens="For the review. Default: no limit.",
    deadline="For the review, such as 10m. Default: 24h.",
)
@dry_run_option
@detach_option
@transcript_option
@json_option
def review(dry_run: bool, detach: bool, transcript: bool, as_json: bool, **flags: Any) -> ExitCode:
    """Have the seats look for faults in a change, and try to refute each other's findings.

    With no --base, --commit, --pr, --staged, --diff or -f, the change is this branch against the
    default branch, with uncommitted work. With --since, it starts where that review's did. PATHS
    limit it to those files and folders.
    """
    gate = Gate.take(flags, detach=detach)
    _check(flags)
    _check_post(flags, detach)
    watcher = Watcher(as_json, transcript)

    def run(subject: Subject) -> ExitCode:
        return _run(subject, watcher, gate, dry_run, detach, as_json)

    if not flags["pr"]:
        return run(Subject(flags))

    from durable_debate.cli.pull_request import review_pull_request

    return review_pull_request(flags, gate, watcher, run)


def _run(
    subject: Subject, watcher: Watcher, gate: Gate, dry_run: bool, detach: bool, as_json: bool
) -> ExitCode:
    async def prepared(client: DebateClient) -> DebateConfig:
        config = await subject.config(client, dry_run=dry_run)
        _announce(config)
        return config

    async def start(client: DebateClient) -> str:
        return await client.start(await prepared(client), checkout=subject.checkout())

    async def estimate(client: DebateClient) -> tuple[Estimate, list[Attachment]]:
        config = await prepared(client)
        return await client.estimate(config), config.files

    if dry_run:
        return show_estimate(*with_client(estimate), as_json)
    return watcher.watch(start, gate, detach=detach)


def _check(flags: dict[str, Any]) -> None:
    given = [flags[key] is not None for key in ("base", "commit", "pr", "diff")]
    if sum(given) + flags["staged"] > 1:
        raise click.UsageError("give only one of --base, --commit, --pr, --staged and --diff.")
    for key in ("base", "commit", "diff", "since", "repo"):
        if flags[key] == "":  # An unset variable in a script gives an empty value.
            raise click.UsageError(f"--{key} is empty.")
    if flags["paths"] and flags["diff"]:
        raise click.UsageError("paths limit a change from git. With --diff, use --exclude.")
    if flags["dismiss"] and not (flags["since"] or flags["pr"]):
        raise click.UsageError("--dismiss needs --since, the review that has those findings.")
    if [flags["diff"], *flags["files"]].count("-") > 1:
        raise click.UsageError("stdin can be read only once: for --diff, or for one -f.")


def _check_post(flags: dict[str, Any], detach: bool) -> None:
    if not flags["post"]:
        return
    if not flags["pr"]:
        raise click.UsageError("--post needs --pr, the pull request to post on.")
    if detach:
        raise click.UsageError("--detach does not wait for the review that --post would post.")
    if flags["since"]:
        raise click.UsageError("--post follows the review on the pull request. Leave out --since.")
    if flags["show_keys"]:
        raise click.UsageError("with --show-keys a seat could repeat a key, so --post refuses it.")


def _announce(config: DebateConfig) -> None:
    from durable_debate.review.reports.scope import team_line
    from durable_debate.snapshots.walk import describe_left_out

    scope = config.review_scope
    assert scope
    say(err, f"Reviewing {scope.source}.")
    if line := team_line(scope):
        say(err, f"{line}.")
    for notice in describe_left_out(scope.skipped, lead="Not reviewed"):
        warn(notice)
    if scope.paths and not any(file.text for file in config.files):
        warn("Nothing under those paths is left to review. To review a file as it is, use -f.")
