"""Adds the weighted vote to an evaluation's trials, never on a row that fitted its weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from durable_debate.batch.rows import Question
from durable_debate.batch.rows.scorer import quantity_of
from durable_debate.engine.calibration import (
    Seated,
    form_mismatch,
    form_of,
    model_mismatch,
    panel_mismatch,
    seated,
)
from durable_debate.evaluation import calibration as estimation
from durable_debate.evaluation.calibration import Example, Prediction
from durable_debate.evaluation.metrics import Trial, Trials, Weighted
from durable_debate.models.batch import Opening
from durable_debate.models.calibration import Calibration, PanelSeat, QuestionForm
from durable_debate.models.errors import BadInputError
from durable_debate.models.usage import BatchUsage


def recorded_panel(trials: Trials) -> list[PanelSeat]:
    """Returns the seats that spoke in the openings of some recordings."""
    openings = (opening for trial in trials.all for opening in trial.openings)
    return list({o.seat: PanelSeat(name=o.seat, **dict(o)) for o in openings}.values())


def require_enough(questions: Iterable[Question], choices: Sequence[str] | None) -> None:
    """Raises `BadInputError`, before any call, if these questions cannot fit a calibration."""
    forms = {estimation.fingerprint_of(q): _form(q, choices) for q in questions if not q.problem}
    estimation.require_labels(max(Counter(forms.values()).values(), default=0))


def require_panel(calibration: Calibration, seats: Sequence[Seated]) -> Calibration:
    """Returns the calibration under these seats' names, or raises if it is another panel's."""
    if reason := panel_mismatch(calibration, seats):
        raise _refusal(reason)
    return seated(calibration, seats)


def held_out(
    calibration: Calibration, questions: Sequence[Question], choices: Sequence[str] | None
) -> tuple[list[Question], list[str]]:
    """Returns the questions on which a calibration may be scored, and notices of the rest."""
    if not calibration.fingerprints:
        raise _refusal("it does not say which questions fitted it")
    fitted, kept, reasons = estimation.fitted_on(calibration), [], Counter[str]()
    for question in questions:
        is_numeric = quantity_of(question.gold) is not None
        if question.problem:
            kept.append(question)
        elif estimation.fingerprint_of(question) in fitted:
            reasons["it was fitted on those same questions"] += 1
        elif reason := form_mismatch(calibration, _choices(question, choices), is_numeric):
            reasons[reason] += 1
        else:
            kept.append(question)
    if reasons and all(question.problem for question in kept):
        raise BadInputError(
            f"the calibration cannot be scored on these rows: {reasons.most_common(1)[0][0]}. "
            "Give it other questions of its form."
        )
    return kept, _left_out(reasons)


def with_calibration(
    trials: Trials, calibration: Calibration, choices: Sequence[str] | None, escalate: bool
) -> Trials:
    """Returns the trials with the weighted vote as their verdict. It must name their seats."""
    weighed, reasons = [], Counter[str]()
    for trial in trials.all:
        reason = model_mismatch(calibration, {o.seat: o.model for o in trial.openings if o.answer})
        if reason := "a standby answered" if trial.standby_opened else reason:
            reasons[reason] += 1
        else:
            prediction = estimation.predict(calibration, _example(trial, choices), escalate)
            weighed.append(replace(trial, weighted=_weighted(trial, prediction)))
    if not weighed:
        raise _refusal(reasons.most_common(1)[0][0])
    notices = _left_out(reasons)
    notices.append(
        f"The weighted vote counts opening answers only. It was fitted on {calibration.labels:,} "
        "other questions."
    )
    return Trials(weighed, [*trials.notices, *notices], verdict="weighted_vote")


def calibrate(
    trials: Trials, seats: Sequence[Seated], choices: Sequence[str] | None, escalate: bool
) -> tuple[Calibration, Trials]:
    """Returns a calibration fitted to the trials, and them with its cross-validated vote."""
    if len(seats) < 2:
        raise BadInputError("a calibration needs two seats or more.")
    names = {seat.name for seat in seats}
    held = [t for t in trials.all if t.result.status == "completed"]  # An outage tells nothing.
    whole = [t for t in held if {o.seat for o in t.openings} == names and not t.standby_opened]
    forms = Counter(_form(trial.question, choices) for trial in whole)
    form = max(forms, key=forms.__getitem__, default=None)
    usable = [trial for trial in whole if _form(trial.question, choices) == form]
    examples = [_example(trial, choices) for trial in usable]
    estimation.require_labels(len({example.fingerprint for example in examples}))
    answered = [opening for trial in usable for opening in trial.openings if opening.answer]
    panel = [PanelSeat(**dict(s) | {"answered_by": _models(answered, s.name)}) for s in seats]
    calibration = estimation.fit(examples, panel)
    predictions = estimation.cross_validate(examples, panel, escalate)
    weighed = {
        trial.question.number: replace(trial, weighted=_weighted(trial, prediction))
        for trial, prediction in zip(usable, predictions, strict=True)
    }
    notices = [
        f"The weighted vote is cross-validated: each of {estimation.FOLDS} parts of the rows is "
        "scored by weights fitted on the other parts."
    ]
    if left_out := len(trials.all) - len(usable):
        notices.append(f"Rows not used, as they have another form or lack a seat: {left_out:,}.")
    if calibration.labels < estimation.AMPLE_LABELS:
        notices.append(
            f"With {calibration.labels} labels its probabilities are rough. "
            f"About {estimation.AMPLE_LABELS} give a good calibration."
        )
    notices += [
        f"Several models answered as {seat.name}, and share one weight: "
        f"{', '.join(seat.answered_by)}."
        for seat in panel
        if len(seat.answered_by) > 1
    ]
    every = [weighed.get(trial.question.number, trial) for trial in trials.all]
    return calibration, Trials(every, [*trials.notices, *notices])


def _left_out(reasons: Counter[str]) -> list[str]:
    return [f"Rows left out for the calibration: {n:,}, as {why}." for why, n in reasons.items()]


def _refusal(reason: str) -> BadInputError:
    return BadInputError(
        f"the calibration does not apply: {reason}. Fit another with --save-calibration."
    )


def _choices(question: Question, choices: Sequence[str] | None) -> int:
    return len(question.choices or choices or ())


def _form(question: Question, choices: Sequence[str] | None) -> QuestionForm:
    return form_of(_choices(question, choices), quantity_of(question.gold) is not None)


def _example(trial: Trial, choices: Sequence[str] | None) -> Example:
    answers = {opening.seat: opening.answer for opening in trial.openings}
    return Example.of(trial.question, _choices(trial.question, choices), answers)


def _models(openings: Sequence[Opening], seat: str) -> list[str]:
    return sorted({o.model for o in openings if o.seat == seat and o.model})


def _weighted(trial: Trial, prediction: Prediction) -> Weighted:
    usages = (opening.usage for opening in trial.openings if opening.seat in prediction.asked)
    return Weighted(prediction.vote, BatchUsage.together(usages))
