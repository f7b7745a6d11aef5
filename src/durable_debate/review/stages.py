"""The first two stages of a review: `find`, and `check`, which merges duplicates first."""

from collections.abc import Sequence

from temporalio import workflow

from durable_debate.engine import context
from durable_debate.models.cap import WHO_CAN_RAISE
from durable_debate.models.messages import join
from durable_debate.models.plan import Seat
from durable_debate.models.proof import Proof
from durable_debate.models.protocol import Stage
from durable_debate.models.review import Check, Finding, ReviewTask
from durable_debate.models.shared_models import seats_with_same_voice
from durable_debate.models.stored_text import StoredText, ref_of
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import PriorTurn, TurnRequest
from durable_debate.review.rules.findings import Findings, may_repeat
from durable_debate.workflows.cancelling import gather_all
from durable_debate.workflows.state import CannotGoOnError, DebateState

_CHECKED_AT_ONCE = 25
_CALLS_AT_ONCE, _BYTES_AT_ONCE = 64, 2_000_000
"""The most requests that are started together. Temporal refuses a message of over 4 MB."""
_DUPLICATES = (
    "Several reviewers wrote these findings, and some may be one fault in different words. Group "
    "only those that one and the same correction would mend. When in doubt, keep them apart."
)


async def find(debate: DebateState, findings: Findings, stage: Stage) -> None:
    """Has each seat read each part of the material alone. Every part needs a quorum."""
    assert debate.plan.review
    try:
        await _read_parts(debate, findings, stage, debate.plan.review.parts)
    finally:
        findings.add(debate.plan.review.secrets)


async def _read_parts(
    debate: DebateState, findings: Findings, stage: Stage, parts: Sequence[StoredText]
) -> None:
    """Reads as many parts at a time as the budget and one workflow task have room for."""
    done = 0
    while done < len(parts):
        await debate.between_phases()
        if not (wave := _reserve_wave(debate, findings, stage, parts, done)):
            reason = f"the {debate.run_out()} ran out{_where(done, parts)}"
            is_capped = debate.stop_reason == "budget" and debate.plan.is_at_cap
            remedy = " " + WHO_CAN_RAISE if is_capped else ""
            raise CannotGoOnError(f"the review did not finish: {reason}." + remedy)
        if not done:
            debate.begin(stage, 0)
        try:
            results = await gather_all(map(debate.scheduler.run_turns, wave))
        finally:  # A review that is cancelled keeps what was found so far.
            turns = debate.scheduler.ended([request for requests in wave for request in requests])
            for turn in turns:
                seats = seats_with_same_voice(turn, debate.event_log.turns)
                findings.add(c.copy_with(same_voice_as=seats) for c in turn.review.claims or ())
        for number, turns in enumerate(results, done):
            _require_quorum(debate, turns, _where(number, parts))
        done += len(wave)


def _reserve_wave(
    debate: DebateState, findings: Findings, stage: Stage, parts: Sequence[StoredText], first: int
) -> list[list[TurnRequest]]:
    """Returns the seats' requests for each of the next parts. It is empty if none fits."""
    seats = debate.transcript.active

    def requests_for(number: int) -> list[TurnRequest]:
        part = parts[number]
        ref = (part.text_ref or ref_of(part.text)) if len(parts) > 1 else None
        shown = {"material": part, "chunk_index": number, "chunk_ref": ref}
        return [review_request(debate, seat, stage, findings.settled, **shown) for seat in seats]

    count = 1
    if len(parts) > 1 and seats and workflow.patched("review-reads-parts-at-once"):
        size = sum(len(request.model_dump_json().encode()) for request in requests_for(first))
        most = min(_CALLS_AT_ONCE // len(seats), _BYTES_AT_ONCE // size)
        count = min(len(parts) - first, max(most, 1))
    while count:
        requests = [each for number in range(first, first + count) for each in requests_for(number)]
        if (reserved := debate.scheduler.reserve(requests)) is not None:
            return [reserved[n * len(seats) : (n + 1) * len(seats)] for n in range(count)]
        count //= 2
    return []


def _require_quorum(debate: DebateState, turns: Sequence[Turn], where: str) -> None:
    silent = [turn for turn in turns if turn.review.claims is None]
    if (heard := len(turns) - len(silent)) < debate.options.quorum:
        summary = (
            f"the review did not finish: {heard} of {len(debate.plan.seats)} seats gave "
            f"findings that could be read{where}, and {debate.options.quorum} must."
        )
        raise CannotGoOnError(join("\n", [summary, *map(_why_silent, silent)]))


def _where(number: int, parts: Sequence[StoredText]) -> str:
    return f" in part {number + 1} of {len(parts)}" if len(parts) > 1 else ""


async def check(debate: DebateState, findings: Findings, stage: Stage) -> None:
    """Has the seats try to refute the findings, and then go on over those that are disputed."""
    await _merge_duplicates(debate, findings, stage)
    for round in range(1, debate.schedule.times(stage) + 1):
        await debate.between_phases()
        requests = [
            request
            for seat in debate.transcript.active
            for request in _check_requests(debate, findings, seat, stage, round)
        ]
        if not requests:
            return
        if (reserved := debate.scheduler.reserve(requests)) is None:
            debate.shortfall = f"The {debate.run_out()} left no room for {stage.heading(round)}."
            return
        debate.begin(stage, round)
        try:
            await debate.scheduler.run_turns(reserved)
        finally:
            _take_checks(debate, findings, reserved)


def _take_checks(debate: DebateState, findings: Findings, requests: Sequence[TurnRequest]) -> None:
    asked = [(finding.id, each.seat.name) for each in requests for finding in each.review.findings]
    checks: list[Check] = []
    for turn in debate.scheduler.ended(requests):
        seats = seats_with_same_voice(turn, debate.event_log.turns)
        checks += [check.copy_with(same_voice_as=seats) for check in turn.review.checks or ()]
    findings.add_checks(checks, asked=asked)


def _placed_only_if_unpatched(findings: Sequence[Finding]) -> list[Finding]:
    """Version 0.2.0 asked only about the findings whose quote was found."""
    if workflow.patched("review-asks-about-every-finding"):
        return list(findings)
    return [finding for finding in findings if finding.verified]


async def _merge_duplicates(debate: DebateState, findings: Findings, stage: Stage) -> None:
    moderator = debate.moderator
    if moderator.small or not may_repeat(compared := _placed_only_if_unpatched(findings.of_seats)):
        return
    brief = [finding.copy_with(checks=[], duplicates=[]) for finding in compared]
    groups = await debate.ask_for_groups(
        stage,
        expects="duplicates",
        review=ReviewTask(findings=brief),
        title="duplicates",
        instruction=_DUPLICATES,
    )
    if groups is None:
        debate.notices.append("The findings could not be compared, so some may be duplicates.")
    findings.merge(groups or [])


def _check_requests(
    debate: DebateState, findings: Findings, seat: Seat, stage: Stage, round: int
) -> list[TurnRequest]:
    """Returns a seat's calls in a round. Each finding goes with the part that it was found in."""
    assert debate.plan.review
    parts, wanted = debate.plan.review.all_parts, findings.to_check(seat.name, round)
    wanted = _placed_only_if_unpatched(wanted)
    if not parts:  # The change is empty now, but the seats may still have a repository.
        parts, wanted = [StoredText()], [finding for finding in wanted if finding.may_be_fixed]
    batches: list[tuple[StoredText, Sequence[Finding]]] = []
    for number, part in enumerate(parts):
        own = [finding for finding in wanted if min(finding.part, len(parts) - 1) == number]
        starts = range(0, len(own), _CHECKED_AT_ONCE)
        batches += [(part, own[start : start + _CHECKED_AT_ONCE]) for start in starts]
    return [
        review_request(debate, seat, stage, some, round=round, material=part, chunk_index=number)
        for number, (part, some) in enumerate(batches)
    ]


def review_request(
    debate: DebateState, seat: Seat, stage: Stage, findings: Sequence[Finding], **fields: object
) -> TurnRequest:
    """Returns what a stage asks of a seat about some findings."""
    assert debate.plan.review
    task = ReviewTask(
        findings=[_without_test(finding) for finding in findings],
        whole_material=debate.plan.material.by_reference(),
        rules=debate.plan.review.rules,
    )
    runs = [] if stage.kind == "find" else _runs_behind(debate, seat, findings)
    return debate.request(seat, stage, review=task, quotes=runs, **fields)


def _without_test(finding: Finding) -> Finding:
    """Keeps only the status of a proof, which is all that a prompt shows."""
    proof = finding.proof
    return finding.copy_with(proof=proof and Proof(status=proof.status))


def _runs_behind(debate: DebateState, seat: Seat, findings: Sequence[Finding]) -> list[PriorTurn]:
    """Returns the commands that seats ran while they raised or checked these findings."""
    raised = {(c.seat, 0, c.part) for f in findings for c in (f, *f.duplicates)}
    checked = {(c.seat, c.round, c.id) for finding in findings for c in finding.checks}
    return [
        runs
        for turn in sorted(debate.event_log.turns, key=lambda turn: turn.number)
        if (turn.seat, turn.round, turn.chunk_index) in raised
        or any((c.seat, c.round, c.id) in checked for c in turn.review.checks or ())
        for runs in context.runs_of(turn, "You" if turn.seat == seat.name else "A reviewer")
    ]


def _why_silent(turn: Turn) -> str:
    return turn.error_message or f"{turn.seat}: {turn.unread_because}"
