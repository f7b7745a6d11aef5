"""The command that reviews a change or a document."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from durable_debate.cli.debating import detach_option, dry_run_option, show_estimate
from durable_debate.cli.gate import Gate, review_gate_options
from durable_debate.cli.help import GroupedHelp
from durable_debate.cli.options import PATH, config_keys, debate_options, warn
from durable_debate.cli.output import ExitCode, complete_id, err, json_option, transcript_option
from durable_debate.cli.progress import with_client
from durable_debate.cli.watcher import Watcher
from durable_debate.client.client import DebateClient
from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Estimate
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import ReviewScope
from durable_debate.reports.text import say
from durable_debate.settings import Settings

if TYPE_CHECKING:
    from durable_debate.review.change.from_git import Change

_NOT_FOR_A_REVIEW = (
    *("consensus", "escalate", "choices", "output_schema", "resolution", "vote_rule", "protocol"),
    *("tone", "judges", "top_k", "words", "review", "calibration"),
)


@click.command(cls=GroupedHelp, short_help="Find the faults in a code change or a document.")
@click.option("--base", metavar="REF", help="From the merge base with REF to the working tree.")
@click.option("--staged", is_flag=True, help="What `git commit` would commit.")
@click.option("--diff", type=PATH, metavar="FILE", help="A unified diff; - for stdin.")
@click.option(
    "--since",
    metavar="ID",
    shell_complete=complete_id,
    help="An earlier review: say what is fixed or still open.",
)
@click.option("--dismiss", multiple=True, metavar="Fn", help="Set aside a finding of --since.")
@review_gate_options
@click.option("--description", help="What the change is for, or what to look for.")
@debate_options(
    but=_NOT_FOR_A_REVIEW,
    files="A document to review, alone or with the change; - for stdin.",
    repo="What the seats can read. Default: this repository; none with --diff or -f alone.",
    exclude="Leave these out of the change, the repository and -f.",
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

    With no --base, --staged, --diff or -f, the change is this branch against the default branch,
    with uncommitted work. With --since, it starts where that review's did.
    """
    gate = Gate.take(flags, detach=detach)
    _check(flags)
    config, change = _config(flags)
    _announce(config)

    async def frozen(client: DebateClient) -> DebateConfig:
        from durable_debate.planning.repo import folder_of

        overlay = change.overlay if change else None
        if not (isinstance(config.repo, str) and (overlay or flags["encoding"])):
            return config
        snapshot = await client.freeze(
            folder_of(config.repo, Settings()),
            exclude=config.exclude or (),
            overlay=overlay,
            encoding=flags["encoding"],
            show_keys=bool(config.show_keys),
            dry_run=dry_run,
        )
        return config.copy_with(repo=snapshot, exclude=None)

    async def start(client: DebateClient) -> str:
        return await client.start(await frozen(client))

    async def estimate(client: DebateClient) -> Estimate:
        return await client.estimate(await frozen(client))

    if dry_run:
        return show_estimate(with_client(estimate), config.files, as_json)
    return Watcher(as_json, transcript).watch(start, gate, detach=detach)


def _check(flags: dict[str, Any]) -> None:
    if (flags["base"] is not None) + flags["staged"] + (flags["diff"] is not None) > 1:
        raise click.UsageError("give only one of --base, --staged and --diff.")
    for key in ("base", "diff", "since", "repo"):
        if flags[key] == "":  # An unset variable in a script gives an empty value.
            raise click.UsageError(f"--{key} is empty.")
    if flags["dismiss"] and not flags["since"]:
        raise click.UsageError("--dismiss needs --since, the review that has those findings.")
    if [flags["diff"], *flags["files"]].count("-") > 1:
        raise click.UsageError("stdin can be read only once: for --diff, or for one -f.")


def _config(flags: dict[str, Any]) -> tuple[DebateConfig, Change | None]:
    """Returns the review that the flags ask for, and its change if git gave that."""
    from durable_debate.attachments import text_of
    from durable_debate.models.review_request import ReviewRequest
    from durable_debate.planning.repo import folder_of
    from durable_debate.review.change.from_git import read_change
    from durable_debate.review.planning import request as review_request
    from durable_debate.snapshots.walk import printable

    base, staged, diff, repo = (flags.pop(key) for key in ("base", "staged", "diff", "repo"))
    earlier = _earlier_review(flags["since"]) if flags["since"] else None
    if earlier:
        review_request.check_earlier(earlier)
    flags["exclude"] = exclude = tuple(review_request.exclusions_of(earlier, flags["exclude"]))
    asked = config_keys(flags) | {"exclude": list(exclude)}
    asked["documents"] = asked.pop("files", [])
    change = scope = folder = None
    with suppress(BadInputError):  # A cluster's worker may know a name that this config lacks.
        folder = folder_of(repo, Settings()) if repo else None
    if diff:
        asked["diff"] = text_of(diff, warn, flags["encoding"])
        place = "from stdin" if diff == "-" else f"in {printable(diff)[-200:]}"
        scope = ReviewScope(source=f"the diff {place}")
    elif base or staged or not asked["documents"]:
        folder = folder_of(repo or ".", Settings())
        if earlier:
            _check_same_repository(earlier, folder)
        if earlier and not (base or staged):
            base, staged = _same_change(earlier)
        change = read_change(
            folder,
            base,
            staged=staged,
            exclude=exclude,
            encoding=flags["encoding"],
            show_keys=bool(flags["show_keys"]),
        )
        asked["diff"], repo, folder = change.diff, str(change.root), None
        skipped = review_request.within_limit(change.skipped)
        scope = ReviewScope(
            source=change.source,
            skipped=skipped,
            secrets=change.secrets,
            base=change.base,
            staged=staged,
        )
    request = ReviewRequest.model_validate(asked | {"repo": repo})
    checkout = change.checkout if change else None
    return review_request.review_config(request, earlier, scope, folder, checkout), change


def _earlier_review(name: str) -> DebateRecord:
    async def fetch() -> DebateRecord:
        client = DebateClient(on_notice=lambda notice: say(err, str(notice), "dim"))
        return await client.get(await client.full_id(name))

    return asyncio.run(fetch())


def _check_same_repository(earlier: DebateRecord, folder: Path) -> None:
    """Refuses a review of another repository, all of whose findings would seem to be fixed."""
    from durable_debate.snapshots.git_command import Git

    base = earlier.config.review_scope.base if earlier.config.review_scope else None
    if base and not Git(folder).optional_line("rev-parse", "--verify", "-q", f"{base}^{{tree}}"):
        raise click.UsageError(
            f"{earlier.debate_id} started from commit {base[:10]}, which this repository lacks. "
            "Name a review of this repository with --since: see `debate list`."
        )


def _same_change(earlier: DebateRecord) -> tuple[str, bool]:
    if not ((scope := earlier.config.review_scope) and scope.base):
        raise click.UsageError(
            f"{earlier.debate_id} did not take its change from git. Say what to review now, "
            "with --diff, -f, --base or --staged."
        )
    return scope.base, scope.staged


def _announce(config: DebateConfig) -> None:
    from durable_debate.snapshots.walk import describe_left_out

    assert config.review_scope
    say(err, f"Reviewing {config.review_scope.source}.")
    for notice in describe_left_out(config.review_scope.skipped, lead="Not reviewed"):
        warn(notice)
