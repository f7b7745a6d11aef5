"""Seats a debate, and checks every agent before any is paid."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import suppress

from durable_debate.agents.agent import Readiness
from durable_debate.agents.not_ready import not_ready_error, outage_in
from durable_debate.agents.registry import AgentRegistry
from durable_debate.models.config import DebateConfig
from durable_debate.models.errand import SeatRequirements, SeatResolution
from durable_debate.models.errors import BadInputError
from durable_debate.models.estimate import Estimate
from durable_debate.models.fork import DebateInput
from durable_debate.models.messages import has_code, in_field, without
from durable_debate.models.plan import Plan, Seat
from durable_debate.planning.calibration import with_calibrated_defaults, with_calibration
from durable_debate.planning.cap import with_cap
from durable_debate.planning.draft import check_budget, draft_plan, requirements_of
from durable_debate.planning.estimate import estimate_of
from durable_debate.planning.kind import planning_for
from durable_debate.planning.seating import require_a_seat_for_each_standby
from durable_debate.planning.seats import resolve_seats, resolve_unchecked
from durable_debate.planning.unready import holders_at_start, require_ready

RemoteResolver = Callable[[SeatResolution, str, str], Awaitable[SeatResolution]]
"""Takes the seats, their agent and its task queue, and has that queue's worker resolve them."""


class Planner:
    """Turns a config into a plan or an estimate. It calls no model, and stores nothing."""

    def __init__(
        self, agent_registry: AgentRegistry, resolve_remotely: RemoteResolver | None = None
    ) -> None:
        """`resolve_remotely` is needed if any agent has a task queue of its own."""
        self._agent_registry, self._resolve_remotely = agent_registry, resolve_remotely

    async def plan(
        self, debate_id: str, config: DebateConfig, *, priced: bool = False, opens: bool = True
    ) -> Plan:
        """Returns the plan for a completed config. Raises `BadInputError` if it cannot be held.

        `opens`: the seats will speak, so the budget must cover their opening.
        """
        agent_registry = self._agent_registry
        config = with_calibrated_defaults(config)
        standing_by = [entry.agent for entry in config.standby or () if not entry.model]
        panel, notices = (
            ([], []) if config.agents else await agent_registry.default_panel(standing_by)
        )
        plan = await asyncio.to_thread(draft_plan, debate_id, config, agent_registry, panel)
        plan, planning = with_cap(plan, agent_registry.cap.for_debate), planning_for(config)
        if not planning.needs_agents(config):
            return planning.with_material(plan, config)
        checks = await agent_registry.check(s.agent for s in (*plan.everyone, *plan.standbys))
        notices = [*notices, *plan.notices]
        requirements = requirements_of(plan, priced=priced)
        standbys = await self._resolve_standbys(plan, requirements, checks)
        plan = plan.with_seats(standbys.seats)
        seated, unready = await self._resolve(plan.everyone, requirements, checks)
        plan = plan.with_seats(seated.seats).copy_with(notices=[])
        require_a_seat_for_each_standby(plan)
        holders, takeovers = holders_at_start(plan, unready)
        # Before standbys are seated, so that a fork cuts the material in the same places.
        plan = await asyncio.to_thread(planning.with_material, with_calibration(plan), config)
        plan = plan.with_seats(holders).copy_with(notices=[*plan.notices, *takeovers])
        if opens:
            check_budget(plan, config)
        notices += [*seated.notices, *plan.notices, *_access_notices(plan, plan.seats)]
        notices += [
            "Standby: " + notice
            for notice in (*standbys.notices, *_access_notices(plan, plan.standbys))
            if notice not in notices
        ]
        return plan.copy_with(notices=list(dict.fromkeys(notices)))

    async def _resolve_standbys(
        self, plan: Plan, requirements: SeatRequirements, checks: Mapping[str, Readiness]
    ) -> SeatResolution:
        """Raises `BadInputError` if a standby is not set up to take a seat."""
        requirements = requirements.copy_with(tolerates_outage=True)
        try:
            resolution, unready = await self._resolve(plan.standbys, requirements, checks)
            require_ready(unready.values())
        except BadInputError as error:
            raise BadInputError(in_field("standby", without("other_agent", str(error)))) from None
        return resolution

    async def _resolve(
        self, seats: Sequence[Seat], requirements: SeatRequirements, checks: Mapping[str, Readiness]
    ) -> tuple[SeatResolution, dict[str, str]]:
        """Returns the seats as their agents can serve them, and why any agent is not ready."""
        resolved: list[Seat] = []
        notices: list[str] = []
        unready: dict[str, str] = {}
        for name in dict.fromkeys(seat.agent for seat in seats):
            own = [seat for seat in seats if seat.agent == name]
            wanted, check = SeatResolution(seats=own, requirements=requirements), checks[name]
            try:
                resolution = await (
                    self._resolve_remotely(wanted, name, check.task_queue)
                    if check.task_queue and self._resolve_remotely
                    else self._resolve_if_ready(wanted, check)
                )
            except BadInputError as error:
                if not has_code(str(error), "not_ready", "outage"):
                    raise
                unready[name] = without("other_agent", str(error))
                if not check.task_queue:
                    with suppress(BadInputError):  # It will not be called, so it need not fit.
                        agent = self._agent_registry[name]
                        resolved += [resolve_unchecked(s, agent, requirements) for s in own]
            else:
                resolved, notices = [*resolved, *resolution.seats], [*notices, *resolution.notices]
        return SeatResolution(seats=resolved, requirements=requirements, notices=notices), unready

    async def estimate(self, config: DebateConfig) -> Estimate:
        fork = config.fork_state if isinstance(config, DebateInput) else None
        plan = await self.plan("", config, priced=True)
        with_earlier_results = planning_for(config).with_earlier_results
        plan = await asyncio.to_thread(with_earlier_results, plan, config, lambda: None)
        return estimate_of(plan, fork)

    async def resolve_here(self, wanted: SeatResolution) -> SeatResolution:
        """Checks one agent of this machine and resolves its seats, for another worker's plan."""
        agent = self._agent_registry[wanted.seats[0].agent]
        return await self._resolve_if_ready(wanted, await agent.check())

    async def _resolve_if_ready(self, wanted: SeatResolution, check: Readiness) -> SeatResolution:
        agent, requirements = self._agent_registry[wanted.seats[0].agent], wanted.requirements
        try:
            if not check.ready:
                raise not_ready_error(agent.name, check)
            resolution = await resolve_seats(wanted, agent)
        except BadInputError as error:
            if not (requirements.tolerates_outage and has_code(str(error), "outage")):
                raise
            seats = [resolve_unchecked(seat, agent, requirements) for seat in wanted.seats]
            notice = f"{agent.name} could not be checked, and is tried if it is needed: "
            return wanted.copy_with(seats=seats, notices=[notice + outage_in(error)])
        return resolution.copy_with(notices=[*check.notices, *resolution.notices])


def _access_notices(plan: Plan, seats: Sequence[Seat]) -> Iterator[str]:
    for seat in seats:
        if plan.snapshot and not seat.repo_access:
            yield f"{seat.agent} cannot use tools, so it gets the file list and what others quote."
        if plan.options.run_code and seat.repo_access == "folder":
            yield f"{seat.agent} is a command, so it gets no tool to run code in the sandbox."
