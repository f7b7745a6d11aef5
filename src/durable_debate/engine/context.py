"""What each seat is shown of the debate so far."""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Any

from durable_debate.engine.transcript import Transcript, rotated
from durable_debate.models.plan import Seat
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import PriorTurn, Proposal, TurnRequest

REMEMBERED_TURNS = 3
"""A seat is shown this many of its own turns whole, and the gist of those before."""


def names_for(transcript: Transcript, reader: Seat, peers: str) -> dict[str, str]:
    """Returns what a reader calls each seat, in the order in which it is shown them."""
    seats = transcript.plan.seats
    places = {seat.name: place for place, seat in enumerate(seats)}
    order = rotated(seats, places.get(reader.name, 0))
    if peers == "named":
        return {seat.name: seat.name for seat in order}
    if peers == "lettered":
        return {seat.name: f"Author {ascii_uppercase[places[seat.name]]}" for seat in order}
    word, first = ("Peer", 0) if reader.name in places else ("Debater", 1)
    return {seat.name: f"{word} {number}" for number, seat in enumerate(order, start=first)}


def for_seat(transcript: Transcript, seat: Seat, peers: str) -> list[PriorTurn]:
    """Returns the framing, its own history, its peers' latest turns, and the remarks on those."""
    names = names_for(transcript, seat, peers) | {seat.name: "You"}
    own = transcript.spoken_by(seat.name)
    history = [*map(_gist, own[:-REMEMBERED_TURNS]), *own[-REMEMBERED_TURNS:]]
    latest = [
        turn for name in names if name != seat.name for turn in transcript.spoken_by(name)[-1:]
    ]
    return _with_remarks(transcript, [*history, *latest], names, since=transcript.last_round)


def for_moderator(transcript: Transcript, peers: str = "anonymous") -> list[PriorTurn]:
    """Returns the judges' choice, else the opening and last two rounds with the gist between."""
    names = names_for(transcript, transcript.plan.moderator, peers)
    if transcript.judging:
        drafts = [transcript.spoken_by(name)[-1] for name in transcript.judging.chosen]
        return [each for d in drafts for each in with_runs(transcript, d, names[d.seat])]
    latest = [turn for name in names for turn in transcript.spoken_by(name)[-2:]]
    spoken = [turn for turns in transcript.rounds for turn in turns if turn.success]
    shown = [turn if turn.round == 0 or turn in latest else _gist(turn) for turn in spoken]
    return _with_remarks(transcript, shown, names, since=0)


def for_ballot(transcript: Transcript, order: Sequence[Proposal]) -> list[PriorTurn]:
    """Returns the last case made for each proposal, in the order of the ballot."""
    cases = [with_runs(transcript, turn, "A debater") for turn in transcript.rounds[-1]]
    return [each for p in order for case in cases if case[0].proposal == p for each in case]


def current_proposals(transcript: Transcript) -> list[Proposal]:
    """Returns the last stances in the order of the seats, then any choices that nobody backs."""
    chosen = transcript.judging.chosen if transcript.judging else None
    answers = [
        answer for seat, answer in transcript.last_answers().items() if not chosen or seat in chosen
    ]
    answers += transcript.plan.options.choices or []
    proposals = [transcript.proposals.of(answer) for answer in answers]
    return list({proposal.label: proposal for proposal in proposals}.values())


def quote(transcript: Transcript, turn: Turn, speaker: str) -> PriorTurn:
    return PriorTurn(
        speaker=speaker,
        title=f"{turn.stage} to {turn.to}" if turn.to else turn.title,
        proposal=transcript.proposals.find(turn.answer) if turn.answer else None,
        amendment=turn.amendment if turn.answer else None,
        text=turn.text,
        text_ref=turn.text_ref,
        text_bytes=turn.text_bytes,
    )


def with_runs(transcript: Transcript, turn: Turn, speaker: str) -> list[PriorTurn]:
    """Returns a turn as a quote, followed by the commands that its seat ran in it."""
    return [quote(transcript, turn, speaker), *runs_of(turn, speaker)]


def runs_of(turn: Turn, speaker: str) -> list[PriorTurn]:
    if not turn.run_log:
        return []
    return [PriorTurn(speaker=speaker, title=turn.title, is_run_log=True, **dict(turn.run_log))]


def _with_remarks(
    transcript: Transcript, turns: list[Turn], names: dict[str, str], since: int
) -> list[PriorTurn]:
    framing = [turn for turn in transcript.remarks if turn.role == "moderator"]
    recent = [turn for turn in transcript.remarks if turn.role == "debater" and turn.round >= since]
    shown = [*framing, *turns, *recent]
    named = [(turn, names.get(turn.seat, "The moderator")) for turn in shown]
    return [each for turn, name in named for each in with_runs(transcript, turn, name)]


def _gist(turn: Turn) -> Turn:
    gist = f"(in short) {' '.join(turn.arguments)[:180]}"
    return turn.copy_with(text=gist, text_ref=None, text_bytes=None, run_log=None)


def packed(request: TurnRequest, room: int) -> TurnRequest:
    """Turns the longest texts into references, until those left inline fit in `room` bytes."""
    texts: list[Any] = [request.question, request.material, *request.quotes]
    for index in sorted(range(len(texts)), key=lambda index: -texts[index].inline_bytes):
        if sum(text.inline_bytes for text in texts) <= room:
            break
        texts[index] = texts[index].by_reference()
    return request.copy_with(question=texts[0], material=texts[1], quotes=texts[2:])
