"""The commands for stored debates. Reading one needs no running service."""

import asyncio
from pathlib import Path

import click

from durable_debate.cli.listing import batch_line, batch_of, debate_line, newest_groups
from durable_debate.cli.output import err, id_argument, json_option, out, print_json
from durable_debate.cli.progress import ProgressDisplay, with_client
from durable_debate.client.client import DebateClient
from durable_debate.models.batch import RowId
from durable_debate.models.errors import BadInputError
from durable_debate.models.record import DebateRecord, DebateSummary
from durable_debate.models.text import shorten
from durable_debate.reports import outline
from durable_debate.reports.export import Format, document
from durable_debate.reports.text import print_blocks, say

_FORMATS: dict[str, Format] = {
    ".md": "markdown",
    ".json": "json",
    ".html": "html",
    ".htm": "html",
    ".txt": "text",
    ".sarif": "sarif",
    ".patch": "patch",
    ".diff": "patch",
}


@click.command("list")
@click.option(
    "--limit", type=click.IntRange(1, 10**9), default=20, metavar="N", help="Default: 20."
)
@click.option(
    "--search", metavar="WORDS", help="List those with all these words in the question or verdict."
)
@json_option
def list_debates(limit: int, search: str | None, as_json: bool) -> None:
    """List debates, newest first. In a terminal a batch is one line: search for its id to see
    its debates."""
    client = DebateClient(on_notice=ProgressDisplay().notice)
    if as_json:
        summaries = asyncio.run(client.list(limit, search=search))
        print_json([summary.model_dump(mode="json") for summary in summaries])
        return
    if by_batch := out.is_terminal and not search:
        groups = asyncio.run(newest_groups(client, limit))
    else:
        groups = [[summary] for summary in asyncio.run(client.list(limit, search=search))]
    if not groups:
        say(err, "None found." if search else 'No debates yet. Start one: debate "Your question"')
    for group in groups:
        if by_batch and batch_of(group[0]):
            say(out, batch_line(group), "cyan")
        else:
            _print_summary(group[0])


def _print_summary(summary: DebateSummary) -> None:
    say(out, debate_line(summary), "cyan")
    say(out, shorten(summary.topic.title, 150), lead="  ")
    if verdict := summary.headline or summary.answer:
        say(out, shorten(verdict, 150), "bold", lead="  → ", hang="    ")


@click.command()
@id_argument
@click.option("--prompts", is_flag=True, help="Also show what each seat was sent.")
@json_option
def view(debate_id: str, prompts: bool, as_json: bool) -> None:
    """Show a debate: its verdict, dissent and transcript."""
    client = DebateClient(on_notice=ProgressDisplay().notice)

    async def fetch() -> tuple[DebateRecord, dict[int, str] | None]:
        record = await client.get(debate_id)
        return record, await client.prompts(record) if prompts else None

    record, sent = asyncio.run(fetch())
    if not as_json:
        print_blocks(out, outline.full(record, sent))
        return
    data = record.model_dump(mode="json")
    if sent is not None:
        data["turns"] = [turn | {"prompt": sent.get(turn["number"])} for turn in data["turns"]]
    print_json(data)


@click.command(short_help="Write a debate as a document, or a decision record.")
@id_argument
@click.option(
    "--format",
    "format_name",
    type=click.Choice([*dict.fromkeys(_FORMATS.values()), "decision", "github"]),
    help="Default: by the ending of --output, else markdown. sarif, github and patch take a "
    "review. patch has its fixes, for `git apply`.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="Default: stdout.",
)
@click.option(
    "--with-tests", is_flag=True, help="Add the tests of reproduced findings to the patch."
)
@json_option
def export(
    debate_id: str, format_name: Format | None, output: Path | None, with_tests: bool, as_json: bool
) -> None:
    """Write a debate as Markdown, JSON, HTML or text, or as a one-page decision record."""
    if as_json and format_name not in (None, "json"):
        raise click.UsageError(f"--json and --format {format_name} contradict each other.")
    format_name = (
        "json" if as_json else format_name or _FORMATS.get(output.suffix.lower() if output else "")
    )
    if with_tests and format_name != "patch":
        raise click.UsageError("--with-tests goes with --format patch.")
    record = asyncio.run(DebateClient().get(debate_id))
    if format_name == "patch":
        text = _patch(record, with_tests)
    else:
        text = document(record, format_name or "markdown")
    data = text.encode()
    if output is None or output == Path("-"):
        click.echo(data, nl=False)
        return
    try:
        output.write_bytes(data)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BadInputError(f"cannot write {output}: {error.strerror}.") from None
    say(err, f"Wrote {output} as {format_name or 'markdown'}.")


def _patch(record: DebateRecord, with_tests: bool) -> str:
    """Returns a review's fixes for the checkout that we are in, and says what it leaves out."""
    from durable_debate.review.reports.patch import as_patch
    from durable_debate.review.reports.patched_tests import reviewed_texts

    here = Path.cwd()
    root = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    reviewed = asyncio.run(reviewed_texts(record, DebateClient().snapshot)) if with_tests else None
    patch = as_patch(record, root, reviewed)
    for notice in patch.notices:
        say(err, notice)
    if root != here:  # From a subfolder, git skips the files outside it without a word.
        say(err, f"Run `git apply` in {root}.")
    return patch.text


@click.command(short_help="Remove a debate or a batch, with every copy of its texts.")
@click.argument("name", metavar="ID")
@json_option
def delete(name: str, as_json: bool) -> None:
    """Remove a debate's record, texts and Temporal history. A batch's id removes its debates.

    Those that another batch reuses stay until that one is deleted too.

    The local service's database and log are purged when it next stops, as on `debate down`.
    """

    async def remove(client: DebateClient) -> str:
        await client.delete(full_id := name if RowId.is_batch(name) else await client.full_id(name))
        return full_id

    debate_id = with_client(remove)
    if as_json:
        print_json({"debate_id": debate_id, "deleted": True})
    else:
        say(out, f"Deleted {debate_id}.")


@click.command(short_help="Remove stored texts that no record needs.")
@click.option("--prompts", is_flag=True, help="Also remove what `view --prompts` shows.")
@click.option("--dry-run", is_flag=True, help="Only say how much would be removed.")
@json_option
def prune(prompts: bool, dry_run: bool, as_json: bool) -> None:
    """Remove the stored texts that no record needs. Records, and open debates, lose nothing."""
    pruned = asyncio.run(DebateClient().prune(prompts=prompts, dry_run=dry_run))
    if as_json:
        print_json({**vars(pruned), "removed": not dry_run})
    else:
        what = f"{pruned.texts:,} texts, {pruned.bytes / 1e6:,.1f} MB, from {pruned.store}"
        say(out, f"{'Would remove' if dry_run else 'Removed'} {what}.")
