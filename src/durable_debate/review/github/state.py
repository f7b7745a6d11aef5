"""What one run leaves on a pull request for the next, inside the markers of its comments."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from typing import Any, Literal

from durable_debate.models.errors import DebateError
from durable_debate.models.frozen import Frozen
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import SEVERITIES, Finding, Severity
from durable_debate.models.review_scope import Baseline, Commit
from durable_debate.models.text import shorten
from durable_debate.review.github.markers import SUMMARY, Marker
from durable_debate.review.planning.since.earlier_review import EarlierReview

Outcome = Literal["open", "fixed", "dismissed", "refuted", "dropped"]

_SHORTENED_EXPLANATION_CHARS = (600, 100)
_ANEW: dict[str, Any] = {
    **dict.fromkeys(
        ("checks", "earlier_id", "since_then", "is_untouched", "part", "nearest"), True
    ),
    "proof": {"runs", "snapshot", "is_outdated"},
}
"""The fields of a finding that each review works out anew."""


def is_open(finding: Finding) -> bool:
    """Whether a finding is neither dismissed nor refuted. One that is not placed is open too."""
    return not finding.dismissed and finding.status != "refuted"


class LeftOut(Frozen):
    """What the summary keeps of a finding that it has no room for."""

    severity: Severity
    is_open: bool = True
    quote_digest: str
    """Hash of its path and quote."""

    @classmethod
    def of(cls, finding: Finding) -> "LeftOut":
        place = f"{finding.path}\n{finding.quote}".encode(errors="replace")
        digest = hashlib.sha256(place).hexdigest()[:8]
        return cls(severity=finding.severity, is_open=is_open(finding), quote_digest=digest)

    def is_at_least(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)

    def is_among(self, others: Sequence["LeftOut"]) -> bool:
        """Whether one of the others is about the same code, and no milder."""
        same_code = (other for other in others if other.quote_digest == self.quote_digest)
        return any(other.is_at_least(self.severity) for other in same_code)


class ReviewState(Frozen):
    """In the summary."""

    debate_id: str | None = None
    """The review that `findings` come from. Null until one has finished."""
    head: Commit | None = None
    """The commit that it reviewed."""
    findings: list[Finding] = []
    left_out: dict[str, LeftOut] = {}
    """By id: the findings that are not in `findings`. One that no thread holds either is lost."""
    fixed: list[str] = []
    """The ids of all fixed findings, for threads that a run which was cut off did not edit."""
    refused: list[str] = []
    """The ids of the findings whose comment GitHub refused. They are tried after the others."""
    last_number: int = 0
    baseline: Baseline | None = None
    """Without its text, which git makes again from its two commits."""
    dismissals: dict[str, str] = {}
    """By the key of each request that has been acted on: the finding that it names."""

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
        raised = [LeftOut.of(finding) for finding in review.findings if not finding.earlier_id]
        return self.copy_with(
            debate_id=record.debate_id,
            head=scope.head if scope else None,
            findings=list(review.findings),
            left_out={id: lost for id, lost in self.left_out.items() if not lost.is_among(raised)},
            fixed=[*self.fixed, *(finding.id for finding in record.fixed)],
            last_number=max(review.last_number, self.last_number),
            baseline=baseline and baseline.copy_with(text=""),
        )

    @property
    def fits_whole(self) -> bool:
        return Marker.of(SUMMARY, self).fits

    def marker(self, stored: Collection[str] = (), inline: Collection[str] = ()) -> Marker:
        """Returns the state in a marker that fits.

        Args:
            stored: The ids of the findings that their threads hold as they are now.
            inline: The ids of those that have a thread, or are about to get one.
        """
        for findings in self._findings_to_try(stored, inline):
            kept = {finding.id for finding in findings}
            left_out = {f.id: LeftOut.of(f) for f in self.findings if f.id not in kept}
            state = self.copy_with(findings=findings, left_out=self.left_out | left_out)
            if (marker := Marker.of(SUMMARY, state)).fits:
                return marker
        raise DebateError("the summary has no room for the ids of so many findings.")

    def _findings_to_try(
        self, stored: Collection[str], inline: Collection[str]
    ) -> Iterator[list[Finding]]:
        """Yields what to keep, from the best choice to the worst.

        First the outputs of tests go, then the findings that their threads hold, then the others'
        prose, then the longest tests, then the mildest findings.
        """
        yield self.findings
        if (findings := list(map(_without_outputs, self.findings))) != self.findings:
            yield findings
        worst_first = sorted(
            findings,
            key=lambda f: (not is_open(f), -SEVERITIES.index(f.severity), not f.is_proved),
        )
        only_here = [finding for finding in worst_first if finding.id not in stored]
        for some in _shorter_lists([finding for finding in worst_first if finding.id in stored]):
            yield [*only_here, *some]
        shortest_first = sorted((f for f in only_here if f.proof), key=_test_size)
        for proved in (shortest_first, *_shorter_lists(shortest_first)):
            ids = {finding.id for finding in proved}
            findings = [f if f.id in ids else f.copy_with(proof=None) for f in only_here]
            if proved is not shortest_first:
                yield findings
            for chars in _SHORTENED_EXPLANATION_CHARS:
                shortened = [_with_less_prose(finding, chars) for finding in findings]
                yield shortened
        yield from _shorter_lists(sorted(shortened, key=lambda finding: finding.id in inline))


class ThreadState(Frozen):
    """In a finding's own comment. It stands in where the summary does not hold the finding."""

    debate_id: str
    outcome: Outcome
    finding: Finding | None = None
    """Null once it is fixed or dropped."""
    text_digest: str = ""
    """Hash of what the comment says of the finding. The comment is edited when that changes."""

    def holds(self, finding: Finding) -> bool:
        """Whether it has the finding as it is now, but for what each review works out anew."""
        return self.finding is not None and _are_alike(self.finding, finding)

    def whole_version_of(self, finding: Finding) -> Finding:
        """Returns its own finding if the given one is that with less prose, and else the given."""
        if (own := self.finding) and any(_are_alike(finding, less) for less in _shortened(own)):
            return own
        return finding

    def marker(self, id: str) -> Marker:
        if self.finding:
            for finding in (
                self.finding,
                _without_outputs(self.finding),
                *_shortened(self.finding),
            ):
                if (marker := Marker.of(id, self.copy_with(finding=finding))).fits:
                    return marker
        return Marker.of(id, self.copy_with(finding=None))


def _are_alike(one: Finding, other: Finding) -> bool:
    first, second = (_without_outputs(each).model_dump(exclude=_ANEW) for each in (one, other))
    return first == second


def _shortened(finding: Finding) -> list[Finding]:
    """Returns ever smaller versions of a finding: with less prose, and then without its test."""
    finding = _without_outputs(finding)
    less = [_with_less_prose(finding, chars) for chars in _SHORTENED_EXPLANATION_CHARS]
    if not finding.proof:
        return less
    return [*less, *(each.copy_with(proof=None) for each in (finding, *less))]


def _without_outputs(finding: Finding) -> Finding:
    """Returns a finding with only what a later review needs of its proof: a test that failed."""
    if not (finding.proof and finding.proof.holds):
        return finding.copy_with(proof=None)
    runs = [run.copy_with(output="") for run in finding.proof.runs]
    return finding.copy_with(proof=finding.proof.copy_with(runs=runs))


def _test_size(finding: Finding) -> int:
    return len(finding.proof.model_dump_json()) if finding.proof else 0


def _with_less_prose(finding: Finding, chars: int) -> Finding:
    """Returns a smaller finding. Its quote and its hashes stay, by which it is found again."""
    return finding.without_fix().copy_with(
        explanation=shorten(finding.explanation, chars),
        nearest=None,
        duplicates=[],
        checks=[check.copy_with(explanation="") for check in finding.checks],
    )


def _shorter_lists(findings: list[Finding]) -> Iterator[list[Finding]]:
    """Yields the list with a quarter less each time, down to nothing."""
    while findings:
        findings = findings[: len(findings) * 3 // 4]
        yield findings
