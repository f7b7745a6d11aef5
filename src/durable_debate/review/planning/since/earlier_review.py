"""What a review takes over from the one before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from durable_debate.models.errors import BadInputError, OpenDebateError
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Finding
from durable_debate.models.review_scope import Baseline, ReviewScope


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
    """Where the change starts, unless the next review is told another start.

    This and the next five fields are as in `ReviewScope`.
    """
    head: str | None = None
    branch: str | None = None
    base_branch: str | None = None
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
        return cls(
            debate_id=record.debate_id,
            findings=_findings_after(record, scope),
            last_number=max([scope.last_number or 0, *(finding.number for finding in known)]),
            description=record.topic.description,
            exclude=scope.exclude,
            paths=scope.paths,
            base=scope.base,
            head=scope.head,
            branch=scope.branch,
            base_branch=scope.base_branch,
            rules_commit=scope.rules_commit,
            staged=scope.staged,
            baseline=_baseline_after(record, scope),
        )


def _findings_after(record: DebateRecord, scope: ReviewScope) -> Sequence[Finding]:
    """A review that ended before it was planned has none of the findings that it was given."""
    was_planned = record.status == "completed" or record.findings or record.turns
    return record.findings if was_planned else scope.earlier


def _baseline_after(record: DebateRecord, scope: ReviewScope) -> Baseline | None:
    """Returns a diff that was read whole, and whose open findings are all carried on."""
    # A file that was not shown is not in the diff, and an unplaced finding is carried on.
    if record.status == "completed" and all(gap.kind in ("file", "finding") for gap in record.gaps):
        baseline = _own_diff(record, scope)
    else:
        # If a fix since the baseline were undone, the fault would be back, with nothing to read.
        carried = {finding.id for finding in _findings_after(record, scope)}
        baseline = scope.baseline if all(f.id in carried for f in scope.earlier) else None
    return None if baseline and baseline.text_ref else baseline  # That is only a preview.


def _own_diff(record: DebateRecord, scope: ReviewScope) -> Baseline | None:
    diff = record.config.reviewed_diff
    if not (diff and scope.instructions_hash):
        return None
    head = None if scope.uncommitted else scope.head
    return Baseline(
        **dict(diff), instructions_hash=scope.instructions_hash, base=scope.base, head=head
    )
