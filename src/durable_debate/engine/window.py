"""What fits in a model's context window."""

from durable_debate.models.plan import Plan, Seat
from durable_debate.models.turn_request import TurnRequest

BYTES_IN_A_TOKEN = 3
"""A low estimate. Code and non-Latin text have few bytes in a token, and a long prompt fails."""

_QUOTED_BYTES, _SMALL_QUOTED_BYTES = 300_000, 2_400
_RESERVED_TOKENS, _TEMPLATE_BYTES = 8_000, 2_000


def room_for_material(seat: Seat) -> int | None:
    """Returns the bytes free for the question and attachments. The debate needs the rest."""
    if not (window := seat.context_tokens):
        return None
    return (window - min(window // 2, seat.max_tokens + _RESERVED_TOKENS)) * BYTES_IN_A_TOKEN


def room_for_prompt(seat: Seat) -> int | None:
    """Returns the bytes that a whole prompt may have. The reply needs the rest."""
    if not (window := seat.context_tokens):
        return None
    return (window - min(window // 4, seat.max_tokens)) * BYTES_IN_A_TOKEN


def material_bytes(subject: Plan | TurnRequest) -> int:
    return subject.question.whole_bytes + subject.material.whole_bytes


def room_for_quotes(request: TurnRequest) -> int:
    """Returns the bytes free for earlier turns, capped so that prompts do not keep growing."""
    seat = request.seat
    most = _SMALL_QUOTED_BYTES if seat.small else _QUOTED_BYTES
    if (room := room_for_prompt(seat)) is None:
        return most
    said = sum(len(note.text.encode()) for note in request.notes)
    return max(min(most, room - _TEMPLATE_BYTES - material_bytes(request) - said), 0)
