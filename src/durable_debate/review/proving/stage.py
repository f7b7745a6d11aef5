"""The stage `prove`: a seat writes a test for each finding, and the worker runs it."""

import asyncio
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.exceptions import ApplicationError
from temporalio.exceptions import TimeoutError as ActivityTimeout

from durable_debate.models import wire
from durable_debate.models.plan import Seat
from durable_debate.models.proof import MOST_PROOFS, Proof, ProofRun, WrittenTest
from durable_debate.models.proof_request import PreparedTest, ProofRequest
from durable_debate.models.protocol import Stage
from durable_debate.models.review import Claim, Finding
from durable_debate.models.sandbox import RunRequest, RunResult
from durable_debate.models.stored_text import StoredText
from durable_debate.models.text import shorten
from durable_debate.models.turn_request import TurnRequest
from durable_debate.review.rules.findings import Findings
from durable_debate.review.rules.proof_doubts import doubt_about
from durable_debate.review.rules.proofs import SIDE_WORDS, inconclusive, judged, next_side
from durable_debate.review.stages import review_request
from durable_debate.workflows.cancelling import gather_all, is_cancelled
from durable_debate.workflows.priority import priority_for
from durable_debate.workflows.state import DebateState
from durable_debate.workflows.steps import run_step

_AT_ONCE = 5
"""So many of the largest tests fit in one of Temporal's messages."""
_NO_WORKER_AFTER = timedelta(minutes=10)


async def prove(debate: DebateState, findings: Findings, stage: Stage) -> None:
    """Runs the tests of an earlier review again, and then has the other findings tested."""
    if not (debate.plan.workspace and (findings.to_test_again or findings.to_prove)):
        return
    await debate.between_phases()
    prover = _Prover(debate, findings, stage)
    debate.begin(stage, prover.round)
    again = findings.to_test_again
    for start in range(0, len(again), _AT_ONCE):
        await gather_all(map(prover.test_again, again[start : start + _AT_ONCE]))
    wanted, rest = findings.to_prove[:MOST_PROOFS], findings.to_prove[MOST_PROOFS:]
    prover.give_up(rest, f"No test was asked for: a review tries only {MOST_PROOFS} findings.")
    while wanted:
        await debate.between_phases()
        wanted = await prover.prove_some(wanted)


class _Prover:
    def __init__(self, debate: DebateState, findings: Findings, stage: Stage) -> None:
        self._debate, self._findings, self._stage = debate, findings, stage
        self.round = 1
        self._failed: dict[str, list[str]] = {}
        """By finding: the seats whose call for it has failed."""

    async def prove_some(self, wanted: Sequence[Finding]) -> list[Finding]:
        """Asks about as many of the first findings as fit, and returns those that are left."""
        unasked = [finding for finding in wanted if not self._writer_for(finding)]
        self.give_up(unasked, "No test was written: the seats' calls failed.")
        wanted = [finding for finding in wanted if finding not in unasked]
        for count in range(min(len(wanted), _AT_ONCE), 0, -1):
            requests = list(map(self._request, wanted[:count]))
            if reserved := self._debate.scheduler.reserve(requests):
                left = await gather_all(map(self._ask_and_test, wanted, reserved))
                return [*filter(None, left), *wanted[count:]]
        if wanted:
            lacking = self._debate.run_out()
            self.give_up(wanted, f"No test was written: the {lacking} ran out.")
            self._fall_short(f"The {lacking} left no room to prove every finding.")
        return []

    async def test_again(self, finding: Finding) -> None:
        """Runs the test of an earlier review on the code as it is now."""
        assert finding.proof
        proof = await self._tested(finding, finding.proof, finding.proof.seat)
        self._findings.add_proof(finding.id, proof)

    def give_up(self, findings: Sequence[Finding], reason: str, seat: str | None = None) -> None:
        for finding in findings:
            proof = Proof(status="inconclusive", reason=reason, seat=seat)
            self._findings.add_proof(finding.id, proof)

    def _writer_for(self, finding: Finding) -> Seat | None:
        """Returns who is asked. Best is a seat that can read the repository, and raised it."""
        failed = self._failed.get(finding.id, [])
        return min(
            (seat for seat in self._debate.transcript.active if seat.name not in failed),
            key=lambda s: (s.small, not s.repo_access, s.name not in finding.raised_by),
            default=None,
        )

    def _request(self, finding: Finding) -> TurnRequest:
        review, seat = self._debate.plan.review, self._writer_for(finding)
        assert review
        assert seat
        parts = review.all_parts or [StoredText()]
        # Without its checks, so that a fork with further rounds reuses the test.
        brief = finding.copy_with(checks=[], status="unchecked", proof=None)
        shown = {"material": parts[min(finding.part, len(parts) - 1)], "round": self.round}
        return review_request(
            self._debate, seat, self._stage, [brief], chunk_index=finding.number, **shown
        )

    async def _ask_and_test(self, finding: Finding, request: TurnRequest) -> Finding | None:
        """Returns the finding if the call failed, so that another seat is asked."""
        turn = await self._debate.scheduler.run_turn(request, can_skip=lambda: True)
        if not turn.success:
            self._failed.setdefault(finding.id, []).append(turn.seat)
            return finding
        if test := (turn.review.tests or {}).get(finding.id):
            self._findings.add_proof(finding.id, await self._tested(finding, test, turn.seat))
        else:
            why = "wrote none." if turn.review.was_read else "gave none that could be used."
            why += "" if turn.review.was_read else f" {turn.unread_because}"
            self.give_up([finding], f"There is no test: {turn.seat} {why}", turn.seat)
        return None

    async def _tested(self, finding: Finding, test: WrittenTest, seat: str | None) -> Proof:
        workspace, review = self._debate.plan.workspace, self._debate.plan.review
        assert workspace
        assert review
        test = WrittenTest(files=test.files, command=test.command)
        proof = Proof(**dict(test), status="inconclusive", seat=seat, snapshot=workspace.snapshot)
        try:
            prepared: PreparedTest = await self._step(
                wire.PREPARE_TEST,
                ProofRequest(
                    workspace=workspace, test=test, fix=_fix_of(finding), diffs=review.diffs
                ),
                result_type=PreparedTest,
                summary=f"prepare the test of {finding.id}",
            )
            proof = proof.copy_with(replaces=prepared.replaces)
            while side := next_side(proof, prepared.other_sides):
                title = f"Running the test of {finding.id} {SIDE_WORDS[side]}"
                result: RunResult = await self._step(
                    wire.RUN_SCRIPT,
                    RunRequest(workspace=workspace, script=prepared.scripts[side], title=title),
                    result_type=RunResult,
                    summary=f"run the test of {finding.id} · {side}",
                    task_queue=workspace.task_queue,
                    schedule_to_start_timeout=_NO_WORKER_AFTER if workspace.task_queue else None,
                )
                proof = proof.copy_with(runs=[*proof.runs, ProofRun(**dict(result), side=side)])
        except (ApplicationError, ActivityTimeout) as error:
            why = shorten(error.message, 500).rstrip(".")
            if isinstance(error, ActivityTimeout):
                is_late = self._debate.scheduler.seconds_left <= 0
                why = "the deadline passed" if is_late else "no worker finished the run"
            self._fall_short(f"Not every test could be run: {why}.")
            return inconclusive(proof, f"The test could not be run: {why}.")
        proof = judged(proof)
        doubt = proof.status == "reproduced" and doubt_about(proof, finding.path, review)
        return inconclusive(proof, doubt) if doubt else proof

    async def _step(self, activity: str, given: object, **options: Any) -> Any:
        seconds_left = max(self._debate.scheduler.seconds_left, 0.001)
        try:
            return await run_step(
                activity,
                given,
                schedule_to_close_timeout=timedelta(seconds=seconds_left),
                heartbeat_timeout=timedelta(seconds=self._debate.plan.heartbeat_seconds),
                priority=priority_for(self._debate.plan.fairness_key),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
                **options,
            )
        finally:  # However the activity ended, even if it finished as the cancellation came.
            if is_cancelled():
                raise asyncio.CancelledError

    def _fall_short(self, why: str) -> None:
        """Gives the review a gap, beside any that it has."""
        if why not in (so_far := self._debate.shortfall or ""):
            self._debate.shortfall = f"{so_far} {why}".strip()


def _fix_of(finding: Finding) -> Claim | None:
    claim = finding.claim_with_fix
    return claim and Claim(**claim.model_dump(include=set(Claim.model_fields)))
