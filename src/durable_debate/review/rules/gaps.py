"""What a review did not do. Its headline, exports and exit code all follow from this one list."""

from collections.abc import Iterator, Mapping, Sequence

from durable_debate.models.calls import calls_of, not_handed_over
from durable_debate.models.left_out import needs_no_review
from durable_debate.models.messages import has_code
from durable_debate.models.record import DebateRecord, DebateResult, Verdict
from durable_debate.models.review import PRODUCT, Finding, Gap, distinct_voices
from durable_debate.models.text import plural, shorten
from durable_debate.models.turn import Turn


def gaps_of(result: DebateResult, turns: Sequence[Turn], skipped: Mapping[str, str]) -> list[Gap]:
    """Returns a review's gaps. `skipped`: the changed files that no seat was shown, and why."""
    files = list(_unseen_files(skipped, result.findings))
    if result.is_open:  # What it lacks may still come.
        return files
    turns = not_handed_over(turns)
    return [
        *_skipped_stages(result),
        *_unread_replies(turns),
        *_missing_repairs(turns, result.findings),
        *_unplaced_findings(result.findings),
        *files,
    ]


def gap_of_cut_rules(path: str) -> Gap:
    reason = f"The rules in {path} are too long for the seats, who were shown only their start."
    return Gap(kind="rules", path=path, reason=reason)


def with_gaps(result: DebateResult, gaps: list[Gap]) -> DebateResult:
    """Returns the result of a review. With a gap it never says "No findings"."""
    if not gaps or result.status != "completed":
        return result.copy_with(gaps=gaps)
    headline = incomplete_headline(result, gaps)
    return result.copy_with(
        gaps=gaps,
        headline=headline,
        answer=result.answer if _has_findings(result) else "Incomplete",
        final_position="\n".join([headline, *result.final_position.splitlines()[1:]]),
        degraded=True,
    )


def with_derived_gaps(record: DebateRecord) -> DebateRecord:
    """Gives a review that was stored without gaps those that its turns and skipped files show."""
    if not record.is_review:
        return record
    scope = record.config.review_scope
    return record.copy_with(gaps=gaps_of(record, record.turns, scope.skipped if scope else {}))


def incomplete_headline(verdict: Verdict, gaps: Sequence[Gap]) -> str:
    if _has_findings(verdict):
        found = verdict.headline
    elif any(finding.status == "unverified" for finding in verdict.findings):
        found = "What the seats raised was not found in the source."
    else:
        found = "It found nothing in the part that was done."
    return f"The review is incomplete, with {plural(len(gaps), 'gap')}. {found}"


def unplaced_but_backed(findings: Sequence[Finding]) -> list[Finding]:
    """Returns the findings that two seats raise or confirm, though no quote of them is true.

    Seats that misquote the same file count together, even if their findings were not merged.
    """
    unplaced = [f for f in findings if f.status == "unverified" and not f.dismissed]
    return [
        finding
        for finding in unplaced
        if len(_backers_of([other for other in unplaced if _may_be_one(finding, other)])) > 1
    ]


def _backers_of(findings: Sequence[Finding]) -> set[str]:
    backers = (seat for finding in findings for seat in finding.backers)
    claims = [claim for finding in findings for claim in (finding, *finding.duplicates)]
    checks = [check for finding in findings for check in finding.checks]
    return distinct_voices(backers, [*claims, *checks])


def _has_findings(verdict: Verdict) -> bool:
    return any(finding.stands for finding in verdict.findings)


def _may_be_one(a: Finding, b: Finding) -> bool:
    is_near = a.nearest and b.nearest and a.nearest.overlaps(b.nearest)
    return bool(is_near) or a.path == b.path


def _skipped_stages(result: DebateResult) -> Iterator[Gap]:
    if result.status == "cancelled":
        yield Gap(kind="stage", reason="The review was cancelled.")
    elif said := (result.error_message or "").partition("\n")[0]:
        yield Gap(kind="stage", reason=said[:1].upper() + said[1:])


def _unread_replies(turns: Sequence[Turn]) -> Iterator[Gap]:
    """Yields a gap for each reply that was lost, and for the parts that a seat never got."""
    replies = [turn for turn in turns if turn.role == "debater" and not turn.aside]
    replies.sort(key=lambda turn: turn.number)
    parts = {turn.chunk_index for turn in replies if not turn.round}
    for turn in replies:
        where = f"part {turn.chunk_index + 1}" if len(parts) > 1 and not turn.round else turn.title
        if not turn.review.was_read:
            why = turn.error_message or turn.unread_because or ""
            reason = f"No usable reply from {turn.seat} ({where}). {shorten(why, 500)}"
        elif turn.truncated:
            reason = f"The reply of {turn.seat} was cut short ({where})."
        elif turn.review.unread_findings:
            count = plural(turn.review.unread_findings, "finding")
            reason = f"{count} of {turn.seat} went unread ({where}). {turn.unread_because or ''}"
        else:
            continue
        yield Gap(kind="seat", seat=turn.seat, reason=reason.strip())
    for seat in dict.fromkeys(turn.seat for turn in replies):
        if unasked := parts - {t.chunk_index for t in replies if t.seat == seat and not t.round}:
            reason = f"{seat} had dropped out, and did not read {plural(len(unasked), 'part')}."
            yield Gap(kind="seat", seat=seat, reason=reason)


def _missing_repairs(turns: Sequence[Turn], findings: Sequence[Finding]) -> Iterator[Gap]:
    """Yields a gap where a seat had no chance to mend a quote that is still not found."""
    had_a_repair = {
        (turn.seat, turn.chunk_index)
        for turn, *repairs in calls_of(turns)
        if any(repair.review.claims is not None for repair in repairs)
    }
    raised = {
        (claim.seat, claim.title, turn.chunk_index)
        for turn in turns
        for claim in turn.review.claims or ()
    }
    for finding in findings:
        if finding.status != "unverified" or finding.dismissed:
            continue
        for claim in (finding, *finding.duplicates):
            is_of_this_review = (claim.seat, claim.title, claim.part) in raised
            if is_of_this_review and (claim.seat, claim.part) not in had_a_repair:
                reason = (
                    f"The quote that {claim.seat} gave for {finding.id} is not in the source, "
                    "and its repair was skipped or failed."
                )
                yield Gap(kind="repair", seat=claim.seat, finding=finding.id, reason=reason)


def _unplaced_findings(findings: Sequence[Finding]) -> Iterator[Gap]:
    for finding in unplaced_but_backed(findings):
        reason = (
            f"Several seats see {finding.id} ({finding.severity}), but none could quote its "
            f"place in the source: {shorten(finding.title, 150)}"
        )
        yield Gap(kind="finding", path=finding.path or None, finding=finding.id, reason=reason)


def _unseen_files(skipped: Mapping[str, str], findings: Sequence[Finding]) -> Iterator[Gap]:
    accepted = {f.path for f in findings if f.seat == PRODUCT and f.dismissed}
    for path, why in skipped.items():
        if not needs_no_review(why) and not (has_code(why, "secret") and path in accepted):
            yield Gap(kind="file", path=path, reason=f"No seat was shown {path}, which {why}.")
