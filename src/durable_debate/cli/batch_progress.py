"""Runs a batch in a terminal: checks it, shows a progress bar, and prints a summary."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeRemainingColumn
from rich.progress import Progress as Bar

from durable_debate.batch.budget import MOST_FAILURES_IN_A_ROW
from durable_debate.batch.job import Job
from durable_debate.batch.rows import Dataset, Question, require_one
from durable_debate.batch.running import Batches, BatchSummary
from durable_debate.cli.material import checkout_of, unmasked_repo, with_material
from durable_debate.cli.output import ExitCode, err, out, print_json
from durable_debate.client.client import DebateClient
from durable_debate.engine.calibration import form_mismatch
from durable_debate.models.batch import Limits, Progress, RowResult
from durable_debate.models.cap import WHO_CAN_RAISE
from durable_debate.models.config import DebateConfig
from durable_debate.models.estimate import Estimate
from durable_debate.models.events import Preparing
from durable_debate.models.plan import Seat
from durable_debate.models.shared_models import batch_notices
from durable_debate.models.usage import BatchUsage
from durable_debate.planning.screening import screened_value
from durable_debate.protocols import catalog
from durable_debate.reports import words
from durable_debate.reports.text import say
from durable_debate.sandbox.grants import Grant, Grants
from durable_debate.settings import Settings

_MOST_PROBLEMS_SHOWN = 5
_MOST_CHARACTERS_SHOWN = 1_000
_SECONDS_BETWEEN_LINES = 5
_HALTS = {
    "budget": "The budget is too low for another debate. Run it again with a larger one.",
    "cap": f"The cap leaves too little for another debate. {WHO_CAN_RAISE}",
    "failures": f"{MOST_FAILURES_IN_A_ROW} debates in a row failed. Run it again to continue.",
    "user": "It was cancelled. Run it again to continue.",
}


class BatchCommand:
    def __init__(
        self,
        dataset: Dataset,
        own_files: Sequence[Path],
        *,
        fresh: bool,
        retry: bool,
        dry_run: bool,
        **flags: Any,
    ) -> None:
        """`own_files` are the command's input and output, which the seats must not be shown."""
        keys = with_material(flags, own_files, dry_run=dry_run)
        self._limits = Limits(**{key: keys.pop(key) for key in Limits.model_fields if key in keys})
        has_masked_repo = "repo" in keys and keys["repo"].masked
        unmasked = unmasked_repo(flags, own_files) if has_masked_repo else None
        self._job = Job.of(dataset.questions, keys, unmasked)
        self._fresh, self._retry, self._checkout = fresh, retry, checkout_of(flags)
        self._unseen = dataset.columns.unseen
        self.batch_id, self.config = self._job.batch_id, self._job.sample
        self.wanted: Sequence[Question] = dataset.questions

    def select(self, wanted: Sequence[Question]) -> None:
        """Sets the rows to debate, and lists those of them that cannot be."""
        require_one(wanted)
        self.wanted = wanted
        _list([str(question.problem) for question in wanted if question.problem], "left out")

    @property
    def debaters(self) -> list[Seat]:
        """The seats that would debate, with the models that would be asked for."""
        return [seat for seat in self._shortest.seats if seat.role == "debater"]

    @property
    def _by_length(self) -> list[Question]:
        return sorted((q for q in self.wanted if not q.problem), key=lambda q: q.length)

    @cached_property
    def _shortest(self) -> Estimate:
        """The estimate for the shortest question. If that is refused, every question would be."""
        return asyncio.run(self._estimate(self._samples(self._by_length)[0]))

    def _samples(self, questions: list[Question]) -> list[Question]:
        """Returns the questions that are typical of the batch, and so suit an estimate.

        They have material if the protocol needs it, and fit the calibration if there is one.
        """
        if catalog.resolve(self.config.protocol).needs_material:  # Other rows are refused singly.
            questions = [q for q in questions if q.description.strip()] or questions
        if not (calibration := self.config.calibration):
            return questions
        usual = self.config.choices or ()
        fitting = [q for q in questions if not form_mismatch(calibration, len(q.choices or usual))]
        if not fitting and len(questions) < len(self._by_length):
            return self._samples(self._by_length)
        return fitting or questions

    def _preview(self) -> None:
        """Shows the first row as the seats will see it, and names the columns that they won't."""
        question = next(question for question in self.wanted if not question.problem)
        say(err, f"Row {question.number}, as the seats will see it:", "dim")
        texts = screened_value([question.text, question.description], self.config.show_keys)
        for text in filter(None, texts):
            more = len(text) - _MOST_CHARACTERS_SHOWN
            rest = f" [and {more:,} more characters]" if more > 0 else ""
            say(err, text[:_MOST_CHARACTERS_SHOWN] + rest, lead="  ")
        if choices := question.choices or self.config.choices:
            say(err, " | ".join(choices), lead="  Choices: ", hang="    ")
        if self._unseen:
            say(err, f"Columns that they will not see: {', '.join(self._unseen)}", "dim")

    def estimate(self, as_json: bool) -> ExitCode:
        """Prints the cost of a debate on the question of middling length, times the rows to pay."""
        display = _Display()
        batches = Batches(display.notice, display.show)
        counts = asyncio.run(
            batches.count(self._job, self.wanted, fresh=self._fresh, retry=self._retry)
        )
        usable, numbers = self._by_length, {question.number for question in counts.to_pay}
        rows = len(numbers)
        typical = self._samples([q for q in usable if q.number in numbers] or usable)
        one = asyncio.run(self._estimate(typical[len(typical) // 2]))
        self._preview()
        totals = {
            name: {key: rows and figure and round(figure * rows, 6) for key, figure in figures}
            for name, figures in (("least", one.least), ("most", one.most))
        }
        if as_json:
            division = {
                "questions": len(usable),
                "to_pay": rows,
                "debated_before": counts.debated_before,
                "repeated": counts.repeated,
            }
            print_json(division | one.model_dump(mode="json") | totals)
            return ExitCode.OK
        say(out, f"Questions: {len(usable):,}")
        for line in (*counts.notices, f"Rows to pay for: {rows:,}"):
            say(out, line)
        for seat in one.seats:
            say(out, f"seat: {seat.name} · {seat.speaker}")
        for standby in one.standbys:
            say(out, f"standby: {standby.speaker}")
        for name, total in totals.items():
            tokens, cost = words.tokens(total["tokens"], True), words.dollars(total["cost_usd"])
            say(out, f"At {name}: {total['calls']:,} calls, {tokens}, cost {cost}")
        return ExitCode.OK

    def run(self) -> list[RowResult]:
        for notice in self._shortest.notices:
            say(err, notice, "yellow", lead="note: ", hang="      ")
        self._preview()
        say(err, f"batch: {self.batch_id}", "dim")
        if self.config.run_code:
            Grants(Settings()).give(self.batch_id, Grant(self._checkout))
        try:
            with _Display() as display:
                batches = Batches(display.notice, display.show)
                rows, summary = asyncio.run(
                    batches.run(
                        self._job, self.wanted, self._limits, fresh=self._fresh, retry=self._retry
                    )
                )
        except KeyboardInterrupt:
            say(err, "\nThe batch goes on in the background. The same command follows it again.")
            say(err, f"debate batch --cancel {self.batch_id}", lead="  To stop it: ")
            raise
        self._sum_up(rows, summary)
        return rows

    async def _estimate(self, question: Question) -> Estimate:
        caps = {
            key: cap for key, cap in self._limits.explicit_fields().items() if key != "concurrency"
        }
        config = self.config.explicit_fields() | caps | {"topic": question.row.config["topic"]}
        letters = list(ascii_uppercase[: max(2, len(question.choices or ()))])
        choices = {"choices": letters} if question.choices else {}  # Its own may be at fault.
        return await DebateClient().estimate(DebateConfig(**config | choices))

    def _sum_up(self, rows: Sequence[RowResult], summary: BatchSummary) -> None:
        progress = summary.progress
        pairs = zip(self.wanted, rows, strict=True)
        lost = [
            (q, row) for q, row in pairs if row.status in ("failed", "refused") and not q.problem
        ]
        _list([f"line {q.entry.line}: {row.error_message}" for q, row in lost], "no verdict")
        statuses = Counter(row.status for row in rows)
        counts = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        say(err, f"Rows: {counts}. Paid now: {_spent(summary.paid_now)}", "bold")
        if progress.usage.calls > summary.paid_now.calls:
            say(err, f"The batch in all: {_spent(progress.usage)}")
        for notice in batch_notices(row.shared_models for row in rows):
            say(err, notice, "yellow")
        if short := sum(row.stop_reason == "budget" for row in rows):
            say(err, f"Debates that the budget cut short: {short:,}.", "yellow")
        if helped := sum(row.standby_spoke for row in rows):
            say(err, f"Debates in which a standby took a seat: {helped:,}.", "yellow")
        if progress.halt and (statuses["skipped"] or statuses["cancelled"]):
            say(err, _HALTS[progress.halt], "yellow")
        if statuses["failed"]:
            say(err, "--retry runs the failed debates again.", "yellow")


async def cancel(batch_id: str) -> None:
    display = _Display()
    progress = await Batches(display.notice, display.show).cancel(batch_id)
    ending = "is cancelled" if progress.halt == "user" else "had already ended"
    say(out, f"{batch_id} {ending}. Verdicts kept: {progress.done - progress.failed:,}.")


def _list(problems: Sequence[str], label: str) -> None:
    for problem in problems[:_MOST_PROBLEMS_SHOWN]:
        say(err, problem, "yellow", lead=f"{label}: ", hang="  ")
    if more := len(problems[_MOST_PROBLEMS_SHOWN:]):
        say(err, f"and {more:,} more", "yellow", lead=f"{label}: ")


def _spent(usage: BatchUsage) -> str:
    tokens = words.tokens(usage.tokens, usage.tokens_estimated)
    return f"{usage.calls:,} calls · {tokens} · cost {words.dollars(usage.cost_usd)}"


class _Display:
    """Shows progress as a bar in a terminal, and as an occasional line in a pipe."""

    def __init__(self) -> None:
        self._bar = Bar(
            BarColumn(20),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}", markup=False),
            console=err,
            transient=True,
            redirect_stdout=False,
            speed_estimate_period=600,
            disable=not err.is_interactive,
        )
        self._said: set[str] = set()
        self._said_at = -float(_SECONDS_BETWEEN_LINES)

    def __enter__(self) -> "_Display":
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._bar.stop()

    def notice(self, notice: str | Preparing) -> None:
        line = notice.task if isinstance(notice, Preparing) else notice
        if line not in self._said:
            self._said.add(line)
            say(err, line, "dim")

    def show(self, progress: Progress) -> None:
        failed = f"{progress.failed:,} without a verdict · " if progress.failed else ""
        details = failed + _spent(progress.usage)
        if not self._bar.tasks:
            self._bar.add_task(details, total=progress.total, completed=progress.done)
        self._bar.update(
            self._bar.task_ids[0],
            description=details,
            total=progress.total,
            completed=progress.done,
        )
        if self._bar.disable and time.monotonic() - self._said_at >= _SECONDS_BETWEEN_LINES:
            self._said_at = time.monotonic()
            self.notice(f"{progress.done:,} of {progress.total:,} · {details}")
