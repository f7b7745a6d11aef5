"""Reads from a reply whatever its request asked for."""

import re

from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import shorten
from durable_debate.models.turn import Turn, TurnRequest
from durable_debate.parsing.outputs import output_of
from durable_debate.parsing.parts import parts_met, read_interjections, with_parts
from durable_debate.parsing.reply import closing_lines, labelled_values

_QUOTE = re.compile(r"<quote\b[^<>]{0,600}>((?:(?!</?quote\b).)*+)</quote>", re.S)


def read_reply(request: TurnRequest, turn: Turn, reply: str) -> Turn:
    """The turn, with the reply's text and what it states."""
    output, parts, offers = output_of(request), request.parts, request.interjections
    text = output.text_of(reply)
    met = parts_met(text, parts, offers)
    turn = turn.copy_with(
        text=text,
        parts={label: "met" if is_met else "missed" for label, is_met in met.items()},
        interjections=read_interjections(text, offers, parts, list(request.opponents)),
    )
    if request.stage == "repair" and parts:
        turn = turn.copy_with(
            mended=StoredText(text=with_parts(request.quotes[-1].text, text, parts))
        )
    if request.sides and request.seat.role == "moderator":
        named = labelled_values(text, "winning side")
        turn = turn.copy_with(winner=shorten(named[-1], 100) if named else None)
    if turn.truncated and request.expects != "findings":  # Those that are whole still stand.
        # Its last line is unfinished, and its prose may have been about to turn.
        reply = closing_lines(reply.rpartition("\n")[0])
    if output.is_json or not (request.material.text or request.snapshot):
        turn = output.read(turn, reply)
        # A repair has to see what could not be read, even if that was only data.
        return turn.copy_with(text=reply) if turn.unread_because and not text else turn
    # A quoted file may hold anything, even a line that reads as an answer.
    unquoted = turn.copy_with(text=_QUOTE.sub(_inline, text))
    return output.read(unquoted, _QUOTE.sub("", reply)).copy_with(text=text)


def _inline(quote: re.Match[str]) -> str:
    return f"“{shorten(quote[1], 80)}”"
