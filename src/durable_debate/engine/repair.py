"""Asks again for what a reply lacks, and merges the answer into its turn."""

from collections.abc import Callable

from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import OUTPUT_FIELDS, PartState, PriorTurn, Turn, TurnRequest
from durable_debate.review.rules.repair import with_repaired_claims

RepairRule = Callable[[TurnRequest, Turn, PriorTurn], TurnRequest | None]
"""Takes a request, its turn and that turn as a quote. Returns the repair to ask for, if any."""

_LACKS_AN_END = (
    "Your reply, quoted above, did not end in a form that can be read. Do not argue again, and "
    "do not change your mind: only state what you concluded, in the form below."
)
_LACKS_PARTS = (
    "Your reply, quoted last, lacks something that was required of it. Do not repeat the reply, "
    "and do not change your mind: supply only what follows."
)


def repair_for(request: TurnRequest, turn: Turn, reply: PriorTurn) -> TurnRequest | None:
    """Returns a request for what the turn lacks, or None. `reply`: the turn, to be quoted."""
    if turn.reused:
        return None
    missed = [part for part in request.parts if turn.parts.get(part.label) == "missed"]
    concluded = any(getattr(turn, field) is not None for field in OUTPUT_FIELDS)
    if not turn.success or (not missed and (concluded or request.expects == "speech")):
        return None
    if turn.unread_because:
        request = request.copy_with(fault=turn.unread_because)
    if not missed:  # Only the reply's end is asked for, which needs nothing but the reply.
        request = request.copy_with(quotes=[], notes=[], material=StoredText())
    return request.as_repair().copy_with(
        instruction=_LACKS_PARTS if missed else _LACKS_AN_END,
        expects="speech" if concluded else request.expects,
        parts=missed,
        quotes=[*request.quotes, reply],
        words=None,
        interjections=[],
    )


def with_added_parts(turn: Turn, repair: Turn) -> Turn:
    """Returns the text that later turns and the verdict see. The record keeps both originals."""
    return turn.copy_with(**dict(repair.mended)) if repair.mended else turn


def repaired(turn: Turn, repair: Turn) -> Turn:
    """Returns the turn, with what its repair made clear."""
    turn = with_repaired_claims(turn, repair)
    supplied: dict[str, PartState] = {k: "repaired" for k, v in repair.parts.items() if v == "met"}
    lacking = [f for f in (*OUTPUT_FIELDS, "answer_key", "missing") if getattr(turn, f) is None]
    changes = {field: getattr(repair, field) for field in lacking}
    if turn.answer is None and repair.answer:
        # A condition stays with the answer that it was set on, though the repair leaves it out.
        kept = turn.amendment if turn.qualified in (None, repair.answer) else None
        changes |= {"amendment": repair.amendment or kept, "headline": repair.headline}
    turn = turn.copy_with(**changes, parts=turn.parts | supplied)
    if repair.confidence is None or repair.confidence_estimated:
        return turn
    return turn.copy_with(confidence=repair.confidence, confidence_estimated=False)
