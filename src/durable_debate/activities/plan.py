"""The activities that plan a debate, estimate one, and resolve a routed agent's seats."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from typing import Any

from temporalio import activity

from durable_debate.activities.heartbeat import reporting_errors
from durable_debate.activities.retry_storage import StorageRetry
from durable_debate.activities.sandbox_routing import SandboxRouter
from durable_debate.activities.search_attributes import SearchAttributes
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models import wire
from durable_debate.models.errand import Errand, SeatResolution
from durable_debate.models.errors import BadInputError, DebateError
from durable_debate.models.estimate import Estimate
from durable_debate.models.events import Preparing
from durable_debate.models.fork import DebateInput
from durable_debate.models.messages import coded, in_field
from durable_debate.models.plan import Plan, ScreenedInput
from durable_debate.models.record import DebateRecord
from durable_debate.models.stored_text import StoredText
from durable_debate.planning.cap import check_sizes
from durable_debate.planning.kind import planning_for
from durable_debate.planning.planner import Planner
from durable_debate.planning.repo import named_folder, with_snapshot
from durable_debate.planning.screening import screened
from durable_debate.records.store import Records
from durable_debate.rpc.errands import NoWorkerError, run_errand
from durable_debate.settings import Settings
from durable_debate.snapshots.masked_copy import masked_copy
from durable_debate.snapshots.snapshot import SnapshotError
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.texts import Store, Texts

_INLINE_BYTES = 256_000


class PlanActivities:
    def __init__(
        self,
        settings: Settings,
        agent_registry: AgentRegistry,
        store: Store,
        heartbeat: timedelta,
        sandboxes: SandboxRouter,
    ) -> None:
        """`heartbeat`: the heartbeat time-out of turns, unless the config sets one."""
        self._heartbeat = settings.file.service.heartbeat_timeout or heartbeat.total_seconds()
        self._settings, self._agent_registry, self._store = settings, agent_registry, store
        self._planner = Planner(agent_registry, resolve_remotely)
        self._sandboxes = sandboxes
        self._records = Records(settings.home, store=store)
        self._attributes = SearchAttributes()

    @activity.defn(name=wire.PLAN_DEBATE)
    async def plan_debate(self, config: dict[str, Any]) -> Plan:
        """Returns the plan, and opens the record. The worker's defaults fill the keys left out."""
        progress = [Preparing(task="Checking the agents")]
        retry_storage = StorageRetry(self._store.where)

        def report(update: Preparing) -> None:
            progress[0] = update

        def details() -> Preparing:
            obstacle = retry_storage.obstacle
            return Preparing(task=obstacle, stalled=True) if obstacle else progress[0]

        async with reporting_errors(details):
            texts, given, debate_id = await retry_storage.run(lambda: self._received(config))
            whole = await asyncio.to_thread(screened, given)
            await retry_storage.run(lambda: whole.with_texts(texts.keep))
            replacement = _screened_input(given, whole)
            whole, notices = await asyncio.to_thread(self._with_snapshot, whole)
            plan = await self._planner.plan(debate_id, whole)
            plan = plan.copy_with(notices=[*notices, *plan.notices], screened=replacement)
            plan = await asyncio.to_thread(self._with_earlier_results, plan, whole)
            plan = await self._sandboxes.with_workspace(plan, report)
            for seat in () if plan.has_nothing_to_read else plan.everyone:
                if not seat.task_queue:
                    await self._agent_registry[seat.agent].prepare(seat.model, report)
            opened = await retry_storage.run(lambda: self._open_record(plan, whole, texts))
            attributes = await self._attributes.registered(activity.client())
            return opened.copy_with(search_attributes=attributes, heartbeat_seconds=self._heartbeat)

    @activity.defn
    async def estimate_debate(self, given: dict[str, Any]) -> Estimate:
        """Returns an estimate to a client that does not know this worker's agents."""
        async with reporting_errors():
            texts = self._store.texts(given["texts"])
            config = await asyncio.to_thread(self._unpacked, given["config"], texts)
            config = await asyncio.to_thread(screened, config)
            config, notices = await asyncio.to_thread(self._with_snapshot, config, dry_run=True)
            estimate = await self._planner.estimate(config)
            return estimate.copy_with(notices=[*notices, *estimate.notices])

    @activity.defn
    async def fit_debate_seats(self, given: dict[str, Any]) -> SeatResolution:
        """Resolves seats on an agent's own task queue, for the worker that plans a debate."""
        async with reporting_errors():
            return await self._planner.resolve_here(SeatResolution.model_validate(given))

    def _with_snapshot(
        self, config: DebateInput, *, dry_run: bool = False
    ) -> tuple[DebateInput, list[str]]:
        """Freezes a repository that is given by name, and makes sure of one that was frozen."""
        if isinstance(config.repo, str):
            name = config.repo
            folder = named_folder(name, self._settings)
            config, notices = with_snapshot(config, folder, None if dry_run else self._store.blobs)
            repo = config.snapshot and config.snapshot.copy_with(name=name)
            return config.copy_with(repo=repo), notices
        if config.repo and not dry_run:
            try:
                texts = Snapshots(self._store, self._settings.home).open(config.repo.hash)
                if config.repo.shows_keys is None and not config.show_keys:
                    repo = masked_copy(config.repo, texts, self._store.blobs)
                    config = config.copy_with(repo=repo)
            except SnapshotError as error:
                raise BadInputError(in_field("repo", str(error))) from None
        return config, []

    def _with_earlier_results(self, plan: Plan, config: DebateInput) -> Plan:
        snapshots = Snapshots(self._store, self._settings.home)
        return planning_for(config).with_earlier_results(
            plan, config, lambda: snapshots.open(plan.snapshot.hash) if plan.snapshot else None
        )

    def _received(self, given: dict[str, Any]) -> tuple[Texts, DebateInput, str]:
        texts = self._store.texts(debate_id := self._debate_id())
        return texts, self._unpacked(given, texts), debate_id

    def _unpacked(self, given: dict[str, Any], texts: Texts) -> DebateInput:
        """Returns the input with its texts whole."""
        config = DebateInput(**given)
        completed = config if config.fork_state else self._settings.complete(config)
        whole = completed.with_texts(texts.whole)
        check_sizes(completed.fork_state, whole.fork_state)
        return whole

    def _open_record(self, plan: Plan, whole: DebateInput, texts: Texts) -> Plan:
        """Stores the queued record, and returns the plan in the form in which it travels."""
        plan = plan.with_texts_stored(texts.keep)
        info = activity.info()
        run = (str(info.workflow_id), str(info.workflow_run_id))
        record = DebateRecord.queued(
            plan.debate_id, *run, whole.config.copy_with(**dict(plan.options))
        )
        parent_id = whole.fork_state.debate_id if whole.fork_state else None
        self._records.publish(
            record.copy_with(unset_options=plan.unset_options, forked_from=parent_id)
        )
        return plan

    def _debate_id(self) -> str:
        """Returns the workflow's id, unless that would overwrite the record of an earlier run."""
        info = activity.info()
        workflow_id, run_id = str(info.workflow_id), str(info.workflow_run_id)
        with suppress(DebateError):
            if (earlier := self._records.find_anywhere(workflow_id)) and earlier.run_id != run_id:
                return f"{workflow_id}-{run_id[-8:]}"
        return workflow_id


def _screened_input(given: DebateInput, masked: DebateInput) -> ScreenedInput | None:
    """Returns what screening has changed, if anything, with long files as references."""
    if (changed := ScreenedInput.of(masked)) == ScreenedInput.of(given):
        return None
    if sum(text.inline_bytes for text in masked.given_texts) > _INLINE_BYTES:
        return ScreenedInput.of(masked.with_given_texts(StoredText.by_reference))
    return changed


async def resolve_remotely(wanted: SeatResolution, agent: str, task_queue: str) -> SeatResolution:
    errand = Errand(activity="fit_debate_seats", input=wanted.model_dump(), task_queue=task_queue)
    try:
        reply = await run_errand(activity.client(), activity.info().task_queue, errand)
    except NoWorkerError:
        raise BadInputError(
            f"{agent} is routed to task queue {task_queue}, "
            + coded("not_ready", "where no worker answers")
            + f". On the machine that has it, run `debate worker --serve {agent}`."
        ) from None
    return SeatResolution.model_validate(reply)
