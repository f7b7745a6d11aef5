"""How well replies are read, agreement is found and calls are saved, on recorded replies.

    DEBATE_DATA=FOLDER python benchmarks/recorded.py

It calls no model, and exits with 1 if a target is missed.
"""

import os
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console

from durable_debate.batch.rows import Question, read_questions, with_golds
from durable_debate.batch.rows.scorer import is_right
from durable_debate.engine.voting import leaders
from durable_debate.evaluation.metrics import Contender, Evaluation, evaluate
from durable_debate.evaluation.replay import Recording, replay
from durable_debate.evaluation.statistics import mcnemar
from durable_debate.evaluation.trials import of_recordings
from durable_debate.models.config import DebateOptions
from durable_debate.reports.text import table

NO_LETTER = "gave a letter where the text names none"


class Figure(NamedTuple):
    what: str
    measured: str
    target: str = ""
    is_met: bool = True


class Reading(NamedTuple):
    question: Question
    recorded: dict[str, Any]
    answer: str | None

    @property
    def agrees(self) -> bool:
        return self.answer == self.recorded["source_answer"]

    @property
    def fault(self) -> str | None:
        """How the source's parser erred. These tests owe nothing to the reader under test."""
        text, theirs = self.recorded["text"], self.recorded["source_answer"]
        stated = re.findall(r"answer is:?\s*\(?([A-J])[).]", text)
        if self.agrees:
            return None
        if len(stated) > 1 and stated[0] == theirs and stated[-1] == self.answer:
            return "took the first of several answers"
        if stated == [self.answer]:
            return "missed the one answer stated"
        if not stated and not self.answer and not re.search(rf"[({{]{theirs}[)}}]", text):
            return NO_LETTER
        return None


def readings(questions: Sequence[Question]) -> list[Reading]:
    found = []
    for question in questions:
        recording = Recording.of(question)
        for reply, raw in zip(recording.rounds[0], question.entry.cells["rounds"][0], strict=True):
            found.append(Reading(question, raw, recording.stance(reply, question.choices).answer))
    return found


def share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part:,} of {whole:,})"


def at_least(what: str, part: int, whole: int, target: float) -> Figure:
    return Figure(what, share(part, whole), f"{target:.0%}", part >= target * whole)


def reading(files: dict[str, list[Question]]) -> Iterator[Figure]:
    read = readings(files["panel_mmlu_pro"])
    agreeing = sum(r.agrees for r in read)
    stating = [r for r in read if r.fault != NO_LETTER]
    yield Figure("MMLU-Pro: read as the source did, all replies", share(agreeing, len(read)))
    yield Figure("  where the text states an answer", share(agreeing, len(stating)))
    yield at_least("  without the source's errors", agreeing, sum(not r.fault for r in read), 0.99)
    read = readings(files["panel_gsm8k"])
    alike = sum(is_right(r.answer, r.question.gold) == r.recorded["source_correct"] for r in read)
    yield at_least("GSM8K: right or wrong as the source says", alike, len(read), 0.99)
    for name, file in (("MMLU", "debates_dylan_mmlu"), ("MATH", "debates_dylan_math")):
        read = readings(files[file])
        answered = sum(r.answer is not None for r in read)
        yield Figure(f"DyLAN {name}: openings with an answer read", share(answered, len(read)))


def consensus(panel: Sequence[Question]) -> Iterator[Figure]:
    """For all five seats, and for every pair of them, as `--escalate` compares two."""
    read = {(r.question.number, r.recorded["agent"]): r for r in readings(panel)}
    agents = list(dict.fromkeys(agent for _, agent in read))
    for name, size in (("all five", len(agents)), ("each pair", 2)):
        cases = []
        for question in panel:
            for seats in combinations(agents, size):
                theirs = [read[question.number, seat] for seat in seats]
                found = replay(question, DebateOptions(), seats).result.outcome == "consensus"
                equal = len({r.recorded["source_answer"] for r in theirs}) == 1
                cases.append((found, equal, any(r.fault for r in theirs)))
        for sound in (False, True):
            counts = Counter((found, equal) for found, equal, bad in cases if not (sound and bad))
            hits, title = counts[True, True], "  without the source's errors" if sound else None
            for kind, misses, target in (
                ("precision", counts[True, False], 0.99),
                ("recall", counts[False, True], 0.97),
            ):
                what = f"{title or f'Consensus of {name}'}: {kind}"
                figure = at_least(what, hits, hits + misses, target)
                yield figure if sound else Figure(what, figure.measured)


def evaluated(questions: Sequence[Question], **flags: Any) -> Evaluation:
    return evaluate(of_recordings(with_golds(questions), flags))


def contenders(questions: Sequence[Question], **flags: Any) -> dict[str, Contender]:
    return {c.name: c for c in evaluated(questions, **flags).contenders}


def best_first(scored: Iterable[Contender]) -> list[Contender]:
    return sorted((c for c in scored if c.kind == "seat"), key=lambda seat: -seat.right)


def escalation(panel: Sequence[Question]) -> Iterator[Figure]:
    """Each half is seated in the order that the other half suggests, so none picks its own."""
    scores = contenders(panel)
    asked, best, halves = len(panel), best_first(scores.values())[0], (panel[::2], panel[1::2])
    options, results = DebateOptions(escalate=True), []
    for half, other in (halves, halves[::-1]):
        seats = [seat.name for seat in best_first(contenders(other).values())]
        results += [(question, replay(question, options, seats).result) for question in half]
    right = sum(result.answer == question.gold for question, result in results)
    calls = sum(result.usage.calls for _, result in results) / asked
    alone = {
        r.question.number: r.answer for r in readings(panel) if r.recorded["agent"] == best.name
    }
    changes = Counter((r.answer == q.gold) - (alone[q.number] == q.gold) for q, r in results)
    ties = [(q, r) for q, r in results if r.outcome == "split"]
    theirs = Counter(
        r.recorded["agent"]
        for r in readings(panel)
        if r.recorded["source_answer"] == r.question.gold
    )
    yield Figure("MMLU-Pro: the best single model", share(best.right, asked))
    yield Figure("  as the source read it", share(max(theirs.values()), asked))
    yield Figure("  all five vote", share(scores["debate"].right, asked))
    yield Figure(
        "  --escalate, the best first", share(right, asked), "the best's", right >= best.right
    )
    yield Figure("    calls a question", f"{calls:.2f}", "3", calls <= 3)
    noise = f"{changes[1]}, {changes[-1]} (p = {mcnemar(changes[1], changes[-1]):.2f})"
    yield Figure("    fixed and broken, against the best", noise)
    yield Figure("    ties, counted as wrong", f"{len(ties)}")
    yield Figure(
        "      with the gold among the tied", f"{sum(q.gold in leaders(r.votes) for q, r in ties)}"
    )
    yield Figure(
        "      where the best is right", f"{sum(alone[q.number] == q.gold for q, _ in ties)}"
    )
    plain = contenders(panel, escalate=True)["debate"]
    yield Figure("  --escalate, in the file's order", share(plain.right, asked))
    yield Figure("    calls a question", f"{plain.calls / asked:.2f}")


def stopping(debates: Sequence[Question]) -> Iterator[Figure]:
    scores = contenders(debates)
    early, whole = scores["debate"], scores["whole recording"]
    lost = (whole.right - early.right) / len(debates) * 100
    yield at_least(
        "przm: calls saved by stopping early", whole.calls - early.calls, whole.calls, 0.3
    )
    yield Figure("  accuracy with every round", share(whole.right, len(debates)))
    yield Figure("  points of accuracy lost", f"{lost:.1f}", "2", lost <= 2)


def debating(name: str, debates: Sequence[Question]) -> Iterator[Figure]:
    """What the rounds add to one seat, and to a vote among the openings."""
    found = evaluated(debates)
    if (best := best_first(found.contenders)[0]).questions == len(debates):
        yield Figure(f"{name}: the best seat", share(best.right, best.questions))
    for way in (c for c in found.contenders if c.kind in ("opening_vote", "debate")):
        yield Figure(f"{name}: {way.name}", share(way.right, way.questions))
        yield Figure("  calls a question", f"{way.calls / way.questions:.1f}")
    (vote,) = (c for c in found.comparisons if c.kind == "opening_vote")
    yield Figure("  fixed and broken", f"{vote.fixed}, {vote.broken} (p = {vote.p_value:.2g})")
    yield Figure("  fixed where the vote had no answer", f"{vote.filled_in}")
    for when, score in found.by_agreement.items():
        yield Figure(f"  agreed {when}", share(score.right, score.questions))


def main(data: Path) -> int:
    paths = (*data.glob("panel_*.jsonl"), *data.glob("debates_*.jsonl"))
    files, out = {path.stem: read_questions(path) for path in paths}, Console(width=130)
    panel = files["panel_mmlu_pro"]
    figures = [*reading(files), *consensus(panel), *escalation(panel)]
    figures += stopping(files["debates_przm"])
    figures += debating("przm", files["debates_przm"])
    figures += debating("DyLAN MMLU", files["debates_dylan_mmlu"])
    rows = [[*figure[:3], "" if figure.is_met else "MISSED"] for figure in figures]
    out.print(table(["", "Measured", "Target", ""], rows))
    out.print("\nWhere the reader and the source differ. The kinds of error are model-labelled.\n")
    differing = sorted((r for r in readings(panel) if not r.agrees), key=lambda r: r.fault or "")
    rows = [
        [
            *(r.question.id, r.recorded["agent"], r.answer or "-", r.recorded["source_answer"]),
            *(r.question.gold, r.fault or "(none: counted against the reader)"),
        ]
        for r in differing
    ]
    out.print(table(["Question", "Model", "Read", "Source", "Gold", "The source"], rows))
    return int(not all(figure.is_met for figure in figures))


if __name__ == "__main__":
    if not os.environ.get("DEBATE_DATA"):
        sys.exit("Set DEBATE_DATA to the folder of recorded data.")
    sys.exit(main(Path(os.environ["DEBATE_DATA"])))
