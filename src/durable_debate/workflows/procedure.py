"""How the workflow holds a debate. A review overrides this, in `review/procedure.py`."""

from durable_debate.engine.repair import repair_for
from durable_debate.engine.verdict import state_of, verdict_of
from durable_debate.models.fork import DebateInput
from durable_debate.models.plan import Plan
from durable_debate.models.protocol import Stage
from durable_debate.models.record import DebateResult, Verdict
from durable_debate.models.settlement import settled_answer_of
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import PriorTurn, TurnRequest
from durable_debate.workflows.deciding import ballot, conclude
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.speaking import rounds, speak
from durable_debate.workflows.state import DebateState

_RUNNERS = {"speak": speak, "rounds": rounds, "ballot": ballot, "conclude": conclude}


class DebateProcedure:
    """Runs the stages of one debate, and says what they have come to."""

    def __init__(self, plan: Plan, config: DebateInput, event_log: EventLog) -> None:
        self.debate = DebateState(plan, event_log, config.fork_state, self.repair_for)

    async def run_stage(self, stage: Stage) -> None:
        await _RUNNERS[stage.kind](self.debate, stage)

    def repair_for(self, request: TurnRequest, turn: Turn, reply: PriorTurn) -> TurnRequest | None:
        """Returns a request for what a turn lacks, or None. `reply`: the turn, to be quoted."""
        return repair_for(request, turn, reply)

    def verdict(self, *, is_final: bool) -> Verdict:
        """Returns the final verdict, or else where the debate stands."""
        return (verdict_of if is_final else state_of)(self.debate.transcript)

    def qualified(self, result: DebateResult) -> DebateResult:
        """Returns the result with the fields that say how far a program can rely on it."""
        return result.copy_with(settled_answer=settled_answer_of(result, self.debate.options))
