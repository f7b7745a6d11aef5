"""Seats a debate, and checks every agent before any is paid."""

import asyncio
from collections.abc import Awaitable, Callable

from durable_debate.agents.agent import Readiness
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.config import DebateConfig
from durable_debate.models.errand import SeatResolution
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Estimate
from durable_debate.models.fork import DebateInput
from durable_debate.models.messages import coded
from durable_debate.models.plan import Plan
from durable_debate.planning.calibration import with_calibrated_defaults, with_calibration
from durable_debate.planning.draft import check_budget, draft_plan, requirements_of
from durable_debate.planning.estimate import estimate_of
from durable_debate.planning.kind import planning_for
from durable_debate.planning.seats import resolve_seats

RemoteResolver = Callable[[SeatResolution, str, str], Awaitable[SeatResolution]]
"""Takes the seats, their agent and its task queue, and has that queue's worker resolve them."""


class Planner:
    """Turns a config into a plan or an estimate. It calls no model, and stores nothing."""

    def __init__(
        self, agent_registry: AgentRegistry, resolve_remotely: RemoteResolver | None = None
    ) -> None:
        """`resolve_remotely` is needed if any agent has a task queue of its own."""
        self._agent_registry, self._resolve_remotely = agent_registry, resolve_remotely

    async def plan(self, debate_id: str, config: DebateConfig, *, priced: bool = False) -> Plan:
        """Returns the plan for a completed config. Raises `BadInputError` if it cannot be held."""
        agent_registry = self._agent_registry
        config = with_calibrated_defaults(config)
        panel, notices = ([], []) if config.agents else await agent_registry.default_panel()
        plan = await asyncio.to_thread(draft_plan, debate_id, config, agent_registry, panel)
        planning = planning_for(config)
        if not planning.needs_agents(config):
            return planning.with_material(plan, config)
        checks = await agent_registry.check(seat.agent for seat in plan.everyone)
        notices = [*notices, *plan.notices, *_require(checks)]
        for name, check in checks.items():
            seats = [seat for seat in plan.everyone if seat.agent == name]
            wanted = SeatResolution(seats=seats, requirements=requirements_of(plan, priced=priced))
            resolution = await (
                self._resolve_remotely(wanted, name, check.task_queue)
                if check.task_queue and self._resolve_remotely
                else resolve_seats(wanted, agent_registry[name])
            )
            plan, notices = plan.with_seats(resolution.seats), [*notices, *resolution.notices]
        plan = with_calibration(plan.copy_with(notices=[]))
        plan = await asyncio.to_thread(planning.with_material, plan, config)
        check_budget(plan, config)
        notices += plan.notices
        notices += [
            f"{seat.agent} cannot use tools, so it gets the file list and what others quote."
            for seat in plan.seats
            if plan.snapshot and not seat.repo_access
        ]
        notices += [
            f"{seat.agent} is a command, so it gets no tool to run code in the sandbox."
            for seat in plan.seats
            if plan.options.run_code and seat.repo_access == "folder"
        ]
        return plan.copy_with(notices=list(dict.fromkeys(notices)))

    async def estimate(self, config: DebateConfig) -> Estimate:
        fork = config.fork_state if isinstance(config, DebateInput) else None
        plan = await self.plan("", config, priced=True)
        with_earlier_results = planning_for(config).with_earlier_results
        plan = await asyncio.to_thread(with_earlier_results, plan, config, lambda: None)
        return estimate_of(plan, fork)

    async def resolve_here(self, wanted: SeatResolution) -> SeatResolution:
        """Checks one agent of this machine and resolves its seats, for another worker's plan."""
        agent = self._agent_registry[wanted.seats[0].agent]
        notices = _require({agent.name: await agent.check()})
        resolution = await resolve_seats(wanted, agent)
        return resolution.copy_with(notices=[*notices, *resolution.notices])


def _require(checks: dict[str, Readiness]) -> list[str]:
    """Returns what the user should know of the agents, if all are ready."""
    if faults := [f"{name} {c.problem}. {c.remedy}" for name, c in checks.items() if not c.ready]:
        remedy = coded("other_agent", " Or choose another agent (-a).")
        raise BadInputError("\n".join(faults) + remedy)
    return [notice for check in checks.values() for notice in check.notices]
