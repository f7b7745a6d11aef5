"""What each seat is shown of the debate so far."""

from collections.abc import Sequence

from durable_debate.models.plan import Seat
from durable_debate.models.turn import Proposal, Quote, Turn, TurnRequest
from durable_debate.rules.transcript import Transcript, rotated

REMEMBERED_TURNS = 3
"""A seat is shown this many of its own turns whole, and the gist of those before."""

REQUEST_INLINE_BYTES = 40_000


def for_seat(transcript: Transcript, seat: Seat) -> list[Quote]:
    """Its own history, then its peers' latest turns, starting with the next seat's."""
    own = transcript.spoken_by(seat)
    gists = [_gist(turn) for turn in own[:-REMEMBERED_TURNS]]
    quotes = [quote(transcript, turn, "You") for turn in [*gists, *own[-REMEMBERED_TURNS:]]]
    seats = transcript.plan.seats
    for number, peer in enumerate(rotated(seats, seats.index(seat))[1:], start=1):
        quotes += [quote(transcript, t, f"Peer {number}") for t in transcript.spoken_by(peer)[-1:]]
    return quotes


def for_moderator(transcript: Transcript) -> list[Quote]:
    """The opening and the last two rounds whole, and the gist of those between."""
    speakers = {seat.name: f"Debater {n}" for n, seat in enumerate(transcript.plan.seats, start=1)}
    latest = [turn for seat in transcript.plan.seats for turn in transcript.spoken_by(seat)[-2:]]
    spoken = [turn for turns in transcript.rounds for turn in turns if turn.success]
    shown = [turn if turn.round == 0 or turn in latest else _gist(turn) for turn in spoken]
    return [quote(transcript, turn, speakers[turn.seat]) for turn in shown]


def for_ballot(transcript: Transcript, order: Sequence[Proposal]) -> list[Quote]:
    """The last case made for each proposal, in the order of the ballot."""
    cases = [quote(transcript, turn, "A debater") for turn in transcript.rounds[-1]]
    return [case for proposal in order for case in cases if case.proposal == proposal]


def on_the_table(transcript: Transcript) -> list[Proposal]:
    """The last stances in the order of the seats, then any choices that nobody backs."""
    answers = [position.answer for position in transcript.positions()]
    answers += transcript.plan.options.choices or []
    return [transcript.proposals.of(answer) for answer in dict.fromkeys(answers)]


def quote(transcript: Transcript, turn: Turn, speaker: str) -> Quote:
    return Quote(
        speaker=speaker,
        round=turn.round,
        proposal=transcript.proposals.of(turn.answer) if turn.answer else None,
        text=turn.text,
        text_ref=turn.text_ref,
        text_bytes=turn.text_bytes,
    )


def _gist(turn: Turn) -> Turn:
    # Short enough never to turn into a reference: this text is not in the store.
    return turn.but(
        text=f"(in short) {' '.join(turn.arguments)[:180]}", text_ref=None, text_bytes=None
    )


def packed(request: TurnRequest) -> TurnRequest:
    """Turns the longest quotes into references until the request is small enough to travel."""
    quotes = list(request.quotes)
    for index in sorted(range(len(quotes)), key=lambda index: -quotes[index].inline_bytes):
        if sum(text.inline_bytes for text in [request.question, *quotes]) <= REQUEST_INLINE_BYTES:
            break
        quotes[index] = quotes[index].by_reference()
    return request.but(quotes=quotes)
