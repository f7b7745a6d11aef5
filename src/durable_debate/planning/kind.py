"""The steps of planning that depend on the kind of debate, and the choice of the kind.

Every command loads this file, so what only some commands need is imported on first use.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeVar

from durable_debate.models.config import DebateConfig, DebateOptions

if TYPE_CHECKING:
    from durable_debate.models.fork import ForkState
    from durable_debate.models.plan import Plan
    from durable_debate.models.record import DebateRecord
    from durable_debate.models.turn_request import PriorTurn
    from durable_debate.planning.reuse import ForkRequest
    from durable_debate.planning.simulation import Simulation

C = TypeVar("C", bound=DebateConfig)
OpenRepository = Callable[[], Mapping[str, str] | None]
"""Returns the texts of the debate's repository by path, or None if it has none."""


class DebatePlanning:
    """The steps for a debate, in order. A review overrides them, in `review/planning/kind.py`."""

    has_an_answer = True
    """Whether the seats state answers, which a calibration could weigh."""
    divides_material = False
    """Whether the material is cut to fit the seats' windows. If not, it must fit whole."""

    def screen(self, config: C) -> C:
        """Returns the config without the files that no seat may see. Keys are masked later."""
        return config

    def check(self, config: DebateConfig) -> None:
        """Raises `BadInputError` for options that this kind of debate cannot use."""

    def needs_agents(self, config: DebateConfig) -> bool:
        """Whether any agent may be called, and so has to be checked."""
        return True

    def with_material(self, plan: Plan, config: DebateConfig) -> Plan:
        """Returns the plan with its material fitted to the resolved seats. It blocks."""
        return plan

    def with_earlier_results(
        self, plan: Plan, config: DebateConfig, repository: OpenRepository
    ) -> Plan:
        """Returns the plan with what is known before any seat speaks. It blocks."""
        return plan

    def simulation(self, plan: Plan, fork: ForkState, *, agreeing: bool) -> Simulation:
        """Returns the walk through the stages that an estimate counts calls by."""
        from durable_debate.planning.simulation import Simulation

        return Simulation(plan, fork, agreeing=agreeing)

    def fork(self, request: ForkRequest) -> tuple[DebateConfig, ForkState]:
        """Returns a fork's config, and the calls that it takes over."""
        from durable_debate.planning.parent_debate import debate_fork

        return debate_fork(request)

    def results_for_ask(self, record: DebateRecord) -> Iterable[PriorTurn]:
        """Returns what an asked moderator is shown besides the turns and the verdict."""
        return ()


def planning_for(options: DebateOptions) -> DebatePlanning:
    if options.is_review:
        from durable_debate.review.planning.kind import ReviewPlanning

        return ReviewPlanning()
    return DebatePlanning()
