"""Looks up the findings of an earlier review in the change as it is now."""

from collections.abc import Mapping, Sequence

from durable_debate.files.lines import on_one_line
from durable_debate.models.config import DebateConfig
from durable_debate.models.left_out import needs_no_review
from durable_debate.models.plan import Plan
from durable_debate.models.review import PRODUCT, Check, Claim, Finding
from durable_debate.models.review_scope import ReviewPlan, ReviewScope
from durable_debate.models.stored_text import StoredText
from durable_debate.review.placing.excerpts import ExcerptFinder
from durable_debate.review.placing.surroundings import is_the_same_code
from durable_debate.review.planning.parts import parts_of
from durable_debate.review.planning.since.increment import files_since_baseline, rewritten_as
from durable_debate.review.rules.findings import status_of


def with_earlier_findings(
    plan: Plan, config: DebateConfig, repository: Mapping[str, str] | None
) -> Plan:
    """Returns the plan with the findings that the review starts from."""
    if not (plan.review and (scope := config.review_scope)):
        return plan
    finder = ExcerptFinder(repository, {file.name: file.text for file in config.files})
    earlier, gone, changed, secrets = [], [], [], list(scope.secrets or ())
    # The repository that comes with a given diff may not have it applied.
    snapshot = plan.snapshot.hash if plan.snapshot and scope.base else None
    for finding in (_with_proof_dated(finding, plan) for finding in scope.earlier):
        if finding.seat == PRODUCT:
            now = _secret_again(finding, secrets, scope)
        else:
            now = _looked_up(finding, finder, config)
        if now:
            has_changed = now.since_then == "quote_gone" or now.file_digest != finding.file_digest
            is_untouched = bool(
                snapshot and snapshot == finding.snapshot_digest and not has_changed
            )
            earlier.append(now.copy_with(is_untouched=is_untouched))
            changed += [now.id] if has_changed else []
        elif finding.stands:
            gone.append(finding)
    last_number = max([scope.last_number or 0, *(finding.number for finding in scope.earlier)])
    review = plan.review.copy_with(
        earlier=earlier, gone=gone, changed=changed, secrets=secrets, last_number=last_number
    )
    return plan.copy_with(review=_with_parts_for_checking(review, plan, config))


def _with_proof_dated(finding: Finding, plan: Plan) -> Finding:
    """Keeps a proof that was run on this very code. Of the others, only a reproduction matters."""
    proof = finding.proof
    if not proof or (proof.runs and plan.snapshot and proof.snapshot == plan.snapshot.hash):
        return finding.copy_with(proof=proof and proof.copy_with(is_outdated=False))
    return finding.copy_with(
        proof=proof.copy_with(is_outdated=True, fix_works=None) if proof.holds else None
    )


def _with_parts_for_checking(review: ReviewPlan, plan: Plan, config: DebateConfig) -> ReviewPlan:
    """Gives each earlier finding the part that it is checked with."""
    parts, first = review.parts, 0
    to_check = [
        finding
        for finding in review.earlier
        if finding.seat != PRODUCT and not (finding.dismissed or finding.status == "refuted")
    ]
    if review.is_incremental and to_check and config.review_scope:
        # Its file may be unchanged, and the fault fixed elsewhere. So what is new is shown too.
        files = files_since_baseline(config, to_check) or []
        parts = parts_of(plan, config.review_scope, files, excerpts=True) or [StoredText()]
        review, first = review.copy_with(finding_parts=parts), len(review.parts)
    earlier = [
        finding
        if finding.seat == PRODUCT
        else finding.copy_with(part=first + _part_with(finding, parts))
        for finding in review.earlier
    ]
    return review.copy_with(earlier=earlier)


def _looked_up(finding: Finding, finder: ExcerptFinder, config: DebateConfig) -> Finding | None:
    """Returns a finding at its new place, or None if nothing is left to ask about it."""
    if config.review_scope and finding.path in config.review_scope.skipped:
        return finding.copy_with(since_then="out_of_sight")
    if place := finding.verified and finder.find_again(finding):
        checks = [check for check in finding.checks if not _is_outdated(check, finder)]
        found = finding.at(place).copy_with(
            file_digest=finder.digest(place.path), checks=checks, since_then="in_sight"
        )
        if not (finding.stands or is_the_same_code(finding, found)):
            return None  # It was settled for other code.
        return found.copy_with(status=status_of(found))
    if not finder.can_see(finding.path):
        return finding.copy_with(since_then="out_of_sight")
    if finding.verified and not finding.stands:  # It was settled for code that is gone.
        return None
    nearest = finder.nearest(finding.path, finding.quote, removed_too=finding.removed)
    if not finding.verified:
        return finding.copy_with(nearest=nearest, since_then="in_sight")
    nearest = rewritten_as(finding, config) or nearest
    is_deleted = finder.is_deleted(finding.path)
    if is_deleted and not nearest:
        return None
    if nearest and (is_deleted or nearest.path == finder.path_now(finding.path)):
        finding = finding.copy_with(
            **nearest.model_dump(include={"path", "start_line", "end_line"})
        )
    return finding.copy_with(nearest=nearest, since_then="quote_gone")


def _secret_again(finding: Finding, secrets: list[Claim], scope: ReviewScope) -> Finding | None:
    """Returns an earlier finding of a key, if the key is still there. Takes it out of `secrets`."""
    for claim in secrets:
        is_same_file = claim.path == finding.path  # A file has at most one such finding.
        if is_same_file and (claim.file_digest == finding.file_digest or not finding.dismissed):
            secrets.remove(claim)
            return finding.at(claim).copy_with(title=claim.title)
    return finding if needs_no_review(scope.skipped.get(finding.path)) else None


def _is_outdated(check: Check, finder: ExcerptFinder) -> bool:
    """Whether the code that a check relied on is gone."""
    return check.verified and finder.can_see(check.path) and not finder.find_again(check)


def _part_with(finding: Finding, parts: Sequence[StoredText]) -> int:
    """Returns the part of the material that shows a finding's code, or else its file."""
    place = finding.nearest or finding
    line = on_one_line(max(map(str.strip, place.quote.split("\n")), key=len))
    fits = [(place.path in part.text, line in part.text) for part in parts]
    return fits.index(max(fits)) if parts else 0
