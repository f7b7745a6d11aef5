"""Counts what a panel, and each of its seats alone, reported on the mined changes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from cases import Case

from durable_debate import DebateRecord
from durable_debate.models.review import PRODUCT, Claim
from durable_debate.models.turn import Turn

MOST_OTHER_LINES = 8
"""How many lines a quote may have besides those of the bug."""


@dataclass
class Score:
    found: list[str] = field(default_factory=list)
    """The commits whose bug was reported."""
    false_alarms: int = 0
    others: int = 0
    """Findings on a change with a bug that are not at the bug."""
    unfinished: int = 0
    turns: list[Turn] = field(default_factory=list)

    def add(
        self, case: Case, reported: Sequence[Sequence[Claim]] | None, turns: Sequence[Turn]
    ) -> None:
        """Takes each finding as its wordings, or None if there was no usable reply."""
        self.turns += turns
        self.unfinished += reported is None
        if not case.is_bug:
            self.false_alarms += len(reported or ())
            return
        lines = case.changed_lines()
        hits = [any(is_at(claim, lines) for claim in wordings) for wordings in reported or ()]
        self.found += [case.commit.name] if any(hits) else []
        self.others += hits.count(False)


def is_at(claim: Claim, lines: dict[str, set[int]]) -> bool:
    """Whether a quote covers one of these lines, and few others."""
    if not (claim.verified and claim.start_line and claim.end_line):
        return False
    quoted = set(range(claim.start_line, claim.end_line + 1))
    others = quoted - lines.get(claim.path, set())
    return others != quoted and len(others) <= MOST_OTHER_LINES


def scores(reviews: Sequence[tuple[Case, DebateRecord]], *, run_code: bool) -> dict[str, Score]:
    """Returns the score of the panel, of its reproduced findings, and of each seat."""
    openings = [t for _, r in reviews for t in r.turns if t.stage == "find" and not t.aside]
    panel, reproduced, alone = Score(), Score(), {turn.seat: Score() for turn in openings}
    for case, record in reviews:
        standing = [f for f in record.findings if f.stands and f.seat != PRODUCT]
        for score, kept in (
            (panel, standing),
            (reproduced, [f for f in standing if f.is_reproduced]),
        ):
            wordings = [[finding, *finding.duplicates] for finding in kept]
            score.add(case, wordings if record.status == "completed" else None, record.turns)
        for seat, score in alone.items():
            own = [turn for turn in record.turns if turn.seat == seat and turn.round == 0]
            own = [turn for turn in own if turn.stage in ("find", "repair")]
            replies = [turn.review.claims for turn in own if not turn.aside]
            claims = [[claim] for reply in replies for claim in reply or () if claim.verified]
            score.add(case, claims if replies and None not in replies else None, own)
    together = {"panel": panel} | ({"panel, reproduced": reproduced} if run_code else {})
    return together | {f"{seat} alone": score for seat, score in alone.items()}
