"""Scripted seats, for testing your own workflows with no agent, key or config file.

async with scripted_debates(["yes", "yes", "no"], workflows=[Mine]) as env:
    await env.client.execute_workflow(Mine.run, id="mine", task_queue=env.task_queue)
"""

import inspect
import os
import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json
from temporalio.client import Client
from temporalio.worker import (
    ActivityInboundInterceptor,
    ExecuteActivityInput,
    Interceptor,
    Worker,
)

from durable_debate.agents import agent
from durable_debate.agents.errors import AgentError
from durable_debate.agents.registry import AgentRegistry
from durable_debate.client.client import DebateClient
from durable_debate.models.plan import Plan
from durable_debate.models.turn_request import TurnRequest
from durable_debate.models.usage import Price
from durable_debate.service.dev_server import TEMPORAL, dev_server
from durable_debate.service.plugin import DebatePlugin
from durable_debate.settings import Settings
from durable_debate.system.ports import LOOPBACK, free_port

__all__ = ["Call", "Reply", "ScriptedDebates", "scripted_debates"]

Reply = str | Mapping[str, Any] | BaseModel | Exception
"""A plain answer; a whole reply, if it has several lines; a typed result; or a seat's failure."""


@dataclass(frozen=True)
class Call:
    """One call to a scripted seat."""

    debate_id: str
    seat: str
    """Its name. By default the seats are `optimistic`, `skeptical` and `practical`."""
    role: str
    """`debater`, `moderator` or `judge`."""
    agent: str
    """The agent that the debate named for the seat, else `scripted`."""
    stage: str
    round: int
    prompt: str


@dataclass(frozen=True)
class ScriptedDebates:
    """A running worker whose agents are all scripted."""

    client: Client
    task_queue: str
    debates: DebateClient
    """Runs and reads debates on that worker. Its records go when the context ends."""
    calls: list[Call]
    """Every call so far. Seats that speak together come in any order."""


_Function = Callable[[Call], Reply | Awaitable[Reply]]


@asynccontextmanager
async def scripted_debates(
    replies: Sequence[Reply] | _Function,
    *,
    client: Client | None = None,
    config_file: Path | str | None = None,
    **worker_options: Any,
) -> AsyncIterator[ScriptedDebates]:
    """Runs a worker on which every agent, whatever its name, answers from `replies`.

    `replies` is a list with one for each seat, which it gives in every round, or a function of
    the `Call`. A short list repeats, and the moderator gives the list's most common reply.
    `client` is for a Temporal server of your own; by default one is started. `config_file` has
    panels and defaults. All else, such as `workflows` and `activities`, goes to the `Worker`.
    """
    if not callable(replies) and (not replies or not isinstance(replies, list | tuple)):
        raise TypeError('replies should be a function, or a list of at least one, such as ["yes"].')
    async with AsyncExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        cache = os.environ.get("DEBATE_CACHE", "")
        settings = Settings(
            {
                "DEBATE_HOME": str(home),
                "DEBATE_CACHE": cache,
                "DEBATE_CONFIG": str(config_file or ""),
            }
        )
        script = _Script(replies)
        config = (client or await stack.enter_async_context(_temporal(settings))).config()
        others = [p for p in config.get("plugins", ()) if not isinstance(p, DebatePlugin)]
        client = Client(**config | {"plugins": [*others, _ScriptedPlugin(settings, script)]})
        options: dict[str, Any] = {
            "task_queue": f"scripted-{secrets.token_hex(6)}",
            "build_id": "scripted",  # The default hashes every module that is loaded.
            "max_heartbeat_throttle_interval": timedelta(seconds=0.2),
            **worker_options,
            "plugins": [
                p for p in worker_options.get("plugins", ()) if not isinstance(p, DebatePlugin)
            ],
            "interceptors": [*worker_options.get("interceptors", ()), script],
        }
        queue = (await stack.enter_async_context(Worker(client, **options))).task_queue
        debates = DebateClient(client, task_queue=queue, settings=settings)
        try:
            yield ScriptedDebates(client, queue, debates, script.calls)
        finally:
            if script.faults:  # A debate goes on without a seat, and would hide a failed `assert`.
                raise script.faults[0]


@asynccontextmanager
async def _temporal(settings: Settings) -> AsyncIterator[Client]:
    pinned = replace(TEMPORAL, pinned=True)
    program = await pinned.get(None, os.environ, settings.cache, lambda progress: None)
    port = free_port()
    async with dev_server(program, settings.home, port, free_port(but_not=[port])):
        yield await Client.connect(f"{LOOPBACK}:{port}")


_request: ContextVar[TurnRequest] = ContextVar("request")


class _Observer(ActivityInboundInterceptor):
    """Shows the script each plan, and what a turn asks for, which an agent has only in words."""

    def __init__(self, next: ActivityInboundInterceptor, seats: dict[str, list[str]]) -> None:
        super().__init__(next)
        self._seats = seats

    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        if input.args and isinstance(input.args[0], TurnRequest):
            _request.set(input.args[0])
        if isinstance(result := await super().execute_activity(input), Plan):
            self._seats[result.debate_id] = [seat.name for seat in result.seats]
        return result


class _Script(Interceptor):
    def __init__(self, replies: Sequence[Reply] | _Function) -> None:
        self._replies = replies
        self._seats: dict[str, list[str]] = {}
        self.calls: list[Call] = []
        self.faults: list[Exception] = []

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Observer(next, self._seats)

    async def text(self, request: TurnRequest, prompt: str) -> str:
        seat = request.seat
        where = (request.stage, request.round)
        call = Call(request.debate_id, seat.name, seat.role, seat.agent, *where, prompt)
        self.calls.append(call)
        try:
            reply = await self._reply(call)
            if not isinstance(reply, Exception):
                return _as_text(reply, request)
        except Exception as fault:
            self.faults.append(reply := fault)
        raise AgentError("permanent", f"failed as scripted ({reply})")

    async def _reply(self, call: Call) -> Reply:
        if callable(replies := self._replies):
            reply = replies(call)
            return await reply if inspect.isawaitable(reply) else reply
        if call.role != "debater":
            spoken = [reply for reply in replies if not isinstance(reply, Exception)]
            return max(spoken or replies, key=replies.count)
        return replies[self._seats[call.debate_id].index(call.seat) % len(replies)]


def _as_text(reply: object, request: TurnRequest) -> str:
    """Returns a reply in the form that the turn asks for."""
    parts = [f"{part.label}: This part is scripted." for part in request.required_sections]
    if isinstance(reply, Mapping | BaseModel):
        value = to_json(dict(reply) if isinstance(reply, Mapping) else reply).decode()
        return "\n".join([*parts, "This reply is scripted.", f"```json\n{value}\n```"])
    if not isinstance(reply, str) or not reply.strip():
        raise TypeError(f"a reply should be a text, a dict or a pydantic model, not {reply!r}.")
    if "\n" in reply.strip() or re.match("(ANSWER|RANKING|SAME|SCORE):", reply):
        return reply
    match request.expects:
        case "groups":
            return "SAME: none"
        case "ranking":
            order = sorted(request.proposals, key=lambda proposal: proposal.text != reply)
            return f"RANKING: {' > '.join(proposal.label for proposal in order)}"
        case "scores":
            return "\n".join(f"SCORE: {p.label} = 5 | It is scripted." for p in request.proposals)
        case "speech":
            return "\n".join([reply, *parts])
    return "\n".join(["This reply is scripted.", *parts, f"ANSWER: {reply}", "CONFIDENCE: 90"])


class _ScriptedAgent(agent.Agent[agent.AgentConfig]):
    def __init__(self, name: str, settings: Settings, script: _Script) -> None:
        free = agent.AgentConfig(kind="scripted", price=Price(input=0, output=0), concurrency=100)
        super().__init__(name, free, settings)
        self._script = script

    async def check(self) -> agent.Readiness:
        return agent.Readiness()

    async def speak(self, call: agent.Call, reply: agent.Reply) -> None:
        reply.write(await self._script.text(_request.get(), call.prompt.text))


class _ScriptedRegistry(AgentRegistry):
    """Has a scripted agent under every name, and builds no real one."""

    def __init__(self, settings: Settings, script: _Script) -> None:
        self._settings, self._script, self._agents = settings, script, {}

    def __getitem__(self, name: str) -> agent.Agent[Any]:
        return self._agents.setdefault(name, _ScriptedAgent(name, self._settings, self._script))

    async def default_panel(self, standbys: Collection[str] = ()) -> tuple[list[str], list[str]]:
        return ["scripted"], []


class _ScriptedPlugin(DebatePlugin):
    def __init__(self, settings: Settings, script: _Script) -> None:
        self._surroundings = settings, _ScriptedRegistry(settings, script)
        super().__init__(nexus=True)

    def _settings_and_agents(self) -> tuple[Settings, AgentRegistry]:
        return self._surroundings
