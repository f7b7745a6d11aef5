"""How a review is reported. `reports/` reaches a review's record only through this."""

from collections.abc import Iterable

from durable_debate.reports.blocks import Block
from durable_debate.reports.kind import DebateReport
from durable_debate.review.reports import findings, terminal, words


class ReviewReport(DebateReport):
    """The parts for a review. `DebateReport` says what each is for."""

    is_a_decision = False

    @property
    def is_incomplete(self) -> bool:
        return bool(words.gaps(self._record))

    def sections(self) -> Iterable[Block]:
        return findings.report(self._record)

    def terminal_result(self) -> Iterable[Block]:
        return terminal.result(self._record)

    def html_details(self, sources: str) -> str:
        from durable_debate.review.reports.html import findings_html  # Jinja is slow to load.

        return findings_html(self._record, sources)
