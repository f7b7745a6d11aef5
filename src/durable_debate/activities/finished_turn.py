"""Makes a turn of an agent's whole reply."""

from durable_debate.activities.evidence import Evidence
from durable_debate.agents.agent import Reply
from durable_debate.engine.window import room_for_quotes
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.text import trimmed
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.parsing.turn import read_reply
from durable_debate.tools.run_log import log_of


def turn_of(request: TurnRequest, reply: Reply, stats: AttemptStats, evidence: Evidence) -> Turn:
    """Returns the turn with what the reply states, its quotes checked, and its notices.

    The request must have its texts whole.
    """
    notices = [*reply.notices, *evidence.notices]
    too_long = sum(quote.inline_bytes for quote in request.quotes) > room_for_quotes(request)
    if too_long and not request.seat.small:
        notices.append(f"{request.seat.name} was shown earlier turns shortened, to fit its prompt.")
    turn = Turn.of(request, stats)
    turn = turn.copy_with(
        model=reply.model or turn.model,
        truncated=reply.truncated,
        notices=notices,
        run_log=log_of(turn.reads),
    )
    return evidence.checked(read_reply(request, turn, trimmed(reply.text)))
