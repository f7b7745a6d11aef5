"""How the workflow holds a review. This is all that `workflows/` knows of one."""

from temporalio import workflow

from durable_debate.models.fork import DebateInput
from durable_debate.models.plan import Plan
from durable_debate.models.protocol import Stage
from durable_debate.models.record import DebateResult, Verdict
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import PriorTurn, TurnRequest
from durable_debate.review.proving.stage import prove
from durable_debate.review.rules.findings import Findings
from durable_debate.review.rules.gaps import gap_of_cut_rules, gaps_of, with_gaps
from durable_debate.review.rules.repair import review_repair_for
from durable_debate.review.stages import check, find
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.procedure import DebateProcedure

_RUNNERS = {"find": find, "check": check, "prove": prove}


class ReviewProcedure(DebateProcedure):
    """Keeps findings, where a debate keeps positions."""

    def __init__(self, plan: Plan, config: DebateInput, event_log: EventLog) -> None:
        assert plan.review
        fork = config.fork_state and config.fork_state.for_chunks(len(plan.review.parts))
        super().__init__(plan, config.copy_with(fork_state=fork), event_log)
        reproduced = fork.reproduced if fork else []
        self._findings, self._cut_rules = Findings(plan.review, reproduced), plan.review.cut_rules
        self._skipped = config.review_scope.skipped if config.review_scope else {}

    async def run_stage(self, stage: Stage) -> None:
        await _RUNNERS[stage.kind](self.debate, self._findings, stage)

    def repair_for(self, request: TurnRequest, turn: Turn, reply: PriorTurn) -> TurnRequest | None:
        """Repairs a turn that a fork reuses too, because a repair that was skipped is a gap."""
        if request.expects == "proofs":
            return review_repair_for(request, turn, reply)
        if request.expects in ("findings", "checks"):
            repair = review_repair_for(request, turn, reply)
            if not repair or workflow.patched("review-repairs-show-the-code"):
                return repair
            if (
                turn.review.claims and not turn.reused
            ):  # The request that version 0.2.0 reserved for.
                task = repair.review.copy_with(misquoted=[])
                return repair.copy_with(quotes=[reply], review=task, may_read=request.may_read)
        return super().repair_for(request, turn, reply)

    def verdict(self, *, is_final: bool) -> Verdict:
        return self._findings.verdict() if is_final else self._findings.state()

    def qualified(self, result: DebateResult) -> DebateResult:
        # A finding stands with or without its test, so a test that was not written is no gap.
        proving = [s.name for s in self.debate.plan.protocol.stages if s.kind == "prove"]
        turns = [turn for turn in self.debate.event_log.turns if turn.stage not in proving]
        gaps = gaps_of(result, turns, self._skipped)
        return with_gaps(result, [*gaps, *map(gap_of_cut_rules, self._cut_rules)])
