"""Runs `debate eval`: holds or replays the debates, and fits or tests a calibration."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from durable_debate.batch.rows import Dataset, GoldForm, Question, with_golds
from durable_debate.batch.rows.gold import require_gradable
from durable_debate.cli.batch_progress import BatchCommand
from durable_debate.cli.options import show_choices
from durable_debate.cli.output import err
from durable_debate.engine.calibration import Seated
from durable_debate.evaluation import trials, weighting
from durable_debate.evaluation.calibration import read_calibration
from durable_debate.evaluation.metrics import Trials
from durable_debate.reports.text import say


class EvalCommand:
    def __init__(
        self,
        dataset: Dataset,
        limit: int | None,
        gold_form: GoldForm | None,
        calibration: Path | None,
        save_to: Path | None,
    ) -> None:
        self._dataset, self._limit, self._gold_form = dataset, limit, gold_form
        self._calibration = read_calibration(calibration) if calibration else None
        self._calibration_file, self._save_to = calibration, save_to
        self._choices: list[str] | None = None
        self._notices: list[str] = []
        self.is_whole = True
        """Every row that was wanted came to a verdict."""

    def replay(self, flags: dict[str, Any]) -> Trials:
        """Returns the trials of the file's recordings."""
        self._choices = flags.get("choices")
        if self._calibration and "agents" not in flags:
            flags = flags | {"agents": [seat.agent for seat in self._calibration.seats]}
            self._notices.append(
                f"The calibration's agents are seated: {', '.join(flags['agents'])}."
            )
        found = trials.of_recordings(self._questions(), flags)
        return self._weighed(found, [*weighting.recorded_panel(found)], "escalate" in flags)

    def prepare(self, flags: dict[str, Any], own_files: Sequence[Path]) -> BatchCommand:
        """Returns the batch to run, after every check that costs nothing."""
        batch = BatchCommand(self._dataset, own_files, calibration=self._calibration_file, **flags)
        self._choices = batch.config.choices
        if not self._choices and not self._gold_form:
            require_gradable(self._dataset.questions, self._dataset.columns)
        batch.select(self._questions())
        if batch.config.escalate and self._save_to:
            raise click.UsageError(
                "a calibration needs every seat's answer, so it cannot go with --escalate."
            )
        if self._save_to:
            weighting.require_enough(batch.wanted, self._choices)
        if self._calibration:
            weighting.require_panel(self._calibration, batch.debaters)
        show_choices(self._choices)
        return batch

    def debate(self, batch: BatchCommand) -> Trials:
        """Returns the trials of a prepared batch, which is run or resumed."""
        results = batch.run()
        self.is_whole = all(result.status == "completed" for result in results)
        found = trials.of_debates(batch.wanted, results)
        found = self._weighed(found, [*batch.debaters], batch.config.escalate)
        return trials.with_votes_as_held(found) if self._calibration else found

    def _questions(self) -> list[Question]:
        """Returns the rows to score. The gold answers' form is inferred from the whole file."""
        questions = with_golds(self._dataset.questions, self._choices, self._gold_form)
        questions = questions[: self._limit]
        if self._calibration:
            questions, notices = weighting.held_out(self._calibration, questions, self._choices)
            self._notices += notices
        return questions

    def _weighed(self, found: Trials, seats: list[Seated], escalate: bool) -> Trials:
        found = replace(found, notices=[*found.notices, *self._notices])
        if self._calibration:
            calibration = weighting.require_panel(self._calibration, seats)
            return weighting.with_calibration(found, calibration, self._choices, escalate)
        if self._save_to:
            calibration, found = weighting.calibrate(found, seats, self._choices, escalate)
            self._save_to.write_text(f"{calibration.model_dump_json(indent=2)}\n", encoding="utf-8")
            weights = ", ".join(f"{seat.name} {seat.weight:.2f}" for seat in calibration.seats)
            say(err, f"The calibration is in {self._save_to}. Weights: {weights}.")
        return found
