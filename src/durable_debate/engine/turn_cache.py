"""The turns that a fork reuses from the debate that it continues."""

import json
from math import inf

from durable_debate.models.fork import ForkState
from durable_debate.models.plan import Seat
from durable_debate.models.stored_text import StoredText, ref_of
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.review.rules.requests import hashed_findings


class TurnCache:
    """Serves earlier turns to a fork, which reruns its protocol and so can begin anywhere."""

    def __init__(self, fork: ForkState | None) -> None:
        fork = fork or ForkState(debate_id="")
        self._speeches, self._closing = list(fork.speeches), list(fork.closing)
        self._notes, self._settled = list(fork.notes), fork.settled
        self.least_rounds, self.retired = fork.least_rounds, fork.retired
        self._former_material = fork.former_material

    def admits(self, seat: Seat, stage: str, round: int) -> bool:
        """Whether a seat may speak. It cannot join a finished round, which later turns quote."""
        spoke = {(call[0].seat, call[0].stage, call[0].round) for call in self._speeches}
        return (stage, round) not in self._settled or (seat.name, stage, round) in spoke

    def has(self, request: TurnRequest) -> bool:
        return bool(self._find(request))

    def take(self, request: TurnRequest) -> list[Turn]:
        """Removes and returns the turn and its repair, or nothing if the call has to be made."""
        if call := self._find(request):
            (self._speeches if call in self._speeches else self._closing).remove(call)
        return call

    def notes_due(self) -> list[Turn]:
        """Removes and returns the notes that people had added by this point."""
        ahead = min((call[0].number for call in self._speeches if not call[0].aside), default=inf)
        due = [note for note in self._notes if note.number < ahead]
        self._notes = self._notes[len(due) :]
        return due

    def _find(self, request: TurnRequest) -> list[Turn]:
        """Returns the earlier call that answers this request, if a fork can reuse one.

        A speech is reused unless it read another chunk. A ballot or conclusion is reused only if
        its request is the same.
        """
        place = (request.seat.name, request.stage, request.round, request.chunk_index)
        for call in self._speeches:
            turn = call[0]
            is_in_place = (turn.seat, turn.stage, turn.round, turn.chunk_index) == place
            if is_in_place and turn.chunk_ref in (None, request.chunk_ref):
                return call
        material = request.material
        if self._former_material:
            ref = material.text_ref or ref_of(material.text)
            material = StoredText(text_ref=self._former_material.get(ref, ref))
        former = request.copy_with(material=material)
        asked = digest_of(former) if self._closing else None
        return next((call for call in self._closing if call[0].asked == asked), [])


def digest_of(request: TurnRequest) -> str:
    """Hashes a request. Records store the hash, so a change here makes their forks pay again.

    A standby's request has the hash of the agent that it stands in for, which a fork seats again.
    """
    seat, stored_texts = request.seat, (request.material, *request.quotes)
    planned = seat.planned_speaker
    concludes = seat.role == "moderator" and request.expects != "groups"
    asked = [
        [seat.name, request.stage, request.round],
        [] if request.expects == "groups" else [planned.agent, planned.model],
        request.format.resolution if concludes else None,
        [proposal.text for proposal in request.proposals],
        [note.text for note in request.notes],
        [stored_text.text_ref or ref_of(stored_text.text) for stored_text in stored_texts],
    ]
    asked += hashed_findings(request)
    return ref_of(json.dumps(asked))[:16]
