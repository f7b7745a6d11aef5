"""The commands that debate a file of questions, and measure the verdicts."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from durable_debate.cli.help import GroupedHelp
from durable_debate.cli.options import PATH, config_keys, debate_options, show_choices, warn
from durable_debate.cli.output import ExitCode, err, json_option, out, print_json
from durable_debate.reports.text import print_blocks, say

if TYPE_CHECKING:
    from durable_debate.batch.rows import Dataset, GoldForm
    from durable_debate.cli.options import F

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_PATH = click.Path(dir_okay=False, path_type=Path)
_COLUMN_HELP = {
    "question": "The column with the question. Default: by the header.",
    "context": "A column that the seats are shown too.",
    "choices": "The column with the options; repeat it if each has its own.",
    "gold": "The column with the right answer, which no seat is shown.",
    "id": "The column that names a row.",
    "hide": "A column that the seats are not shown.",
}
_NEEDS_CALIBRATION = "--min-probability needs --calibration, which gives probabilities."
_IMPROBABLE = "short of --min-probability"
_REPLAY_FLAGS = {"agents", "rounds", "consensus", "escalate", "choices", "vote_rule"}


def _batch_options(command: F) -> F:
    options = (
        *(
            click.option(
                f"--{part}-column",
                metavar="NAME",
                multiple=part in ("context", "choices", "hide"),
                help=text,
            )
            for part, text in _COLUMN_HELP.items()
        ),
        click.option("--sheet", metavar="NAME", help="Default: the first that has questions."),
        click.option(
            "--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N questions."
        ),
        click.option("--concurrency", type=int, metavar="N", help="Debates at once. Default: 4."),
        debate_options(
            but=("review",),
            files="A file or a folder that the seats of every row are shown.",
            budget_tokens="The most tokens for all debates together. Default: no limit.",
            budget_usd="The most US dollars for all debates together. Default: no limit.",
            deadline="Each debate's time limit, such as 10m. Default: 24h.",
        ),
        click.option("--retry", is_flag=True, help="Run the failed debates again."),
        click.option("--fresh", is_flag=True, help="Stop this batch, and pay for every row anew."),
        click.option("--dry-run", is_flag=True, help="Estimate the calls and cost, and make none."),
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _cancel(ctx: click.Context, param: click.Parameter, batch_id: str | None) -> None:
    if batch_id is not None and not ctx.resilient_parsing:  # Not while the shell completes.
        from durable_debate.cli.batch_progress import cancel

        asyncio.run(cancel(batch_id))
        ctx.exit()


@click.command(cls=GroupedHelp, short_help="Debate every question in a file.")
@click.argument("file", type=_FILE)
@click.option("-o", "--output", type=_FILE, help="Where the results go. Default: stdout.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "jsonl"]),
    help="Default: by the name of the output, else csv.",
)
@click.option(
    "--calibration", type=PATH, metavar="FILE", help="Weigh each vote, and give a probability."
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Mark the rows below P in `needs_review`, and exit with 3 if there is any.",
)
@_batch_options
@click.option(
    "--cancel",
    metavar="BATCH",
    callback=_cancel,
    is_eager=True,
    expose_value=False,
    help="Stop the batch or the eval with this id.",
)
def batch(
    file: Path,
    output: Path | None,
    form: str | None,
    min_probability: float | None,
    limit: int | None,
    as_json: bool,
    dry_run: bool,
    **flags: Any,
) -> ExitCode:
    """Debate every question in a spreadsheet, or a CSV, JSON Lines or text file.

    The same command again joins or continues the batch. It pays for no finished row, even
    after the file is edited.
    """
    from durable_debate.cli.batch_progress import BatchCommand
    from durable_debate.evaluation import export
    from durable_debate.models.shared_models import batch_notices
    from durable_debate.planning.screening import screened_value

    output = None if str(output) == "-" else output
    if as_json and (form or output):
        raise click.UsageError("--json prints to stdout. For a file, use --format jsonl.")
    calibration = Path(flags["calibration"]) if flags["calibration"] else None
    _check_output(output, file, calibration)
    dataset = _read(file, flags)
    command = BatchCommand(dataset, _paths(file, output, calibration), dry_run=dry_run, **flags)
    if min_probability is not None and not (command.config.calibration or command.config.panel):
        raise click.UsageError(_NEEDS_CALIBRATION)
    command.select(dataset.questions[:limit])
    show_choices(command.config.choices)
    if dry_run:
        return command.estimate(as_json)
    results = command.run()
    rows = export.batch_rows(
        command.wanted,
        results,
        dataset.columns.headings,
        schema=command.config.output_schema,
        min_probability=min_probability,
        names_a_standby=bool(command.config.standby),
    )
    rows = screened_value(rows, command.config.show_keys)
    if as_json:
        notices = batch_notices(result.shared_models for result in results)
        print_json({"batch_id": command.batch_id, "rows": rows, "notices": notices})
    else:
        is_jsonl = form == "jsonl" or (not form and output and "json" in output.suffix.lower())
        _write(export.as_jsonl(rows) if is_jsonl else export.as_csv(rows), output)
    is_whole = all(result.status == "completed" for result in results)
    reasons = ["with no object"] if command.config.output_schema else []
    reasons += [] if min_probability is None else [_IMPROBABLE]
    return _exit_code(is_whole, rows if reasons else [], " or ".join(reasons))


@click.command("eval", cls=GroupedHelp, short_help="Measure verdicts against gold answers.")
@click.argument("file", type=_FILE)
@click.option("-o", "--output", type=_PATH, help="Write a row for each question: .jsonl or .csv.")
@click.option(
    "--replay",
    is_flag=True,
    help="FILE has recorded replies: call no model. -a picks and orders its agents.",
)
@click.option("--save-calibration", type=_PATH, help="Learn a weight for each seat, and save them.")
@click.option("--calibration", type=_PATH, help="Test the weighted vote of a saved calibration.")
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    help="Add P to the thresholds, and mark the rows below it. Any such row exits with 3.",
)
@click.option(
    "--gold-form",
    type=click.Choice(["text", "label", "index0", "index1", "any"]),
    help="How a gold names an option; any: a list of right answers. Default: what fits the rows.",
)
@_batch_options
def evaluate(
    file: Path,
    output: Path | None,
    replay: bool,
    save_calibration: Path | None,
    calibration: Path | None,
    min_probability: float | None,
    gold_form: GoldForm | None,
    limit: int | None,
    as_json: bool,
    dry_run: bool,
    **flags: Any,
) -> ExitCode:
    """Debate a file of questions with gold answers, and compare each seat, the opening vote and
    the debate. It runs as a batch does."""
    from durable_debate.cli.evaluating import EvalCommand
    from durable_debate.evaluation import export, metrics
    from durable_debate.evaluation.report import report
    from durable_debate.planning.screening import screened_value

    if calibration and save_calibration:
        raise click.UsageError("give --calibration or --save-calibration, not both.")
    if min_probability is not None and not (calibration or save_calibration):
        raise click.UsageError(_NEEDS_CALIBRATION)
    if str(output) == "-" or str(save_calibration) == "-":
        raise click.UsageError("the report goes to stdout. Name a file instead of -.")
    _check_output(output, file, calibration or save_calibration)
    _check_output(save_calibration, file)
    dataset = _read(file, flags, for_seats=not replay)
    command = EvalCommand(dataset, limit, gold_form, calibration, save_calibration)
    flags |= {"dry_run": dry_run}
    own_files = _paths(file, output, calibration, save_calibration)
    if replay:
        trials = command.replay(_replay_flags(flags))
    elif dry_run:
        return command.prepare(flags, own_files).estimate(as_json)
    else:
        trials = command.debate(command.prepare(flags, own_files))
    marks_below = min_probability if calibration else None
    rows = screened_value(export.eval_rows(metrics.scored(trials), marks_below), flags["show_keys"])
    if output:
        _write(
            (export.as_csv if output.suffix.lower() == ".csv" else export.as_jsonl)(rows), output
        )
    evaluation = metrics.evaluate(trials, min_probability)
    if as_json:
        print_json(evaluation.model_dump(mode="json"))
    else:
        print_blocks(out, report(evaluation))
    return _exit_code(command.is_whole, [] if marks_below is None else rows, _IMPROBABLE)


def _exit_code(is_whole: bool, marked_rows: list[dict[str, Any]], reason: str) -> ExitCode:
    """Returns 1 if a row has no verdict, else 3 if any needs a review, and prints how many do."""
    if count := sum(row["needs_review"] for row in marked_rows):
        warn(f"Rows {reason}, for a person to look at: {count:,}.")
    if not is_whole:
        return ExitCode.FAILED
    return ExitCode.SHORT_OF_REQUIRED if count else ExitCode.OK


def _read(file: Path, flags: dict[str, Any], for_seats: bool = True) -> Dataset:
    """Returns the file's questions, and takes the flags that say how to read it out of `flags`."""
    from durable_debate.batch.rows import ColumnFlags, read_dataset

    columns = ColumnFlags(**{part: flags.pop(f"{part}_column") for part in _COLUMN_HELP})
    if str(file) == "-" and "-" in flags["files"]:
        raise click.UsageError("stdin cannot hold both the questions and a file for -f.")
    sheet, encoding = flags.pop("sheet"), flags["encoding"]
    return read_dataset(file, encoding, warn, flags=columns, sheet=sheet, for_seats=for_seats)


def _paths(*files: Path | None) -> list[Path]:
    return [file for file in files if file and str(file) != "-"]


def _replay_flags(flags: dict[str, Any]) -> dict[str, Any]:
    used = config_keys({key: value for key, value in flags.items() if value is not False})
    if unused := sorted(used.keys() - _REPLAY_FLAGS):
        params = click.get_current_context().command.params
        flag = next(param.opts[-1] for param in params if param.name == unused[0])
        raise click.UsageError(f"{flag} cannot go with --replay, which calls no model.")
    return used


def _check_output(output: Path | None, questions: Path, calibration: Path | None = None) -> None:
    if not output:
        return
    if output.exists() and questions.exists() and output.samefile(questions):
        raise click.UsageError(f"the results would overwrite the questions in {questions}.")
    if calibration and output.resolve() == calibration.resolve():
        raise click.UsageError(f"the results would overwrite the calibration in {calibration}.")
    if not output.absolute().parent.is_dir():
        raise click.UsageError(f"there is no folder {output.parent} for the results.")
    if output.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise click.UsageError(f"{output.suffix} cannot be written. Name the results .csv.")


def _write(text: str, output: Path | None) -> None:
    if output:  # Without the mark, Excel takes UTF-8 for the local code page.
        output.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig")
        say(err, f"The results are in {output}.")
    else:
        click.echo(text.encode(), nl=False)
