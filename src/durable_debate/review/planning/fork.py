"""Works out which calls the fork of a review takes over, and how many rounds it has."""

from durable_debate.models.config import DebateConfig
from durable_debate.models.errors import BadInputError
from durable_debate.models.fork import ForkOptions, ForkState
from durable_debate.models.messages import coded
from durable_debate.models.record import DebateRecord
from durable_debate.models.turn import Turn
from durable_debate.models.values import MAX_ROUNDS
from durable_debate.planning.reuse import ForkRequest, agents_calls, as_reused, was_unreadable
from durable_debate.review.planning.part_count import parts_in
from durable_debate.review.rules.repair import is_partly_read, wrongly_quoted


def review_fork(request: ForkRequest) -> tuple[DebateConfig, ForkState]:
    """Returns the config of a review's fork, and the calls that it takes over."""
    options, rounds = request.options, request.intended_rounds
    if options.topic or options.choices or options.resolution or options.vote_rule:
        raise BadInputError(
            "a review has no question or vote to change. Try " + coded("ask", "`debate ask`") + "."
        )
    if rounds is None or options.rounds is not None:
        rounds = _review_rounds(request.origin, options)
    fork = _review_state(request.origin, request.state, request.config)
    return request.config.copy_with(rounds=rounds, resolution="voting"), fork


def _review_state(record: DebateRecord, fork: ForkState, config: DebateConfig) -> ForkState:
    """Returns what a review's fork takes over. A check is reused only for the same findings."""
    calls = (_left_to_its_author(_without_failed_repair(call)) for call in agents_calls(record))
    reused = [as_reused(call) for call in calls if _is_worth_reusing(call)]
    has_new_files = len(config.files) > len(record.config.files)
    found = [call for call in reused if call[0].review.claims is not None and not has_new_files]
    return fork.copy_with(
        speeches=found,
        chunk_count=parts_in(record),
        closing=[call for call in reused if call not in found],
        reproduced=[(each.path, each.title) for each in record.findings if each.is_proved],
    )


def _is_worth_reusing(call: list[Turn]) -> bool:
    turn = call[0]
    if turn.handed_to:  # What could be read of it still counts.
        return turn.review.was_read
    return turn.success and not (turn.truncated or was_unreadable(call))


def _left_to_its_author(call: list[Turn]) -> list[Turn]:
    """Hands back a standby's turn that lacks a repair, which the seat's own agent cannot give."""
    turn, reply = call[0], call[0].review
    lacks_repair = len(call) == 1 and (
        not turn.has_output or is_partly_read(reply) or wrongly_quoted(reply)
    )
    if turn.stands_in_for and lacks_repair and not turn.handed_to:
        return [turn.copy_with(handed_to=turn.stands_in_for)]
    return call


def _without_failed_repair(call: list[Turn]) -> list[Turn]:
    """Leaves out a repair that left a gap, so that the fork asks for it again."""
    turn, *repairs = call
    has_failed = turn.review.unread_findings or any(
        repair.review.claims is None for repair in repairs
    )
    return [turn] if turn.review.claims is not None and has_failed else call


def _review_rounds(record: DebateRecord, options: ForkOptions) -> int:
    held = max([1, *(turn.round for turn in record.turns if turn.review.checks is not None)]) - 1
    if options.rounds is None and (record.status != "completed" or record.error_message):
        return record.config.rounds
    return min(held + (1 if options.rounds is None else options.rounds), MAX_ROUNDS)
