"""Adds debates to a Temporal worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from temporalio.contrib.pydantic import PydanticPayloadConverter
from temporalio.converter import DataConverter, DefaultPayloadConverter
from temporalio.plugin import SimplePlugin
from temporalio.worker import WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from durable_debate.activities.plan import Planner
from durable_debate.activities.record import Recorder
from durable_debate.activities.turn import Speaker
from durable_debate.agents.roster import Roster
from durable_debate.settings import Settings
from durable_debate.workflows.debate import Debate


class DebatePlugin(SimplePlugin):
    """Give it to `Client.connect(plugins=[...])`, and that client's workers run debates."""

    def __init__(self) -> None:
        settings = Settings()
        roster = Roster(settings)

        @asynccontextmanager
        async def running() -> AsyncIterator[None]:
            try:
                yield
            finally:
                await roster.close()

        super().__init__(
            "durable_debate.DebatePlugin",
            data_converter=_with_pydantic,
            workflows=[Debate],
            activities=[
                Planner(settings, roster).plan_debate,
                Speaker(settings, roster).take_turn,
                Recorder(settings).save_record,
            ],
            workflow_runner=_passing_us_through,
            run_context=running,
        )


def _with_pydantic(converter: DataConverter | None) -> DataConverter:
    """Keeps the host's codec, and a payload converter of its own."""
    converter = converter or DataConverter.default
    if converter.payload_converter_class is not DefaultPayloadConverter:
        return converter
    return replace(converter, payload_converter_class=PydanticPayloadConverter)


def _passing_us_through(runner: WorkflowRunner | None) -> WorkflowRunner:
    """Our workflows keep no global state, so the sandbox need not load them anew for each run."""
    runner = runner or SandboxedWorkflowRunner()
    if not isinstance(runner, SandboxedWorkflowRunner):
        return runner
    return replace(
        runner, restrictions=runner.restrictions.with_passthrough_modules("durable_debate")
    )
