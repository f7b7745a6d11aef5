"""Gathers the debates to score, held or recorded, and says which rows did not count."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from durable_debate.batch.rows import Question, require_one
from durable_debate.engine.calibration import WeightedVote
from durable_debate.evaluation.metrics import Trial, Trials, Weighted
from durable_debate.evaluation.replay import replay
from durable_debate.models.batch import RowResult
from durable_debate.models.config import DebateOptions
from durable_debate.models.errors import BadInputError, DebateError


def of_debates(questions: Sequence[Question], results: Sequence[RowResult]) -> Trials:
    """Returns the debates that were held. One that failed is among them, and counts as wrong."""
    trials = [
        Trial(question, result)
        for question, result in zip(questions, results, strict=True)
        if result.status in ("completed", "failed")
    ]
    if not any(trial.result.status == "completed" for trial in trials):
        raise DebateError("no debate came to a verdict, so there is nothing to measure.")
    counts = {
        "Rows that were not debated, and do not count": len(results) - len(trials),
        "Debates that failed, and count as wrong": sum(r.status == "failed" for r in results),
        "Debates in which a standby took a seat": sum(r.standby_spoke for r in results),
        "Debates that the budget cut short": sum(r.stop_reason == "budget" for r in results),
    }
    return Trials(trials, [f"{what}: {count:,}." for what, count in counts.items() if count])


def with_votes_as_held(trials: Trials) -> Trials:
    """Returns trials whose weighted vote is their calibrated debate's own verdict.

    A debate that went on past its opening keeps the vote that was worked out from that.
    """

    def held(trial: Trial) -> Trial:
        if (result := trial.result).rounds:
            return trial
        heads = result.opening_votes
        overrules = bool(result.answer) and heads.get(str(result.answer), 0) < max(
            heads.values(), default=0
        )
        vote = WeightedVote(result.answer, result.probability, result.votes, overrules)
        return replace(trial, weighted=Weighted(vote, result.usage))

    return replace(trials, all=list(map(held, trials.all)))


def of_recordings(questions: Sequence[Question], flags: Mapping[str, Any]) -> Trials:
    """Returns the replays of questions whose golds have been read.

    `flags` are keys of a config, but `agents` names recorded ones, whatever they are called.
    """
    agents = list(dict.fromkeys(flags.get("agents", ())))
    options = DebateOptions(**{key: value for key, value in flags.items() if key != "agents"})
    if options.copy_with(resolution="voting").has_ballots:
        raise BadInputError("vote_rule: a recording has no ballots. Use plurality or confidence.")
    trials, checked = [], []
    for question in questions:
        try:
            trials += [] if question.problem else [replay(question, options, agents)]
        except BadInputError as error:
            question = question.spoiled_by(str(error))
        checked.append(question)
    require_one(checked)
    problems = [question.problem for question in checked if question.problem]
    notices = ["“The whole recording” is the vote after all recorded turns, with no early stop."]
    if problems:
        notices.append(f"Rows left out: {len(problems):,}. The first is on {problems[0]}")
    return Trials(trials, notices)
