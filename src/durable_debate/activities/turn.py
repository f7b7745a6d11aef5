"""The activity in which one seat speaks once."""

import asyncio
from dataclasses import dataclass
from functools import partial

from temporalio import activity
from temporalio.service import RPCError, RPCStatusCode

from durable_debate.activities.attempt import Attempt
from durable_debate.activities.heartbeat import heartbeating
from durable_debate.activities.sandbox_routing import SandboxRouter
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models import wire
from durable_debate.models.events import Speaking
from durable_debate.models.turn import Turn
from durable_debate.models.turn_request import TurnRequest
from durable_debate.records.activities import own_workflow
from durable_debate.rpc.queries import QUERY_TIMEOUT, heartbeat_details
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store

_READING_SECONDS = 1
"""How long a call that is given up may go on, so that a reply which has arrived is read."""


@dataclass
class _Running:
    attempt: Attempt
    task: asyncio.Task[Turn]
    watchdog: asyncio.Task[None] | None = None


class TurnActivities:
    """Runs each turn as a task that outlives its activity, so that Temporal's retry joins it.

    Temporal gives up on an activity after an outage or a late heartbeat, but the call is paid for.
    """

    def __init__(
        self,
        settings: Settings,
        agent_registry: AgentRegistry,
        store: Store,
        sandboxes: SandboxRouter,
    ) -> None:
        self._attempt_at = partial(
            Attempt,
            settings=settings,
            agent_registry=agent_registry,
            store=store,
            sandboxes=sandboxes,
        )
        self._running: dict[tuple[str | None, str], _Running] = {}

    @activity.defn(name=wire.TAKE_TURN)
    async def take_turn(self, request: TurnRequest) -> Turn:
        key = (activity.info().workflow_run_id, activity.info().activity_id)
        if not (running := self._running.get(key)):
            attempt = self._attempt_at(request)
            running = self._running[key] = _Running(attempt, asyncio.create_task(attempt.run()))
            running.task.add_done_callback(lambda task: self._forget(key, task))
        async with heartbeating(running.attempt.progress):
            try:
                return await asyncio.shield(running.task)
            except asyncio.CancelledError:
                why = activity.cancellation_details()
                if why and (why.not_found or why.timed_out) and not why.cancel_requested:
                    if not running.watchdog:
                        running.watchdog = asyncio.create_task(_cancel_if_orphaned(running))
                else:
                    running.task.cancel()
                    await asyncio.wait([running.task])
                    if why and why.cancel_requested and request.may_lose_seat:
                        return await self._after_stop(request, running)
                raise

    async def _after_stop(self, request: TurnRequest, running: _Running) -> Turn:
        """Returns a stopped turn whose reply is whole. Else raises an error that has its cost."""
        if not running.task.cancelled():
            return running.task.result()
        if turn := await self._attempt_at(request).collect():
            return turn
        raise await running.attempt.stopped_error()

    @activity.defn(name=wire.COLLECT_TURN)
    async def collect_turn(self, request: TurnRequest) -> Turn | None:
        """Returns a timed-out turn if its reply is whole. It stops the call, and makes none."""
        attempt = self._attempt_at(request)
        async with heartbeating():
            for running in list(self._running.values()):
                if running.attempt.name == attempt.name:
                    await _stop(running.task)
            return await attempt.collect()

    def _forget(self, key: tuple[str | None, str], task: asyncio.Task[Turn]) -> None:
        del self._running[key]
        if not task.cancelled():
            task.exception()  # There may be no activity left to raise it.


async def _cancel_if_orphaned(running: _Running) -> None:
    """Stops a call whose activity is gone, as soon as no retry will take its reply."""
    while not running.task.done() and await _is_awaited(running.attempt):
        running.attempt.journal.touch()
        await asyncio.wait([running.task], timeout=0.5)
    await _stop(running.task)


async def _stop(task: asyncio.Task[Turn]) -> None:
    await asyncio.wait([task], timeout=_READING_SECONDS)
    if not task.cancelling():
        task.cancel()
    await asyncio.wait([task])


async def _is_awaited(attempt: Attempt) -> bool:
    """Whether the turn is still open, and no other worker has begun a later call for it."""
    try:
        run = await own_workflow().describe(rpc_timeout=QUERY_TIMEOUT)
    except RPCError as error:
        return error.status != RPCStatusCode.NOT_FOUND
    for pending in run.raw_description.pending_activities:
        if pending.activity_id == activity.info().activity_id and not run.close_time:
            beats = await heartbeat_details(activity.client(), run, pending)
            ours = attempt.progress().attempt_stats.attempts
            return all(
                Speaking.model_validate(beat).attempt_stats.attempts <= ours for beat in beats
            )
    return False
