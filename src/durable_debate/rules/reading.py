"""Reads from a reply whatever its request asked for."""

from durable_debate.models.turn import Turn, TurnRequest
from durable_debate.rules.arguments import estimate_confidence, key_arguments
from durable_debate.rules.labels import backed, read_groups, read_ranking
from durable_debate.rules.reply import closing_lines, readable
from durable_debate.rules.stance import read_stance


def read_reply(request: TurnRequest, turn: Turn, reply: str) -> Turn:
    """The turn, with the reply's text and what it states."""
    turn = turn.but(text=readable(reply))
    if turn.truncated:  # Its last line is unfinished, and its prose may have been about to turn.
        reply = closing_lines(reply.rpartition("\n")[0])
    if request.expects == "groups":
        return turn.but(groups=read_groups(reply, request.proposals))
    if request.expects == "ranking":
        return turn.but(ranking=read_ranking(reply, request.proposals))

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
        arguments=key_arguments(turn.text),
    )


def is_unreadable(turn: Turn) -> bool:
    return turn.success and turn.answer is None and turn.ranking is None and turn.groups is None


def repaired(turn: Turn, repair: Turn) -> Turn:
    """The turn, with what its repair made clear."""
    turn = turn.but(answer=repair.answer, ranking=repair.ranking)
    if repair.confidence is None or repair.confidence_estimated:
        return turn
    return turn.but(confidence=repair.confidence, confidence_estimated=False)
