"""Whether a calibrated panel beats its best seat, at how many calls, and how true its odds are.

    DEBATE_DATA=FOLDER python benchmarks/calibration.py

It calls no model, and exits with 1 if a target is missed on the first split.

How it counts: a calibration is fitted on 200 rows and scored on all the others, asking in its own
order and stopping once the vote is settled. A tie or no answer is wrong. The best seat is the best
on the scored rows, picked after the fact. The first split fits on the file's first 200 rows; the
others shuffle with the seeds 1 to 20. The calibration error has ten bins of equal width.
"""

import os
import random
import sys
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rich.console import Console

from durable_debate.batch.rows import read_questions, with_golds
from durable_debate.engine.voting import leaders
from durable_debate.evaluation.calibration import Example, fit, predict
from durable_debate.evaluation.reliability import reliability_of
from durable_debate.evaluation.trials import of_recordings
from durable_debate.models.calibration import PanelSeat
from durable_debate.reports.text import table

LABELS, SHUFFLES, MOST_ERROR = 200, 20, 0.05

PRO, FLASH = "gemini-1.5-pro-002", "gemini-1.5-flash-002"
LLAMA, DEEPSEEK = "Meta-Llama-3_1-70B-Instruct", "DeepSeek-Coder-V2"
JAMBA, YI, MATHSTRAL = "jamba-1.5-large", "Yi-34B", "mathstral-7B"


class Run(NamedTuple):
    best: float
    plain: float
    weighted: float
    calls: float
    error: float

    @property
    def gain(self) -> float:
        return self.weighted - self.best


class Target(NamedTuple):
    name: str
    agents: tuple[str, ...]
    gain: float
    calls: float

    def misses(self, run: Run) -> list[str]:
        met = {
            "gain": round(run.gain, 6) >= self.gain,
            "calls": run.calls <= self.calls,
            "error": run.error <= MOST_ERROR,
        }
        return [what for what, is_met in met.items() if not is_met]


TARGETS = (
    Target("Five models", (PRO, FLASH, LLAMA, DEEPSEEK, JAMBA), 0.5, 2.8),
    Target("Three near equals", (FLASH, LLAMA, DEEPSEEK), 2.5, 2.5),
    Target("Lopsided", (PRO, YI, MATHSTRAL), -0.5, 2.0),
)


def examples_in(path: Path) -> list[Example]:
    """Returns the rows, with the replies read as `debate eval --replay` reads them."""
    return [
        Example.of(
            t.question, len(t.question.choices or ()), {o.seat: o.answer for o in t.openings}
        )
        for t in of_recordings(with_golds(read_questions(path)), {}).all
    ]


def plain_vote(example: Example, agents: Sequence[str]) -> str | None:
    given = [answer for agent in agents if (answer := example.answers[agent])]
    first = leaders({answer: given.count(answer) for answer in given})
    return first[0] if len(first) == 1 else None


def run(examples: Sequence[Example], agents: Sequence[str], seed: int) -> Run:
    rows = random.Random(seed).sample(examples, len(examples)) if seed else examples
    calibration = fit(rows[:LABELS], [PanelSeat(name=agent, agent=agent) for agent in agents])
    scored = [(row, predict(calibration, row, escalate=True)) for row in rows[LABELS:]]
    marks = [(found.vote.probability, found.vote.answer in row.right) for row, found in scored]
    reliability = reliability_of(marks)
    assert reliability
    return Run(
        best=100 * max(fmean(row.answers[a] in row.right for row, _ in scored) for a in agents),
        plain=100 * fmean(plain_vote(row, agents) in row.right for row, _ in scored),
        weighted=100 * fmean(right for _, right in marks),
        calls=fmean(len(found.asked) for _, found in scored),
        error=reliability.expected_calibration_error,
    )


def spread(runs: Sequence[Run]) -> list[str]:
    """Returns the mean, the least and the most of the gain, the calls and the error."""
    cells = []
    for name, form in (("gain", "+.1f"), ("calls", ".2f"), ("error", ".3f")):
        values = [getattr(run, name) for run in runs]
        cells.append(f"{fmean(values):{form}} ({min(values):{form}} to {max(values):{form}})")
    return cells


def main(data: Path) -> int:
    examples, out = examples_in(data / "answers_mmlu_pro.jsonl"), Console(width=150)
    runs = {t: [run(examples, t.agents, seed) for seed in range(SHUFFLES + 1)] for t in TARGETS}
    out.print(f"Fitted on the first {LABELS} rows, and scored on {len(examples) - LABELS:,}.\n")
    rows = [
        [
            *(target.name, f"{first.best:.1f}", f"{first.plain:.1f}", f"{first.weighted:.1f}"),
            *(f"{first.gain:+.2f} ({target.gain:+})", f"{first.calls:.2f} ({target.calls})"),
            f"{first.error:.3f} ({MOST_ERROR})",
            " ".join(f"MISSED {what}" for what in target.misses(first)),
        ]
        for target, (first, *_) in runs.items()
    ]
    figures = ["Gain (target)", "Calls (target)", "Error (target)"]
    out.print(table(["", "Best seat", "Plain vote", "Weighted", *figures, ""], rows))

    out.print(f"\nOn {SHUFFLES} shuffled splits: the mean, the least and the most.\n")
    rows = [
        [target.name, *spread(some), f"{sum(not target.misses(r) for r in some)} of {SHUFFLES}"]
        for target, (_, *some) in runs.items()
    ]
    out.print(table(["", "Gain", "Calls", "Error", "All targets met"], rows))

    out.print("\nEvery other panel of the file's models, each on a split of its own.\n")
    agents, named = list(examples[0].answers), [set(target.agents) for target in TARGETS]
    rows = []
    for size in range(2, len(agents) + 1):
        panels = [panel for panel in combinations(agents, size) if set(panel) not in named]
        some = [run(examples, panel, 100 * size + n) for n, panel in enumerate(panels)]
        plain = fmean(r.plain - r.best for r in some)
        within = sum(r.error <= MOST_ERROR for r in some)
        rows.append([f"{size} seats", f"{len(some)}", *spread(some), f"{within}", f"{plain:+.1f}"])
    header = ["", "Panels", "Gain", "Calls", "Error", f"Within {MOST_ERROR}", "Plain vote's gain"]
    out.print(table(header, rows))
    return int(any(target.misses(first) for target, (first, *_) in runs.items()))


if __name__ == "__main__":
    if not os.environ.get("DEBATE_DATA"):
        sys.exit("Set DEBATE_DATA to the folder of recorded data.")
    sys.exit(main(Path(os.environ["DEBATE_DATA"])))
