"""Plans a review: cuts its material to fit every window."""

from collections.abc import Iterator, Sequence

from durable_debate.engine.window import room_for_material
from durable_debate.files.material import numbered_material
from durable_debate.models.config import Attachment, DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.messages import flag
from durable_debate.models.plan import Plan
from durable_debate.models.review_scope import ReviewPlan, ReviewScope
from durable_debate.models.stored_text import StoredText
from durable_debate.review.change.diffs import is_diff, parse_diff
from durable_debate.review.planning.background import background_of
from durable_debate.review.planning.part_count import parts_notice
from durable_debate.review.planning.since.increment import ONLY_WHAT_IS_NEW, files_since_baseline

_MOST_PART_BYTES = 300_000
"""Even where a window would take more, a model attends to less."""
_MOST_PARTS = 100


def with_parts(plan: Plan, config: DebateConfig) -> Plan:
    """Returns a plan whose seats are resolved, with its material cut between files."""
    scope, new = config.review_scope or ReviewScope(), files_since_baseline(config)
    is_incremental = new is not None
    parts = parts_of(plan, scope, config.files if new is None else new, excerpts=is_incremental)
    if len(parts) > _MOST_PARTS:
        raise BadInputError(
            f"the change takes {len(parts):,} prompts for each seat, and the limit is "
            f"{_MOST_PARTS}. Leave some of it out with "
            + flag("exclude")
            + ", or choose larger models."
        )
    notices = list(plan.notices)
    if is_incremental:
        notices.append(
            "The seats read only what has changed since the last whole review. "
            + flag("whole")
            + " reads all of it again."
        )
    if len(parts) > 1:
        notices.append(parts_notice(len(parts)))
    rules = [Attachment(name=rule.name[-500:], text=rule.text) for rule in scope.rules]
    review = ReviewPlan(
        parts=parts,
        is_incremental=is_incremental,
        rules=StoredText(text=numbered_material(rules, line_numbers=False)) if rules else None,
        cut_rules=background_of(scope, _room(plan)).cut_rules if parts else [],
    )
    return plan.copy_with(review=review, notices=notices)


def parts_of(
    plan: Plan, scope: ReviewScope, files: Sequence[Attachment], *, excerpts: bool
) -> list[StoredText]:
    """Returns the files in as few parts as fit every seat, each after the same background."""
    room = _room(plan)
    lead = background_of(scope, room).text + (ONLY_WHAT_IS_NEW if excerpts else "")
    if (room := room - len(lead.encode())) < 500:
        raise BadInputError(
            "the description and the team's rules leave no room for the change. Shorten them, or "
            "choose larger models."
        )
    parts: list[list[Attachment]] = []
    size = room
    for piece in _pieces(files, room):
        if (size := size + (piece_size := _size(piece))) > room:
            parts.append([])
            size = piece_size
        if parts[-1] and parts[-1][-1].name == piece.name:
            piece = piece.copy_with(text=parts[-1].pop().text + piece.text)
        parts[-1].append(piece)
    return [StoredText(text=lead + numbered_material(part, line_numbers=False)) for part in parts]


def _room(plan: Plan) -> int:
    readers = [*plan.seats, *plan.standbys]
    rooms = [room * 2 // 3 for seat in readers if (room := room_for_material(seat))]
    return max(min([_MOST_PART_BYTES, *rooms]) - plan.question.inline_bytes, 0)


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
