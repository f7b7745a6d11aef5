"""Pairs each turn with its repair. Together they are a call, which a fork reuses as one."""

from collections.abc import Iterable, Iterator

from durable_debate.models.turn import Turn


def calls_of(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Returns each turn that is no repair, followed by its repair if it had one.

    A repair must come after its turn. One whose turn is not among these is left out.
    """
    calls: list[list[Turn]] = []
    by_number: dict[int, list[Turn]] = {}
    for turn in _with_repairs_named(turns):
        if turn.stage != "repair":
            calls.append([turn])
            by_number[turn.number] = calls[-1]
        elif turn.repair_of in by_number:
            by_number[turn.repair_of].append(turn)
    return calls


def not_handed_over(turns: Iterable[Turn]) -> list[Turn]:
    """Leaves out each turn that was asked again of another agent."""
    return [turn for turn in turns if not turn.handed_to]


def _with_repairs_named(turns: Iterable[Turn]) -> Iterator[Turn]:
    """Fills in `repair_of`, which the records and histories of version 0.2.0 and before lack.

    There, a repair belongs to the last turn that its seat took on the same chunk.
    """
    latest: dict[tuple[str, int], int] = {}
    for turn in turns:
        if turn.stage != "repair":
            latest[turn.seat, turn.chunk_index] = turn.number
        elif turn.repair_of is None:
            turn = turn.copy_with(repair_of=latest.pop((turn.seat, turn.chunk_index), None))
        yield turn
