"""The findings of a review: their ids, their merging, and what their checks come to."""

from collections import Counter
from collections.abc import Iterable, Sequence

from durable_debate.models.proof import Proof
from durable_debate.models.record import Verdict
from durable_debate.models.review import (
    PRODUCT,
    SEVERITIES,
    STANDING,
    Check,
    Claim,
    Finding,
    FindingStatus,
    distinct_voices,
)
from durable_debate.models.review_scope import ReviewPlan
from durable_debate.models.text import plural
from durable_debate.review.rules.shortening import (
    fitting_a_payload,
    without_fixes,
    without_test_texts,
)


class Findings:
    """The findings of a running review. None that is added is ever dropped or reworded."""

    def __init__(self, plan: ReviewPlan, reproduced: Sequence[tuple[str, str]] = ()) -> None:
        """`reproduced`: as in `ForkState`."""
        self._plan, self._reproduced = plan, reproduced
        numbers = [finding.number for finding in (*plan.earlier, *plan.gone)]
        self._count = max([plan.last_number, *numbers])
        self._by_id: dict[str, Finding] = {}
        self._settled: set[str] = set()
        """Earlier findings that were refuted or dismissed. They are not checked again."""
        self._raised_now: dict[str, set[str]] = {}
        self._asked: dict[str, dict[str, Check | None]] = {}
        """By finding and seat: its last check in this review, or None if it gave none."""
        for earlier in plan.earlier:
            checks = [] if earlier.stands else earlier.checks
            self._enter(
                _without_stale_fixes(earlier).copy_with(earlier_id=earlier.id, checks=checks)
            )
            if earlier.dismissed or earlier.status == "refuted":
                self._settled.add(earlier.id)

    @property
    def settled(self) -> list[Finding]:
        return [finding for finding in self.of_seats if finding.id in self._settled]

    @property
    def of_seats(self) -> list[Finding]:
        """All but the product's own, which are about text that the seats are not shown."""
        return [finding for finding in self._by_id.values() if finding.seat != PRODUCT]

    def add(self, claims: Iterable[Claim]) -> None:
        for claim in claims:
            same = next((old for old in self.of_seats if _is_a_repeat(old, claim)), None)
            self._count += 1
            id = f"F{self._count}"
            self._enter(Finding(**dict(claim), id=id, raised_by=[claim.seat]))
            self._raised_now[id].add(claim.seat)
            if same:
                self._fold(id, into=same.id)

    def merge(self, groups: Iterable[Sequence[str]]) -> None:
        """Folds each group of ids into its first finding. Two earlier findings stay apart."""
        merged_into: dict[str, str] = {}
        for ids in groups:
            roots = {merged_into.get(id, id) for id in ids}
            group = [finding for finding in self.of_seats if finding.id in roots]
            for finding in (finding for finding in group[1:] if not finding.earlier_id):
                home = next(other for other in group if self._can_take(other, finding))
                if home is not finding:
                    self._fold(finding.id, into=home.id)
                    moved = [id for id, root in merged_into.items() if root == finding.id]
                    merged_into |= dict.fromkeys([finding.id, *moved], home.id)

    def to_check(self, seat: str, round: int) -> list[Finding]:
        """Returns those that a seat did not raise, and in later rounds the disputed ones."""
        open_ones = [finding for finding in self.of_seats if finding.id not in self._settled]
        if round > 1:
            return [finding for finding in open_ones if finding.status == "disputed"]
        return [finding for finding in open_ones if seat not in self._raised_now[finding.id]]

    def add_checks(self, checks: Iterable[Check], *, asked: Iterable[tuple[str, str]] = ()) -> None:
        """`asked`: each finding's id with a seat that was asked about it."""
        for id, seat in asked:
            self._asked[id].setdefault(seat, None)
        checks = [check for check in checks if check.id in self._by_id]
        for check in checks:
            finding, self._asked[check.id][check.seat] = self._by_id[check.id], check
            self._store(finding.copy_with(checks=[*finding.checks, check]))
        for check in sorted(checks, key=lambda check: check.verdict != "confirm"):
            finding = self._by_id[check.id]
            is_about_it = check.verdict == "unsure" and check.path == finding.path
            if check.verified and (check.verdict == "confirm" or is_about_it):
                self._store(_placed(finding, check))

    @property
    def to_test_again(self) -> list[Finding]:
        """Those that come with the test of an earlier review, even if seats call them fixed."""
        return [
            f for f in self.of_seats if f.proof and f.proof.command and self._is_to_be_tested(f)
        ]

    @property
    def to_prove(self) -> list[Finding]:
        """Those that need a test to be written, the worst first."""
        wanted = [
            finding
            for finding in self.of_seats
            if not (finding.proof and finding.proof.command) and self._is_to_be_tested(finding)
        ]
        return sorted(wanted, key=lambda finding: (_order(finding), finding.number))

    def add_proof(self, id: str, proof: Proof) -> None:
        proof = proof.copy_with(was_reproduced=self._was_reproduced(finding := self._by_id[id]))
        self._store(finding.copy_with(proof=proof))

    def _is_to_be_tested(self, finding: Finding) -> bool:
        is_open = finding.stands and not self._is_fixed(finding)
        return not finding.dismissed and (is_open or self._was_reproduced(finding))

    def _was_reproduced(self, finding: Finding) -> bool:
        return finding.is_proved or (finding.path, finding.title) in self._reproduced

    def state(self) -> Verdict:
        """Returns the findings as they stand, with no headline."""
        fixed = [finding for finding in self._by_id.values() if self._is_fixed(finding)]
        findings = sorted((f for f in self._by_id.values() if f not in fixed), key=_order)
        gone = [finding.copy_with(earlier_id=finding.id, checks=[]) for finding in self._plan.gone]
        fixed = [without_test_texts(without_fixes(finding)) for finding in (*gone, *fixed)]
        return Verdict(findings=fitting_a_payload(findings), fixed=fixed)

    def verdict(self) -> Verdict:
        state = self.state()
        standing = [finding for finding in state.findings if finding.stands]
        unplaced = sum(f.status == "unverified" and not f.dismissed for f in state.findings)
        counts = Counter(finding.severity for finding in standing)
        worst = ", ".join(f"{counts[level]} {level}" for level in SEVERITIES[::-1] if counts[level])
        answer = plural(len(standing), "finding") if standing else "No findings"
        if standing:
            headline = f"{answer}: {worst}."
        elif unplaced:
            headline = "No finding stands."
        elif self._plan.parts or self._plan.is_incremental:
            headline = "No findings."
        else:
            why = ": every changed file was left out" * self._plan.all_skipped
            headline = f"There is nothing to review{why}."
        if reproduced := sum(map(_is_reproduced_now, standing)):
            headline += f" Reproduced by a test: {reproduced}."
        if unplaced:
            headline += f" Raised, but not found in the source: {unplaced}."
        text = "\n".join([headline, *map(_line, standing[:100])])
        return state.copy_with(
            headline=headline, answer=answer, final_position=text, decided_by="voting"
        )

    def _can_take(self, finding: Finding, duplicate: Finding) -> bool:
        """Whether a duplicate may be folded in. A settled finding cannot hide a worse one."""
        is_worse = SEVERITIES.index(duplicate.severity) > SEVERITIES.index(finding.severity)
        return finding.id in self._by_id and not (is_worse and finding.id in self._settled)

    def _is_fixed(self, finding: Finding) -> bool:
        """Whether most seats that were asked about an earlier finding say so.

        Where its file has changed, a refutation says so too, unless a test has reproduced it. If
        that test was run again and did not pass, it outweighs them all.
        """
        if not finding.earlier_id or finding.id in self._settled:
            return False
        if finding.proof and finding.proof.holds and not finding.proof.is_outdated:
            return False
        has_changed = finding.id in self._plan.changed and not finding.is_proved
        # A seat has raised it again in the new code, which outweighs an unsupported "fixed".
        if self._raised_now[finding.id]:
            return has_changed and finding.status == "refuted"
        clears = ("fixed", "refute") if has_changed else ("fixed",)
        asked = self._asked[finding.id]
        answers = [asked[seat] for seat in distinct_voices(asked, filter(None, asked.values()))]
        cleared = [check for check in answers if check and check.counts and check.verdict in clears]
        return len(cleared) * 2 > len(answers)

    def _enter(self, finding: Finding) -> None:
        self._raised_now[finding.id], self._asked[finding.id] = set(), {}
        self._store(finding)

    def _fold(self, id: str, *, into: str) -> None:
        duplicate, first = self._by_id.pop(id), self._by_id[into]
        claim = Claim(**duplicate.model_dump(include=set(Claim.model_fields)))
        first = first.copy_with(duplicates=[*first.duplicates, claim, *duplicate.duplicates])
        self._raised_now[into] |= self._raised_now[id]
        if into not in self._settled:
            first = (_placed(first, claim) if claim.verified else first).copy_with(
                raised_by=list(dict.fromkeys([*first.raised_by, *duplicate.raised_by])),
                severity=max(first.severity, duplicate.severity, key=SEVERITIES.index),
            )
            first = _with_fix_and_rule_of(first, [claim, *duplicate.duplicates])
        self._store(first)

    def _store(self, finding: Finding) -> None:
        self._by_id[finding.id] = finding.copy_with(status=status_of(finding))


def may_repeat(findings: Sequence[Finding]) -> bool:
    """Whether two findings could be one, which takes a call to tell."""
    sources = {finding.earlier_id or finding.seat for finding in findings}
    return len(sources) > 1 and any(not finding.earlier_id for finding in findings)


def status_of(finding: Finding) -> FindingStatus:
    """Returns what its checks come to."""
    if finding.seat == PRODUCT:
        return "confirmed"
    backers, refuters = len(finding.backers), len(finding.refuters)
    if refuters > backers and not finding.is_proved:  # Argument cannot undo a failing test.
        return "refuted"
    if not finding.verified:
        return "unverified"
    return "disputed" if refuters else "confirmed" if backers > 1 else "unchecked"


def _placed(finding: Finding, true_quote: Claim | Check) -> Finding:
    """Returns the finding at another seat's quote, if its own is not in the source."""
    if finding.verified and finding.since_then != "quote_gone":
        return finding
    since_then = finding.since_then and "in_sight"
    return finding.at(true_quote).copy_with(since_then=since_then)


def _with_fix_and_rule_of(finding: Finding, duplicates: Sequence[Claim]) -> Finding:
    """Fills in what a finding lacks. A fix for other lines stays with its duplicate."""
    for claim in duplicates:
        if finding.fix is None and claim.fix is not None and claim.has_the_lines_of(finding):
            finding = finding.copy_with(fix=claim.fix, replaced=claim.replaced)
        finding = finding.copy_with(rule=finding.rule or claim.rule)
    return finding


def _without_stale_fixes(earlier: Finding) -> Finding:
    """Drops an earlier finding's fixes, unless their code is known to be as it was."""
    if earlier.since_then != "in_sight":
        return without_fixes(earlier)
    file = earlier.path, earlier.file_digest
    return earlier.copy_with(
        duplicates=[
            claim if (claim.path, claim.file_digest) == file else claim.without_fix()
            for claim in earlier.duplicates
        ]
    )


def _is_a_repeat(old: Finding, new: Claim) -> bool:
    """Whether both have one title and one place. The moderator compares other wordings."""
    if (old.path, old.title.casefold()) != (new.path, new.title.casefold()):
        return False
    if old.since_then == "quote_gone":
        return True
    if old.verified != new.verified:
        placed, loose = (old, new) if old.verified else (new, old)
        return bool(loose.nearest and loose.nearest.overlaps(placed))
    return (old.start_line, old.end_line) == (new.start_line, new.end_line)


def _is_reproduced_now(finding: Finding) -> bool:
    return finding.is_reproduced and not (finding.proof and finding.proof.is_outdated)


def _line(finding: Finding) -> str:
    traits = f"{finding.severity}, reproduced" if _is_reproduced_now(finding) else finding.severity
    return f"- {finding.id} ({traits}) {finding.path}:{finding.start_line}: {finding.title}"


def _order(finding: Finding) -> tuple[bool, bool, int, int]:
    certainty = (*STANDING, "refuted", "unverified").index(finding.status)
    severity = SEVERITIES.index(finding.severity)
    return not finding.stands, not finding.is_reproduced, -severity, certainty
