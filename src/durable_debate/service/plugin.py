"""Adds debates to a Temporal worker."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from temporalio.client import ClientConfig
from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import DataConverter
from temporalio.plugin import SimplePlugin
from temporalio.worker import ReplayerConfig, Worker, WorkerConfig, WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from durable_debate.activities.ask import AskActivities
from durable_debate.activities.debate_id import DebateIdActivities
from durable_debate.activities.masking import mask_remark
from durable_debate.activities.plan import PlanActivities
from durable_debate.activities.sandbox import SandboxActivities
from durable_debate.activities.sandbox_routing import SandboxRouter
from durable_debate.activities.storage import StorageActivities
from durable_debate.activities.turn import TurnActivities
from durable_debate.agents.registry import AgentRegistry
from durable_debate.batch.activities import BatchActivities
from durable_debate.batch.workflow import Batch
from durable_debate.engine.spans import block_parser
from durable_debate.models import wire
from durable_debate.patterns import registry
from durable_debate.patterns.workflow import PatternWorkflow
from durable_debate.records.activities import RecordActivities
from durable_debate.records.bookkeeping import keep_records
from durable_debate.records.store import Records
from durable_debate.review.activities import ReviewActivities
from durable_debate.sealing.refusing import in_place_of_the_default
from durable_debate.service.encryption_plugin import EncryptionPlugin
from durable_debate.service.nexus_handler import DebateServiceHandler
from durable_debate.settings import Settings
from durable_debate.snapshots.store import Snapshots
from durable_debate.storage.texts import Store
from durable_debate.workflows.ask import AskWorkflow
from durable_debate.workflows.debate import Debate
from durable_debate.workflows.errand import ErrandWorkflow


class DebatePlugin(SimplePlugin):
    """Give it to `Client.connect(plugins=[...])`, and that client's workers run debates.

    It adds the `Debate` and `Pattern` workflows and their activities, and all that
    `EncryptionPlugin` does. It changes no tuning.
    """

    _heartbeat = wire.HEARTBEAT_TIMEOUT

    def __init__(
        self, *, workflows: bool = True, activities: bool = True, nexus: bool = False
    ) -> None:
        """Turn one off for a worker that leaves that kind of task to another on its queue.

        `nexus`: whether the worker also serves `DebateService`, as `debate worker` does.
        """
        self._settings, self._agent_registry = settings, agent_registry = (
            self._settings_and_agents()
        )
        self._workers = 0
        self._store = store = Store(settings)
        self._records = Records(settings.home, store=store)
        sandbox = SandboxActivities(settings, store)
        sandboxes = SandboxRouter(settings, sandbox)
        planner = PlanActivities(settings, agent_registry, store, self._heartbeat, sandboxes)
        recorder = RecordActivities(self._records, store)
        asker = AskActivities(agent_registry, self._records, store)
        speaker = TurnActivities(settings, agent_registry, store, sandboxes)
        self._of_agents: list[Callable[..., Any]] = [
            planner.fit_debate_seats,
            speaker.take_turn,
            speaker.collect_turn,
            *sandbox.activities,
        ]
        """What the task queue of an agent, or of the sandbox, needs."""
        our_activities: list[Callable[..., Any]] = [
            *self._of_agents,
            planner.plan_debate,
            planner.estimate_debate,
            asker.plan_ask,
            asker.save_ask,
            *ReviewActivities(self._records, store).activities,
            DebateIdActivities(self._records, store).check_id,
            mask_remark,
            recorder.save_record,
            recorder.read_final_position,
            *BatchActivities(self._records, store).activities,
            StorageActivities(
                self._records, store, Snapshots(store, settings.home)
            ).use_debate_store,
        ]
        self._our_activities, self._encryption = our_activities, EncryptionPlugin(settings)
        registry.list()  # Loads other packages' patterns now, outside the sandbox.
        block_parser()  # And this, which workflows use.
        super().__init__(
            "durable_debate.DebatePlugin",
            data_converter=_with_pydantic,
            workflows=[Debate, Batch, AskWorkflow, ErrandWorkflow, PatternWorkflow]
            if workflows
            else None,
            activities=our_activities if activities else None,
            nexus_service_handlers=[DebateServiceHandler()] if nexus else None,
            workflow_runner=_passing_us_through,
        )

    def _settings_and_agents(self) -> tuple[Settings, AgentRegistry]:
        return (settings := Settings()), AgentRegistry(settings)

    def configure_client(self, config: ClientConfig) -> ClientConfig:
        return self._encryption.configure_client(super().configure_client(config))

    def configure_replayer(self, config: ReplayerConfig) -> ReplayerConfig:
        return self._encryption.configure_replayer(super().configure_replayer(config))

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        """Adds everything once, even if both the client and the worker were given the plugin."""
        config = self._encryption.guard(super().configure_worker(config), self._our_activities)
        config["workflows"] = list(dict.fromkeys(config.get("workflows", ())))
        config["activities"] = list(dict.fromkeys(config.get("activities", ())))
        if handlers := config.get("nexus_service_handlers"):
            config["nexus_service_handlers"] = list(dict.fromkeys(handlers))
        return config

    async def run_worker(self, worker: Worker, next: Callable[[Worker], Awaitable[None]]) -> None:
        """Keeps records true while the worker runs, and stops the local model after the last."""
        bookkeeping = asyncio.create_task(keep_records(worker.client, self._records, self._store))
        self._workers += 1
        try:
            await next(worker)
        finally:
            bookkeeping.cancel()
            self._workers -= 1
            if not self._workers:
                await self._agent_registry.close()


class ServingPlugin(DebatePlugin):
    """The plugin of our own worker. On any queue but the main one, it only takes turns and runs."""

    def __init__(self, *, local: bool) -> None:
        self._heartbeat = wire.HEARTBEAT_TIMEOUT if local else wire.CLUSTER_HEARTBEAT_TIMEOUT
        super().__init__(nexus=True)

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        config = super().configure_worker(config)
        if config["task_queue"] != self._settings.file.service.task_queue:
            config["workflows"], config["activities"] = [], self._of_agents
            config["nexus_service_handlers"] = []
        return config


def _with_pydantic(converter: DataConverter | None) -> DataConverter:
    """Returns a converter for pydantic. It keeps the host's codec, or own payload converter."""
    return in_place_of_the_default(converter or DataConverter.default, PydanticPayloadConverter)


def _passing_us_through(runner: WorkflowRunner | None) -> WorkflowRunner:
    """Returns a runner that does not reload our modules for each run: they keep no state."""
    runner = runner or SandboxedWorkflowRunner()
    if not isinstance(runner, SandboxedWorkflowRunner):
        return runner
    return replace(
        runner, restrictions=runner.restrictions.with_passthrough_modules("durable_debate")
    )
