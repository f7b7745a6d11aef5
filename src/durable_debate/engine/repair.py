"""Asks again for what a reply lacks, and merges the answer into its turn."""

from collections.abc import Callable
from typing import TypeVar

from durable_debate.models.stored_text import StoredText
from durable_debate.models.turn import PartState, StanceReply, Turn
from durable_debate.models.turn_request import PriorTurn, TurnRequest
from durable_debate.review.rules.repair import repaired_review

T = TypeVar("T")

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
    missed = [
        part
        for part in request.required_sections
        if turn.required_sections.get(part.label) == "missed"
    ]
    concluded = turn.has_output
    if not turn.success or (not missed and (concluded or request.expects == "speech")):
        return None
    if turn.unread_because:
        request = request.copy_with(fault=turn.unread_because)
    if not missed:  # Only the reply's end is asked for, which needs nothing but the reply.
        request = request.copy_with(quotes=[], notes=[], material=StoredText())
    return request.as_repair().copy_with(
        instruction=_LACKS_PARTS if missed else _LACKS_AN_END,
        expects="speech" if concluded else request.expects,
        required_sections=missed,
        quotes=[*request.quotes, reply],
        words=None,
        interjections=[],
    )


def with_added_parts(turn: Turn, repair: Turn) -> Turn:
    """Returns the text that later turns and the verdict see. The record keeps both originals."""
    return turn.copy_with(**dict(repair.mended)) if repair.mended else turn


def repaired(turn: Turn, repair: Turn) -> Turn:
    """Returns the turn, with what its repair made clear."""
    supplied: dict[str, PartState] = {
        label: "repaired" for label, state in repair.required_sections.items() if state == "met"
    }
    if turn.answer is None and repair.answer:
        turn = turn.with_headline(repair.conclusion.headline)
    return turn.copy_with(
        stance=_repaired_stance(turn.stance, repair.stance),
        review=repaired_review(turn.review, repair.review),
        ranking=_either(turn.ranking, repair.ranking),
        groups=_either(turn.groups, repair.groups),
        scores=_either(turn.scores, repair.scores),
        output=_either(turn.output, repair.output),
        required_sections=turn.required_sections | supplied,
    )


def _repaired_stance(stance: StanceReply, repair: StanceReply) -> StanceReply:
    if stance.answer is None and repair.answer:
        # A condition stays with the answer that it was set on, though the repair leaves it out.
        kept = stance.amendment if stance.qualified in (None, repair.answer) else None
        stance = stance.copy_with(amendment=repair.amendment or kept)
    if repair.confidence is not None and not repair.confidence_estimated:
        stance = stance.copy_with(confidence=repair.confidence, confidence_estimated=False)
    return stance.copy_with(
        answer=_either(stance.answer, repair.answer),
        answer_key=_either(stance.answer_key, repair.answer_key),
        missing=_either(stance.missing, repair.missing),
    )


def _either(original: T | None, repair: T | None) -> T | None:
    return repair if original is None else original
