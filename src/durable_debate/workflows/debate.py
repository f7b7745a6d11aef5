"""The one debate workflow. Protocols are data that it runs."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from pydantic import ValidationError
from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError

from durable_debate.engine.standbys import unused_standbys
from durable_debate.engine.verdict import why_no_probability
from durable_debate.models import wire
from durable_debate.models.config import RECORDED_AS_GIVEN
from durable_debate.models.errors import ClosedDebateError
from durable_debate.models.events import EventPage, Planned
from durable_debate.models.fair_share import user_key
from durable_debate.models.fork import DebateInput
from durable_debate.models.messages import coded
from durable_debate.models.plan import Plan
from durable_debate.models.record import DebateResult, Status, StopReason
from durable_debate.models.shared_models import shared_models_in
from durable_debate.models.steering import Note
from durable_debate.models.usage import Usage
from durable_debate.review.procedure import ReviewProcedure
from durable_debate.system.logs import logger
from durable_debate.workflows import display
from durable_debate.workflows.deciding import require_a_valid_object
from durable_debate.workflows.event_log import EventLog
from durable_debate.workflows.inputs import parse
from durable_debate.workflows.priority import priority_for
from durable_debate.workflows.procedure import DebateProcedure
from durable_debate.workflows.speaking import wait_for_approval
from durable_debate.workflows.state import CannotGoOnError, DebateState
from durable_debate.workflows.steps import run_step

log = logger(__name__)

_ABANDON = workflow.HandlerUnfinishedPolicy.ABANDON
_Steer = Callable[[DebateState], str | Awaitable[str]]


# Text that is not valid Unicode is turned down by the converter, before `parse` sees it.
@workflow.defn(failure_exception_types=[ValidationError])
class Debate:
    def __init__(self) -> None:
        self._event_log = EventLog(on_change=self._update_display)
        self._is_planned = False
        self._listed_as: object = None
        self._result: DebateResult | None = None

    @workflow.run
    async def run(self, config: Any = None, *extra: Any) -> DebateResult:
        """Takes a `DebateConfig`."""
        debate = await self._plan(parse(DebateInput, config, extra))
        try:
            for stage in debate.schedule.speaking:
                await self._procedure.run_stage(stage)
            await wait_for_approval(debate)
            require_a_valid_object(debate)
            for stage in debate.schedule.deciding:
                await self._procedure.run_stage(stage)
            await debate.wait_for_steering()
        except CannotGoOnError as error:
            await self._publish(
                "failed", debate.stop_reason if debate.ran_out else "error", str(error)
            )
            raise ApplicationError(str(error), type="NoQuorum", non_retryable=True) from None
        except asyncio.CancelledError:
            await self._publish("cancelled", "user")
            raise
        return await self._publish("completed", debate.stop_reason, debate.shortfall)

    # Each way to steer is an update, which answers in words, and a signal, which needs no worker.

    @workflow.update(name="say", unfinished_policy=_ABANDON)
    async def say_and_answer(self, note: Any = None) -> str:
        """Takes a text, or `text` and `to`."""
        return await self._steer(partial(self._say, note))

    @workflow.update(name="pause", unfinished_policy=_ABANDON)
    async def pause_and_answer(self, *ignored: Any) -> str:
        return await self._steer(DebateState.pause)

    @workflow.update(name="resume", unfinished_policy=_ABANDON)
    async def resume_and_answer(self, *ignored: Any) -> str:
        return await self._steer(DebateState.resume)

    @workflow.signal(unfinished_policy=_ABANDON)
    async def say(self, note: Any = None, *ignored: Any) -> None:
        await self._steer_by_signal(partial(self._say, note))

    @workflow.signal(unfinished_policy=_ABANDON)
    async def pause(self, *ignored: Any) -> None:
        await self._steer_by_signal(DebateState.pause)

    @workflow.signal(unfinished_policy=_ABANDON)
    async def resume(self, *ignored: Any) -> None:
        await self._steer_by_signal(DebateState.resume)

    @workflow.query
    def events(self, after: int = 0) -> EventPage:
        """What has happened, a page at a time, leaving out the first `after` events."""
        has_ended = self._result is not None and self._result.status == "completed"
        return self._event_log.page(after).copy_with(has_ended=has_ended)

    @workflow.query
    def record(self) -> dict[str, Any] | None:
        """The record as it stands, without its turns. Null before the debate is planned."""
        if not self._is_planned:
            return None
        own = self._config.model_dump(mode="json", include=RECORDED_AS_GIVEN)
        plan = self._debate.plan
        config = plan.options.model_dump(mode="json") | own
        config |= {"repo": plan.snapshot.model_dump()} if plan.snapshot else {}
        asked = {"config": config, "unset_options": plan.unset_options}
        return self._current().model_dump(mode="json") | asked

    @workflow.query
    def progress(self) -> dict[str, Any]:
        """Where the debate stands, in a few lines."""
        if not (stage := self._event_log.stage):
            return {"status": "queued"}
        result = self._current()
        return {
            **result.model_dump(
                include={"status", "waiting", "answer", "total_tokens", "cost_usd"}
            ),
            "stage": stage.stage,
            "round": stage.round,
            "turns_finished": len(self._event_log.turns),
            "standings": result.standings[-1].model_dump() if result.standings else None,
        }

    async def _plan(self, config: DebateInput) -> DebateState:
        given, summary = config.explicit_fields(), "seat and check the agents"
        self._priority = priority_for(user_key(config.user_id))
        plan: Plan = await run_step(
            wire.PLAN_DEBATE, given, result_type=Plan, summary=summary, priority=self._priority
        )
        if plan.screened:
            config = config.copy_with(**dict(plan.screened))
        procedure = ReviewProcedure if plan.review else DebateProcedure
        self._procedure = procedure(plan, config, self._event_log)
        self._config, self._debate = config, self._procedure.debate
        self._is_planned = True
        self._event_log.add(
            Planned(
                seats=[*plan.seats, *plan.judges],
                standbys=unused_standbys(plan),
                rounds=plan.options.rounds,
                notices=plan.notices,
            )
        )
        ids = {wire.BY_USER: config.user_id, wire.BY_SESSION: config.session_id}
        display.make_searchable(plan, {wire.BY_PROTOCOL: plan.protocol.name, **ids})
        log.info("debate started", debate=plan.debate_id, seats=len(plan.seats))
        await workflow.wait_condition(workflow.all_handlers_finished)  # Those that came early.
        return self._debate

    async def _steer(self, act: _Steer) -> str:
        await workflow.wait_condition(lambda: self._is_planned)
        async with self._debate.steering_lock:
            self._require_open()
            answer = act(self._debate)
            return answer if isinstance(answer, str) else await answer

    def _require_open(self) -> None:
        if self._result:
            raise ApplicationError("the debate has ended.", type=ClosedDebateError.__name__)

    async def _say(self, given: Any, debate: DebateState) -> str:
        note = parse(Note, {"text": given} if isinstance(given, str) else given)
        if not self._config.show_keys and workflow.patched("remarks-are-masked"):
            summary, priority = "mask the keys in a remark", self._priority
            text = await run_step(wire.MASK_REMARK, note.text, summary=summary, priority=priority)
            self._require_open()
            if "[masked:" in text:
                debate.notices.append("A key in a remark is masked, so that no model sees it.")
            note = note.copy_with(text=text)
        return debate.add_note(note)

    async def _steer_by_signal(self, act: _Steer) -> None:
        try:
            await self._steer(act)
        except ApplicationError as error:
            self._debate.notices.append("A signal was turned down: " + error.message)

    async def _publish(
        self, status: Status, stop_reason: StopReason, error_message: str | None = None
    ) -> DebateResult:
        if self._debate.steering.has_unseen_notes:
            self._debate.notices.append(
                coded(
                    "unseen_remark",
                    "No agent was shown your last `say`. A fork would show it to them.",
                )
            )
        if reason := why_no_probability(self._debate.transcript):
            self._debate.notices.append(f"The calibration gives no probability: {reason}.")
        if (
            status == "completed"
            and self._event_log.turns
            and not self._debate.scheduler.has_called
        ):
            self._debate.notices.append("No agent was called: every turn is reused as it was.")
        self._result = result = self._result_as(status, stop_reason, error_message)
        display.make_searchable(self._debate.plan, {wire.BY_OUTCOME: result.outcome})
        self._update_display()
        # A full disk must not cost the verdict, and a cancellation now comes too late to matter.
        with suppress(ActivityError):
            await workflow.execute_activity(
                wire.SAVE_RECORD,
                summary="store the verdict and the turns",
                priority=self._priority,
                start_to_close_timeout=timedelta(seconds=60),
                heartbeat_timeout=wire.HEARTBEAT_TIMEOUT,
                retry_policy=RetryPolicy(maximum_attempts=6, backoff_coefficient=1.5),
                cancellation_type=workflow.ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
            )
        log.info("debate ended", debate=result.debate_id, status=status, outcome=result.outcome)
        return result

    def _update_display(self) -> None:
        stage = self._event_log.stage
        title = stage.title if stage else ""
        result = self._current()
        workflow.set_current_details(display.details(result, title))
        if self._listed_as != (state := (result.status, self._debate.steering.hold)):
            self._listed_as = state
            display.make_listable(result)

    def _current(self) -> DebateResult:
        return self._result or self._result_as("running")

    def _result_as(
        self,
        status: Status,
        stop_reason: StopReason | None = None,
        error_message: str | None = None,
    ) -> DebateResult:
        transcript, info, turns = self._debate.transcript, workflow.info(), self._event_log.turns
        verdict = self._procedure.verdict(is_final=status == "completed")
        usage, elapsed = Usage.total(turns), workflow.now() - info.workflow_start_time
        shared_models = shared_models_in(turns)
        notices = [
            *transcript.plan.notices,
            *self._debate.notices,
            *(notice for t in turns for notice in t.notices),
            *(shared.notice for shared in shared_models),
        ]
        result = DebateResult(
            **dict(verdict),
            debate_id=transcript.plan.debate_id,
            workflow_id=info.workflow_id,
            run_id=info.run_id,
            forked_from=self._config.fork_state.debate_id if self._config.fork_state else None,
            topic=self._config.topic,
            created_at=info.workflow_start_time.isoformat(timespec="milliseconds"),
            status=status,
            stop_reason=stop_reason,
            error_message=error_message,
            waiting=self._debate.waiting if status == "running" else None,
            notices=list(dict.fromkeys(notices)),
            shared_models=shared_models,
            rounds=transcript.last_round,
            total_execution_time_ms=round(elapsed.total_seconds() * 1000),
            total_tokens=usage.tokens,
            tokens_estimated=usage.tokens_estimated,
            cost_usd=usage.cost_usd,
        )
        return self._procedure.qualified(result)
