"""Our own worker, tuned for live text and quick recovery."""

import asyncio
import signal
import sys
from datetime import timedelta
from importlib.metadata import version

from temporalio.client import Client
from temporalio.worker import Worker

from durable_debate.service.plugin import DebatePlugin
from durable_debate.service.runtime import runtime
from durable_debate.service.state import ServiceFolder
from durable_debate.settings import Settings
from durable_debate.system import logs

log = logs.logger("durable_debate.service.worker")


async def work(client: Client, settings: Settings, stop: asyncio.Event) -> None:
    """Runs until `stop` is set or a signal comes, and then lets the calls in flight finish."""
    loop = asyncio.get_running_loop()

    def on_signal() -> None:
        log.info("stopping after the calls in flight; signal again to stop at once")
        stop.set()
        for name in (signal.SIGINT, signal.SIGTERM):
            loop.remove_signal_handler(name)
            signal.signal(name, signal.SIG_DFL)

    for name in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(name, on_signal)
    task_queue = settings.file.service.task_queue
    async with Worker(
        Client(**client.config() | {"plugins": [DebatePlugin()]}),
        task_queue=task_queue,
        build_id=version("durable-debate"),  # The default hashes every module that is loaded.
        max_concurrent_activities=1000,  # They only wait; each agent has a limit of its own.
        max_eager_activity_reservations_per_workflow_task=10,
        max_heartbeat_throttle_interval=timedelta(seconds=0.2),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        graceful_shutdown_timeout=timedelta(hours=1),
    ):
        address = client.service_client.config.target_host
        log.info("worker started", address=address, task_queue=task_queue)
        await stop.wait()
    log.info("worker stopped")


async def work_beside(service: ServiceFolder, client: Client, settings: Settings) -> None:
    """Joins a local service and keeps it awake. It leaves with it, and so never grows stale."""
    stop, supervisor = asyncio.Event(), service.read().pids.supervisor

    async def keep_company() -> None:
        while (state := service.ready()) and state.pids.supervisor == supervisor:
            service.mark_used()
            await asyncio.sleep(0.2)
        log.info("the local service is stopping, and this worker with it")
        stop.set()

    company = asyncio.create_task(keep_company())
    try:
        await work(client, settings, stop)
    finally:
        company.cancel()


async def _work_for_supervisor(address: str) -> None:
    settings = Settings()
    logs.configure(settings.env)
    await work(await Client.connect(address, runtime=runtime()), settings, asyncio.Event())


if __name__ == "__main__":
    asyncio.run(_work_for_supervisor(sys.argv[1]))
