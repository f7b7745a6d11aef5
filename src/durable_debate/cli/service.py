"""The commands for the worker and the local service."""

import asyncio
from typing import TYPE_CHECKING

import click

from durable_debate.cli.output import json_option, out, print_json, print_result
from durable_debate.cli.progress import ProgressDisplay
from durable_debate.models.errors import DebateError
from durable_debate.records.store import Records
from durable_debate.reports.text import say
from durable_debate.service.state import Pids, ServiceFolder
from durable_debate.settings import Settings
from durable_debate.storage.texts import Store
from durable_debate.system.files import require_room
from durable_debate.system.peers import can_tell_owner

if TYPE_CHECKING:
    from durable_debate.client.connection import Connection

_GRACE_SECONDS = 15


def _connection(
    settings: Settings, progress: ProgressDisplay, metrics: str | None = None
) -> "Connection":
    from durable_debate.client.connection import Connection

    return Connection(settings, progress.notice, metrics=metrics)


def resume_open_debates() -> None:
    """Resumes the debates that a crash or a reboot left open. Restarts a service of 0.2.0."""
    folder = ServiceFolder((settings := Settings()).home)
    if folder.runs_unsealed() or (folder.has_crashed() and Records(settings.home).still_open()):
        with ProgressDisplay() as progress:
            try:
                if (connection := _connection(settings, progress)).is_local:
                    asyncio.run(connection.local.ensure())
            except (DebateError, OSError) as error:
                progress.notice(f"The open debates could not be resumed: {error}")


@click.command(short_help="Run a worker in the foreground.")
@click.option("--log-format", type=click.Choice(["text", "json"]), help="Default: text.")
@click.option(
    "--serve",
    multiple=True,
    metavar="AGENT",
    help="Also take the turns on this agent's task queue.",
)
@click.option("--sandbox", is_flag=True, help="Also run the code on the sandbox's task queue.")
@click.option("--only", is_flag=True, help="Take no work but that of --serve and --sandbox.")
@click.option("--metrics", metavar="IP:PORT", help="Serve Prometheus metrics there.")
def worker(
    log_format: str | None, serve: tuple[str, ...], sandbox: bool, only: bool, metrics: str | None
) -> None:
    """Run a worker in the foreground, on the configured cluster or else the local service."""
    from durable_debate.agents.registry import AgentRegistry
    from durable_debate.service.worker import queues_of, work, work_beside
    from durable_debate.system import logs

    settings, progress = Settings(), ProgressDisplay()
    logs.configure(settings.env | ({"DEBATE_LOG_FORMAT": log_format} if log_format else {}))
    queues = queues_of(serve, settings, only=only, sandbox=sandbox)
    Store(settings).blobs.entries("probe")  # A store that cannot be used stops it now.
    connection = _connection(settings, progress, metrics)

    async def connect_and_work() -> None:
        agents = [agent.name for agent in AgentRegistry(settings)]
        with progress:
            client = await connection.client(fresh_for=agents)
        if connection.is_local:
            await work_beside(connection.local.folder, client, settings, queues)
        else:
            await work(client, settings, asyncio.Event(), queues)

    asyncio.run(connect_and_work())


@click.command()
@click.option(
    "--sign-in",
    is_flag=True,
    help="Print a secret codec endpoint, for a browser that runs as another user.",
)
@json_option
def status(sign_in: bool, as_json: bool) -> None:
    """Say where Temporal is, and whether it is running."""
    settings = Settings()
    connection = _connection(settings, ProgressDisplay())
    folder, local = connection.local.folder, connection.is_local
    running = folder.is_alive() if local else bool(asyncio.run(connection.client_if_up()))
    pids = (folder.read().pids if local and running else Pids()).model_dump()
    is_sealed = running and folder.is_sealed_at(connection.address)
    facts = {
        "temporal_address": connection.address if running or not local else None,
        "ui_url": connection.ui_url if running else None,
        "codec_endpoint": folder.read().codec_url if is_sealed else None,
        "task_queue": settings.file.service.task_queue,
        "home": str(settings.home),
        "log": str(folder.log) if local else None,
    }
    if as_json:
        print_json({"local": local, "running": running, **facts, "pids": pids})
        return
    if local:
        say(out, f"The local service is {'running' if running else 'not running'}.", "bold")
    else:
        say(out, f"The configured cluster {'answers' if running else 'does not answer'}.", "bold")
    facts["pids"] = ", ".join(f"{name} {pid}" for name, pid in pids.items() if pid)
    for name, fact in facts.items():
        if fact:
            say(out, fact, lead=f"{name:18}", hang=" " * 18)
    if is_sealed:
        _say_how_to_unseal(folder, sign_in=sign_in or not can_tell_owner())


def _say_how_to_unseal(folder: ServiceFolder, *, sign_in: bool) -> None:
    from durable_debate.sealing.endpoint import sign_in_token
    from durable_debate.sealing.keys import read_keys

    state = folder.read()
    url = state.codec_url + (f"/{sign_in_token(read_keys(folder.key)[0])}" if sign_in else "")
    say(out, "Debates are sealed against other users. Temporal's CLI needs:")
    click.echo(f"  --address {state.address} --codec-endpoint {url}")
    if sign_in:
        say(out, "Give that endpoint to the Temporal UI too, under Codec Server. Keep it secret.")


@click.command(short_help="Stop the local service.")
@click.option("--now", is_flag=True, help=f"Do not give calls in flight {_GRACE_SECONDS} seconds.")
@json_option
def down(now: bool, as_json: bool) -> None:
    """Stop the local service. Open debates go on when it next starts."""
    service = _connection(settings := Settings(), ProgressDisplay()).local
    if not now and service.folder.is_alive():
        try:
            require_room(settings.home)
        except DebateError as error:
            raise DebateError(
                f"{error} Stopping now could drop replies that wait for room. --now stops anyway."
            ) from None
    stopped = asyncio.run(service.stop(grace=0 if now else _GRACE_SECONDS))
    text = "Stopped the local service." if stopped else "The local service is not running."
    print_result(as_json, {"stopped": stopped}, text)
