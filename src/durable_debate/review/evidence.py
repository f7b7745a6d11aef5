"""Finds the place in the source of each finding and check in a reviewer's reply."""

from typing import TypeVar

from durable_debate.activities.evidence import Evidence
from durable_debate.citations.checking import QuoteChecker
from durable_debate.files.material import texts_in
from durable_debate.models.review import Check, Claim, Excerpt
from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import Turn
from durable_debate.review.placing.excerpts import ExcerptFinder
from durable_debate.review.placing.team_rules import RuleFinder
from durable_debate.tools.run_log import outputs_in

E = TypeVar("E", bound=Excerpt)

_QUOTE_CHARS, _MOST_HINTS = 2_000, 10
_FIX_BYTES = 150_000
"""Fixes travel in the workflow's history. Those of a reply that are past this are dropped."""


class ReviewEvidence(Evidence):
    """The sources of a reviewer's turn, which is shown one part of the material."""

    def _shown_material(self) -> StoredText:
        return self._request.material  # A diff has line numbers of its own.

    def checked(self, turn: Turn) -> Turn:
        turn, whole = super().checked(turn), self._request.review.whole_material
        assert whole
        finder = ExcerptFinder(self._snapshot, texts_in(whole.text))
        rules = self._request.review.rules
        rule_finder = RuleFinder(texts_in(rules.text) if rules else {})

        def located(entry: E) -> E:
            place = finder.find(entry.path, entry.quote, line := entry.start_line)
            if not place.verified and (chosen := self._line_chosen(place.path, line)):
                place = finder.find(*chosen, line)
            return entry.copy_with(**dict(place) | {"quote": _whole_lines(place.quote)})

        def in_an_output(check: Check) -> Check | None:
            """Returns a check that quotes what one of the turn's commands printed."""
            found = QuoteChecker(outputs_in(turn.reads)).check(check.path, check.quote)
            if not (check.path and found.verified):
                return None
            place = Excerpt(path=found.path, quote=_whole_lines(found.quote), verified=True)
            return check.copy_with(**dict(place))

        # Where its JSON is broken, its quotes are still somewhere in its text.
        text = turn.text.replace("\\n", "\n").replace('\\"', '"')

        def with_hints(claim: Claim) -> Claim:
            """Adds what a later review, or a repair, needs to find the claim's code."""
            like = None if claim.verified else finder.nearest(claim.path, claim.quote or text)
            return claim.copy_with(file_digest=finder.digest(claim.path), nearest=like)

        def verified(given: Claim) -> Claim:
            claim = finder.with_source(with_hints(located(given)), given)
            rule = given.rule and rule_finder.find(given.rule.quote, claim.path)
            return claim.copy_with(rule=rule, snapshot_digest=self._request.snapshot)

        claims = turn.review.claims and _within_limit(list(map(verified, turn.review.claims)))
        claims = claims and _under_their_titles(claims, self._request.review.misquoted)
        nearest = [claim.nearest for claim in claims or ()]
        nearest += [finder.nearest("", text)] if turn.unread_because else []
        review = turn.review.copy_with(
            claims=claims,
            nearest=list(dict.fromkeys(filter(None, nearest)))[:_MOST_HINTS],
            checks=turn.review.checks
            and [in_an_output(c) or located(c) for c in turn.review.checks],
        )
        return turn.copy_with(review=review)

    def _line_chosen(self, path: str, line: int | None) -> tuple[str, str] | None:
        """Returns the path and text of a line that a repair showed, and its reply names."""
        shown = self._request.review.nearest if self._request.review.misquoted else []
        fitting = [lines for lines in shown if line in lines.numbered_lines]
        if len({lines.path for lines in fitting}) > 1:
            fitting = [lines for lines in fitting if lines.path == path]
        return (fitting[0].path, fitting[0].numbered_lines[line]) if fitting and line else None


def _within_limit(claims: list[Claim]) -> list[Claim]:
    room, kept = _FIX_BYTES, []
    for claim in claims:
        size = len(claim.model_dump_json(include={"fix", "replaced"}).encode())
        kept.append(claim if size <= room else claim.without_fix())
        room -= size if size <= room else 0
    return kept


def _under_their_titles(repairs: list[Claim], misquoted: list[Claim]) -> list[Claim]:
    """Gives a repair's findings the titles that they had, where the seat has reworded them."""
    given = {repair.title for repair in repairs}
    left = [claim for claim in misquoted if claim.title not in given]
    known, titled = {claim.title for claim in misquoted}, []
    for repair in repairs:
        if left and repair.title not in known:
            near = (claim for claim in left if claim.nearest and claim.nearest.overlaps(repair))
            left.remove(meant := next(near, left[0]))
            repair = repair.copy_with(title=meant.title)
        titled.append(repair)
    return titled


def _whole_lines(quote: str) -> str:
    """Cuts a long quote at the end of a line, so that a later review can still find it."""
    cut = quote[:_QUOTE_CHARS]
    return quote if cut == quote else cut.rpartition("\n")[0] or cut
