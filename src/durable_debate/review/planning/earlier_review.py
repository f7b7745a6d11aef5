"""What a review takes over from the one before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from durable_debate.models.errors import BadInputError, OpenDebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import DIFF_NAME, Baseline, Finding, ReviewScope


@dataclass(frozen=True)
class EarlierReview:
    """It comes from a record, or from what was posted on a pull request."""

    debate_id: str
    findings: Sequence[Finding] = ()
    """All but the fixed ones."""
    last_number: int = 0
    """The highest number that a finding's id has had."""
    description: str = ""
    exclude: Sequence[str] = ()
    paths: Sequence[str] = ()
    base: str | None = None
    """Where the change starts, unless the next review is told another start."""
    rules_commit: str | None = None
    staged: bool = False
    baseline: Baseline | None = field(default=None, repr=False)
    """The change as the last whole review read it. Without its text, git is asked for that."""

    @classmethod
    def of(cls, record: DebateRecord) -> "EarlierReview":
        if not record.is_review:
            raise BadInputError(f"since: {record.debate_id} is a debate, and not a review.")
        if record.is_open:
            raise OpenDebateError.named(record.debate_id)
        scope = record.config.review_scope or ReviewScope()
        known = [*record.findings, *record.fixed, *scope.earlier]
        # A review that ended before it was planned has none of the findings that it was given.
        findings = record.findings if record.findings or record.turns else _unsettled(record, scope)
        return cls(
            debate_id=record.debate_id,
            findings=findings,
            last_number=max([scope.last_number or 0, *(finding.number for finding in known)]),
            description=record.topic.description,
            exclude=scope.exclude,
            paths=scope.paths,
            base=scope.base,
            rules_commit=scope.rules_commit,
            staged=scope.staged,
            baseline=_baseline_after(record, scope),
        )


def _unsettled(record: DebateRecord, scope: ReviewScope) -> Sequence[Finding]:
    return () if record.status == "completed" else scope.earlier


def _baseline_after(record: DebateRecord, scope: ReviewScope) -> Baseline | None:
    """Returns the record's own diff if every seat read all of it, and else its baseline."""
    diff = next((file for file in record.config.files if file.name == DIFF_NAME), None)
    rules = {text.name for text in scope.rules}
    # A file that was not shown is not in the diff, and an unplaced finding is carried on.
    is_whole = record.status == "completed" and all(
        gap.kind in ("file", "finding") and gap.path not in rules for gap in record.gaps
    )
    if not (is_whole and diff and scope.brief):
        return None if scope.baseline and scope.baseline.text_ref else scope.baseline
    if diff.text_ref:  # The record has only a preview.
        return None
    head = None if scope.uncommitted else scope.head
    return Baseline(name=DIFF_NAME, text=diff.text, brief=scope.brief, base=scope.base, head=head)
