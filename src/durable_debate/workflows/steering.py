"""What a person has told a debate: to wait, to go on, and what to consider."""

from collections.abc import Sequence

from temporalio import workflow

from durable_debate.engine.window import material_bytes, room_for_material
from durable_debate.models.errors import unknown
from durable_debate.models.events import Held
from durable_debate.models.messages import coded
from durable_debate.models.plan import Plan, Seat
from durable_debate.models.steering import MAX_SAID_BYTES, Hold, Note
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.inputs import bad_input


class Steering:
    def __init__(self, event_log: EventLog) -> None:
        self._event_log = event_log
        self.hold: Hold | None = None
        self.notes: list[Note] = []
        self.notes_shown = 0
        """How many of the notes some phase has been shown."""

    def set_hold(self, hold: Hold | None, can_hear: bool = True) -> None:
        if hold != self.hold:
            self.hold = hold
            self._event_log.add(Held(waiting=hold, can_hear=can_hear))

    async def released(self) -> None:
        await workflow.wait_condition(lambda: self.hold is None)

    def add(self, note: Note, seats: Sequence[Seat], plan: Plan) -> None:
        if note.to and note.to not in (names := [seat.name for seat in seats]):
            raise bad_input(f"to: {unknown('seat', note.to, names)}")
        notes = [*self.notes, note]
        if _size(notes) > MAX_SAID_BYTES:
            raise bad_input(
                f"a debate takes remarks of {MAX_SAID_BYTES:,} bytes in all. For more, "
                + coded("fork_with_files", "fork it with -f")
                + "."
            )
        for seat in (*seats, plan.moderator, *plan.standbys):
            room = room_for_material(seat)
            if room is not None and _size(meant_for(seat, notes)) + material_bytes(plan) > room:
                raise bad_input(
                    f"that is too long for the context window of {seat.name}. Say less."
                )
        self.notes.append(note)

    @property
    def has_unseen_notes(self) -> bool:
        return self.notes_shown < len(self.notes)


def meant_for(seat: Seat, notes: list[Note]) -> list[Note]:
    return [note for note in notes if note.to in (None, seat.name) or seat.role == "moderator"]


def _size(notes: list[Note]) -> int:
    return sum(len(note.text.encode()) for note in notes)
