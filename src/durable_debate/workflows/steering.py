"""What a person has told a debate: to wait, to go on, and what to consider."""

from collections.abc import Collection

from temporalio import workflow

from durable_debate.models.errors import unknown
from durable_debate.models.events import Held
from durable_debate.models.plan import Seat
from durable_debate.models.steering import MAX_SAID_BYTES, Hold, Note
from durable_debate.workflows.inputs import bad_input
from durable_debate.workflows.journal import Journal


class Steering:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.hold: Hold | None = None
        self.notes: list[Note] = []
        self.told = 0
        """How many of the notes some phase has been shown."""

    def set_hold(self, hold: Hold | None) -> None:
        if hold != self.hold:
            self.hold = hold
            self._journal.add(Held(waiting=hold))

    async def released(self) -> None:
        await workflow.wait_condition(lambda: self.hold is None)

    def add(self, note: Note, seats: Collection[str]) -> None:
        if note.to and note.to not in seats:
            raise bad_input(f"to: {unknown('seat', note.to, seats)}")
        if sum(len(said.text.encode()) for said in (*self.notes, note)) > MAX_SAID_BYTES:
            raise bad_input(
                f"a debate can be told {MAX_SAID_BYTES:,} bytes in all. For more, fork it with -f."
            )
        self.notes.append(note)

    @property
    def has_news(self) -> bool:
        return self.told < len(self.notes)


def meant_for(seat: Seat, notes: list[Note]) -> list[Note]:
    return [note for note in notes if note.to in (None, seat.name) or seat.role == "moderator"]
