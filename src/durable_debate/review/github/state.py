"""What one run leaves on a pull request for the next, inside the markers of its comments."""

from typing import Literal

from durable_debate.models.frozen import Frozen
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Baseline, Commit, Finding
from durable_debate.review.github.markers import SUMMARY, Marker, ever_smaller
from durable_debate.review.planning.earlier_review import EarlierReview

Outcome = Literal["open", "fixed", "dismissed", "refuted", "dropped"]


class ReviewState(Frozen):
    """In the summary."""

    debate_id: str | None = None
    """The review that `findings` come from. Null until one has finished."""
    head: Commit | None = None
    """The commit that it reviewed."""
    findings: list[Finding] = []
    last_number: int = 0
    baseline: Baseline | None = None
    """Without its text, which git makes again from its two commits."""
    dismissals: dict[str, str] = {}
    """By the id of each comment that has been acted on: the finding that it names."""

    @property
    def earlier(self) -> EarlierReview | None:
        """What the next review takes over. Its flags are its own: none carries over."""
        if not self.debate_id:
            return None
        return EarlierReview(
            self.debate_id, self.findings, self.last_number, baseline=self.baseline
        )

    def after(self, record: DebateRecord) -> "ReviewState":
        """Returns the state once a review has ended. One that did not finish changes nothing."""
        if record.status != "completed":
            return self
        review, scope = EarlierReview.of(record), record.config.review_scope
        baseline = review.baseline if review.baseline and review.baseline.head else None
        return self.copy_with(
            debate_id=record.debate_id,
            head=scope.head if scope else None,
            findings=list(review.findings),
            last_number=max(review.last_number, self.last_number),
            baseline=baseline and baseline.copy_with(text=""),
        )

    def marker(self) -> Marker:
        """Returns the state in a marker that fits. Prose goes first, then the mildest findings."""
        versions = [list(some) for some in zip(*map(ever_smaller, self.findings), strict=True)]
        for findings in versions or [[]]:
            if (marker := Marker.of(SUMMARY, self.copy_with(findings=findings))).fits:
                return marker
        # A finding that is forgotten has to be found again, which takes a whole review.
        state = self.copy_with(findings=findings, baseline=None, dismissals={})
        while not (marker := Marker.of(SUMMARY, state)).fits:
            state = state.copy_with(findings=state.findings[: len(state.findings) * 3 // 4])
        return marker


class ThreadState(Frozen):
    """In a finding's own comment. It stands in for the summary's state if that is lost."""

    debate_id: str
    outcome: Outcome
    finding: Finding | None = None
    """Null once it is fixed or dropped."""

    def marker(self, id: str) -> Marker:
        for finding in ever_smaller(self.finding) if self.finding else ():
            if (marker := Marker.of(id, self.copy_with(finding=finding))).fits:
                return marker
        return Marker.of(id, self.copy_with(finding=None))
