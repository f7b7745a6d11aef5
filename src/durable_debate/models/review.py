"""A review's findings, how seats checked them, and its gaps."""

from collections.abc import Callable, Iterable
from typing import Annotated, Literal, Self, get_args

from pydantic import Field

from durable_debate.models.frozen import Frozen
from durable_debate.models.proof import Proof, WrittenTest
from durable_debate.models.stored_text import StoredText

Severity = Literal["low", "medium", "high", "critical"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

FindingStatus = Literal["confirmed", "disputed", "unchecked", "refuted", "unverified"]
STANDING: tuple[FindingStatus, ...] = ("confirmed", "disputed", "unchecked")

MOST_FINDINGS = 100
"""The most findings in one reply. The worst are kept, and the rest are a gap."""

PRODUCT = "durable-debate itself"
"""The `seat` of a finding that no model made: a key that the change adds.

It is an identifier that records store, so never reword it.
"""


class Excerpt(Frozen):
    """A quote, and where it was found."""

    path: str = ""
    start_line: int | None = None
    """From the match, never from the model. Null if the quote was not found."""
    end_line: int | None = None
    quote: str = ""
    verified: bool = False
    removed: bool = False
    """The change removes the quoted text. The lines are where it would stand."""

    @property
    def numbered_lines(self) -> dict[int, str]:
        """The quote's lines that are not blank, by number. Removed lines have no numbers."""
        lines = [] if self.removed else self.quote.split("\n")
        return {n: line for n, line in enumerate(lines, self.start_line or 1) if line.strip()}

    def overlaps(self, other: "Excerpt") -> bool:
        first = max(self.start_line or 0, other.start_line or 0)
        return self.path == other.path and 0 < first <= min(self.end_line or 0, other.end_line or 0)


class ReplacedLines(Frozen):
    """The whole lines that a fix replaces, and what a patch needs to know of their file."""

    lines: list[str]
    before: list[str] = []
    """Up to three lines above them, as far as the review had those."""
    after: list[str] = []
    """The same below them."""
    ends_file: bool = False
    """The file has no line after these and `after`."""
    has_final_newline: bool = True
    is_crlf: bool = False
    """The file is known to end its lines with CR LF. No text of a finding has the CR."""
    has_bom: bool = False


class Claim(Excerpt):
    """A fault as one seat raised it."""

    seat: str
    title: str
    severity: Severity
    explanation: str = ""
    part: int = 0
    """The piece of the material that the seat had in front of it."""
    file_digest: str | None = None
    """Hash of the quoted file, by which a later review knows whether the file has changed."""
    nearest: Excerpt | None = None
    """If its quote is not in the source: the true lines that are most like it."""
    fix: str | None = None
    """Text to put in place of the whole lines from `start_line` to `end_line`, without a last line
    break. An empty one deletes them."""
    replaced: ReplacedLines | None = None
    """What `fix` replaces. `quote` may be only a part of that."""
    rule: Excerpt | None = None
    """The team's rule that it rests on, as the rule file has it."""
    line_hash: str | None = None
    """The fingerprint of its first line for GitHub's code scanning, if enough was known for it."""

    surroundings_digest: list[str] = []
    """Hashes of its whole lines and their neighbours. A dismissal lasts while those are there."""
    snapshot_digest: str | None = None
    """Hash of the repository in which it was raised."""
    same_voice_as: list[str] = []
    """If a standby raised it: the other seats in which the same agent and model spoke."""

    @property
    def fix_lines(self) -> list[str]:
        return self.fix.split("\n") if self.fix else []

    def has_the_lines_of(self, other: Excerpt) -> bool:
        names = ("path", "start_line", "end_line", "verified", "removed")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def without_fix(self) -> Self:
        return self.copy_with(fix=None, replaced=None)

    def at(self, place: Excerpt) -> Self:
        """Returns the same fault with another quote, which was found.

        A fix fits only the lines that it was written for, so the result has that of `place`.
        """
        fields = place.model_dump(include=set(Excerpt.model_fields))
        for name in ("file_digest", "fix", "replaced", "line_hash"):
            fields[name] = getattr(place, name) if isinstance(place, Claim) else None
        fields["surroundings_digest"] = (
            place.surroundings_digest if isinstance(place, Claim) else []
        )
        return self.copy_with(**fields, nearest=None)


class Check(Excerpt):
    """One seat's attempt to refute a finding."""

    id: str
    """The id of the finding."""
    seat: str
    round: int
    verdict: Literal["confirm", "refute", "unsure", "fixed"]
    """`fixed` is for a finding of an earlier review."""
    explanation: str = ""
    same_voice_as: list[str] = []
    """If a standby gave it: the other seats in which the same agent and model spoke."""

    @property
    def counts(self) -> bool:
        """A refutation needs a verified quote. A confirmation needs none, but no false one."""
        if self.verdict == "confirm":
            return self.verified or not self.quote
        return self.verdict == "fixed" or (self.verdict == "refute" and self.verified)


class Finding(Claim):
    """A fault in the words of the first seat to raise it, with the worst severity given to it."""

    id: Annotated[str, Field(pattern="^F[0-9]{1,6}$")]
    """It stays the same in the reviews that follow."""
    status: FindingStatus = "unchecked"
    raised_by: list[str]
    duplicates: list[Claim] = []
    """The same fault in other seats' words."""
    checks: list[Check] = []
    earlier_id: str | None = None
    """Its id, if it comes from the review that this one follows. Null if it is new."""
    dismissed: bool = False
    """The user has set it aside."""
    dismissed_because: str | None = None
    """The reason that was given for that."""
    dismissed_by: str | None = None
    """The account that gave it, on a pull request."""
    since_then: Literal["in_sight", "quote_gone", "out_of_sight"] | None = None
    """For an earlier finding: whether this review's seats can see its file, and its quote there."""
    is_untouched: bool = False
    """For an earlier finding: the repository is the very one in which it was raised."""
    proof: Proof | None = None
    """Null unless the review could run code, and the finding stood after its checks."""

    @property
    def number(self) -> int:
        return int(self.id[1:])

    @property
    def is_reproduced(self) -> bool:
        return self.proof is not None and self.proof.status == "reproduced"

    @property
    def is_proved(self) -> bool:
        """Whether it is reproduced, or once was and its test has not passed since."""
        return self.proof is not None and self.proof.holds

    @property
    def claim_with_fix(self) -> Claim | None:
        """The finding if it has a fix, or else the first duplicate with one, for other lines."""
        elsewhere = (claim for claim in self.duplicates if not claim.has_the_lines_of(self))
        return next((claim for claim in (self, *elsewhere) if claim.fix is not None), None)

    @property
    def may_be_fixed(self) -> bool:
        """Whether a seat can call this earlier finding fixed: there is new code, and it sees it."""
        return self.since_then in ("in_sight", "quote_gone") and not self.is_untouched

    @property
    def backers(self) -> list[str]:
        return self._seats_that("confirm")

    @property
    def refuters(self) -> list[str]:
        return self._seats_that("refute")

    @property
    def stands(self) -> bool:
        """Whether `--fail-on` counts it."""
        return self.status in STANDING and not self.dismissed

    def _seats_that(self, verdict: str) -> list[str]:
        """Each seat's last word counts, but one agent and model never has two voices."""
        checks = [check for check in self.checks if self._takes_a_side(check)]
        verdicts: dict[str, str] = dict.fromkeys(self.raised_by, "confirm")
        verdicts |= {check.seat: check.verdict for check in checks if not check.same_voice_as}
        for claim in (self, *self.duplicates):
            for other in claim.same_voice_as:
                if verdicts.get(claim.seat) == verdicts.get(other) == "confirm":
                    del verdicts[claim.seat if other in self.raised_by else other]
        # From a second seat, an agent neither repeats itself nor takes back another's word.
        for check in (check for check in reversed(checks) if check.same_voice_as):
            if verdicts.keys().isdisjoint([check.seat, *check.same_voice_as]):
                verdicts[check.seat] = check.verdict
        return [seat for seat, said in verdicts.items() if said == verdict]

    def _takes_a_side(self, check: Check) -> bool:
        """Where no quote is true, a loose one confirms too. `fixed` is no refutation."""
        is_loose_confirmation = check.verdict == "confirm" and not self.verified
        return check.verdict != "fixed" and (check.counts or is_loose_confirmation)


def distinct_voices(seats: Iterable[str], said: Iterable[Claim | Check]) -> set[str]:
    """Returns the seats without each standby whose agent and model are among them once more."""
    voices = set(seats)
    for each in said:
        if voices.intersection(each.same_voice_as):
            voices.discard(each.seat)
    return voices


class ReviewTask(Frozen):
    """What a review adds to the request for a turn."""

    findings: list[Finding] = []
    """Those to compare or to check. For the output `findings`: those not to raise again."""
    whole_material: StoredText | None = None
    """What quotes are checked against. The request's `material` may be only a part of it."""
    rules: StoredText | None = None
    """The team's rule files, as attached files. A quoted rule is checked against them."""
    misquoted: list[Claim] = []
    """For a repair: the seat's findings whose quote was not found."""
    nearest: list[Excerpt] = []
    """For a repair: the true lines that the reply probably meant to quote."""

    def with_texts(self, change: Callable[[StoredText], StoredText]) -> Self:
        """Returns a copy with `change` applied to each text that may travel by reference."""
        return self.copy_with(
            whole_material=self.whole_material and change(self.whole_material),
            rules=self.rules and change(self.rules),
        )


class ReviewReply(Frozen):
    """What was read from a reviewer's reply."""

    claims: list[Claim] | None = None
    """In a review: the faults that it raised."""
    unread_findings: int = 0
    """How many more it raised, which could not be read or were over the limit."""
    nearest: list[Excerpt] = []
    """The true lines that are most like those of its quotes which were not found or read."""
    checks: list[Check] | None = None
    tests: dict[str, WrittenTest] | None = None
    """By the id of the finding that each is to prove."""

    @property
    def was_read(self) -> bool:
        """Whether the reply had a list of findings, checks or tests, even an empty one."""
        return any(listed is not None for listed in (self.claims, self.checks, self.tests))


class Gap(Frozen):
    """Something that a review did not do, so that a fault may have gone unseen."""

    kind: Literal["seat", "stage", "repair", "finding", "file", "rules"]
    """A reply that was not read; a stage or a repair that was skipped; a finding that several seats
    see and none could place; a changed file that no seat was shown; rules that were cut short."""
    reason: str
    path: str | None = None
    seat: str | None = None
    finding: str | None = None
    """The id of the finding that it is about."""
