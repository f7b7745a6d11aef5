"""The workflow in which the moderator answers one question about a finished debate."""

import asyncio
from contextlib import suppress
from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.exceptions import ActivityError, ApplicationError

from durable_debate.engine.transcript import Transcript
from durable_debate.engine.turn_cache import TurnCache
from durable_debate.models import wire
from durable_debate.models.ask import Ask, AskInput, AskPlan
from durable_debate.models.turn import Turn, counted_usd
from durable_debate.workflows.cancelling import is_cancelled
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.inputs import parse
from durable_debate.workflows.steps import run_step
from durable_debate.workflows.turns import TurnScheduler


@workflow.defn(name=wire.ASK_WORKFLOW, failure_exception_types=[ValidationError])
class AskWorkflow:
    @workflow.run
    async def run(self, input: Any = None, *extra: Any) -> Ask:
        """Takes an `AskInput`. A call that fails is a result too, since it may have cost."""
        asked = parse(AskInput, input, extra)
        planned = await _plan(asked)
        if not planned.request:
            return planned.ask
        turns = [await _call(planned, number=1)]
        while _may_hand_over(planned, turns[-1]):
            assert planned.next_attempt
            attempt = planned.next_attempt.copy_with(
                spent_tokens=sum(turn.tokens for turn in turns), spent_usd=counted_usd(turns)
            )
            try:
                planned = await _plan(attempt)
            except (ApplicationError, ActivityError):  # No other agent is ready, or it was stopped.
                break
            if not planned.request:  # It was ended from outside meanwhile.
                return planned.ask
            turns.append(await _call(planned, number=len(turns) + 1))
        ask = planned.ask.ended_by(turns)
        await run_step(wire.SAVE_ASK, asked.debate_id, ask, summary="add the answer to the record")
        return ask


async def _plan(asked: AskInput) -> AskPlan:
    summary = "read the record and check the moderator"
    planned: AskPlan = await run_step(wire.PLAN_ASK, asked, result_type=AskPlan, summary=summary)
    return planned


async def _call(planned: AskPlan, number: int) -> Turn:
    """Makes the call. Its `number` keeps its stored reply apart from those of earlier calls."""
    assert planned.plan
    assert planned.request
    event_log = EventLog(on_change=lambda: None)
    scheduler = TurnScheduler(Transcript.of(planned.plan), event_log, TurnCache(None))
    with suppress(asyncio.CancelledError):  # A cancelled call is logged as one that failed.
        request = planned.request.copy_with(number=number)
        await scheduler.run_turn(request, can_skip=lambda: planned.standby_is_available)
    return event_log.turns[-1]


def _may_hand_over(planned: AskPlan, turn: Turn) -> bool:
    """Whether another agent is asked after this turn."""
    if turn.success or not planned.next_attempt or is_cancelled():
        return False
    return workflow.patched("another-agent-answers")
