"""Reads from a reply whatever its request asked for, and says what a repair has to ask again."""

from durable_debate.models.passage import Passage
from durable_debate.models.turn import PartState, Turn, TurnRequest
from durable_debate.rules.arguments import estimate_confidence, key_arguments
from durable_debate.rules.labels import backed, read_groups, read_ranking
from durable_debate.rules.parts import parts_met, read_interjections, with_parts
from durable_debate.rules.reply import closing_lines, readable
from durable_debate.rules.scores import read_scores
from durable_debate.rules.stance import read_stance


def read_reply(request: TurnRequest, turn: Turn, reply: str) -> Turn:
    """The turn, with the reply's text and what it states."""
    text, parts, offers = readable(reply), request.parts, request.interjections
    met = parts_met(text, parts, offers)
    turn = turn.but(
        text=text,
        parts={label: "met" if is_met else "missed" for label, is_met in met.items()},
        interjections=read_interjections(text, offers, parts, list(request.opponents)),
    )
    if request.stage == "repair" and parts:
        turn = turn.but(mended=Passage(text=with_parts(request.quotes[-1].text, text, parts)))
    if turn.truncated:  # Its last line is unfinished, and its prose may have been about to turn.
        reply = closing_lines(reply.rpartition("\n")[0])
    match request.expects:
        case "groups":
            return turn.but(groups=read_groups(reply, request.proposals))
        case "ranking":
            return turn.but(ranking=read_ranking(reply, request.proposals))
        case "scores":
            return turn.but(scores=read_scores(reply, request.proposals))
        case "speech":
            return turn.but(arguments=key_arguments(text))
        case _:
            return _with_stance(request, turn, reply).but(arguments=key_arguments(text))


def _with_stance(request: TurnRequest, turn: Turn, reply: str) -> Turn:
    choices = [proposal.text for proposal in request.proposals] if request.closed else None
    stance = read_stance(reply, choices=choices)
    answer = stance.answer
    if answer and not request.closed:
        answer = backed(answer, request.proposals, may_be_new=request.expects == "stance")
    stated = stance.confidence is not None
    return turn.but(
        answer=answer,
        confidence=stance.confidence if stated else estimate_confidence(turn.text),
        confidence_estimated=not stated,
    )


def repair_for(request: TurnRequest, turn: Turn) -> TurnRequest | None:
    """A request for what the turn lacks, still without the turn quoted. None if it is whole."""
    missed = [part for part in request.parts if turn.parts.get(part.label) == "missed"]
    concluded = (turn.answer, turn.ranking, turn.groups, turn.scores) != (None,) * 4
    if not turn.success or (not missed and (concluded or request.expects == "speech")):
        return None
    return request.but(
        stage="repair",
        aside=True,
        instruction=_LACKS_PARTS if missed else _LACKS_AN_END,
        expects="speech" if concluded else request.expects,
        parts=missed,
        words=None,
        interjections=[],
        **({} if missed else {"quotes": [], "notes": [], "material": Passage()}),
    )


def as_heard(turn: Turn, repair: Turn) -> Turn:
    """For later turns and the verdict. The record keeps the two texts as they were written."""
    return turn.but(**dict(repair.mended)) if repair.mended else turn


def repaired(turn: Turn, repair: Turn) -> Turn:
    """The turn, with what its repair made clear."""
    mended: dict[str, PartState] = {k: "repaired" for k, v in repair.parts.items() if v == "met"}
    turn = turn.but(
        answer=turn.answer or repair.answer,
        ranking=repair.ranking,
        scores=repair.scores,
        parts=turn.parts | mended,
    )
    if repair.confidence is None or repair.confidence_estimated:
        return turn
    return turn.but(confidence=repair.confidence, confidence_estimated=False)


_LACKS_AN_END = (
    "Your reply, quoted above, did not end in a form that can be read. Do not argue again, and "
    "do not change your mind: only state what you concluded, in the form below."
)
_LACKS_PARTS = (
    "Your reply, quoted last, lacks something that was required of it. Do not repeat the reply, "
    "and do not change your mind: supply only what follows."
)
