"""Whether a running service still matches the shell that is about to use it."""

import json
import os
import sys
import sysconfig
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from durable_debate.agents.environment import NETWORK, matching
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.errors import DebateError
from durable_debate.models.messages import coded
from durable_debate.records.store import Records
from durable_debate.service.state import Setup
from durable_debate.settings import Settings


def setups_of(settings: Settings, only: Collection[str] = ()) -> dict[str, Setup]:
    """Returns what a worker started from here would run each agent with, or `only` some."""
    aws = ["AWS_*"] if settings.store.startswith("s3://") else []
    variables = ["PATH", "HOME", "DEBATE_LOG_*", "OTEL_*", *aws, *NETWORK, *settings.dotenv]
    shared = [
        sorted(_modification_times(Path(__file__).parents[1])),
        # An installed package may bring a pattern.
        [sys.prefix, *sorted(map(str, Path(sysconfig.get_path("purelib")).glob("*.dist-info")))],
        [str(settings.config_path), settings.file.model_dump_json(), str(settings.cache)],
        settings.store,
        matching(settings.env, variables),
    ]
    setups = {}
    for agent in AgentRegistry(settings):
        if only and agent.name not in only:
            continue
        own = agent.own_variables() | matching(settings.env, agent.config.pass_env)
        digest = sha256(json.dumps([shared, own], sort_keys=True).encode()).hexdigest()
        setups[agent.name] = Setup(digest=digest, provisions=sorted(agent.provisions()))
    return setups


def _modification_times(folder: Path | str) -> Iterator[tuple[str, int]]:
    for entry in os.scandir(folder):
        if not entry.is_dir():
            yield entry.path, entry.stat().st_mtime_ns
        elif entry.name != "__pycache__":
            yield from _modification_times(entry.path)


def check_open_debates(
    settings: Settings, before: Mapping[str, Setup], now: Mapping[str, Setup]
) -> None:
    """Raises if an open debate would lose something, and so fail after it was paid for."""
    records = Records(settings.home)
    for summary in records.still_open():
        agents: set[str] = set()
        with suppress(DebateError):
            agents = records.load(summary.debate_id).config.named_agents
        for name in sorted(agents & before.keys()):
            lost = [f"the agent {name}"]
            if name in now:
                lost = sorted(set(before[name].provisions) - set(now[name].provisions))
            if lost:
                raise DebateError(
                    f"the open debate {summary.debate_id} needs {' and '.join(lost)}, which a "
                    "service started from here would lack. Provide that here, let the debate "
                    "finish, or run "
                    + coded(
                        "cancel",
                        f"`debate cancel {summary.debate_id}`",
                        debate_id=summary.debate_id,
                    )
                    + "."
                )
