"""Words what a posted summary adds to a review: the gate's result, and what to do next."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Severity
from durable_debate.review.github.state import LeftOut

HOW_TO_DISMISS = (
    "To dismiss a finding, comment `/dismiss` with its id and a reason, and run the review again. "
    "It takes write access."
)
_MOST_NAMED = 50


@dataclass(frozen=True)
class GateResult:
    fail_on: Severity
    has_passed: bool

    @property
    def sentence(self) -> str:
        result = "passed" if self.has_passed else "did not pass"
        return f"The gate {result}. It is set to fail on {self.fail_on} or worse."


def gap_remedies(record: DebateRecord) -> Iterator[str]:
    """Yields what to do about the gaps, for a reader who has no record of the review."""
    kinds = {gap.kind for gap in record.gaps}
    if record.status != "completed" or kinds - {"file", "finding"}:
        limit = "the worker's cap" if record.is_capped else "it"
        again = "To review what was missed, run the job again."
        yield f"{again} If a budget ran out, raise {limit} first."
    if "file" in kinds:
        yield "Read each file that was not reviewed yourself, and then exclude it from the review."
    if "finding" in kinds:
        yield "Fix or dismiss each finding that could not be placed."


def lost_findings_note(lost: Mapping[str, LeftOut]) -> str:
    names = _named([f"{id} ({finding.severity})" for id, finding in lost.items()])
    return (
        f"These findings were lost, as neither the summary nor a comment could hold them: {names}. "
        "Each counts for the gate until it is raised again, or dismissed by its id."
    )


def _named(names: Collection[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(list(names)[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
