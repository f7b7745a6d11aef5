"""Measures, from the same calls, how often each seat, each vote and the debate were right."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from durable_debate.batch.rows import Question
from durable_debate.batch.rows.scorer import is_right
from durable_debate.engine.calibration import WeightedVote
from durable_debate.engine.voting import leaders
from durable_debate.evaluation.reliability import Reliability, reliability_of
from durable_debate.evaluation.statistics import LEVEL, Accuracy, mcnemar
from durable_debate.models.batch import Opening, RowResult
from durable_debate.models.frozen import Frozen
from durable_debate.models.record import Outcome
from durable_debate.models.usage import BatchUsage
from durable_debate.reports.words import speaker

Kind = Literal["seat", "opening_vote", "weighted_vote", "debate", "whole_recording"]

_AGREEMENTS = ("from the opening", "only later", "never")


@dataclass(frozen=True)
class Weighted:
    vote: WeightedVote
    usage: BatchUsage
    """For the seats that it asked."""


@dataclass(frozen=True)
class Trial:
    question: Question
    result: RowResult
    whole_recording: RowResult | None = None
    """On a replay: the vote after every recorded turn, with no seat spared and no early stop."""
    weighted: Weighted | None = None

    @property
    def openings(self) -> list[Opening]:
        return (self.whole_recording or self.result).openings

    @property
    def standby_opened(self) -> bool:
        return any(opening.is_standby for opening in self.openings)

    def is_right(self, answer: str | None) -> bool:
        golds = (self.question.gold, *self.question.also_right)
        choices = self.question.choices or ()
        return answer in golds if answer in choices else is_right(answer, *golds)


@dataclass(frozen=True)
class Trials:
    all: list[Trial]
    notices: list[str]
    verdict: Kind = "debate"
    """The contender that is under test, and that the others are compared with."""


class ScoredRow(Frozen):
    """The verdict on one question: a row of `eval -o`."""

    row: int
    id: str | None
    question: str
    answer: str | None
    gold: str
    correct: bool
    probability: float | None
    """Null without a calibration."""
    calls: int
    debate_id: str | None


class Contender(Accuracy):
    """One way of getting an answer."""

    name: str
    kind: Kind
    unanswered: int
    """Ties, failures and unreadable replies. They count as wrong."""
    calls: int
    tokens: int | None
    """Null on a replay, since a recording has no prompts."""
    tokens_estimated: bool
    cost_usd: float | None


class Comparison(Frozen):
    """The verdict against another contender, question by question."""

    against: str
    kind: Kind
    fixed: int
    filled_in: int
    """Those of `fixed` where the other had no answer, as on a tie, and not a wrong one."""
    broken: int
    p_value: float
    within_noise: bool


class Evaluation(Frozen):
    questions: int
    verdict: Kind
    """The contender that the comparisons, the groups and the misses are of."""
    contenders: list[Contender]
    comparisons: list[Comparison]
    by_outcome: dict[str, Accuracy]
    by_agreement: dict[str, Accuracy]
    reliability: Reliability | None
    """Of the weighted vote's probabilities."""
    overruled: Accuracy | None
    """The weighted vote, where it went against more seats than it followed."""
    misses: list[ScoredRow]
    notices: list[str]


@dataclass(frozen=True)
class _Attempt:
    answer: str | None
    is_right: bool
    usage: BatchUsage


def evaluate(trials: Trials, min_probability: float | None = None) -> Evaluation:
    """Returns every contender's accuracy, and how the verdict compares with the others."""
    attempts: dict[tuple[Kind, str], list[_Attempt]] = {}
    seats_vote = any(t.result.opening_outcome for t in trials.all)  # Assigned sides do not.
    for trial in trials.all:
        for kind, name, answer, usage in _answers(trial, seats_vote):
            attempt = _Attempt(answer, trial.is_right(answer), usage)
            attempts.setdefault((kind, name), []).append(attempt)
    order = sorted(attempts, key=lambda key: get_args(Kind).index(key[0]))
    contenders = [_contender(kind, name, attempts[kind, name]) for kind, name in order]
    verdict = next(some for (kind, _), some in attempts.items() if kind == trials.verdict)
    # A seat that was asked only the disputed questions cannot be set beside the rest.
    always_asked = [c for c in contenders if c.questions == len(trials.all)]
    best_seat = sorted((c for c in always_asked if c.kind == "seat"), key=lambda c: -c.right)[:1]
    rivals = [*best_seat, *(c for c in always_asked if c.kind not in ("seat", trials.verdict))]
    votes = [
        (t.weighted.vote, t.is_right(t.weighted.vote.answer)) for t in trials.all if t.weighted
    ]
    overruling = [right for vote, right in votes if vote.overrules_majority]

    def by(group_of: Callable[[RowResult], str], groups: Sequence[str]) -> dict[str, Accuracy]:
        marks: dict[str, list[bool]] = {group: [] for group in groups}
        for trial, attempt in zip(trials.all, verdict, strict=True):
            marks[group_of(trial.result)].append(attempt.is_right)
        return {group: Accuracy.of(some) for group, some in marks.items() if some}

    return Evaluation(
        questions=len(trials.all),
        verdict=trials.verdict,
        contenders=contenders,
        comparisons=[_comparison(c, attempts[c.kind, c.name], verdict) for c in rivals],
        by_outcome=by(lambda result: result.outcome or "no vote", [*get_args(Outcome), "no vote"]),
        by_agreement=by(_agreement, _AGREEMENTS) if seats_vote else {},
        reliability=reliability_of([(v.probability, right) for v, right in votes], min_probability),
        overruled=Accuracy.of(overruling) if overruling else None,
        misses=[row for row in scored(trials) if not row.correct],
        notices=trials.notices,
    )


def scored(trials: Trials) -> list[ScoredRow]:
    """Returns the verdict on each question, and whether it is right."""
    rows = []
    for trial in trials.all:
        weighted = trial.weighted if trials.verdict == "weighted_vote" else None
        answer = weighted.vote.answer if weighted else trial.result.answer
        rows.append(
            ScoredRow(
                row=trial.question.number,
                id=trial.question.id or None,
                question=trial.question.text,
                answer=answer,
                gold=trial.question.gold,
                correct=trial.is_right(answer),
                probability=weighted.vote.probability if weighted else None,
                calls=(weighted or trial.result).usage.calls,
                debate_id=trial.result.debate_id,
            )
        )
    return rows


def _answers(trial: Trial, seats_vote: bool) -> Iterable[tuple[Kind, str, str | None, BatchUsage]]:
    result, whole = trial.result, trial.whole_recording
    if seats_vote:
        for opening in trial.openings:
            yield "seat", _name(opening), opening.answer, opening.usage
        leading = leaders(result.opening_votes)
        is_decided = len(leading) == 1 and result.opening_outcome != "no_quorum"
        vote = leading[0] if is_decided else None
        yield "opening_vote", "opening vote", vote, result.opening_usage
    if weighted := trial.weighted:
        yield "weighted_vote", "weighted vote", weighted.vote.answer, weighted.usage
    yield "debate", "debate", result.answer, result.usage
    if whole:
        yield "whole_recording", "whole recording", whole.answer, whole.usage


def _name(opening: Opening) -> str:
    who = speaker(opening.agent, opening.model) + (" (standby)" if opening.is_standby else "")
    return who if opening.seat == opening.agent else f"{opening.seat} · {who}"


def _contender(kind: Kind, name: str, attempts: Sequence[_Attempt]) -> Contender:
    usage = BatchUsage.together(attempt.usage for attempt in attempts)
    return Contender(
        **dict(Accuracy.of(attempt.is_right for attempt in attempts)),
        name=name,
        kind=kind,
        unanswered=sum(attempt.answer is None for attempt in attempts),
        calls=usage.calls,
        tokens=usage.tokens or None,
        tokens_estimated=usage.tokens_estimated,
        cost_usd=usage.cost_usd,
    )


def _comparison(
    rival: Contender, theirs: Sequence[_Attempt], debate: Sequence[_Attempt]
) -> Comparison:
    changes = [ours.is_right - their.is_right for ours, their in zip(debate, theirs, strict=True)]
    fixed, broken = changes.count(1), changes.count(-1)
    p_value = mcnemar(fixed, broken)
    return Comparison(
        against=rival.name,
        kind=rival.kind,
        fixed=fixed,
        filled_in=sum(
            ours.is_right and their.answer is None
            for ours, their in zip(debate, theirs, strict=True)
        ),
        broken=broken,
        p_value=p_value,
        within_noise=p_value >= 1 - LEVEL,
    )


def _agreement(result: RowResult) -> str:
    if result.outcome != "consensus":
        return "never"
    return "from the opening" if result.opening_outcome == "consensus" else "only later"
