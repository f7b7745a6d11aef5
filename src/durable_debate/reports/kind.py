"""The parts of a report that depend on the kind of debate, and the choice of the kind.

The reports that call this file also hold a debate's parts, so those are imported on first use.
"""

from collections.abc import Iterable

from durable_debate.models.record import DebateRecord
from durable_debate.reports.blocks import Block


class DebateReport:
    """The parts for a debate. A review overrides them, in `review/reports/kind.py`."""

    is_a_decision = True
    """Whether it can be exported as a decision record."""

    def __init__(self, record: DebateRecord) -> None:
        self._record = record

    @property
    def is_incomplete(self) -> bool:
        """Whether a page marks the result as one that left work undone."""
        return False

    def sections(self) -> Iterable[Block]:
        """Returns the sections of a document that come before its summary and transcript."""
        from durable_debate.reports.outline import debate_sections

        return debate_sections(self._record)

    def terminal_result(self) -> Iterable[Block]:
        """Returns what the terminal says at the end, before its summary."""
        from durable_debate.reports.result import debate_result

        return debate_result(self._record)

    def html_details(self, sources: str) -> str:
        """Returns the HTML that a page has below the result. `sources` is the page for files."""
        return ""


def report_for(record: DebateRecord) -> DebateReport:
    if record.is_review:
        from durable_debate.review.reports.kind import ReviewReport

        return ReviewReport(record)
    return DebateReport(record)
