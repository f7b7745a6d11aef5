"""Plans a review: cuts its material to fit every window."""

from collections.abc import Iterator, Sequence

from durable_debate.engine.window import room_for_material
from durable_debate.files.material import numbered_material
from durable_debate.models.config import Attachment
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.plan import Plan
from durable_debate.models.review import ReviewPlan
from durable_debate.models.stored_text import StoredText
from durable_debate.review.change.diffs import is_diff, parse_diff

_MOST_PART_BYTES = 300_000
"""Even where a window would take more, a model attends to less."""
_MOST_PARTS = 100


def with_parts(plan: Plan, files: Sequence[Attachment]) -> Plan:
    """Returns a plan whose seats are resolved, with its material cut between files."""
    rooms = [room * 2 // 3 for seat in plan.seats if (room := room_for_material(seat))]
    room = min([_MOST_PART_BYTES, *rooms]) - plan.question.inline_bytes
    if room < 500:
        raise BadInputError("the description leaves no room for the change. Shorten it.")
    parts: list[list[Attachment]] = []
    size = room
    for piece in _pieces(files, room):
        if (size := size + (piece_size := _size(piece))) > room:
            parts.append([])
            size = piece_size
        if parts[-1] and parts[-1][-1].name == piece.name:
            piece = piece.copy_with(text=parts[-1].pop().text + piece.text)
        parts[-1].append(piece)
    if len(parts) > _MOST_PARTS:
        raise BadInputError(
            f"the change takes {len(parts):,} prompts for each seat, and the limit is "
            f"{_MOST_PARTS}. Leave some of it out with "
            + flag("exclude")
            + ", or choose larger models."
        )
    texts = [StoredText(text=numbered_material(part, line_numbers=False)) for part in parts]
    split = [f"It is too long for one prompt, so each seat reads it in {len(parts)} parts."]
    notices = [*plan.notices, *(split if parts[1:] else [])]
    return plan.copy_with(review=ReviewPlan(parts=texts), notices=notices)


def _pieces(files: Sequence[Attachment], room: int) -> Iterator[Attachment]:
    """Yields each document and each file's diff, and one that does not fit in runs of lines."""
    for file in files:
        diffs = parse_diff(file.text, file.name) if is_diff(file.name, file.text) else None
        for text in [file.text] if diffs is None else [diff.text for diff in diffs]:
            header = "" if diffs is None else text.partition("\n@@")[0][:600] + "\n"
            for number, run in enumerate(_runs(text, room - len(header) - len(file.name) - 100)):
                yield file.copy_with(text=f"{header}[continued]\n{run}" if number else run)


def _runs(text: str, room: int) -> Iterator[str]:
    width, run, size = max(room // 4, 20), list[str](), 0
    for line in text.splitlines(keepends=True):
        for piece in (line[start : start + width] for start in range(0, len(line), width)):
            if (size := size + len(piece.encode()) + 2) > room and run:
                yield "".join(run)
                run, size = [], len(piece.encode()) + 2
            run.append(piece)
    if "".join(run).strip():
        yield "".join(run)


def _size(file: Attachment) -> int:
    return file.inline_bytes + 2 * file.text.count("\n") + len(file.name) + 30
