"""Finds out which agents work: by their own checks, and on request by one tiny call each."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from durable_debate.agents.agent import Agent, Call, Readiness, Reply
from durable_debate.agents.environment import redact, secrets_in
from durable_debate.agents.errors import AgentError
from durable_debate.agents.pricing import usage_of
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.errors import DebateError
from durable_debate.models.prompt import Prompt
from durable_debate.settings import Settings

_SECONDS = 120
_PROMPT = Prompt(system="This is a test of the connection.", user="Reply with the one word OK.\n")


@dataclass(frozen=True)
class Probe:
    """What came of a live call. With a `problem`, the rest is null."""

    model: str | None = None
    seconds: float | None = None
    tokens: int | None = None
    cost_usd: float | None = None
    problem: str | None = None


@dataclass(frozen=True)
class AgentReport:
    name: str
    kind: str
    check: Readiness
    probe: Probe | None

    @property
    def ready(self) -> bool:
        return self.check.ready and not (self.probe and self.probe.problem)


async def diagnose(
    settings: Settings, *, live: bool, only: Sequence[str] = ()
) -> tuple[list[AgentReport], list[str], list[str]]:
    """Returns a report on each agent, the default panel, and the notices that go with that."""
    agent_registry = AgentRegistry(settings)
    panel, notices = [seat.agent for seat in settings.file.defaults.agents], list[str]()
    if not panel:
        panel, notices = await agent_registry.default_panel()

    async def report(agent: Agent[Any]) -> AgentReport:
        """Checks one agent, even one with its own task queue: this machine may serve that."""
        check = replace(await agent.check(), task_queue=agent.config.task_queue)
        # Fetch no model and spend no key, unless a debate would or the user named the agent.
        is_idle = check.installed is False or agent_registry.is_opt_in(agent.name)
        is_wanted = bool(only) or agent.name in panel or not is_idle
        probe = await _probe(agent) if live and check.ready and is_wanted else None
        return AgentReport(agent.name, agent.config.kind, check, probe)

    agents = [agent_registry[name] for name in only] or list(agent_registry)
    return await asyncio.gather(*map(report, agents)), panel, notices


async def _probe(agent: Agent[Any]) -> Probe:
    """Calls the agent as a seat with no settings would."""
    try:
        return await _call(agent)
    except AgentError as error:
        problem = error.message(agent.name, "in a live call")
    except TimeoutError:
        problem = f"{agent.name} did not answer in {_SECONDS} s."
    except (DebateError, OSError) as error:
        problem = str(error)
    finally:
        await agent.close()
    return Probe(problem=redact(problem, secrets_in(agent.settings.env | agent.env).values()))


async def _call(agent: Agent[Any]) -> Probe:
    model, reply = await agent.resolve_model(agent.model_id(None, None)), Reply()
    await agent.prepare(model, lambda progress: None)
    settings = (None, None) if agent.has_own_settings else (0.7, 200)
    call = Call("doctor", "doctor", "opening", 0, _PROMPT, model, *settings)
    began = time.monotonic()
    async with asyncio.timeout(_SECONDS):
        await agent.answer(call, reply)
    seconds = round(time.monotonic() - began, 1)
    usage = await asyncio.to_thread(usage_of, agent, call, reply, worked=True)
    return Probe(reply.model or model, seconds, usage.tokens, usage.cost_usd)
