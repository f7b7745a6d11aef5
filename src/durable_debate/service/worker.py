"""Our own worker, tuned for live text and quick recovery."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from datetime import timedelta
from importlib.metadata import version
from typing import Any

from temporalio.client import Client
from temporalio.plugin import SimplePlugin
from temporalio.worker import Worker

from durable_debate.agents.registry import AgentRegistry
from durable_debate.agents.remote import Remote
from durable_debate.models.errors import BadInputError
from durable_debate.rpc.runtime import runtime
from durable_debate.service.plugin import ServingPlugin
from durable_debate.service.slot_supplier import ActivitySlotSupplier
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.system import logs
from durable_debate.system.extras import needing

log = logs.logger("durable_debate.service.worker")

_COLLECTORS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


async def work(
    client: Client,
    settings: Settings,
    stop: asyncio.Event,
    queues: Sequence[str] = (),
    *,
    local: bool = False,
) -> None:
    """Runs until `stop` is set or a signal comes, and then lets the calls in flight finish.

    `queues`: those to work on. Default: the main one. `local`: Temporal is the local service.
    """
    loop = asyncio.get_running_loop()

    def on_signal() -> None:
        log.info("stopping after the calls in flight; signal again to stop at once")
        stop.set()
        for name in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(name)
            signal.signal(name, signal.SIG_DFL)

    for name in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(name, on_signal)
    gc.freeze()  # What is loaded stays, so no collection need look at it again.
    tuning: dict[str, Any] = {
        "plugins": _tracing_plugins(settings.env),
        "build_id": version("durable-debate"),  # The default hashes every module that is loaded.
        "max_eager_activity_reservations_per_workflow_task": 10,
        "max_heartbeat_throttle_interval": timedelta(seconds=0.2),
        "sticky_queue_schedule_to_start_timeout": timedelta(seconds=1),
        "graceful_shutdown_timeout": timedelta(seconds=settings.file.service.grace),
    }
    plugged = Client(**client.config() | {"plugins": [ServingPlugin(local=local)]})
    queues = queues or [settings.file.service.task_queue]
    workers = [
        Worker(plugged, task_queue=queue, tuner=supplier.tuner, interceptors=[supplier], **tuning)
        for queue, supplier in ((queue, ActivitySlotSupplier()) for queue in queues)
    ]

    async def run(worker: Worker) -> None:
        async with worker:
            address = client.service_client.config.target_host
            log.info("worker started", address=address, task_queue=worker.task_queue)
            await stop.wait()

    await asyncio.gather(*map(run, workers))
    log.info("worker stopped")


def queues_of(
    agents: Sequence[str], settings: Settings, *, only: bool, sandbox: bool = False
) -> list[str]:
    """Returns the task queues of these agents and the sandbox, and unless `only`, the main one."""
    if only and not (agents or sandbox):
        raise BadInputError("--only needs an agent to --serve, or --sandbox.")
    if sandbox and not (settings.file.sandbox.task_queue and settings.file.sandbox.allow):
        raise BadInputError(
            "--sandbox needs `task_queue` and `allow = true` under [sandbox] in "
            f"{settings.config_path}."
        )
    registry = AgentRegistry(settings)
    for name in agents:
        if not registry[name].config.task_queue or isinstance(registry[name], Remote):
            raise BadInputError(
                f"to serve {name}, define it in {settings.config_path}, with a `task_queue`."
            )
    queues = [
        None if only else settings.file.service.task_queue,
        settings.file.sandbox.task_queue if sandbox else None,
        *(registry[name].config.task_queue for name in agents),
    ]
    return list(dict.fromkeys(filter(None, queues)))


async def work_beside(
    service: ServiceFolder, client: Client, settings: Settings, queues: Sequence[str]
) -> None:
    """Works on a local service, keeps it from idling out, and stops when it stops."""
    stop, supervisor = asyncio.Event(), service.read().pids.supervisor

    async def watch_service() -> None:
        while (state := service.ready()) and state.pids.supervisor == supervisor:
            service.mark_used()
            await asyncio.sleep(0.2)
        log.info("the local service is stopping, and this worker with it")
        stop.set()

    watching = asyncio.create_task(watch_service())
    try:
        await work(client, settings, stop, queues, local=True)
    finally:
        watching.cancel()


async def _work_for_supervisor(address: str) -> None:
    settings = Settings()
    logs.configure(settings.env)
    client = await Client.connect(address, runtime=runtime())
    await work(client, settings, asyncio.Event(), local=True)


def _tracing_plugins(env: Mapping[str, str]) -> list[SimplePlugin]:
    """Returns Temporal's OpenTelemetry plugin, if the settings name a collector for traces.

    It sets the tracer of the whole process, which must be ours alone.
    """
    if not any(map(env.get, _COLLECTORS)):
        return []
    with needing("otel"):
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from temporalio.contrib.opentelemetry import OpenTelemetryPlugin, create_tracer_provider

    # The library reads its settings from the process, and ours may come from `.env`.
    settings = {name: value for name, value in env.items() if name.startswith("OTEL_")}
    os.environ.update({"OTEL_SERVICE_NAME": "durable-debate"} | settings)
    provider = create_tracer_provider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return [OpenTelemetryPlugin(add_temporal_spans=True)]


if __name__ == "__main__":
    asyncio.run(_work_for_supervisor(sys.argv[1]))
