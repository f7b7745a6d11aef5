"""One try at a turn. It calls the agent unless an earlier try has a reply, and stores that."""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Any

from pydantic import ConfigDict, ValidationError
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from durable_debate.activities import metrics
from durable_debate.activities.earlier_call import EarlierCall, journal_of, wait_for_earlier_call
from durable_debate.activities.evidence import Evidence
from durable_debate.activities.failed_call import FailedCall
from durable_debate.activities.finished_turn import turn_of
from durable_debate.activities.prompts import render
from durable_debate.activities.reply_limit import max_tokens_for, require_a_prompt_within_budget
from durable_debate.activities.retry_storage import StorageRetry
from durable_debate.activities.sandbox_routing import SandboxRouter
from durable_debate.activities.slot_holder import current_holder
from durable_debate.agents.agent import Agent, Call, Reply
from durable_debate.agents.environment import redact, secrets_in
from durable_debate.agents.errors import AgentError
from durable_debate.agents.pricing import usage_of
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models import wire
from durable_debate.models.attempts import AttemptStats
from durable_debate.models.errors import DebateError
from durable_debate.models.events import Speaking
from durable_debate.models.evidence import ToolCall
from durable_debate.models.frozen import Frozen, stored_as
from durable_debate.models.messages import flag
from durable_debate.models.turn import Failure, Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import Usage
from durable_debate.parsing.reply import readable_so_far
from durable_debate.records.activities import own_workflow
from durable_debate.review.evidence import ReviewEvidence
from durable_debate.rpc.queries import QUERY_TIMEOUT
from durable_debate.settings import Settings
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.texts import Store
from durable_debate.system.clock import Stopwatch, running_timeout
from durable_debate.system.logs import logger

_LIVE_CHARS = 4_000

log = logger(__name__)


class _FinishedCall(Frozen):
    reply: Reply
    attempt_stats: Annotated[AttemptStats, stored_as("effort")]

    # Build the validator at import, so that saving a reply is not delayed.
    model_config = ConfigDict(defer_build=False)


class Attempt:
    """One attempt of the turn activity. Earlier ones leave a heartbeat and a journal."""

    def __init__(
        self,
        request: TurnRequest,
        settings: Settings,
        agent_registry: AgentRegistry,
        store: Store,
        sandboxes: SandboxRouter,
    ) -> None:
        self._request, self._settings, self._agent_registry = request, settings, agent_registry
        self._texts = store.texts(request.debate_id)
        self._snapshots = Snapshots(store, settings.home)
        self._sandboxes = sandboxes
        self._evidence: Evidence
        self._call: Call | None = None
        self._whole = request
        """The request with its texts in place of references to them."""
        # With the seat, as a power cut may take the history back to before numbers were given.
        self.name = f"{activity.info().workflow_run_id}-{request.number}-{request.seat.name}"
        details = activity.info().heartbeat_details
        last = Speaking.model_validate(details[0]) if details and details[0] else None
        self._stats = last.attempt_stats if last else request.attempt_stats
        self._reply = Reply(last.text) if last and last.state == "writing" else None
        """That of the call in flight, which at first may be another worker's."""
        self.journal = journal_of(settings, request.debate_id, self.name)
        self._failed = self._has_called = False
        self._retry_storage = StorageRetry(store.where)
        self._log = log.bind(
            debate=request.debate_id,
            seat=request.seat.name,
            agent=request.seat.agent,
            stage=request.stage,
            round=request.round,
        )

    def progress(self) -> Speaking:
        text = self._reply.text if self._reply else ""
        return Speaking(
            number=self._request.number,
            seat=self._request.seat.name,
            stage=self._request.stage,
            aside=self._request.aside,
            state="retrying" if self._failed else "writing" if self._reply else "queued",
            text=(readable_so_far(text) if len(text) < _LIVE_CHARS else text)[-_LIVE_CHARS:],
            attempt_stats=self._stats,
            obstacle=self._retry_storage.obstacle,
        )

    async def run(self) -> Turn:
        secrets = [*secrets_in(self._settings.env).values()]
        try:
            agent = self._agent_registry[self._request.seat.agent]
            secrets += secrets_in(agent.env).values()
            return await self._take_turn(agent)
        except AgentError as error:
            failure = error
        except (DebateError, OSError) as error:
            failure = AgentError("permanent", "cannot take its turn on this worker", str(error))
        except ApplicationError:
            raise
        except Exception as error:  # Counted like any other, so that no fault retries for ever.
            failure = AgentError.from_fault(error)
        failure.said = redact(failure.said, secrets)
        raise self._activity_error(failure) from None

    async def collect(self) -> Turn | None:
        """Returns the turn if the store or the journal has its whole reply. It calls no agent."""
        with suppress(AgentError, DebateError, OSError, ValidationError):
            agent = self._agent_registry[self._request.seat.agent]
            header, recording = self.journal.read()  # First, as it goes once the reply is stored.
            call = await asyncio.to_thread(self._build_call, agent)
            finished = await asyncio.to_thread(self._stored_call)
            if not finished and recording and recording.code is not None:
                stats, reply = AttemptStats.model_validate_json(header), Reply()
                async with self._equipped(call) as equipped:
                    await agent.answer(replace(equipped, journal=recording), reply)
                finished = _FinishedCall(reply=reply, attempt_stats=stats)
                await asyncio.to_thread(
                    self._texts.finish_call, self.name, finished.model_dump_json()
                )
                self.journal.discard()
            if finished:
                return await self._finish(agent, call, finished)
        return None

    async def stopped_error(self) -> ApplicationError:
        """Returns the error that ends a cancelled attempt, with all that the turn has used."""
        if self._reply and self._call:
            agent = self._agent_registry[self._request.seat.agent]
            await self._add_usage(agent, self._call, self._reply, worked=True)
        return ApplicationError(
            "the turn was stopped",
            Failure(kind="transient", attempt_stats=self._stats).model_dump(mode="json"),
            type=wire.TURN_STOPPED,
            non_retryable=True,
            category=ApplicationErrorCategory.BENIGN,
        )

    async def _take_turn(self, agent: Agent[Any]) -> Turn:
        call, finished = await self._retry_storage.run(
            lambda: (self._build_call(agent), self._stored_call())
        )
        self._call = call
        try:
            finished = finished or await self._call_in_slot(agent, call)
            self.journal.discard()
        except asyncio.CancelledError:
            # The program may have ended unread. `collect` then finds its reply in the journal.
            _, recording = self.journal.read()
            if recording and recording.code == 0:
                self.journal.close()
            raise
        finally:
            self.journal.close(remove=self._has_called)
        return await self._finish(agent, call, finished)

    async def _finish(self, agent: Agent[Any], call: Call, finished: _FinishedCall) -> Turn:
        reply = finished.reply
        # A stalled worker may store its reply after a later call was begun, and has counted it.
        self._stats = max(finished.attempt_stats, self._stats, key=lambda stats: stats.attempts)
        await self._add_usage(agent, call, reply, worked=True)
        turn = await self._retry_storage.run(lambda: self._store_turn(reply))
        metrics.turn_ended(agent.name, "replied")
        self._log.info(
            "turn finished", attempts=turn.attempts, tokens=turn.tokens, ms=turn.execution_time_ms
        )
        return turn

    def _stored_call(self) -> _FinishedCall | None:
        with suppress(ValidationError):
            return _FinishedCall.model_validate_json(self._texts.finished_call(self.name) or "")
        return None

    def _activity_error(self, error: AgentError) -> ApplicationError:
        """Counts a failure, and returns the error that tells Temporal whether to try again."""
        failed = FailedCall.of(error, self._request, self._stats, _seconds_left())
        self._stats, self._failed, self._reply = failed.details.attempt_stats, True, None
        kind, agent = failed.details.kind, self._request.seat.agent
        self._log.warning("call failed", kind=kind, problem=error.problem, retry=failed.will_retry)
        if failed.will_retry or kind == "rate_limit":
            metrics.retried(agent, kind)
        else:
            metrics.turn_ended(agent, "failed")
        return failed.activity_error()

    def _build_call(self, agent: Agent[Any]) -> Call:
        request, seat = self._request, self._request.seat
        self._whole = request.with_texts(self._texts.whole)
        max_tokens = max_tokens_for(request, self._stats)
        evidence = ReviewEvidence if request.review.whole_material else Evidence
        self._evidence = evidence(self._whole, self._snapshots)
        prompt = render(self._evidence, agent, max_tokens)
        require_a_prompt_within_budget(self._whole, prompt)
        self._stats = self._stats.copy_with(prompt_ref=self._texts.put(prompt.text, sync=False))
        return Call(
            debate_id=request.debate_id,
            seat=seat.name,
            stage=request.stage,
            round=request.round,
            prompt=prompt,
            model=seat.model,
            temperature=None if seat.own_temperature else seat.temperature,
            max_tokens=max_tokens,
            reasoning=seat.reasoning,
        )

    async def _call_in_slot(self, agent: Agent[Any], call: Call) -> _FinishedCall:
        await agent.prepare(call.model, lambda progress: None)
        async with agent.slots.taken(current_holder()):
            earlier = await wait_for_earlier_call(self.journal)
            at_once = not self._texts.is_remote
            if finished := await self._retry_storage.run(self._stored_call, at_once=at_once):
                return finished
            async with self._equipped(call) as equipped:
                reply = await self._reply_after(earlier, agent, equipped)
                if equipped.toolbox and (failure := equipped.toolbox.failure):
                    notice = f"{call.seat} did not get all that it asked its tools for: {failure}"
                    reply.notices.append(notice)
                finished = _FinishedCall(reply=reply, attempt_stats=self._stats)
                store = partial(self._texts.finish_call, self.name, finished.model_dump_json())
                await self._retry_storage.run(store, at_once=at_once)
            return finished

    async def _reply_after(self, earlier: EarlierCall, agent: Agent[Any], call: Call) -> Reply:
        """Returns the earlier call's reply if that is whole. Else it counts it, and calls again."""
        if earlier.stats and earlier.stats.attempts > self._stats.attempts:  # No heartbeat told.
            self._stats, self._reply = earlier.stats, Reply()
        if earlier.recording:
            self._reply = reply = Reply()
            with suppress(AgentError):
                await agent.answer(replace(call, journal=earlier.recording), reply)
                return reply
        lost = None
        if self._reply:
            metrics.retried(agent.name, "lost_worker")
            lost = await self._add_usage(agent, call, self._reply, worked=True)
        if activity.is_worker_shutdown():
            raise ApplicationError(
                "left to the next worker", category=ApplicationErrorCategory.BENIGN
            )
        if await _cancelled_meanwhile():
            raise AgentError("permanent", "was not called, as the debate was cancelled")
        reply = await self._call_agent(agent, replace(call, journal=self.journal))
        if lost and earlier.may_go_on:  # Nobody saw it end, so it may have cost as much as this.
            whole = await asyncio.to_thread(usage_of, agent, call, reply, worked=True)
            self._spend(agent, _excess(whole, over=lost))
        return reply

    def _equipped(self, call: Call) -> AbstractAsyncContextManager[Call]:
        return self._evidence.opened(call, self._stats.reads, self._log_reads, self._sandboxes)

    def _log_reads(self, reads: list[ToolCall]) -> None:
        self._stats = self._stats.copy_with(reads=reads)

    async def _call_agent(self, agent: Agent[Any], call: Call) -> Reply:
        self._reply = reply = Reply()
        self._stats = self._stats.copy_with(attempts=self._stats.attempts + 1)
        self._has_called = True
        self.journal.begin(self._stats.model_dump_json())
        watch, limit = Stopwatch(), self._request.seat.timeout_seconds
        error = None
        try:
            async with running_timeout(limit, watch):
                await agent.answer(call, reply)
        except TimeoutError:
            remedy = "Allow more with " + flag("timeout") + "."
            error, reply.began = AgentError("transient", f"took over {limit:g} s", remedy), True
        except AgentError as raised:
            error = raised
        except Exception as raised:
            error = AgentError.from_fault(raised)
        finally:
            elapsed = round(watch.read() * 1000)
            self._stats = self._stats.copy_with(elapsed_ms=self._stats.elapsed_ms + elapsed)
            metrics.called(agent.name, elapsed)
        if error:
            await self._add_usage(agent, call, reply, worked=reply.began or bool(reply.text))
            raise error
        return reply

    async def _add_usage(
        self, agent: Agent[Any], call: Call, reply: Reply, *, worked: bool
    ) -> Usage:
        usage = await asyncio.to_thread(usage_of, agent, call, reply, worked=worked)
        self._spend(agent, usage)
        self._reply = None
        return usage

    def _spend(self, agent: Agent[Any], usage: Usage) -> None:
        metrics.spent(agent.name, usage)
        self._stats = self._stats.copy_with(usage=Usage.total([self._stats.usage, usage]))

    def _store_turn(self, reply: Reply) -> Turn:
        """Returns the turn that a reply makes, with its long texts in the store."""
        turn = turn_of(self._whole, reply, self._stats, self._evidence)
        for said in turn.interjections:  # Each becomes a turn, which later ones may quote.
            self._texts.put(said.text)
        keep = partial(self._texts.keep, inline=self._request.inline)
        turn = turn.with_texts(keep)
        turn = turn.copy_with(run_log=turn.run_log and turn.run_log.by_reference())
        self._texts.finish_turn(self.name, turn.model_dump_json())
        return turn


def _excess(usage: Usage, over: Usage) -> Usage:
    return Usage(
        input_tokens=max(usage.input_tokens - over.input_tokens, 0),
        output_tokens=max(usage.output_tokens - over.output_tokens, 0),
        cost_usd=usage.cost_usd and max(usage.cost_usd - (over.cost_usd or 0), 0),
        tokens_estimated=True,
    )


def _seconds_left() -> float:
    """Returns the time until the debate's deadline, which is when the activity times out."""
    info = activity.info()
    deadline = info.scheduled_time + (info.schedule_to_close_timeout or timedelta(days=1))
    return (deadline - datetime.now(UTC)).total_seconds()


async def _cancelled_meanwhile() -> bool:
    """Whether the debate was cancelled while the turn waited, which the turn may not be told."""
    info = activity.info()
    if info.started_time - info.scheduled_time < timedelta(seconds=1):
        return False
    with suppress(RPCError):
        run = await own_workflow().describe(rpc_timeout=QUERY_TIMEOUT)
        return run.raw_description.workflow_extended_info.cancel_requested
    return False
