"""Asks a reviewer again for what could not be read or found, and merges the answer in."""

from collections.abc import Sequence

from durable_debate.models.review import MOST_FINDINGS, Claim, ReviewReply
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import PriorTurn, TurnRequest

_UNREAD = (
    "Your reply, quoted above, could not be read in full. Do not review again, and do not change "
    "your mind: only give what you concluded, in the form below. Copy each quote exactly."
)
_UNUSABLE = (
    "The test in your reply, quoted above, cannot be used. Give it again, with that put right."
)
_WRONG_QUOTES = (
    "The text that you quoted for these findings is not in the source. Give only them again, under "
    "the same titles. For each, copy as its quote the one line of the source that has the fault, "
    'exactly as it stands there, and give its number as "line". Leave out any whose line you '
    "cannot find."
)


def wrongly_quoted(reply: ReviewReply) -> list[Claim]:
    return [claim for claim in reply.claims or () if not claim.verified]


def is_partly_read(reply: ReviewReply) -> bool:
    """Whether some findings could not be read, other than for being over the limit."""
    return bool(reply.unread_findings) and len(reply.claims or ()) < MOST_FINDINGS


def flaw_in_review(request: TurnRequest, turn: Turn) -> str | None:
    """Returns why a reviewer's reply may lack findings or checks, although it could be read."""
    if turn.truncated and request.expects in ("findings", "checks"):
        return "was cut short"
    return "could be read only in part" if is_partly_read(turn.review) else None


def review_repair_for(request: TurnRequest, turn: Turn, reply: PriorTurn) -> TurnRequest | None:
    """Returns a request for what the turn lacks, or None. `reply`: the turn, to be quoted."""
    wrong = wrongly_quoted(turn.review)
    is_unread = not turn.review.was_read or is_partly_read(turn.review)
    if not (turn.success and (is_unread or wrong)):
        return None
    task = request.review.copy_with(nearest=turn.review.nearest)
    repair = request.as_repair().copy_with(review=task)
    if request.expects == "proofs":
        return repair.copy_with(instruction=_UNUSABLE, fault=turn.unread_because, quotes=[reply])
    if is_unread:
        return repair.copy_with(instruction=_UNREAD, fault=turn.unread_because, quotes=[reply])
    # The reply is not shown, because a small model would copy its wrong quote again.
    return repair.copy_with(instruction=_WRONG_QUOTES, review=task.copy_with(misquoted=wrong))


def repaired_review(reply: ReviewReply, repair: ReviewReply) -> ReviewReply:
    """Returns the reply with the checks, tests, findings and true quotes of its repair."""
    if reply.checks is None:
        reply = reply.copy_with(checks=repair.checks)
    if reply.tests is None:
        reply = reply.copy_with(tests=repair.tests)
    if repair.claims is None:
        return reply
    claims = _with_repaired_quotes(reply.claims or [], repair.claims)
    added = []
    if reply.claims is None or reply.unread_findings:
        known = {claim.title for claim in claims}
        added = [claim for claim in repair.claims if claim.title not in known]
    unread = max(reply.unread_findings - len(added), repair.unread_findings)
    return reply.copy_with(claims=[*claims, *added], unread_findings=unread)


def _with_repaired_quotes(claims: Sequence[Claim], repairs: Sequence[Claim]) -> list[Claim]:
    """Returns the claims, each unverified one at the place that a repair found for its title."""
    found = {repair.title: repair for repair in repairs if repair.verified}
    if len(wrong := [claim for claim in claims if not claim.verified]) == len(repairs) == 1:
        found = {wrong[0].title: repairs[0]} if found else {}
    return [
        claim.at(found[claim.title]) if not claim.verified and claim.title in found else claim
        for claim in claims
    ]
