"""What a review's report says, in order: the result, the findings, then what was set aside."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from durable_debate.models.errors import BadInputError
from durable_debate.models.linked_text import joined
from durable_debate.models.proof import Proof
from durable_debate.models.record import DebateRecord
from durable_debate.models.review import Check, Excerpt, Finding
from durable_debate.models.text import shorten
from durable_debate.reports import words
from durable_debate.reports.blocks import Block, Diff, Heading, Items, Line, Speech, Verbatim
from durable_debate.review.reports import proof
from durable_debate.review.reports import words as review_words
from durable_debate.review.reports.fix_diff import fix_diff
from durable_debate.review.reports.scope import reading_line, team_line

_SKIPPED_IN_BRIEF = _GAPS_IN_BRIEF = 10

ShowProof = Callable[[Proof], Iterable[Block]]


def report(record: DebateRecord) -> Iterator[Block]:
    """Yields a review's sections."""
    yield Heading("Review")
    yield from result(record, whole=True)
    if standing := [finding for finding in record.findings if finding.stands]:
        yield Heading("Findings" if record.status == "completed" else "Findings so far")
    for finding in standing:
        yield from in_full(finding, record)
    if unplaced := behind_gaps(record):
        yield Heading("Not placed")
    for finding in unplaced:
        yield from in_full(finding, record)
    if record.fixed:
        yield Heading("Fixed")
        for finding in record.fixed:
            yield from fixed_in_full(finding)
    if aside := not_standing(record):
        yield Heading("Set aside")
        for finding in aside:
            yield from in_full(finding, record)


def behind_gaps(record: DebateRecord) -> list[Finding]:
    """Returns the findings that keep the review from passing, though nobody could place them."""
    ids = {gap.finding for gap in record.gaps}
    return [finding for finding in record.findings if finding.id in ids]


def not_standing(record: DebateRecord) -> list[Finding]:
    unplaced = behind_gaps(record)
    return [f for f in record.findings if not f.stands and f not in unplaced]


def require_review(record: DebateRecord, format: str) -> None:
    if not record.is_review:
        raise BadInputError(
            f"{record.debate_id} is not a review, so it has no findings to write as {format}. "
            "Export it as markdown, or start a review with `debate review`."
        )


def result(record: DebateRecord, *, whole: bool) -> Iterator[Block]:
    """Yields the headline, what is missing from the review, and what it covered."""
    yield Line(review_words.headline(record), strong=True)
    waiting = [f"It is {words.WAITS[record.waiting]}."] if record.waiting else []
    gaps = [f"Gap: {line}" for line in review_words.gaps(record, None if whole else _GAPS_IN_BRIEF)]
    if lines := [*waiting, *gaps, *_scope(record, whole)]:
        yield Items(lines)


def in_full(
    finding: Finding, record: DebateRecord, show_proof: ShowProof = proof.in_full
) -> Iterator[Block]:
    scope, age = record.config.review_scope, []
    if finding.earlier_id:
        age = ["still open" if finding.stands else "as before"]
        age += ["the quoted code has changed"] * (finding.since_then == "quote_gone")
    elif scope and scope.since:
        age = ["new"]
    state = [review_words.status(finding), *filter(None, [proof.label(finding)]), *age]
    title = f"{finding.id} · {finding.severity} · {finding.title}"
    yield Heading(title + ("" if finding.stands else f" ({state[0]})"), 3, not finding.stands)
    yield Line(joined([review_words.place(finding), *state], " · "), strong=True)
    if dismissal := review_words.dismissal(finding):
        yield Line(dismissal)
    yield from _case(finding, show_proof)


def rule_and_fix(finding: Finding) -> Iterator[Block]:
    """Yields the team's rule that a finding rests on, and its fix as a diff."""
    if (rule := finding.rule) and rule.verified:
        # No link: the rule is the base commit's, and a link would open the changed file.
        yield Line(f"The team's rule, at {rule.path}:{rule.start_line}:")
        yield from _quote(rule)
    if claim := finding.claim_with_fix:
        whose = [] if claim is finding else [f" by {claim.seat}, at ", review_words.place(claim)]
        failed = ", which did not make the test pass" if proof.has_a_failed_fix(finding) else ""
        yield Line(joined(["Fix", *whose, f"{failed}:"]))
        yield Diff(fix_diff(claim))


def in_a_line(finding: Finding) -> str:
    label = f"{finding.id} {review_words.status(finding)}"
    parts = [label, proof.label(finding), review_words.place(finding), shorten(finding.title, 100)]
    return joined(filter(None, [*parts, shorten(review_words.dismissal(finding), 200)]), " · ")


def fixed_in_full(finding: Finding) -> Iterator[Block]:
    yield Heading(f"{finding.id} · {finding.severity} · {finding.title}", 3, True)
    yield Line(f"{finding.path} · {review_words.why_fixed(finding)}", strong=True)
    yield from _case(finding.copy_with(proof=None), proof.in_full)  # It was of the old code.


def fixed_line(finding: Finding) -> str:
    what = f"{finding.id} · {finding.path} · {shorten(finding.title, 100)}"
    return f"{what} · {review_words.why_fixed(finding)}"


def _case(finding: Finding, show_proof: ShowProof) -> Iterator[Block]:
    """Yields the quote, the reason, the fix and the proof, then what each other seat said."""
    yield from _quote(finding)
    if finding.nearest and finding.nearest.quote:
        yield Line(joined(["The nearest lines are at ", review_words.place(finding.nearest), ":"]))
        yield from _quote(finding.nearest)
    yield from _reason(finding.explanation)
    yield from rule_and_fix(finding)
    if finding.proof:
        yield from show_proof(finding.proof)
    yield Line(f"Raised by {', '.join(finding.raised_by)}.")
    for claim in finding.duplicates:
        where = [] if _same_lines(claim, finding) else [", ", review_words.place(claim)]
        who = f"In the words of {claim.seat} ({claim.severity}"
        yield Line(joined([who, *where, f"): {claim.title}"]))
        yield from _reason(claim.explanation)
    for check in finding.checks:
        yield Line(joined([_round_of(check, finding.checks), review_words.check_line(check)]))
        if not _same_lines(check, finding):
            yield from _quote(check)
        yield from _reason(check.explanation)


def _round_of(check: Check, checks: Sequence[Check]) -> str:
    return f"Round {check.round}: " if any(other.round > 1 for other in checks) else ""


def _same_lines(a: Excerpt, b: Excerpt) -> bool:
    return a.verified and review_words.place(a) == review_words.place(b)


def _quote(excerpt: Excerpt) -> list[Block]:
    return [Verbatim(excerpt.quote.strip("\n"))] if excerpt.quote.strip() else []


def _reason(explanation: str) -> list[Block]:
    return [Speech(explanation)] if explanation.strip() else []


def _scope(record: DebateRecord, whole: bool) -> Iterator[str]:
    scope = record.config.review_scope
    names = ", ".join(file.name for file in record.config.files)
    if source := (scope and scope.source) or shorten(names, 300):
        yield f"{'Reviewed' if record.status == 'completed' else 'To review'}: {source}"
    if not scope:
        return
    if (scope.rules or scope.settings_file) and (team := team_line(scope)):
        yield team
    gaps = {gap.path for gap in record.gaps if gap.kind == "file"}
    skipped = [(path, why) for path, why in scope.skipped.items() if path not in gaps]
    shown = len(skipped) if whole else _SKIPPED_IN_BRIEF
    yield from (f"Skipped {path}: {why}" for path, why in skipped[:shown])
    for why, count in Counter(why for _, why in skipped[shown:]).items():
        yield f"Skipped {count:,} more: {why}"
    if record.status == "completed" and (reading := reading_line(scope)):
        yield reading
    if scope.since and record.status == "completed":
        is_new = Counter(not finding.earlier_id for finding in record.findings if finding.stands)
        counts = f"{is_new[True]} new, {is_new[False]} still open, {len(record.fixed)} fixed"
        yield f"Since {scope.since}: {counts}"
