"""Fits a calibration to labelled questions, and tries one on questions that did not fit it."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from durable_debate.batch.rows import Question
from durable_debate.batch.rows.scorer import is_right, quantity_of
from durable_debate.engine.answers import normalize_answer
from durable_debate.engine.calibration import WeightedVote, form_of, next_to_ask, weighted_vote
from durable_debate.evaluation.softmax import Case, fit_softmax
from durable_debate.models.calibration import (
    CALIBRATION_VERSION,
    CalibratedSeat,
    Calibration,
    PanelSeat,
    QuestionForm,
)
from durable_debate.models.errors import BadInputError, explain
from durable_debate.models.stored_text import ref_of
from durable_debate.system.files import read_text

FEWEST_LABELS, AMPLE_LABELS, MOST_LABELS = 30, 200, 2_000
FOLDS = 10

_SPREAD = 0.5
"""The prior's standard deviation of a weight around the panel's mean. Without it, chance in 200
labels can make one of three equals outweigh the other two."""
_VAGUE = 3.0
"""That of the mean weight and of "nobody is right", which only keeps them finite."""
_FINGERPRINT_LENGTH = 8


@dataclass(frozen=True)
class Example:
    """A labelled question, with each seat's opening answer."""

    fingerprint: str
    form: QuestionForm
    choices: int
    answers: dict[str, str | None]
    """By seat. Answers that are alike are spelled as the first of them is."""
    right: frozenset[str]

    @classmethod
    def of(cls, question: Question, choices: int, answers: dict[str, str | None]) -> "Example":
        spellings: dict[object, str] = {}
        alike = {
            seat: answer and spellings.setdefault(answer if choices else _key(answer), answer)
            for seat, answer in answers.items()
        }
        golds = (question.gold, *question.also_right)
        right = (a for a in spellings.values() if (a in golds if choices else is_right(a, *golds)))
        form = form_of(choices, quantity_of(question.gold) is not None)
        return cls(fingerprint_of(question), form, choices, alike, frozenset(right))


@dataclass(frozen=True)
class Prediction:
    vote: WeightedVote
    asked: list[str]


def fingerprint_of(question: Question) -> str:
    """Returns a short digest that a question keeps if it is moved, or its options are."""
    parts = [question.text, question.description, *sorted(question.choices or ())]
    return ref_of(" ".join(" ".join(parts).casefold().split()))[:_FINGERPRINT_LENGTH]


def fitted_on(calibration: Calibration) -> set[str]:
    """Returns the fingerprints of the questions that fitted a calibration."""
    return set(re.findall("." * _FINGERPRINT_LENGTH, calibration.fingerprints))


def require_labels(count: int) -> None:
    """Raises `BadInputError` if so many questions are too few to fit a calibration."""
    if count < FEWEST_LABELS:
        raise BadInputError(
            f"too few labels for a calibration: it needs {FEWEST_LABELS} different questions of "
            f"one form, with a gold and every seat's answer, and there are {count}. "
            f"About {AMPLE_LABELS} give a good one."
        )


def fit(examples: Sequence[Example], panel: Sequence[PanelSeat]) -> Calibration:
    """Returns the calibration of a panel, from examples of one form.

    The weights are those of a softmax over the distinct answers and "nobody is right". Two more
    numbers for each length of the asking order keep the probability true when the vote stops early.
    """
    fingerprints = sorted({example.fingerprint for example in examples})[:MOST_LABELS]
    examples = [example for example in examples if example.fingerprint <= fingerprints[-1]]
    weights = _weights(examples, [seat.name for seat in panel])
    seats: list[CalibratedSeat] = []
    for seat in sorted(panel, key=lambda seat: -weights[seat.name]):
        asked = {name: weights[name] for name in (*(s.name for s in seats), seat.name)}
        scale, nobody_right = (round(x, 4) for x in _scale_and_nobody_right(examples, asked))
        fitted = {"weight": weights[seat.name], "scale": scale, "nobody_right": nobody_right}
        seats.append(CalibratedSeat(**dict(seat) | fitted))
    return Calibration(
        form=examples[0].form,
        seats=seats,
        labels=len(fingerprints),
        digest=ref_of("".join(fingerprints)),
        fingerprints="".join(fingerprints),
    )


def predict(calibration: Calibration, example: Example, escalate: bool) -> Prediction:
    """Returns the weighted vote on an example, and the seats that it had to ask."""
    answers: dict[str, str | None] = {}
    names = next_to_ask(calibration, answers) if escalate else [s.name for s in calibration.seats]
    while names:
        answers |= {name: example.answers.get(name) for name in names}
        names = next_to_ask(calibration, answers)
    return Prediction(weighted_vote(calibration, answers, example.choices), list(answers))


def cross_validate(
    examples: Sequence[Example], panel: Sequence[PanelSeat], escalate: bool
) -> list[Prediction]:
    """Returns a prediction for each example, by a calibration that never saw its question."""
    fingerprints = sorted({example.fingerprint for example in examples})
    fold_of = {fingerprint: place % FOLDS for place, fingerprint in enumerate(fingerprints)}
    fits = [
        fit([example for example in examples if fold_of[example.fingerprint] != fold], panel)
        for fold in range(FOLDS)
    ]
    return [predict(fits[fold_of[e.fingerprint]], e, escalate) for e in examples]


def read_calibration(path: Path) -> Calibration:
    """Returns the calibration in a file that a person named."""
    remedy = "Make one with `debate eval FILE --save-calibration`."
    try:
        content = json.loads(read_text(path))
        version = content.get("version") if isinstance(content, dict) else None
        if version is None:
            raise BadInputError(f"{path} is not a calibration. {remedy}")
        if version != CALIBRATION_VERSION:
            raise BadInputError(
                f"{path} has version {version!r:.20}, and this program reads "
                f"{CALIBRATION_VERSION}. {remedy}"
            )
        return Calibration.model_validate(content)
    except ValidationError as error:
        raise BadInputError(f"{path}: {explain(error).rstrip('.')}. {remedy}") from None
    except (json.JSONDecodeError, RecursionError):
        raise BadInputError(f"{path} is not valid JSON. {remedy}") from None


def _key(answer: str) -> object:
    quantity = quantity_of(answer)
    return quantity[0] if quantity else normalize_answer(answer)


def _cases(examples: Sequence[Example], features: dict[str, list[float]]) -> Counter[Case]:
    """Counts the examples as softmax cases. An answer's features are the sum of its backers'."""
    nobody = (*(0.0 for _ in next(iter(features.values()))), 1.0)
    cases: Counter[Case] = Counter()
    for example in examples:
        backers: dict[str, list[list[float]]] = {}
        for seat, own in features.items():
            if (answer := example.answers.get(seat)) is not None:
                backers.setdefault(answer, []).append(own)
        rows = [(*map(sum, zip(*some, strict=True)), 0.0) for some in backers.values()]
        right = next((n for n, answer in enumerate(backers) if answer in example.right), len(rows))
        if rows:
            is_exhaustive = len(rows) == example.choices and right < len(rows)
            cases[tuple(rows if is_exhaustive else [*rows, nobody]), right] += 1
    return cases


def _weights(examples: Sequence[Example], seats: Sequence[str]) -> dict[str, float]:
    size = len(seats)
    features = {seat: [float(seat == other) for other in seats] for seat in seats}
    precision = [
        [*(((i == j) - 1 / size) / _SPREAD**2 + 1 / (size * _VAGUE) ** 2 for j in range(size)), 0.0]
        for i in range(size)
    ]
    precision.append([*[0.0] * size, 1 / _VAGUE**2])
    found = fit_softmax(_cases(examples, features), [0.0] * (size + 1), precision, size)
    return {seat: round(weight, 4) for seat, weight in zip(seats, found, strict=False)}


def _scale_and_nobody_right(examples: Sequence[Example], weights: dict[str, float]) -> list[float]:
    cases = _cases(examples, {seat: [weight] for seat, weight in weights.items()})
    return fit_softmax(cases, [1.0, 0.0], [[1 / _SPREAD**2, 0.0], [0.0, 1 / _VAGUE**2]], 1)
