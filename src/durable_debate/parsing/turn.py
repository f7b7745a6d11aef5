"""Reads from a reply whatever its request asked for."""

from durable_debate.engine.quotes import find_quotes
from durable_debate.engine.spans import spans_in
from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import code_span, shorten
from durable_debate.models.turn import Conclusion, Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.parsing.outputs import output_of
from durable_debate.parsing.parts import parts_met, read_interjections, with_parts
from durable_debate.parsing.reply import closing_lines, labelled_values


def read_reply(request: TurnRequest, turn: Turn, reply: str) -> Turn:
    """Returns the turn, with the reply's text and what it states."""
    output, parts, offers = output_of(request), request.required_sections, request.interjections
    text = output.text_of(reply)
    met = parts_met(text, parts, offers)
    turn = turn.copy_with(
        text=text,
        required_sections={label: "met" if is_met else "missed" for label, is_met in met.items()},
        interjections=read_interjections(text, offers, parts, list(request.opponents)),
    )
    if request.stage == "repair" and parts:
        turn = turn.copy_with(
            mended=StoredText(text=with_parts(request.quotes[-1].text, text, parts))
        )
    if request.format.sides and request.seat.role == "moderator":
        named = labelled_values(text, "winning side")
        turn = turn.copy_with(
            conclusion=Conclusion(winner=shorten(named[-1], 100) if named else None)
        )
    if turn.truncated and not output.reads_cut_replies:
        # Its last line is unfinished, and its prose may have been about to turn.
        reply = closing_lines(reply.rpartition("\n")[0])
    if output.is_json:
        turn = output.read(turn, reply)
    else:
        turn = output.read(turn.copy_with(text=_with_short_quotes(text)), reply)
        turn = turn.copy_with(text=text)
    # A repair has to see what could not be read, even if that was only data.
    return turn.copy_with(text=reply) if turn.unread_because and not text else turn


def _with_short_quotes(text: str) -> str:
    """Returns a text with the start of each quote as code, so that a key argument can hold it."""
    parts, position = [], 0
    for span in spans_in(text, ["quote"]):
        (quote,) = find_quotes(text[span.start : span.end])
        parts += [text[position : span.start], code_span(shorten(quote.text, 80) or "…")]
        position = span.end
    return "".join([*parts, text[position:]])
